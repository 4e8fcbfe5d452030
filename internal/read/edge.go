package read

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

const (
	// namesLife is how long a domain's list of names is trusted. restLife is how long a stream that
	// no link uses goes unread, though an update can give it a source.
	namesLife = time.Minute
	restLife  = 10 * time.Minute
	// knockWait is how long a frozen domain's answer is awaited, beside the gathers.
	knockWait = 30 * time.Second
	// slowness is how many times its last round trip a domain is given to answer.
	slowness = 4
)

// edge reads one followed domain, and asks it for as little as it can.
type edge struct {
	domain  string
	account accountReader

	// streams has those of the last list, and is nil before the first.
	streams            map[string]edgeStream
	listedAt, restedAt time.Time
	// changedAt is when its streams were last seen to be in the making.
	changedAt time.Time
	// denied is why the user may not ask for it, as of deniedAt.
	denied   error
	deniedAt time.Time

	// A knock writes these too. frozen is true from a request that got no answer until one gets any.
	frozen    atomic.Bool
	roundTrip atomic.Int64
}

type edgeStream struct {
	described bool
	// used is true once it has been a copy or an origin. It stays so, since the link's other end may only be asleep.
	used bool
}

// edgeRequest is what one read wants of a domain.
type edgeRequest struct {
	// origins are the streams that links pull from there. always picks others to read each time.
	origins  []string
	always   func(stream string) bool
	patience time.Duration
}

// read gives the domain's streams. Its error is transport.ErrNoReply for a frozen domain, and nats.ErrNoResponders
// for one that is not connected. With any other but a denial, the domain has answered.
func (e *edge) read(ctx context.Context, request edgeRequest, result *reading) (*view.Account, error) {
	now := time.Now()
	if e.denied != nil && now.Sub(e.deniedAt) < namesLife {
		return nil, e.denied
	}
	if e.frozen.Load() {
		e.knock(ctx)
		return nil, transport.ErrNoReply
	}
	// Even a slow domain must leave the others time for their evidence.
	e.account.js.Patience = min(max(request.patience, slowness*time.Duration(e.roundTrip.Load())), 2*request.patience)
	account, err := e.ask(ctx, request, now, result)
	e.denied = nil
	switch {
	case errors.Is(err, transport.ErrDenied):
		e.denied, e.deniedAt = err, now
	case errors.Is(err, transport.ErrNoReply):
		e.frozen.Store(true)
		e.knock(ctx)
	}
	if err != nil {
		// Anything may be done to it while it is away.
		e.listedAt = time.Time{}
	}
	return account, err
}

// knock finds out whether a frozen domain answers again, or is only slow, while no gather waits for it.
// Closing the connection ends it.
func (e *edge) knock(ctx context.Context) {
	js := &transport.JetStream{Conn: e.account.js.Conn, Clock: e.account.clock, Prefix: e.account.prefix, Patience: knockWait}
	go func() {
		began := time.Now()
		_, err := js.Names(context.WithoutCancel(ctx))
		if !errors.Is(err, transport.ErrNoReply) {
			e.roundTrip.Store(int64(time.Since(began)))
			e.frozen.Store(false)
		}
	}()
}

