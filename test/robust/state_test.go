package robust_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func keeping(path string) watch.Option { return func(c *natslag.Collector) { c.StateFile = path } }

func content(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestAStateFilesFaultCostsOneLine(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	run := func(path string) string {
		w := watch.New(t, []string{server.URL("sys")}, keeping(path))
		for range 3 {
			w.Until("COPY", watch.Fresh)
		}
		w.Stop()
		return w.Logged.String()
	}
	good := filepath.Join(t.TempDir(), "new", "state")
	require.Empty(t, run(good))
	saved := content(t, good)
	require.NotContains(t, string(saved), testbed.Password)
	info, err := os.Stat(good)
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o007)

	flipped := []byte(string(saved))
	flipped[len(flipped)-9] ^= 1
	for _, damaged := range []string{"", "{", string(saved[:len(saved)/2]), string(flipped)} {
		path := testbed.WriteFile(t, "state", damaged)
		require.Regexp(t, `^W! cannot read the state file .*it is damaged.*\n$`, run(path))
		require.Equal(t, damaged, string(content(t, path+".damaged")))
		require.Empty(t, run(path))
	}

	newer := strings.Replace(string(saved), `"version":2`, `"version":3`, 1)
	path := testbed.WriteFile(t, "state", newer)
	require.Regexp(t, `^W! cannot read the state file .*from a newer natslag.*\n$`, run(path))
	require.Equal(t, newer, string(content(t, path)))

	// Even root can write nothing below a plain file, or in /proc.
	for _, path := range []string{good + "/state", "/proc/natslag-state"} {
		require.Regexp(t, `^W! .* the state file .*\n$`, run(path))
	}

	first := watch.New(t, []string{server.MonitorURL()}, keeping(good))
	testbed.WaitFor(t, "the first writer", func() bool { return first.Assess() != nil && string(content(t, good)) != string(saved) })
	require.Regexp(t, `^W! cannot save .*another natslag is writing it.*\n$`, run(good))
}

func TestAKillAtAnyMomentLeavesAFileThatOpens(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	path := filepath.Join(t.TempDir(), "state")
	args := []string{"once", "-s", server.MonitorURL(), "--state-file", path}
	require.Empty(t, watch.Finish(t, watch.Command(t, args...)).Stderr)
	for range 30 {
		// The save starts as the gather's lines are written.
		cmd := watch.Command(t, args...)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, _ = out.Read(make([]byte, 1))
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
		_, err = statefile.Decode(content(t, path))
		require.NoError(t, err)
	}
	last := watch.Finish(t, watch.Command(t, args...))
	require.Contains(t, watch.ParseLines(t, last.Stdout).One(t, "link").Fields, "origin_rate", "once has history")
	left, err := filepath.Glob(filepath.Dir(path) + "/.tmp*")
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestASiteThatLeavesTheConfigIsForgotten(t *testing.T) {
	t.Parallel()
	gone, _ := healthy(t)
	other := testbed.Start(t, testbed.Spec{Name: "other"})
	path := filepath.Join(t.TempDir(), "state")
	first := watch.New(t, []string{gone.MonitorURL(), other.MonitorURL()}, keeping(path))
	first.Until("COPY", watch.Fresh)
	first.Stop()
	second := watch.New(t, []string{other.MonitorURL()}, keeping(path))
	require.Empty(t, second.Assess().Links)
	require.Contains(t, second.Logged.String(), "no target is left that showed its site")
}
