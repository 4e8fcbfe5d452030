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
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/testbed"
)

const interval = time.Second

// collector is `natslag execd` with one kind of reader.
type collector struct {
	t      *testing.T
	name   string
	config string
	// provesAll is false for a reader that cannot prove every link on these versions.
	provesAll bool
	restart   atomic.Bool
	// runs has the gathers of each life of the process.
	runs [][]gather
}

type gather struct {
	began, ended time.Time
	lines        string
}

func newCollectors(t *testing.T, estate *testbed.Estate) []*collector {
	t.Helper()
	users := func(name string) []string { return []string{estate.Primary.URL(name), estate.DR.URL(name)} }
	probes := "probe_messages = true\n"
	if estate.External != nil {
		probes += fmt.Sprintf("[[inputs.nats_replication.origin]]\norigin_api = %q\norigin_domain = \"primary\"\n", estate.External.APIPrefix)
	}
	state := func() string { return fmt.Sprintf("state_file = %q\n", filepath.Join(t.TempDir(), "state")) }
	newServers := min(*primaryVersion, *drVersion) >= "2.14"
	with := func(name string, provesAll bool, servers []string, more string) *collector {
		config := fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\ntimeout = \"2s\"\nwarning_after = %q\ncritical_after = %[2]q\n%s",
			strings.Join(servers, `", "`), threshold, more)
		return &collector{t: t, name: name, provesAll: provesAll, config: testbed.WriteFile(t, "natslag.conf", config)}
	}
	return []*collector{
		with("ports", newServers, estate.MonitorURLs(), ""),
		with("system, state", newServers, users("sys"), state()),
		with("users+probes", true, users("app"), probes),
		with("ports+probes, state", true, slices.Concat(estate.MonitorURLs(), users("app")), state()+probes),
	}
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
		run = append(run, gather{began, time.Now(), lines.String()})
		time.Sleep(time.Until(began.Add(interval)))
	}
	return nil
}
