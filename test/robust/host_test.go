package robust_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

// piped starts `natslag execd` with a pipe at each end, and prompts it so many times.
func piped(t *testing.T, prompts int, args ...string) (*testbed.Process, *os.File) {
	t.Helper()
	cmd := watch.Command(t, append([]string{"execd"}, args...)...)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, theirs, err := os.Pipe()
	require.NoError(t, err)
	defer theirs.Close()
	t.Cleanup(func() { stdout.Close() })
	cmd.Stdout = theirs
	process := testbed.Run(t, cmd)
	_, err = io.WriteString(stdin, strings.Repeat("\n", prompts))
	require.NoError(t, err)
	return process, stdout
}

func requireCleanEnd(t *testing.T, process *testbed.Process) {
	t.Helper()
	testbed.WaitFor(t, "the process to end", func() bool {
		select {
		case <-process.Ended:
			return true
		default:
			return false
		}
	})
	require.Zero(t, process.ProcessState.ExitCode())
	require.Empty(t, process.Output.String())
}

func TestClosedStdoutEndsIt(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	process, stdout := piped(t, 1000, "-s", server.MonitorURL())
	require.NoError(t, stdout.Close())
	requireCleanEnd(t, process)
}

func TestStalledReaderPausesIt(t *testing.T) {
	t.Parallel()
	const prompts = 500
	server, _ := healthy(t)
	gathers := func() int {
		var varz struct {
			Requests map[string]int `json:"http_req_stats"`
		}
		require.NoError(t, server.Get("/varz", &varz))
		return varz.Requests["/jsz"]
	}
	paused := func(from int) {
		last, unchanged := from, 0
		testbed.WaitFor(t, "the pipe to fill", func() bool {
			if now := gathers(); now != last || now == from {
				last, unchanged = now, 0
			}
			unchanged++
			return unchanged > 10
		})
		require.Less(t, last-from, prompts)
	}

	process, stdout := piped(t, prompts, "-s", server.MonitorURL())
	paused(0)
	lines := bufio.NewScanner(stdout)
	for seen := 0; seen < prompts; {
		require.True(t, lines.Scan())
		seen += len(watch.ParseLines(t, lines.Text()).Named("gather"))
	}
	process.Stop()
	requireCleanEnd(t, process)

	from := gathers()
	process, _ = piped(t, prompts, "-s", server.MonitorURL())
	paused(from)
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	requireCleanEnd(t, process)
}

func TestSIGTERMDuringAGatherReportsNothing(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	})
	process, stdout := piped(t, 1, "-s", hanging, "--timeout", "1h")
	<-asked
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	requireCleanEnd(t, process)
	rest, err := io.ReadAll(stdout)
	require.NoError(t, err)
	require.Empty(t, rest, "being stopped is not up=0")
}

func TestGathersNeverOverlap(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	var open, overlaps atomic.Int32
	w := watch.New(t, []string{edited(t, server, func(jsz string) string {
		defer open.Add(-1)
		if open.Add(1) > 1 {
			overlaps.Add(1)
		}
		// A request to the server gives another gather time to arrive.
		_ = server.Get("/varz", &struct{}{})
		return jsz
	})})
	const callers = 20
	errs := make(chan error)
	for range callers {
		go func() {
			_, err := natslag.Group{w.Collector}.Assess(t.Context())
			errs <- err
		}()
	}
	for range callers {
		require.NoError(t, <-errs)
	}
	require.Zero(t, overlaps.Load())
}

func TestCommands(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	other, _ := healthy(t)
	other.Stop()
	other.Name = "other"
	other.Start()
	down := "http://" + testbed.Loopback(testbed.FreePort(t))
	run := func(stdin string, args ...string) watch.Result {
		cmd := watch.Command(t, args...)
		cmd.Stdin = strings.NewReader(stdin)
		return watch.Finish(t, cmd)
	}

	block := func(servers ...string) string {
		return fmt.Sprintf("[[inputs.nats_replication]]\nservers = ['%s']\n", strings.Join(servers, "', '"))
	}
	blocks := run("\n\n", "execd", "--config",
		testbed.WriteFile(t, "two.conf", block(server.MonitorURL())+block(other.MonitorURL(), server.MonitorURL(), down)))
	require.Zero(t, blocks.Code)
	require.Equal(t, 1, strings.Count(blocks.Stderr, "\n"), blocks.Stderr)
	points := watch.ParseLines(t, blocks.Stdout)
	require.Len(t, points.Named("link"), 4)
	require.Len(t, points.Named("target"), 6)
	require.Len(t, points.Named("gather"), 2)
	require.Equal(t, int64(2), points[len(points)-1].Fields["links"])

	bad := testbed.WriteFile(t, "bad.conf", block(down)+"tls_cert = 'a.pem'")
	for _, test := range []struct {
		args   []string
		code   int
		output string
	}{
		{[]string{"once", "-s", down, "-s", server.MonitorURL()}, 0, "stream=COPY"},
		{[]string{"once", "-s", down}, 1, "up=0i"},
		{[]string{"report", "-s", down}, 1, "connection refused"},
		{[]string{"report", "-s", server.MonitorURL(), "--for", "0s"}, 0, "1 of 1 copy proven fresh"},
		{[]string{"once", "--config", bad}, 2, bad + ": tls_cert is set without tls_key"},
		{[]string{"once", "--config", bad, "-s", down}, 2, "--server cannot be combined with --config"},
		{[]string{"once", "--nonsense"}, 2, "unknown flag: --nonsense"},
		{[]string{"nonsense"}, 2, "unknown command"},
		{[]string{"check", "--nonsense"}, 3, "NATSLAG UNKNOWN - unknown flag"},
		{[]string{"check", "--config", bad}, 3, "NATSLAG UNKNOWN - " + bad},
		{[]string{"check", "-s", down, "-s", server.MonitorURL(), "--for", "0s"}, 3, "NATSLAG UNKNOWN - " + down + " is down"},
		{[]string{"check", "-s", server.MonitorURL(), "--for", "0s", "--stream", "TYPO"}, 3, "no mirror or source matches"},
		{[]string{"check", "-s", server.MonitorURL(), "--for", "0s", "--account", "A*"}, 0, "NATSLAG OK - 1 of 1 copy proven fresh"},
		{[]string{"config"}, 0, natslag.New().SampleConfig()},
		{[]string{"version"}, 0, "natslag "},
	} {
		result := run("", test.args...)
		require.Equal(t, test.code, result.Code, "%v: %+v", test.args, result)
		require.Contains(t, result.Stdout+result.Stderr, test.output, test.args)
	}
}
