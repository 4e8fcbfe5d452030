package verify

import (
	"context"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// comparison walks both streams in the order of the origin's sequences.
type comparison struct {
	*Result
	options      Options
	origin, copy *side
	link         snapshot.LinkConfig
	// ownFilters are those of a sync consumer that the user made.
	ownFilters               []string
	originFilter, copyFilter string
	// copyStart and copyEnd are the copy's own sequences for the range.
	copyStart, copyEnd uint64

	owed, held *cursor
	// want is the origin's next message, and have the copy's. Seq is 0 at the end.
	want, have snapshot.Stored
	// lastHeld is the copy's own sequence of the link's message before have, and passed is the greatest origin sequence so far.
	lastHeld, passed uint64
	removals
}

func (c *comparison) isMirror() bool { return c.link.ID.Kind == snapshot.Mirror }

func (c *comparison) run(ctx context.Context) error {
	state := &c.origin.stream.State
	c.owed = c.origin.walk(max(c.From, c.link.StartSeq, state.FirstSeq), min(c.To, state.LastSeq), c.originFilter)
	c.held = c.copy.walk(max(c.copyStart, c.copy.stream.State.FirstSeq), c.copyEnd, c.copyFilter)
	err := c.nextOwed(ctx)
	if err == nil {
		err = c.nextHeld(ctx)
	}
	for err == nil && (c.want.Seq > 0 || c.have.Seq > 0) {
		if err = c.step(ctx); c.options.Progress != nil {
			c.options.Progress(c.Result)
		}
	}
	if err == nil {
		c.Reached = c.To
	}
	return err
}

// step accounts for one message of either stream, or for a pair.
func (c *comparison) step(ctx context.Context) error {
	switch seq := c.have.OriginSeq; {
	case c.have.Seq > 0 && seq <= c.passed:
		c.Duplicated.add(seq)
	case c.want.Seq > 0 && (c.have.Seq == 0 || c.want.Seq < seq):
		removed, err := c.copyRemoved(ctx)
		if err != nil {
			return err
		}
		if removed {
			c.RemovedFromCopy++
		} else {
			c.Missing.add(c.want.Seq)
		}
		c.Compared, c.Reached = c.Compared+1, c.want.Seq
		return c.nextOwed(ctx)
	case seq == c.want.Seq:
		if !c.alike() {
			c.Different.add(seq)
		}
		c.Compared, c.Reached = c.Compared+1, seq
		if err := c.nextOwed(ctx); err != nil {
			return err
		}
	case seq > c.origin.stream.State.LastSeq:
		c.Extra.add(seq)
	default:
		c.RemovedFromOrigin++
	}
	c.passed = max(c.passed, c.have.OriginSeq)
	return c.nextHeld(ctx)
}

func (c *comparison) alike() bool {
	config := c.copy.stream.Config
	// A source that keeps counters stores its own sums.
	sameContent := c.want.Content == c.have.Content || config.Counts && !c.isMirror()
	sameTime := c.want.Time == c.have.Time || !c.isMirror()
	return sameContent && sameTime && snapshot.Covers(c.storedAs(), c.have.Subject)
}

func (c *comparison) storedAs() string { return c.link.StoredAs(c.copy.stream.Config, c.want.Subject) }

func (c *comparison) nextOwed(ctx context.Context) (err error) {
	for {
		if c.want, err = c.owed.next(ctx); err != nil || c.want.Seq == 0 {
			return err
		}
		taken := len(c.ownFilters) == 0 || slices.ContainsFunc(c.ownFilters, func(f string) bool { return snapshot.Covers(f, c.want.Subject) })
		if taken && c.want.Time >= c.link.StartTime && c.storedAs() != "" {
			return nil
		}
	}
}

func (c *comparison) nextHeld(ctx context.Context) (err error) {
	for {
		c.lastHeld = max(c.lastHeld, c.have.Seq)
		if c.isMirror() {
			c.have, err = c.held.next(ctx)
			c.have.OriginSeq = c.have.Seq
			return err
		}
		if c.have, err = nextSourced(ctx, c.held); err != nil || c.have.Seq == 0 || c.have.OriginSeq >= c.From && c.have.OriginSeq <= c.To {
			return err
		}
	}
}
