package probe

import (
	"context"
	"errors"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
)

func (p *Prober) addProbes(ctx context.Context, requests []snapshot.ProbeRequest, warnings *findings.List) {
	probes := make([]*probe, len(requests))
	for i, request := range requests {
		probes[i] = &probe{ProbeRequest: request, atCopy: p.messageUserFor(request.Copy), atOrigin: p.messageUserFor(request.Origin)}
	}
	transport.EachIn(probes, (*probe).sites, concurrentProbes, func(one *probe) {
		if err := one.run(ctx); errors.Is(err, transport.ErrDenied) {
			warnings.Addf("cannot probe messages: %v", err)
		} else if err != nil && ctx.Err() != nil {
			warnings.Addf("probe_messages ran out of time before it had read every message: raise timeout")
		}
	})
	for _, one := range probes {
		if one.Copy.Probes == nil {
			one.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{}
		}
		one.result.NoUserAtCopy, one.result.NoUserAtOrigin = one.atCopy == nil, one.atOrigin == nil
		one.Copy.Probes[one.Link.ID] = one.result
	}
}

const (
	// maxSubjects and maxWalk bound the search for a source's last message.
	maxSubjects = 8
	maxWalk     = 16
)

// probe answers one request. atCopy and atOrigin are nil where no user can safely ask.
type probe struct {
	snapshot.ProbeRequest
	atCopy, atOrigin *transport.JetStream
	result           snapshot.Probe
}

// sites gives the copy's, and the origin's if it is in view.
func (p *probe) sites() (ends [2]snapshot.Site) {
	ends[0] = p.Copy.Key.Site
	if p.Origin != nil {
		ends[1] = p.Origin.Key.Site
	}
	return ends
}

func (p *probe) run(ctx context.Context) (err error) {
	if p.FindPosition && p.atCopy != nil {
		p.result, err = findPosition(ctx, p.atCopy, p.ProbeRequest)
		p.result.Answered = p.atCopy.Clock.Now()
	}
	if p.FindOldest && p.atCopy != nil && err == nil {
		if p.result.Position > 0 {
			p.result.Oldest, err = findOldest(ctx, p.atCopy, p.ProbeRequest)
		}
		p.result.SearchedOldest = err == nil
	}
	if p.atOrigin == nil {
		return err
	}
	if after := max(p.After, p.result.Position); err == nil && p.FindNext && after < p.Origin.State.LastSeq {
		err = p.findNext(ctx, after)
	}
	if err == nil && p.Compare > 0 {
		err = p.compare(ctx)
	}
	return err
}

func (p *probe) findNext(ctx context.Context, after uint64) error {
	filters := []string{">"}
	if p.Link.Filtered() {
		filters = p.Link.Filters()
	}
	var first wire.Message
	for _, filter := range filters {
		// Asking for the next message when there is none counts as an API error, so look at the last first.
		next, err := p.atOrigin.Message(ctx, p.Origin.Key.Name, api.JSApiMsgGetRequest{LastFor: filter})
		// The server also says that there is no last message when the newest was deleted.
		mayBeDeleted := next.Seq == 0 && (filter == ">" || p.Origin.State.Deleted() > 0)
		if err == nil && (next.Seq > after+1 || mayBeDeleted) {
			next, err = p.atOrigin.Message(ctx, p.Origin.Key.Name, api.JSApiMsgGetRequest{Seq: after + 1, NextFor: filter})
		}
		if err != nil {
			return err
		}
		if next.Seq > after && (first.Seq == 0 || next.Seq < first.Seq) {
			first = next
		}
	}
	overtaken, err := p.overtaken(ctx, after, first.Seq)
	p.result.Searched, p.result.Next, p.result.Overtaken = err == nil, first.Place(), overtaken
	return err
}

// overtaken finds out whether the origin's limits removed a message between its state and the search.
func (p *probe) overtaken(ctx context.Context, after, found uint64) (bool, error) {
	config, state := p.Origin.Config, &p.Origin.State
	heldAll := state.DroppedUpTo() <= after && state.Deleted() == 0
	switch {
	case found == after+1 || !heldAll:
		return false, nil
	case config == nil || config.Consumed() || !p.Link.Filtered():
		return true, nil
	case !config.HasLimit():
		return false, nil
	}
	oldest, err := p.atOrigin.Message(ctx, p.Origin.Key.Name, api.JSApiMsgGetRequest{Seq: after + 1})
	return oldest.Seq == 0, err
}

func (p *probe) compare(ctx context.Context) error {
	var inCopy wire.Message
	inOrigin, err := p.atOrigin.Message(ctx, p.Origin.Key.Name, api.JSApiMsgGetRequest{Seq: p.Compare})
	if err == nil && inOrigin.Seq > 0 && p.Link.ID.Kind == snapshot.Mirror && p.atCopy != nil {
		inCopy, err = p.atCopy.Message(ctx, p.Copy.Key.Name, api.JSApiMsgGetRequest{Seq: p.Compare})
	}
	if err == nil {
		p.result.Compared, p.result.InOrigin, p.result.InCopy = p.Compare, inOrigin.Place().Time, inCopy.Place().Time
	}
	return err
}

// findPosition looks in the copy for the last message that came through a source.
func findPosition(ctx context.Context, j *transport.JetStream, request snapshot.ProbeRequest) (snapshot.Probe, error) {
	var result snapshot.Probe
	state, config := request.Copy.State, request.Copy.Config
	if state.Messages == 0 || config == nil {
		return result, nil
	}
	// 2.9's header does not say which link a message came through, so any could be this one's last.
	unclear := false
	// take reports whether the message came through the link.
	take := func(message wire.Message) bool {
		header, parsed := message.Source()
		ours := parsed && header.IsFrom(request.Link)
		if parsed && !header.NamesItsLink() {
			unclear = true
		}
		if ours && header.Seq >= result.Position {
			result.Position, result.Stored, result.OriginID = header.Seq, message.Place(), header.OriginID
		}
		return ours
	}
	// A later message of the link may have been removed from a stream with holes.
	noHoles := state.Deleted() == 0 && !config.Consumed()

	allOurs := true
	var newest uint64
	for _, subject := range subjectsInCopy(request) {
		message, err := j.Message(ctx, request.Copy.Key.Name, api.JSApiMsgGetRequest{LastFor: subject})
		if err != nil {
			return result, err
		}
		if take(message) {
			newest = max(newest, message.Seq)
		} else if message.Seq > 0 {
			allOurs = false
		}
	}
	if newest >= state.LastSeq || allOurs && noHoles && (newest > 0 || state.FirstSeq <= 1) {
		result.Exact = true
		return result, nil
	}

	// Other writers share the link's subjects, so walk back from the end.
	for seq := state.LastSeq; seq >= max(state.FirstSeq, 1) && state.LastSeq-seq < maxWalk; seq-- {
		message, err := j.Message(ctx, request.Copy.Key.Name, api.JSApiMsgGetRequest{Seq: seq})
		if err != nil {
			return result, err
		}
		if take(message) || seq == 1 {
			result.Exact = !unclear && (noHoles || seq == state.LastSeq)
			break
		}
	}
	return result, nil
}
