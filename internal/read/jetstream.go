package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/snapshot"
)

// Requests under way at once: few enough not to fill a server's API queue.
const (
	concurrentPages   = 4
	concurrentStreams = 32
)

// jetStreamAPI makes read-only requests to one account's JetStream.
type jetStreamAPI struct {
	conn    *connection
	clock   *clock
	prefix  string
	publish *permissions
	// way is learnt from a stream's description, which took infoBytes.
	way       way
	infoBytes int
}

type streamInfo struct {
	wireStreamInfo
	window snapshot.Window
	bytes  int
}

func (i *streamInfo) check() error {
	if i.Config == nil {
		return errWrongShape
	}
	i.Name = i.Config.Name
	return cmp.Or(i.wireStream.check(), checkNames(i.Domain))
}

// streamList has the streams that were described, and the names of others that exist.
type streamList struct {
	mu    sync.Mutex
	infos map[string]*streamInfo
	names []string
	// odd says why streams were skipped.
	odd []string
}

func (j *jetStreamAPI) subject(local string) string {
	return j.prefix + strings.TrimPrefix(local, snapshot.LocalAPI)
}

func (j *jetStreamAPI) call(ctx context.Context, subject string, body []byte) ([]byte, snapshot.Window, error) {
	window := snapshot.Window{Asked: j.clock.now()}
	reply, err := j.conn.request(ctx, &nats.Msg{Subject: j.subject(subject), Data: body})
	if err != nil {
		return nil, window, err
	}
	window.Answered = j.clock.now()
	return reply.Data, window, nil
}

type wirePage[Row any] struct {
	api.JSApiIterableResponse
	Type      string            `json:"type"`
	Error     *api.ApiError     `json:"error"`
	Rows      []Row             `json:"streams"`
	Consumers []string          `json:"consumers"`
	Missing   []string          `json:"missing"`
	Offline   map[string]string `json:"offline"`
}

func decodePage[Row any](data []byte) (*wirePage[Row], error) {
	page := &wirePage[Row]{}
	err := decode(data, page)
	if errors.Is(err, errWrongShape) {
		var raw wirePage[json.RawMessage]
		err = decode(data, &raw)
		page = &wirePage[Row]{raw.JSApiIterableResponse, raw.Type, raw.Error, decodeRows[Row](raw.Rows), raw.Consumers, raw.Missing, raw.Offline}
	}
	switch {
	case err != nil:
		return nil, err
	case page.Error != nil:
		// It can come with `total: 0`, which must not pass for an empty account.
		return nil, serverSays(page.Error)
	case page.Type == "":
		return nil, errWrongShape
	}
	return page, nil
}

// eachPage reads every page of a list. It calls use from one goroutine at a time.
func eachPage[Row any](ctx context.Context, j *jetStreamAPI, subject string, use func(*wirePage[Row], snapshot.Window)) (total int, err error) {
	var mu sync.Mutex
	read := func(offset int) (*wirePage[Row], error) {
		data, window, err := j.call(ctx, subject, fmt.Appendf(nil, `{"offset":%d}`, offset))
		if err != nil {
			return nil, err
		}
		page, err := decodePage[Row](data)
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
	var group errgroup.Group
	group.SetLimit(concurrentPages)
	for offset := first.Limit; first.Limit > 0 && offset < first.Total && ctx.Err() == nil; offset += first.Limit {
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

var errListChanged = errors.New("the list changed while it was read")

// list names every stream, and describes as many as is safe in one go.
func (j *jetStreamAPI) list(ctx context.Context) (*streamList, error) {
	found := &streamList{infos: map[string]*streamInfo{}}
	if !j.mayListPages() {
		_, err := eachPage(ctx, j, api.JSApiStreamNames, func(page *wirePage[string], _ snapshot.Window) {
			found.names = append(found.names, page.Rows...)
		})
		if err == nil && j.way == notKnown {
			j.findWay(ctx, found.names)
		}
		if err != nil || !j.mayListPages() {
			return found, err
		}
		found.names = nil
	}
	total, err := eachPage(ctx, j, api.JSApiStreamList, func(page *wirePage[wireStreamInfo], window snapshot.Window) {
		for i := range page.Rows {
			// A stream whose servers are all down has a row too, with a made-up empty state.
			if config := page.Rows[i].Config; config == nil || !slices.Contains(page.Missing, config.Name) {
				found.add(&streamInfo{wireStreamInfo: page.Rows[i], window: window})
			}
		}
		found.names = append(found.names, page.Missing...)
		for name := range page.Offline {
			found.names = append(found.names, name)
		}
	})
	if err == nil && len(found.infos)+len(found.names)+len(found.odd) < total {
		err = errListChanged
	}
	return found, err
}

// findWay asks a few streams, since some may be silent.
func (j *jetStreamAPI) findWay(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	sample := &streamList{infos: map[string]*streamInfo{}}
	j.describe(ctx, names[:min(len(names), 3)], sample)
	j.learnWay(sample)
}

// learnWay takes the least safe way that any described stream shows.
func (j *jetStreamAPI) learnWay(found *streamList) {
	for _, info := range found.infos {
		if shown := wayTo(info, j.conn); j.way == notKnown || shown < j.way {
			j.way = shown
		}
		j.infoBytes = max(j.infoBytes, info.bytes)
	}
}

func (l *streamList) add(info *streamInfo) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := info.check(); err == nil {
		l.infos[info.Name] = info
	} else {
		l.odd = append(l.odd, skipped(info.Name, err))
	}
}

func (j *jetStreamAPI) info(ctx context.Context, name string) (*streamInfo, error) {
	data, window, err := j.call(ctx, fmt.Sprintf(api.JSApiStreamInfoT, name), nil)
	if err != nil {
		return nil, err
	}
	info := &streamInfo{window: window, bytes: len(data)}
	if err := decode(data, &info.wireStreamInfo); err != nil {
		return nil, err
	}
	if info.Error != nil {
		return nil, serverSays(info.Error)
	}
	return info, nil
}

// describe adds the named streams to found, and returns the error of each that it could not.
func (j *jetStreamAPI) describe(ctx context.Context, names []string, found *streamList) map[string]error {
	var mu sync.Mutex
	failed := map[string]error{}
	eachConcurrently(names, concurrentStreams, func(name string) {
		info, err := j.info(ctx, name)
		if err == nil {
			found.add(info)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		failed[name] = err
	})
	return failed
}

func eachConcurrently[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait() // No goroutine fails.
}
