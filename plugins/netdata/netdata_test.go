package netdata

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
)

// slowSource notes when each gather starts. Its first gathers take as long as it is told.
type slowSource struct {
	takes  []time.Duration
	starts chan time.Duration
	began  time.Time
}

func (s *slowSource) Assess(ctx context.Context) (*verdict.Assessment, error) {
	s.starts <- time.Since(s.began)
	var takes time.Duration
	if len(s.takes) > 0 {
		takes, s.takes = s.takes[0], s.takes[1:]
	}
	select {
	case <-time.After(takes):
		return &verdict.Assessment{Time: time.Now()}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// running is Run on a test's fake clock.
type running struct {
	source *slowSource
	stdin  *io.PipeWriter
	cancel context.CancelFunc
	ended  chan error
}

func start(t *testing.T, out io.Writer, takes ...time.Duration) *running {
	commands, stdin := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	r := &running{&slowSource{takes, make(chan time.Duration, 1000), time.Now()}, stdin, cancel, make(chan error, 1)}
	t.Cleanup(func() { stdin.Close() })
	go func() { r.ended <- Run(ctx, r.source, commands, out, Options{Interval: 4500 * time.Millisecond}) }()
	return r
}

// startsAfter lets fake time pass, and gives the seconds at which gathers started meanwhile.
func (r *running) startsAfter(d time.Duration) (seconds []float64) {
	time.Sleep(d)
	synctest.Wait()
	for len(r.source.starts) > 0 {
		seconds = append(seconds, (<-r.source.starts).Seconds())
	}
	return seconds
}

func (r *running) say(t *testing.T, text string) {
	_, err := io.WriteString(r.stdin, text)
	require.NoError(t, err)
}

func TestASlowGatherIsNeitherOverlappedNorMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, io.Discard, time.Second, 14*time.Second)
		assert.Equal(t, []float64{0, 5, 19, 24, 29}, r.startsAfter(30*time.Second))
	})
}

func TestStdinPromptsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, io.Discard)
		r.say(t, "\nFUNCTION 1 10 QUIT\nQUITE\n"+strings.Repeat("x", 4096)+"QUIT\n")
		r.stdin.Close()
		assert.Equal(t, []float64{0, 5}, r.startsAfter(9*time.Second))
		assert.Empty(t, r.ended)
	})
}

func TestQuitEndsAGatherUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, io.Discard, time.Hour)
		r.startsAfter(time.Second)
		r.say(t, "QUIT\r\n")
		require.NoError(t, <-r.ended)
		assert.Equal(t, time.Second, time.Since(r.source.began))
	})
}

func TestAStalledReaderPausesIt(t *testing.T) {
	for name, then := range map[string]func(t *testing.T, r *running, reader *io.PipeReader){
		"until it reads again": func(t *testing.T, r *running, reader *io.PipeReader) {
			go func() { _, _ = io.Copy(io.Discard, reader) }()
			assert.Equal(t, []float64{60, 65}, r.startsAfter(9*time.Second))
		},
		"until it goes": func(t *testing.T, r *running, reader *io.PipeReader) {
			reader.Close()
			assert.ErrorIs(t, <-r.ended, io.ErrClosedPipe)
		},
		"until QUIT": func(t *testing.T, r *running, _ *io.PipeReader) {
			r.say(t, "QUIT\n")
			assert.NoError(t, <-r.ended)
		},
		"until a signal": func(t *testing.T, r *running, _ *io.PipeReader) {
			r.cancel()
			assert.ErrorIs(t, <-r.ended, context.Canceled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reader, out := io.Pipe()
				defer reader.Close()
				r := start(t, out)
				assert.Equal(t, []float64{0}, r.startsAfter(time.Minute))
				then(t, r, reader)
			})
		})
	}
}

func TestAGatherThatHangsIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out testbed.Output
		r := start(t, &out, time.Second, time.Hour)
		r.startsAfter(10 * time.Second)
		for range 5 {
			before := len(out.String())
			r.startsAfter(time.Minute)
			assert.Equal(t, "\n\n", out.String()[before:])
		}
		r.say(t, "FUNCTION 7 10 \"nats-replication\"\n")
		r.startsAfter(time.Second)
		assert.Regexp(t, `FUNCTION_RESULT_BEGIN "?7"? 503`, out.String(), "an old table must not pass for the present")
	})
}
