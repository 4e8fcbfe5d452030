//go:build chaos

package chaos_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/testbed"
)

// collector is `natslag execd` with one kind of reader.
type collector struct {
	reader
	t       *testing.T
	name    string
	config  string
	restart atomic.Bool
	// runs has the gathers of each life of the process.
	runs [][]gather
}

func newCollector(t *testing.T, name string, r reader, servers []string, more string) *collector {
	t.Helper()
	config := fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\nwarning_after = %q\ncritical_after = %[2]q\nrpo_budget = %q\n",
		strings.Join(servers, `", "`), r.threshold, r.budget())
	if r.hasState {
		config += fmt.Sprintf("state_file = %q\n", filepath.Join(t.TempDir(), "state"))
	}
	return &collector{reader: r, t: t, name: name, config: testbed.WriteFile(t, "natslag.conf", config+more)}
}

// newQuickCollector gathers often, and has a threshold that most faults outlast.
func newQuickCollector(t *testing.T, name string, r reader, servers []string, more string) *collector {
	t.Helper()
	r.interval, r.threshold = time.Second, 10*time.Second
	return newCollector(t, name, r, servers, "timeout = \"2s\"\n"+more)
}

func (c *collector) gatherUntil(ctx context.Context) {
	for ctx.Err() == nil && assert.NoError(c.t, c.live(ctx), c.name) {
		c.restart.Store(false)
	}
}

// live runs one process until it is to be restarted.
func (c *collector) live(ctx context.Context) error {
	cmd := exec.Command(*binary, "execd", "--config", c.config)
	if *logs != "" {
		log, err := os.OpenFile(filepath.Join(*logs, c.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer log.Close()
		cmd.Args, cmd.Stderr = append(cmd.Args, "--debug"), log
	}
	prompts, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	process := testbed.Run(c.t, cmd)
	defer process.Stop()
	// Every other life ends with no chance to save.
	if len(c.runs)%2 == 1 {
		defer process.Process.Kill() //nolint:errcheck // It fails only for a process that has ended.
	}

	var run []gather
	defer func() { c.runs = append(c.runs, run) }()
	for output := bufio.NewReader(stdout); ctx.Err() == nil && !c.restart.Load(); {
		began := time.Now()
		if *logs != "" {
			fmt.Fprintln(cmd.Stderr, "gather at", began.Format(clockFormat))
		}
		if _, err := io.WriteString(prompts, "\n"); err != nil {
			return err
		}
		var lines strings.Builder
		for line := ""; !strings.HasPrefix(line, "nats_replication_gather"); lines.WriteString(line) {
			if line, err = output.ReadString('\n'); err != nil {
				return fmt.Errorf("it ended during a gather: %w", err)
			}
		}
		run = append(run, gather{period{began, time.Now()}, lines.String()})
		time.Sleep(time.Until(began.Add(c.interval)))
	}
	return nil
}