func (e *edge) ask(ctx context.Context, request edgeRequest, now time.Time, result *reading) (*view.Account, error) {
	js, first := e.account.js, e.streams == nil
	all := result.AllStreams || now.Sub(e.restedAt) > restLife
	wanted := e.toRead(request, all)
	list := all || len(wanted) == 0 || e.namesDue(request.origins, now)

	// The streams that are known are asked for beside the list, so that it adds no round trip.
	var names []string
	listed := make(chan error, 1)
	if list {
		go func() {
			var err error
			names, err = js.Names(ctx)
			listed <- err
		}()
	} else {
		listed <- nil
	}
	found := js.Describe(ctx, wanted, nil)
	listErr := <-listed
	if list && listErr == nil {
		e.takeNames(names, now)
		added := slices.DeleteFunc(e.toRead(request, all), func(name string) bool { return slices.Contains(wanted, name) })
		found = js.Describe(ctx, added, found)
	}
	if err := whyUnread(found, listErr); err != nil {
		return nil, err
	}

	account := e.account.newAccount()
	listing := &account.Listing
	listing.Followed, listing.Complete = e.domain, listErr == nil && len(found.Skipped) == 0
	listing.Unread, listing.Recalled = e.takeStreams(found, request, now), !all
	found.Named = slices.Collect(maps.Keys(e.streams))
	maps.DeleteFunc(found.Failed, func(name string, _ error) bool { return !slices.Contains(found.Named, name) })
	maps.Copy(e.account.known, e.account.noteSilent(found, listErr == nil, listing))
	maps.DeleteFunc(e.account.known, func(name string, _ placement) bool { return !slices.Contains(found.Named, name) })
	for name := range listing.Silent {
		if !e.streams[name].described {
			result.markIncomplete("the stream %q of domain %q did not answer, and may be a copy", name, e.domain)
		}
	}
	result.missed.Add(found.Skipped...)

	for _, info := range found.Infos {
		var whole snapshot.WholeConfig
		if result.WholeConfigs != wire.OfNoStream {
			whole = info.WholeConfig()
		}
		e.account.addStream(account, info, whole, &result.warnings)
		e.roundTrip.Store(int64(info.Window.Answered.Since(info.Window.Asked)))
	}
	e.noteUses(account.Streams)
	if first && !slices.ContainsFunc(account.Streams, (*snapshot.Stream).IsCopy) {
		e.changedAt = now
	}
	if all && listErr == nil {
		e.restedAt = now
	}
	return account, nil
}

// toRead names the known streams to ask for.
func (e *edge) toRead(request edgeRequest, all bool) (names []string) {
	for name, stream := range e.streams {
		if all || stream.used || !stream.described || slices.Contains(request.origins, name) || request.always(name) {
			names = append(names, name)
		}
	}
	return names
}

// namesDue is true at every gather while a domain is being set up, or lacks the origin of a link.
func (e *edge) namesDue(origins []string, now time.Time) bool {
	lacksOrigin := slices.ContainsFunc(origins, func(name string) bool {
		_, listed := e.streams[name]
		return !listed
	})
	return lacksOrigin || now.Sub(e.listedAt) > namesLife || now.Sub(e.changedAt) < namesLife
}

func (e *edge) takeNames(names []string, now time.Time) {
	streams := make(map[string]edgeStream, len(names))
	for _, name := range names {
		streams[name] = e.streams[name]
	}
	if e.streams != nil && !maps.Equal(streams, e.streams) {
		e.changedAt = now
	}
	e.streams, e.listedAt = streams, now
}

// takeStreams forgets those that have gone, and gives the ones that were not asked for.
func (e *edge) takeStreams(found *transport.StreamList, request edgeRequest, now time.Time) (unread map[string]bool) {
	unread = map[string]bool{}
	for name, stream := range e.streams {
		_, described := found.Infos[name]
		switch err := found.Failed[name]; {
		case wire.HasCode(err, snapshot.CodeStreamNotFound):
			delete(e.streams, name)
			e.changedAt = now
		case described:
			e.streams[name] = edgeStream{described: true, used: stream.used || slices.Contains(request.origins, name)}
		case err == nil:
			unread[name] = true
		}
	}
	return unread
}

// noteUses marks the copies, and the streams whose metadata says that they must be one.
func (e *edge) noteUses(streams []*snapshot.Stream) {
	for _, stream := range streams {
		if stream.IsCopy() || stream.Config.BoundsSources() {
			e.streams[stream.Key.Name] = edgeStream{described: true, used: true}
		}
	}
}

// whyUnread is nil if the domain said anything of a stream, or listed none to ask for.
func whyUnread(found *transport.StreamList, listErr error) error {
	errs := slices.AppendSeq([]error{listErr}, maps.Values(found.Failed))
	if at := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, transport.ErrDenied) }); at >= 0 {
		return errs[at]
	}
	if len(found.Infos)+len(found.Skipped) > 0 {
		return nil
	}
	if listErr != nil {
		return listErr
	}
	var silence error
	for _, err := range found.Failed {
		if !isSilence(err) {
			return nil
		}
		silence = err
	}
	return silence
}

// isSilence is true of the error from a domain that is frozen, or is not connected.
func isSilence(err error) bool {
	return errors.Is(err, transport.ErrNoReply) || errors.Is(err, nats.ErrNoResponders)
}
