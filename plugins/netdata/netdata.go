// Package netdata runs the collector as a Netdata external plugin.
package netdata

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/verdict"
)

// Source is what the host runs: a natslag.Group.
type Source interface {
	Assess(ctx context.Context) (*verdict.Assessment, error)
}

// Options are the settings of one run.
type Options struct {
	// Interval is the least time between the starts of two gathers. Netdata counts whole seconds.
	Interval time.Duration
	// MaxLinks is how many links get charts of their own.
	MaxLinks int
	// StateFile carries charts and their severities over a restart. It may be empty.
	StateFile string
	Log       telegraf.Logger
}

var errQuit = errors.New("the agent said QUIT")

// Run gathers at each interval, and never twice at a time. It ends when commands has a QUIT line,
// when out fails or when ctx ends. While out is blocked, it does not gather.
func Run(parent context.Context, source Source, commands io.Reader, out io.Writer, options Options) error {
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	// Nothing can interrupt work that is stuck on a pipe, so neither of these is waited for.
	go func() {
		if saysQuit(commands) {
			end(errQuit)
		}
	}()
	go func() { end(serve(ctx, source, out, options)) }()

	<-ctx.Done()
	if cause := context.Cause(ctx); parent.Err() == nil && !errors.Is(cause, errQuit) {
		return cause
	}
	return parent.Err()
}

func serve(ctx context.Context, source Source, out io.Writer, options Options) error {
	host := newHost(options)
	for {
		// A ticker would follow a slow gather with two in quick succession.
		next := time.After(host.interval)
		result, err := source.Assess(ctx)
		if err != nil {
			return err
		}
		if _, err := out.Write(host.render(result)); err != nil {
			return err
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// saysQuit reads up to a QUIT line. The end of the input is not one: older agents give a plugin none.
func saysQuit(commands io.Reader) bool {
	lines := bufio.NewReader(commands)
	for midLine := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return false
		}
		if !midLine && strings.TrimSpace(string(line)) == "QUIT" {
			return true
		}
		midLine = more
	}
}
