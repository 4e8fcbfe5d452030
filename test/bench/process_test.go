//go:build bench && linux

package bench_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
)

// cpu sums the time that each of a process's threads has run. It is finer than the 10 ms of /proc/PID/stat.
func cpu(t *testing.T, pid int) time.Duration {
	t.Helper()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	require.NoError(t, err)
	var total time.Duration
	for _, thread := range threads {
		var ran time.Duration
		if stat, err := os.ReadFile(thread); err == nil {
			_, err = fmt.Sscan(string(stat), &ran)
			require.NoError(t, err)
		}
		total += ran
	}
	require.Positive(t, total, "this kernel keeps no schedstat")
	return total
}

// contender is a process that collects when asked, and checks that its result has every link.
type contender struct {
	*testbed.Process
	collect func()
}

func (c contender) cpu(t *testing.T) time.Duration {
	t.Helper()
	if c.Process == nil {
		return 0
	}
	return cpu(t, c.Process.Process.Pid)
}

const binary = "../../bin/natslag"

// installed gives a copy of a program. Linux maps more of a file that comes straight from the linker,
// and counts that as the process's memory.
func installed(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	require.NoError(t, exec.Command("install", program, path).Run())
	return path
}

func collector(t *testing.T, command string, args []string) *exec.Cmd {
	t.Helper()
	return exec.Command(installed(t, binary), append([]string{command, "--state-file", filepath.Join(t.TempDir(), "state")}, args...)...)
}

// startExecd wants every link in that state, once it has warmed up.
func startExecd(t *testing.T, links int, state verdict.State, args ...string) contender {
	t.Helper()
	cmd, wanted := collector(t, "execd", args), fmt.Appendf(nil, "state_code=%di", state)
	prompts, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	process := testbed.Run(t, cmd)
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	gathers := 0
	return contender{process, func() {
		_, err := io.WriteString(prompts, "\n")
		require.NoError(t, err)
		found := 0
		for lines.Scan() && !bytes.HasPrefix(lines.Bytes(), []byte("nats_replication_gather")) {
			found += bytes.Count(lines.Bytes(), wanted)
		}
		if gathers++; gathers > warmUp+1 {
			require.Equal(t, links, found, "links that are %s: %s", state, process.Output.String())
		}
	}}
}

// startServe is scraped once for each of its gathers. The interval must be longer than a gather and a scrape.
func startServe(t *testing.T, links int, interval time.Duration, args ...string) contender {
	t.Helper()
	listen := testbed.Loopback(testbed.FreePort(t))
	process := testbed.Run(t, collector(t, "serve", append(args, "--listen", listen, "--interval", interval.String())))
	ticks := time.Tick(interval)
	var body bytes.Buffer
	return contender{process, func() {
		<-ticks
		body.Reset()
		require.NoError(t, get("http://"+listen+"/metrics", &body))
		require.Equal(t, links, bytes.Count(body.Bytes(), []byte("\nnats_replication_link_rpo_seconds{")))
	}}
}

func runToEnd(t *testing.T, args ...string) (out string, peakMiB float64) {
	t.Helper()
	process := testbed.Run(t, exec.Command(installed(t, binary), args...))
	for peak := 0; ; {
		select {
		case <-process.Ended:
			require.Zero(t, process.ProcessState.ExitCode(), process.Output.String())
			return process.Output.String(), float64(peak) / 1024
		case <-time.After(pause):
			// The kernel's own figure at the end would include this process's memory from before the exec.
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
			_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
			_, _ = fmt.Sscan(string(rest), &peak)
		}
	}
}

func startExporter(t *testing.T, links int, monitorURL string) contender {
	t.Helper()
	port := testbed.FreePort(t)
	process := testbed.Run(t, exec.Command(installed(t, testbed.Tool(t, "bin/prometheus-nats-exporter")),
		"-addr", "127.0.0.1", "-port", strconv.Itoa(port), "-jsz=streams", "-varz", "-gatewayz", monitorURL))
	url := "http://" + testbed.Loopback(port) + "/metrics"
	testbed.Retry(t, "the exporter", func() error { return get(url, io.Discard) })
	var body bytes.Buffer
	return contender{process, func() {
		body.Reset()
		require.NoError(t, get(url, &body))
		require.Equal(t, links, bytes.Count(body.Bytes(), []byte("\njetstream_stream_mirror_lag{")))
	}}
}

// plain asks for no compression, which would add to the exporter's CPU.
var plain = &http.Client{Transport: &http.Transport{DisableCompression: true}}

func get(url string, into io.Writer) error {
	response, err := plain.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(into, response.Body)
	return err
}
