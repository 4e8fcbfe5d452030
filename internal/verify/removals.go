package verify

import (
	"context"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// maxSuccessors bounds the search for the messages that replaced one.
	maxSuccessors = 64
	// maxIDs bounds each of two generations of remembered ids.
	maxIDs = 1 << 18
)

// removals is what is kept to tell whether the copy's own config explains a message that it lacks.
type removals struct {
	// refreshedAt is the batch of the copy's messages after which its state was last read.
	refreshedAt int
	// front is the copy's first message, as of that state.
	front *snapshot.Stored

	// ids walks the copy for the ids of its messages, from when that is first needed.
	ids          *cursor
	idsUpTo      uint64
	seen, before map[uint64]bool
}

// copyRemoved reports whether the copy's limits removed or refused the wanted message.
func (c *comparison) copyRemoved(ctx context.Context) (bool, error) {
	config := c.copy.stream.Config
	if config.Consumed() || config.MessageTTLs && c.want.Expires || config.MaxMessageSize > 0 && c.want.Size > config.MaxMessageSize {
		return true, nil
	}
	for _, explains := range []func(context.Context) (bool, error){c.leftAtFront, c.replaced, c.wasDuplicate} {
		if explained, err := explains(ctx); explained || err != nil {
			return explained, err
		}
	}
	return false, nil
}

// leftAtFront needs a limit that binds, so that a purge is not taken for one.
func (c *comparison) leftAtFront(ctx context.Context) (bool, error) {
	config := c.copy.stream.Config
	if !config.HasLimit() && !config.Replaces {
		return false, nil
	}
	if c.refreshedAt != c.held.batches {
		c.refreshedAt, c.front = c.held.batches, nil
		if err := c.copy.refresh(ctx); err != nil {
			return false, err
		}
	}
	state, place := &c.copy.stream.State, c.lastHeld+1
	if c.isMirror() {
		place = c.want.Seq
	}
	if place > state.DroppedUpTo() {
		return false, nil
	}
	// The server sets a mirror's timestamps against its own clock too. A source's are no earlier than the origin's.
	now := c.copy.stream.Clock.Now
	aged := config.MaxAge > 0 && (!now.Known() || now.Sub(c.want.Time) >= config.MaxAge)
	atCount := config.MaxMessages > 0 && state.Messages >= config.MaxMessages
	// The size of the last message that had to go is not known.
	atSize := config.MaxBytes > 0 && state.Bytes+max(config.MaxBytes/10, 2*state.Bytes/max(state.Messages, 1), c.want.Size) > config.MaxBytes
	if aged || !config.DiscardNew && (atCount || atSize) {
		return true, nil
	}
	if c.front == nil {
		front, err := c.copy.next(ctx, 1, ">")
		if c.front = &front; err != nil {
			return false, err
		}
	}
	return c.front.Rollup == snapshot.RollupAll, nil
}

// replaced looks for a later rollup of the subject, or for as many later messages as the copy keeps of it.
func (c *comparison) replaced(ctx context.Context) (bool, error) {
	config := c.copy.stream.Config
	if !config.Replaces {
		return false, nil
	}
	from, later := c.lastHeld+1, uint64(0)
	if c.isMirror() {
		from = c.want.Seq + 1
	}
	for range maxSuccessors {
		message, err := c.copy.next(ctx, from, c.storedAs())
		if err != nil || message.Seq == 0 {
			return false, err
		}
		if from, later = message.Seq+1, later+1; later == config.MaxPerSubject || message.Rollup != snapshot.NoRollup {
			return true, nil
		}
	}
	// A deep history is not counted to its end. It loses only its oldest messages, so none older may be left.
	oldest, err := c.copy.next(ctx, 1, c.storedAs())
	return config.MaxPerSubject > maxSuccessors && oldest.Seq > c.lastHeld, err
}

// wasDuplicate looks for the message's id among those that a source stored before, from any of its writers.
func (c *comparison) wasDuplicate(ctx context.Context) (bool, error) {
	if c.isMirror() || c.want.ID == 0 || c.copy.stream.Config.DuplicateWindow == 0 {
		return false, nil
	}
	if c.ids == nil {
		start, err := c.windowStart(ctx)
		if err != nil {
			return false, err
		}
		c.ids, c.seen = c.copy.walk(start, c.copyEnd, ">"), map[uint64]bool{}
	}
	for c.idsUpTo < c.copyEnd && (c.have.Seq == 0 || c.idsUpTo < c.have.Seq) {
		message, err := c.ids.next(ctx)
		if err != nil {
			return false, err
		}
		if c.idsUpTo = message.Seq; message.Seq == 0 {
			c.idsUpTo = c.copyEnd
		}
		if len(c.seen) >= maxIDs {
			c.seen, c.before = map[uint64]bool{}, c.seen
		}
		c.seen[message.ID] = true
	}
	return c.seen[c.want.ID] || c.before[c.want.ID], nil
}

// windowStart gives a sequence of the copy from a whole duplicate window before the link's last message.
func (c *comparison) windowStart(ctx context.Context) (uint64, error) {
	first := c.copy.stream.State.FirstSeq
	if c.lastHeld <= first {
		return first, nil
	}
	last, err := c.copy.next(ctx, c.lastHeld, ">")
	for back := uint64(laneLength); err == nil && back < c.lastHeld-first; back *= 2 {
		var earlier snapshot.Stored
		if earlier, err = c.copy.next(ctx, c.lastHeld-back, ">"); last.Time.Sub(earlier.Time) > c.copy.stream.Config.DuplicateWindow {
			return earlier.Seq, err
		}
	}
	return first, err
}
