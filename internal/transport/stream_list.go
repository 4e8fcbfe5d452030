package transport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/jsm.go/api"
	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
)

// Requests under way at once: few enough not to fill a server's API queue.
const (
	concurrentPages   = 4
	concurrentStreams = 32
)

// StreamList is what could be found out about an account's streams.
type StreamList struct {
	Infos map[string]StreamInfo
	// Named are the streams that the list has without a description.
	Named []string
	// Failed has the error of each stream that was asked for by name in vain.
	Failed map[string]error
	// Skipped says why streams were left out.
	Skipped []string

	keepReplies bool
}

func newStreamList() *StreamList {
	return &StreamList{Infos: map[string]StreamInfo{}, Failed: map[string]error{}}
}

func (l *StreamList) add(info StreamInfo) {
	if err := info.Check(); err != nil {
		l.Skipped = append(l.Skipped, wire.Skipped(info.StreamName(), err))
		return
	}
	l.Infos[info.StreamName()] = info
}

// Streams describes every stream. If JetStream cannot list them it says why, and asks for the likely ones by name.
// With keepReplies, each description can give its whole config.
func (j *JetStream) Streams(ctx context.Context, likely []string, keepReplies bool) (*StreamList, error) {
	found := newStreamList()
	found.keepReplies = keepReplies
	// Without a meta leader the list may never be answered, so leave time for asking by name.
	listing, cancel := PartOfTheTime(ctx, 3, 4)
	defer cancel()
	err := j.list(listing, found)
	wanted := found.Named
	if err != nil {
		wanted = slices.Concat(wanted, likely)
	}
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	j.Describe(ctx, slices.DeleteFunc(wanted, func(name string) bool { return found.Infos[name].StreamInfo != nil }), found)
	if j.route == unknownRoute {
		j.learnRoute(found)
	}
	return found, err
}

// list names every stream, and describes as many as is safe in one go.
func (j *JetStream) list(ctx context.Context, found *StreamList) error {
	if !j.mayListPages() {
		var err error
		found.Named, err = j.Names(ctx)
		if err == nil && j.route == unknownRoute {
			j.findRoute(ctx, found.Named)
		}
		if err != nil || !j.mayListPages() {
			return err
		}
		found.Named = nil
	}
	total, err := eachPage(ctx, j, api.JSApiStreamList, func(page *wire.Page[wire.StreamInfo], window snapshot.Window) {
		if found.keepReplies {
			wire.KeepReplies(page)
		}
		for i := range page.Rows {
			// A stream whose servers are all down has a row too, with a made-up empty state.
			if !slices.Contains(page.Missing, page.Rows[i].StreamName()) {
				found.add(StreamInfo{StreamInfo: &page.Rows[i], Window: window})
			}
		}
		found.Named = slices.AppendSeq(append(found.Named, page.Missing...), maps.Keys(page.Offline))
	})
	if err == nil && len(found.Infos)+len(found.Named)+len(found.Skipped) < total {
		return errListChanged
	}
	return err
}

// Names lists the streams, in replies that are small enough to cross a leaf.
func (j *JetStream) Names(ctx context.Context) (names []string, err error) {
	_, err = eachPage(ctx, j, api.JSApiStreamNames, func(page *wire.Page[string], _ snapshot.Window) { names = append(names, page.Rows...) })
	return names, err
}

// findRoute asks a few streams, since some may be silent.
func (j *JetStream) findRoute(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	j.learnRoute(j.Describe(ctx, names[:min(len(names), 3)], nil))
}

// learnRoute takes the least safe route that any described stream shows.
func (j *JetStream) learnRoute(found *StreamList) {
	for _, info := range found.Infos {
		shown := routeTo(info.StreamInfo, j.Conn.Peer)
		if j.route == unknownRoute || shown < j.route {
			j.route = shown
		}
		j.infoBytes = max(j.infoBytes, info.bytes)
	}
}

// Describe asks for each of the streams by name. It adds them to found, or to a new list if that is nil.
func (j *JetStream) Describe(ctx context.Context, names []string, found *StreamList) *StreamList {
	if found == nil {
		found = newStreamList()
	}
	var mu sync.Mutex
	Each(names, concurrentStreams, func(name string) {
		info, err := j.Info(ctx, name)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			found.Failed[name] = err
			return
		}
		found.add(info)
	})
	return found
}

var errListChanged = errors.New("the list changed while it was read")

// eachPage reads every page of a list. It calls use from one goroutine at a time.
func eachPage[Row any](ctx context.Context, j *JetStream, subject string, use func(*wire.Page[Row], snapshot.Window)) (total int, err error) {
	var mu sync.Mutex
	read := func(offset int) (*wire.Page[Row], error) {
		data, window, err := j.call(ctx, subject, fmt.Appendf(nil, `{"offset":%d}`, offset))
		if err != nil {
			return nil, err
		}
		page, err := wire.DecodePage[Row](data)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			use(page, window)
		}
		return page, err
	}
	first, err := read(0)
	if err != nil {
		return 0, err
	}
	// A page that fails, as each does once the time is up, ends the list with its error.
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	group.SetLimit(concurrentPages)
	for offset := first.Limit; first.Limit > 0 && offset < first.Total && failed.Err() == nil; offset += first.Limit {
		group.Go(func() error {
			page, err := read(offset)
			if err == nil && page.Total != first.Total {
				return errListChanged
			}
			return err
		})
	}
	return first.Total, group.Wait()
}
