// Package netdata runs the collector as a Netdata external plugin.
package netdata

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/verdict"
)

// Source is what the host runs: a natslag.Group.
type Source = gathering.Source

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
	a := &agent{out: out, host: newHost(options), end: end, writing: make(chan struct{}, 1)}
	// Nothing can interrupt work that is stuck on a pipe, so none of these is waited for.
	go a.obey(commands)
	go a.keepAlive(ctx)
	go func() { end(a.serve(ctx, source)) }()
	<-ctx.Done()
	if cause := context.Cause(ctx); parent.Err() == nil && !errors.Is(cause, errQuit) {
		return cause
	}
	return parent.Err()
}

// agent is the two pipes to Netdata.
type agent struct {
	host *host
	end  context.CancelCauseFunc
	last atomic.Pointer[verdict.Assessment]

	// writing has room for one.
	writing chan struct{}
	out     io.Writer
}

func (a *agent) write(lines []byte) {
	a.writing <- struct{}{}
	defer func() { <-a.writing }()
	if _, err := a.out.Write(lines); err != nil {
		a.end(err)
	}
}

func (a *agent) serve(ctx context.Context, source Source) error {
	_, err := gathering.Schedule{Every: a.host.interval}.Run(ctx, source, func(result *verdict.Assessment) (done bool) {
		a.last.Store(result)
		a.write(a.host.render(result))
		return false
	})
	return err
}

// keepAlive sends empty lines, since newer agents end a plugin that is silent for two minutes.
func (a *agent) keepAlive(ctx context.Context) {
	for {
		select {
		case <-time.After(30 * time.Second):
			a.write([]byte("\n"))
		case <-ctx.Done():
			return
		}
	}
}

// obey reads Netdata's commands. The end of the input is no QUIT: older agents give a plugin none.
func (a *agent) obey(commands io.Reader) {
	lines := bufio.NewReader(commands)
	for midLine := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		switch words := strings.Fields(string(line)); {
		case midLine:
		case len(words) == 1 && words[0] == "QUIT":
			a.end(errQuit)
			return
		case len(words) > 1 && words[0] == "FUNCTION":
			result := a.last.Load()
			if result != nil && time.Since(result.Time) > a.host.silentAfter() {
				result = nil
			}
			a.write(functionResult(callOf(string(line)), result, a.host.interval))
		}
		midLine = more
	}
}
