package verify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// prepare reads both ends and fixes the range. The copy is read first, so that a healthy one is never ahead.
func (c *comparison) prepare(ctx context.Context) error {
	if err := c.copy.refresh(ctx); err != nil {
		return err
	}
	copied := c.copy.stream
	at := slices.IndexFunc(copied.Config.Links, func(l snapshot.LinkConfig) bool { return l.ID == c.Link.Key.LinkID })
	if at < 0 {
		return errors.New("the copy has ceased to have this link")
	}
	c.link = copied.Config.Links[at]
	if c.link.Consumer != "" {
		own, err := c.origin.Consumer(ctx, c.link.Consumer)
		if err != nil {
			return c.origin.explain(err)
		}
		c.ownFilters, c.link.StartSeq, c.link.StartTime = own.Filters, own.StartSeq, own.StartTime
	}
	c.originFilter, c.copyFilter, c.copyEnd = c.oneOriginFilter(), ">", copied.State.LastSeq
	position := c.copyEnd
	if !c.isMirror() {
		// An origin's subjects can change, so only the link's own filter narrows what is read of the copy.
		c.copyFilter = oneFilter(c.link.StoredSubjects(copied.Config, nil))
		var err error
		if position, err = c.sourcePosition(ctx); err != nil {
			return err
		}
	}

	if err := c.origin.refresh(ctx); err != nil {
		return err
	}
	head := c.origin.stream.State.LastSeq
	c.From, c.To, c.Pending = 1, position, head-min(head, position)
	if last := c.options.Last; last > 0 {
		// A copy of another history can be far ahead. What the two have in common says the most.
		shared := min(position, head)
		c.From, c.To = shared-min(shared, last)+1, shared+min(position-shared, last)
	}
	if c.isMirror() {
		c.copyStart, c.copyEnd = c.From, c.To
		return nil
	}
	return c.findStart(ctx)
}

func (c *comparison) oneOriginFilter() string {
	if c.link.Consumer != "" {
		return oneFilter(c.ownFilters)
	}
	return oneFilter(c.link.Filters())
}

// oneFilter is what a request can take. With several, all is read and the rest is passed over.
func oneFilter(filters []string) string {
	if len(filters) == 1 {
		return filters[0]
	}
	return ">"
}

// sourcePosition goes by the server's own figure where that is further on, since the last message may have been deleted.
func (c *comparison) sourcePosition(ctx context.Context) (uint64, error) {
	var told uint64
	for _, status := range c.copy.stream.Links {
		if status.ID == c.link.ID {
			told = status.Seq.Value
		}
	}
	stored, err := c.lastSourced(ctx)
	if err != nil || stored >= told || c.copy.stream.Config.Consumed() {
		return max(stored, told), err
	}
	// The figure moves a moment before the message is stored.
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
	err = c.copy.refresh(ctx)
	c.copyEnd = c.copy.stream.State.LastSeq
	return told, err
}

// lastSourced is the greatest origin sequence in the link's last few messages.
func (c *comparison) lastSourced(ctx context.Context) (position uint64, err error) {
	first := c.copy.stream.State.FirstSeq
	for to, span := c.copyEnd, uint64(laneLength); position == 0 && to > 0 && to >= first; to, span = to-min(to, span), span*2 {
		messages := c.copy.walk(to-min(to, span)+1, to, c.copyFilter)
		for {
			message, err := nextSourced(ctx, messages)
			if err != nil {
				return 0, err
			} else if message.Seq == 0 {
				break
			}
			position = max(position, message.OriginSeq)
		}
	}
	return position, nil
}

// findStart looks ever further back in the copy for a message from before the range.
func (c *comparison) findStart(ctx context.Context) error {
	first := c.copy.stream.State.FirstSeq
	for back := c.To - min(c.To, c.From) + 1; c.From > 1 && back < c.copyEnd-min(c.copyEnd, first); back *= 2 {
		message, err := nextSourced(ctx, c.copy.walk(c.copyEnd-back, c.copyEnd, c.copyFilter))
		if err != nil || message.Seq > 0 && message.OriginSeq < c.From {
			c.copyStart = message.Seq
			return err
		}
	}
	c.copyStart = first
	return nil
}

// nextSourced passes over the messages of the copy's other writers.
func nextSourced(ctx context.Context, messages *cursor) (snapshot.Stored, error) {
	for {
		if message, err := messages.next(ctx); err != nil || message.Seq == 0 || message.OriginSeq > 0 {
			return message, err
		}
	}
}
