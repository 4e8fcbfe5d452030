package verify

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// maxLanes requests are under way at once, and their replies can be no more than maxInFlight bytes.
	maxLanes    = 16
	maxInFlight = 16 << 20
	// longestLane is the most messages that a lane reads in one batch.
	longestLane = 64
)

// cursor walks a range of a stream. Each request can only say which message is next, so it cuts the
// range into lanes and walks those at once. A lane is wide where matching messages are far apart.
type cursor struct {
	*side
	filter string
	// from is the first sequence that is not read yet.
	from, to uint64
	// The next batch has at most so many lanes, of this width.
	lanes, width uint64
	batch        []snapshot.Stored
}

// walk starts with one message, since its caller may want few, and each lane with no match ahead costs the server an API error.
func (s *side) walk(from, to uint64, filter string) *cursor {
	return &cursor{side: s, filter: filter, from: max(from, 1), to: to, lanes: 1, width: 1}
}

// next gives a message with Seq 0 at the end of the range.
func (c *cursor) next(ctx context.Context) (snapshot.Stored, error) {
	for len(c.batch) == 0 {
		if c.from > c.to {
			return snapshot.Stored{}, nil
		}
		if err := c.fill(ctx); err != nil {
			return snapshot.Stored{}, err
		}
	}
	message := c.batch[0]
	c.batch = c.batch[1:]
	return message, nil
}

// lane is a part of the range. Once it is read, from is the first sequence that may hold another match.
type lane struct {
	from, to uint64
	messages []snapshot.Stored
}

func (c *cursor) fill(ctx context.Context) error {
	count := min(max(maxInFlight/c.LargestMessage(), 1), c.lanes)
	var lanes []*lane
	for from := c.from; from <= c.to && uint64(len(lanes)) < count; from += c.width {
		lanes = append(lanes, &lane{from: from, to: min(from+c.width-1, c.to)})
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range lanes {
		group.Go(func() error { return c.read(ctx, l) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.reads++
	for _, l := range lanes {
		c.batch, c.from = append(c.batch, l.messages...), l.from
		if l.from <= l.to {
			// It was too wide, and the lanes after it must be read again.
			c.width = max(c.width/4, c.laneLength)
			return nil
		}
	}
	// More lanes come first: they share a round trip, while each message of a wider one takes its own.
	if c.lanes < maxLanes {
		c.lanes = min(4*c.lanes, maxLanes)
	} else if uint64(len(c.batch)) <= count*c.laneLength/2 && c.width < c.to {
		c.width *= 2
	}
	return nil
}

func (c *cursor) read(ctx context.Context, l *lane) error {
	for l.from <= l.to && uint64(len(l.messages)) < c.laneLength {
		message, err := c.first(ctx, l.from, c.filter)
		switch {
		case err != nil:
			return err
		case message.Seq == 0:
			l.from = c.to + 1
		case message.Seq < l.from:
			return c.explain(errWentBack)
		case message.Seq > l.to:
			l.from = message.Seq
		default:
			l.messages, l.from = append(l.messages, message), message.Seq+1
		}
	}
	return nil
}

var errWentBack = errors.New("the server gave a message from before the one that was asked for")
