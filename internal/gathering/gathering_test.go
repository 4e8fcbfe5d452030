package gathering_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/verdict"
)

var errExhausted = errors.New("no gather is left")

// scripted takes so many seconds for each gather, and fails when it has none left.
type scripted struct {
	began         time.Time
	takes, starts []int
}

func (s *scripted) Assess(context.Context) (*verdict.Assessment, error) {
	if len(s.starts) == len(s.takes) {
		return nil, errExhausted
	}
	takes := time.Duration(s.takes[len(s.starts)]) * time.Second
	s.starts = append(s.starts, int(time.Since(s.began)/time.Second))
	time.Sleep(takes)
	return &verdict.Assessment{Duration: takes}, nil
}

func TestWhenGathersStart(t *testing.T) {
	const every, never = 10 * time.Second, time.Hour
	for _, row := range []struct {
		why                string
		deadline, cancelAt time.Duration
		takes, starts      []int
		err                error
	}{
		{"the interval counts from each start, so it does not drift", 0, never, []int{1, 3, 1}, []int{0, 10, 20}, errExhausted},
		{"a slow gather is not overlapped, and not made up for", 0, never, []int{25, 1, 1}, []int{0, 25, 35}, errExhausted},
		{"one gather starts at the deadline, and the pace then holds", 14 * time.Second, never, []int{1, 1, 1, 1}, []int{0, 10, 14, 24}, errExhausted},
		{"a signal ends a wait", 0, 15 * time.Second, []int{1, 1, 1}, []int{0, 10}, context.DeadlineExceeded},
		{"the caller ends it, here on a gather of 2 s", 0, never, []int{1, 2, 1}, []int{0, 10}, nil},
	} {
		t.Run(row.why, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), row.cancelAt)
				defer cancel()
				source, schedule := &scripted{began: time.Now(), takes: row.takes}, gathering.Schedule{Every: every}
				if row.deadline > 0 {
					schedule.Deadline = source.began.Add(row.deadline)
				}
				last, err := schedule.Run(ctx, source, func(a *verdict.Assessment) bool { return a.Duration == 2*time.Second })
				assert.Equal(t, row.starts, source.starts)
				assert.Equal(t, row.err, err)
				assert.Equal(t, row.err == nil, last != nil, "only a run that the caller ended has a result")
			})
		})
	}
}
