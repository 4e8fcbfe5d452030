package logging_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/snapshot"
)

func TestWhatALoggerWrites(t *testing.T) {
	type logger = *logging.Logger
	each := func(l logger) { l.Error("e"); l.Warnf("w%d", 1); l.Info("i"); l.Debug("d") }
	for _, row := range []struct {
		why  string
		log  func(logger)
		want string
	}{
		{"Telegraf takes the level from the start of a line", each, "E! e\nW! w1\nI! i\n"},
		{"--debug adds to the rest", func(l logger) { l.Debugging = true; each(l) }, "E! e\nW! w1\nI! i\nD! d\n"},
		{"a quiet command still obeys --debug", func(l logger) { l.Debugging, l.Quiet = true, true; each(l) }, "D! d\n"},
		{"a name cannot start a line of its own", func(l logger) { l.Info("a\r\nE! b") }, "I! a  E! b\n"},
		{"Telegraf stops reading at a very long line", func(l logger) { l.Info(strings.Repeat("x", 70_000)) }, "I! " + strings.Repeat("x", 2000) + "...\n"},
		{"a library's line has the same form", func(l logger) { l.Structured().With("a", 1).Warn("m", "b", 2) }, "W! m a=1 b=2\n"},
		{"a value that a YAML parser quotes may be a password", func(l logger) { l.Structured().Error("cannot read `hunter2`") }, "E! cannot read ...\n"},
	} {
		var out strings.Builder
		row.log(logging.New(&out))
		assert.Equal(t, row.want, out.String(), row.why)
	}
}

func TestAProblemIsLoggedWhenItStarts(t *testing.T) {
	type gathers = []snapshot.Target
	down := func(why string) snapshot.Target { return snapshot.Target{Name: "t", Err: errors.New(why)} }
	up, partial := snapshot.Target{Name: "t"}, snapshot.Target{Name: "t", Missed: []string{"no leafz"}}
	const refused, warning = "E! t is down: refused\n", "W! t gives an incomplete view: no leafz\n"
	for _, row := range []struct {
		why string
		// The gathers are 40 minutes apart.
		gathers gathers
		want    string
	}{
		{"a healthy target says nothing", gathers{up, up}, ""},
		{"an outage is one line", gathers{down("refused"), down("refused")}, refused},
		{"another port is the same error", gathers{down("reset from :40001"), down("reset from :40002")}, "E! t is down: reset from :40001\n"},
		{"another cause is news, once", gathers{down("refused"), down("timeout"), down("refused")}, refused + "E! t is down: timeout\n"},
		{"so is the end of an outage, and the next one", gathers{down("refused"), up, down("refused")}, refused + "I! t is up again\n" + refused},
		{"a warning that stays or flickers is not repeated", gathers{partial, partial, partial, up, partial}, warning},
		{"one that comes back after an hour is", gathers{partial, up, up, partial}, warning + warning},
	} {
		var out strings.Builder
		var journal logging.Journal
		log := logging.New(&out)
		for i, target := range row.gathers {
			snap := &snapshot.Snapshot{Targets: []snapshot.Target{target}}
			snap.Began = snapshot.Instant(1).Add(time.Duration(i) * 40 * time.Minute)
			journal.Record(snap, log, func(err error) { log.Error(err) })
		}
		assert.Equal(t, row.want, out.String(), row.why)
	}
}

func TestALogThatNobodyReadsHoldsNothingUp(t *testing.T) {
	const lines = 20_000
	reader, writer := io.Pipe()
	defer reader.Close()
	queue := logging.NewQueue(writer)
	for range lines {
		fmt.Fprintln(queue, "line")
	}

	// Each line is written or counted. If one were neither, this would wait until the pipe is closed.
	defer time.AfterFunc(time.Minute, func() { writer.Close() }).Stop()
	written, dropped := 0, 0
	for log := bufio.NewScanner(reader); written+dropped < lines && log.Scan(); {
		var count int
		if _, err := fmt.Sscanf(log.Text(), "W! %d log lines were dropped", &count); err != nil {
			written++
		}
		dropped += count
	}
	require.Positive(t, dropped)
	require.Equal(t, lines, written+dropped)
}
