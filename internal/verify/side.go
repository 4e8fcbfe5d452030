package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/natslag/natslag/internal/snapshot"
)

// pause is the time between two tries, and between two looks at a copy that is catching up.
const pause = 100 * time.Millisecond

// side is the stream at one end of a link.
type side struct {
	MessageReader
	verifier   *Verifier
	name       string
	limiter    *rate.Limiter
	laneLength uint64
	// stream is its latest reading, which was asked for at askedAt.
	stream  *snapshot.Stream
	askedAt time.Time
	// reads counts the batches of messages that were read, to tell when a reading has gone out of date.
	reads int
}

func newLimiter(perSecond int) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	// A tenth of a second's worth makes up for the time in which the other end is read.
	return rate.NewLimiter(rate.Limit(perSecond), max(perSecond/10, 1))
}

// first gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
func (s *side) first(ctx context.Context, from uint64, filter string) (message snapshot.Stored, err error) {
	err = s.ask(ctx, func() (err error) {
		if err := s.limiter.Wait(ctx); err != nil {
			return err
		}
		message, err = s.Next(ctx, from, filter)
		return err
	})
	return message, err
}

// refresh fails for a stream that is no longer the one that was read before.
func (s *side) refresh(ctx context.Context) error {
	var stream *snapshot.Stream
	var askedAt time.Time
	err := s.ask(ctx, func() (err error) {
		askedAt = time.Now()
		stream, err = s.Stream(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if s.stream != nil && !stream.CreatedAt(s.stream.Created) {
		return s.explain(errMadeAgain)
	}
	s.stream, s.askedAt = stream, askedAt
	return nil
}

var errMadeAgain = errors.New("it was made again while it was read")

// age is the most time that can have passed since the stream's clock showed stamp.
func (s *side) age(stamp snapshot.Stamp) time.Duration {
	if now := s.stream.Clock.Now; now.Known() {
		return now.Sub(stamp) + time.Since(s.askedAt)
	}
	// 2.9 does not tell its time.
	return time.Since(stamp.Time())
}

// ask makes a request, and makes it again through an election.
func (s *side) ask(ctx context.Context, request func() error) error {
	var firstFailure time.Time
	for {
		err := request()
		if err == nil || !s.MayRecover(err) || s.verifier.gaveUp.Load() {
			return s.explain(err)
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) >= s.verifier.Retry {
			s.verifier.gaveUp.Store(true)
			return s.explain(err)
		}
		if err := sleep(ctx); err != nil {
			return err
		}
	}
}

func (s *side) explain(err error) error {
	if err != nil {
		return fmt.Errorf("cannot read the %s: %w", s.name, err)
	}
	return nil
}

func sleep(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
