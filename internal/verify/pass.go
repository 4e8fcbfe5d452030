package verify

import (
	"context"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// pass reads one copy in its own order, and hands each message to the link that it came through.
type pass struct {
	*Verifier
	copy  *side
	rules *rules
	links []*link
	byID  map[snapshot.LinkID]*link
	// filter matches all that the links store.
	filter string
	// readUpTo is the copy's last sequence that was read.
	readUpTo uint64
}

func (v *Verifier) newPass(copied MessageReader, links []Link) *pass {
	p := &pass{Verifier: v, byID: map[snapshot.LinkID]*link{}, filter: ">"}
	p.copy = &side{MessageReader: copied, verifier: v, name: "copy", limiter: newLimiter(v.Rate), laneLength: longestLane}
	p.rules = newRules(p.copy)
	// Each origin keeps a batch in memory, so the batches are shorter where there are many.
	const allLanes, shortestLane = 16 * longestLane, 8
	laneLength := min(max(allLanes/max(uint64(len(links)), 1), shortestLane), longestLane)
	limiter := newLimiter(v.Rate)
	for _, each := range links {
		origin := &side{MessageReader: each.Origin, verifier: v, name: "origin", limiter: limiter, laneLength: laneLength}
		l := &link{Result: &Result{Link: each.Verdict}, origin: origin, copy: p.copy, rules: p.rules, progress: v.Progress}
		p.links, p.byID[each.Verdict.Key.LinkID] = append(p.links, l), l
	}
	return p
}

// each does something for the links that have not failed. One origin's failure costs only its own link.
func (p *pass) each(do func(*link) error) {
	for _, l := range p.links {
		if l.Err == nil {
			l.Err = do(l)
		}
	}
}

func (p *pass) anyLink(holds func(*link) bool) bool {
	return slices.ContainsFunc(p.links, func(l *link) bool { return l.Err == nil && holds(l) })
}

func (p *pass) allFailed() bool { return !p.anyLink(func(*link) bool { return true }) }

// run reads the copy's state before the origins', so that a healthy copy is never ahead.
func (p *pass) run(ctx context.Context) error {
	if err := p.copy.refresh(ctx); err != nil {
		return err
	}
	reading := p.copy.stream
	p.each(func(l *link) error { return l.prepare(ctx, reading) })
	if p.allFailed() {
		return nil
	}
	start, end, err := p.chooseRange(ctx, reading)
	if err != nil {
		return err
	}
	p.readUpTo, p.rules.start = start-1, start
	p.each(func(l *link) error { return l.rewind(ctx) })
	if _, err := p.read(ctx, end, p.allFailed); err != nil {
		return err
	}
	p.each(func(l *link) error { return l.noticeNewOrigin(ctx, reading) })
	if err := p.catchUp(ctx, reading); err != nil {
		return err
	}
	// Only a stream that still has its leader, and is still the same stream, can vouch for what was read.
	if err := p.copy.refresh(ctx); err != nil {
		return err
	}
	p.each(func(l *link) error { return l.finish(ctx) })
	return nil
}

// read goes on up to a sequence of the copy, and reports whether it got there before stop said so.
func (p *pass) read(ctx context.Context, end uint64, stop func() bool) (bool, error) {
	messages := p.copy.walk(p.readUpTo+1, end, p.filter)
	for {
		message, err := messages.next(ctx)
		switch {
		case err != nil:
			return false, err
		case message.Seq == 0:
			p.readUpTo = max(p.readUpTo, end)
			return true, nil
		}
		p.readUpTo = message.Seq
		p.rules.noteHeld(message)
		if l, from := p.linkOf(message); l != nil {
			l.Err = l.take(ctx, message, from)
		}
		if stop() {
			return false, nil
		}
	}
}

// linkOf gives nil for a message of another writer, or of a link that has failed.
func (p *pass) linkOf(message snapshot.Stored) (*link, snapshot.Provenance) {
	var l *link
	var from snapshot.Provenance
	switch {
	case p.links[0].isMirror():
		l, from = p.links[0], snapshot.Provenance{OriginSeq: message.Seq}
	case message.From != nil:
		l, from = p.byID[*message.From.Link], *message.From
	}
	if l == nil || l.Err != nil {
		return nil, from
	}
	return l, from
}

// catchUp goes on reading the copy while a link has yet to deliver some of what its origin held at the start.
// It reads once more even for a broken link, to learn that all up to its position was read.
func (p *pass) catchUp(ctx context.Context, reading *snapshot.Stream) error {
	deadline := time.Now().Add(p.Wait)
	late := func() bool { return time.Now().After(deadline) }
	mayArrive := func(l *link) bool { return l.isBehind() && !l.Link.State.Broken() }
	for p.anyLink((*link).isBehind) {
		if err := p.copy.refresh(ctx); err != nil {
			return err
		}
		// A source's position can be ahead of the state in the same reply, so it counts only from the next reading.
		earlier := reading
		reading = p.copy.stream
		p.each(func(l *link) error { return l.lookAgain(ctx) })
		whole, err := p.read(ctx, reading.State.LastSeq, func() bool { return !p.anyLink((*link).isBehind) || late() })
		if err != nil {
			return err
		}
		if whole {
			p.each(func(l *link) error { return l.settle(ctx, earlier, p.readUpTo) })
		}
		if late() || !p.anyLink(mayArrive) {
			return nil
		}
		if err := sleep(ctx); err != nil {
			return err
		}
	}
	return nil
}
