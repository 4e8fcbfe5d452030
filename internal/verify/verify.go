// Package verify compares a copy with its origin, message by message. It holds only digests, a few at a time.
package verify

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/time/rate"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Log is one stream's messages.
type Log interface {
	// Next gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
	Next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error)
	Stream(ctx context.Context) (*snapshot.Stream, error)
	Consumer(ctx context.Context, name string) (snapshot.SyncConsumer, error)
	LargestMessage() uint64
}

// Options say how much to compare, and how fast.
type Options struct {
	// Last is how many of the origin's sequences are compared, back from the position. 0 is all.
	Last uint64
	// Rate is the most messages that are read from each stream in a second. 0 is no limit.
	Rate int
	// Progress, if set, is given the result so far after each message.
	Progress func(*Result)
}

// maxNamed is how many sequences of each kind a Result keeps.
const maxNamed = 10

// Tally counts messages, and keeps the origin sequences of the first few.
type Tally struct {
	Count uint64
	First []uint64
}

func (t *Tally) add(seq uint64) {
	if t.Count++; len(t.First) < maxNamed {
		t.First = append(t.First, seq)
	}
}

// Result is what was found for one link.
type Result struct {
	Link *verdict.Verdict
	// The range of origin sequences, and how far the comparison came.
	From, To, Reached uint64
	// Compared counts the messages that the copy is owed in the range, and that the origin holds.
	Compared                              uint64
	Missing, Different, Extra, Duplicated Tally
	// These are explained: the copy's own limits removed or refused some, and the origin has removed others.
	RemovedFromCopy, RemovedFromOrigin uint64
	// Pending counts the origin's sequences past the position, at the start.
	Pending uint64
	// Err says why the comparison is not whole.
	Err error
}

// Outcome is a Result in one word. The worst is the greatest.
type Outcome int

// The outcomes.
const (
	Same Outcome = iota
	HasMore
	CouldNotTell
	Differs
)

func (o Outcome) String() string { return [...]string{"same", "has_more", "unknown", "differs"}[o] }

// Outcome puts what is proven wrong above what could not be read.
func (r *Result) Outcome() Outcome {
	switch {
	case r.Missing.Count+r.Different.Count > 0:
		return Differs
	case r.Err != nil:
		return CouldNotTell
	case r.Extra.Count+r.Duplicated.Count > 0:
		return HasMore
	default:
		return Same
	}
}

// Compare gives the result so far if ctx ends, or a stream cannot be read.
func Compare(ctx context.Context, link *verdict.Verdict, origin, copied Log, options Options) *Result {
	result := &Result{Link: link}
	c := &comparison{
		Result: result, options: options,
		origin: &side{Log: origin, name: "origin", limiter: newLimiter(options.Rate)},
		copy:   &side{Log: copied, name: "copy", limiter: newLimiter(options.Rate)},
	}
	if result.Err = c.prepare(ctx); result.Err == nil {
		result.Err = c.run(ctx)
	}
	if result.Err != nil && ctx.Err() != nil {
		result.Err = ErrInterrupted
	}
	return result
}

// ErrInterrupted is the Err of a Result whose context ended.
var ErrInterrupted = errors.New("interrupted")

func newLimiter(perSecond int) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	// A tenth of a second's worth makes up for the time in which the other stream is read.
	return rate.NewLimiter(rate.Limit(perSecond), max(perSecond/10, 1))
}

// side is one end of the link.
type side struct {
	Log
	name    string
	limiter *rate.Limiter
	// stream is its latest reading.
	stream *snapshot.Stream
}

func (s *side) next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error) {
	if err := s.limiter.Wait(ctx); err != nil {
		return snapshot.Stored{}, err
	}
	message, err := s.Next(ctx, from, filter)
	return message, s.explain(err)
}

func (s *side) refresh(ctx context.Context) error {
	stream, err := s.Stream(ctx)
	if err == nil {
		s.stream = stream
	}
	return s.explain(err)
}

func (s *side) explain(err error) error {
	if err != nil {
		return fmt.Errorf("cannot read the %s: %w", s.name, err)
	}
	return nil
}
