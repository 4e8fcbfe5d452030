package robust_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestATenantsMetadataMakesNoLongLine(t *testing.T) {
	t.Parallel()
	server, client := healthy(t)
	client.Create(jetstream.StreamConfig{Name: "ODD", Metadata: map[string]string{"io.nats.monitor.lag-critical": strings.Repeat("z", 100_000)}})
	w := watch.New(t, []string{server.MonitorURL()})
	w.Until("COPY", watch.Fresh)
	require.Regexp(t, `^W! stream "ODD": ignoring metadata .*"z{1,500}\.\.\.", which is not a whole number\n$`, w.Logged.String())
}

func TestALogThatNobodyReadsStopsNoGather(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	unread, stderr, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { unread.Close() })

	// Each gather logs some 300 bytes, so these fill the pipe twice over.
	const gathers = 500
	cmd := watch.Command(t, "execd", "--debug", "-s", server.MonitorURL())
	var out testbed.Output
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.Repeat("\n", gathers)), &out, stderr
	require.NoError(t, cmd.Start())
	require.NoError(t, stderr.Close())
	testbed.WaitFor(t, "every gather", func() bool { return strings.Count(out.String(), "nats_replication_gather") == gathers })
	require.NoError(t, cmd.Wait())
	logged, err := io.ReadAll(unread)
	require.NoError(t, err)
	require.Less(t, strings.Count(string(logged), "\n"), gathers, "the pipe was never full")
}

func TestALockedVaultCostsOneTargetAndOneProcess(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	// This `op` waits until the test removes its folder.
	dir := t.TempDir()
	starts := filepath.Join(dir, "starts")
	script := fmt.Sprintf("#!/bin/sh\necho >>%s\nfor i in $(seq 120); do [ -d %s ] || exit 1; sleep 1; done\n", starts, dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "op"), []byte(script), 0o700))
	context := testbed.WriteFile(t, "locked.json", `{"user": "sys", "password": "op://vault/nats/password"}`)

	cmd := watch.Command(t, "execd", "--timeout", "2s", "--context", context, "-s", server.URL(""), "-s", server.MonitorURL())
	cmd.Env, cmd.Stdin = append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH")), strings.NewReader("\n\n")
	result := watch.Finish(t, cmd)
	require.Contains(t, result.Stderr, "timed out while looking up its credentials")
	require.Len(t, watch.ParseLines(t, result.Stdout).Named("link"), 2)
	started, err := os.ReadFile(starts)
	require.NoError(t, err)
	require.Equal(t, "\n", string(started))
}
