//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/plugins/netdata/netdatatest"
)

// netdataPlugin is the real binary, started as Netdata starts it.
type netdataPlugin struct {
	*testbed.Process
	agent  *netdatatest.Agent
	stdin  io.WriteCloser
	stdout testbed.Output
	read   int
}

func netdataStart(t *testing.T, cmd *exec.Cmd) *netdataPlugin {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	p := &netdataPlugin{agent: netdatatest.NewAgent(), stdin: stdin}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	p.Process = testbed.Run(t, cmd)
	return p
}

// waitCharts waits until a context has so many charts, all with values.
func (p *netdataPlugin) waitCharts(t *testing.T, context string, count int, values map[string]int64) []*netdatatest.Chart {
	t.Helper()
	testbed.Retry(t, context, func() error {
		text := p.stdout.String()
		// Only whole lines.
		end := strings.LastIndex(text, "\n") + 1
		require.NoError(t, p.agent.Feed(text[p.read:end]))
		p.read = end
		charts := p.agent.Live(context)
		if len(charts) != count {
			return fmt.Errorf("it has %d charts; the log is %q", len(charts), p.Output.String())
		}
		for _, chart := range charts {
			for name, want := range values {
				if have, set := chart.Values[name]; !set || have != want {
					return fmt.Errorf("%s has %v", chart.ID, chart.Values)
				}
			}
		}
		return nil
	})
	return p.agent.Live(context)
}

func (p *netdataPlugin) exitCode(t *testing.T) int {
	t.Helper()
	select {
	case <-p.Ended:
	case <-time.After(testbed.Patience):
		t.Fatal("the plugin did not end")
	}
	return p.ProcessState.ExitCode()
}

// netdataConfigDir makes a folder with a natslag.conf.
func netdataConfigDir(t *testing.T, options string) string {
	return filepath.Dir(testbed.WriteFile(t, "natslag.conf", "[[inputs.nats_replication]]\n"+options))
}

func TestNetdata(t *testing.T) {
	t.Parallel()
	binary, plugin := testbed.Build(t), filepath.Join(t.TempDir(), "natslag.plugin")
	require.NoError(t, os.Symlink(binary, plugin))
	// No case may reach the default server, even by a bug: NATS_URL stands in for it.
	fallback := "http://" + testbed.Loopback(testbed.FreePort(t))
	command := func(configDir, program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{"NETDATA_USER_CONFIG_DIR=" + configDir, "NATS_URL=" + fallback}
		return cmd
	}
	closed := "http://" + testbed.Loopback(testbed.FreePort(t))
	quick := func(url string) string { return fmt.Sprintf("servers = [%q]\nnetdata_min_interval = \"1s\"", url) }

	t.Run("follows links from NATS being down to QUIT", func(t *testing.T) {
		t.Parallel()
		server := testbed.Start(t, testbed.Spec{Name: "one"})
		server.Stop()
		p := netdataStart(t, command(netdataConfigDir(t, quick(server.URL("sys"))), plugin, "1"))
		p.waitCharts(t, "target_status", 1, map[string]int64{"up": 0})
		p.waitCharts(t, "links_status", 1, map[string]int64{"ok": 0, "critical": 0})

		server.Start()
		client := testbed.Connect(t, server.URL("app"))
		client.Origin("ORDERS")
		client.Publish(testbed.Subject("ORDERS", "new"), 3)
		long := strings.Repeat("N", 229)
		for _, name := range []string{long + "1", long + "2", `it's`, `it"s`} {
			client.Create(jetstream.StreamConfig{Name: name, Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
		}
		p.waitCharts(t, "link_behind", 4, map[string]int64{"behind": 0, "server_lag": 0})
		p.waitCharts(t, "server_api_inflight", 1, map[string]int64{"inflight": 0})

		client.Delete(long + "1")
		p.waitCharts(t, "link_status", 3, map[string]int64{"ok": 1, "severity": 0})

		server.Stop()
		p.waitCharts(t, "link_status", 3, map[string]int64{"unknown": 1})
		p.waitCharts(t, "link_state", 3, map[string]int64{"unobserved": 1, "fresh": 0})

		_, err := io.WriteString(p.stdin, "FUNCTION 1 10 info\nQUIT\n")
		require.NoError(t, err)
		assert.Equal(t, 0, p.exitCode(t))
		assert.Contains(t, p.Output.String(), " is down: ")
		assert.NotContains(t, p.stdout.String()+p.Output.String(), testbed.Password)
	})

	t.Run("chooses its servers and its interval", func(t *testing.T) {
		t.Parallel()
		file := netdataConfigDir(t, fmt.Sprintf("servers = [%q]", closed))
		for name, test := range map[string]struct {
			dir     string
			args    []string
			target  string
			seconds int
		}{
			"the file, and never each second": {file, []string{"1"}, closed, 5},
			"a longer interval":               {file, []string{"30"}, closed, 30},
			"a threshold keeps the file":      {file, []string{"--rpo-budget", "1m"}, closed, 5},
			"a server replaces the file":      {file, []string{"-s", closed + "/flag"}, closed + "/flag", 5},
			"another file":                    {t.TempDir(), []string{"--config", filepath.Join(file, "natslag.conf")}, closed, 5},
			"no file":                         {t.TempDir(), nil, fallback, 5},
		} {
			p := netdataStart(t, command(test.dir, binary, append([]string{"netdata"}, test.args...)...))
			chart := p.waitCharts(t, "target_status", 1, map[string]int64{"up": 0})[0]
			assert.Equal(t, test.target, chart.Labels["target"], name)
			assert.Equal(t, test.seconds, chart.Seconds, name)
			p.Stop()
		}
	})

	t.Run("gives a mistake one line", func(t *testing.T) {
		t.Parallel()
		dangling, good := t.TempDir(), netdataConfigDir(t, quick(closed))
		require.NoError(t, os.Symlink("absent", filepath.Join(dangling, "natslag.conf")))
		for _, test := range []struct{ dir, argument, says string }{
			{netdataConfigDir(t, "password = "+testbed.Password), "1", "natslag.conf: line 2"},
			{netdataConfigDir(t, quick(closed)+"\nnetdata_max_links = 0"), "1", "netdata_max_links"},
			{dangling, "1", "natslag.conf: no such file"},
			{good, "0", "SECONDS"},
			{good, testbed.Password, "SECONDS"},
		} {
			p := netdataStart(t, command(test.dir, plugin, test.argument))
			assert.Equal(t, exitUsage, p.exitCode(t), test.says)
			assert.Regexp(t, "^E! .*"+test.says+".*\n$", p.Output.String())
			assert.NotContains(t, p.Output.String(), testbed.Password)
			assert.Empty(t, p.stdout.String())
		}
	})

	t.Run("outlives stdin, and ends on SIGTERM", func(t *testing.T) {
		t.Parallel()
		p := netdataStart(t, command(netdataConfigDir(t, quick(closed)), plugin, "1"))
		require.NoError(t, p.stdin.Close())
		testbed.WaitFor(t, "a second gather", func() bool { return p.waitCharts(t, "gather_duration", 1, nil)[0].Updates >= 2 })
		require.NoError(t, p.Process.Process.Signal(syscall.SIGTERM))
		assert.Equal(t, 0, p.exitCode(t))
	})

	t.Run("ends when stdout is closed", func(t *testing.T) {
		t.Parallel()
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		defer writer.Close()
		require.NoError(t, reader.Close())
		cmd := command(netdataConfigDir(t, quick(closed)), plugin, "1")
		cmd.Stdout = writer
		assert.Equal(t, 0, netdataStart(t, cmd).exitCode(t))
	})
}
