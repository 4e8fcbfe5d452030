// Package gathering repeats gathers on a timer, for every host and command that keeps its own time.
package gathering

import (
	"context"
	"time"

	"github.com/natslag/natslag/internal/verdict"
)

// Source gives one assessment for each call. A natslag.Group is one.
type Source interface {
	Assess(ctx context.Context) (*verdict.Assessment, error)
}

// Schedule says when gathers start.
type Schedule struct {
	// Every is the time from the start of one gather to the start of the next.
	Every time.Duration
	// Deadline, if set, cuts a wait short, so that a gather starts then. It does not end the run.
	Deadline time.Time
}

// Run gathers until take says that it is done, and returns that last result. It also ends when a
// gather fails or ctx ends. Gathers never overlap, and none starts while take runs.
func (s Schedule) Run(ctx context.Context, source Source, take func(*verdict.Assessment) (done bool)) (*verdict.Assessment, error) {
	for {
		// A ticker would follow a slow gather with two in quick succession.
		next := time.After(s.untilNext())
		result, err := source.Assess(ctx)
		if err != nil {
			return nil, err
		}
		if take(result) {
			return result, nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s Schedule) untilNext() time.Duration {
	left := time.Until(s.Deadline)
	if left <= 0 {
		return s.Every
	}
	return min(s.Every, left)
}
