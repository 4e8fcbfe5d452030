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

func startNatslag(t *testing.T, links int, args ...string) contender {
	t.Helper()
	cmd := exec.Command("../../bin/natslag", append([]string{"execd"}, args...)...)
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
		fresh := 0
		for lines.Scan() && !bytes.HasPrefix(lines.Bytes(), []byte("nats_replication_gather")) {
			fresh += bytes.Count(lines.Bytes(), []byte("state_code=0i"))
		}
		if gathers++; gathers > warmUp {
			require.Equal(t, links, fresh, "links proven fresh: %s", process.Output.String())
		}
	}}
}

func startExporter(t *testing.T, links int, monitorURL string) contender {
	t.Helper()
	port := testbed.FreePort(t)
	process := testbed.Run(t, exec.Command(testbed.Tool(t, "bin/prometheus-nats-exporter"),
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
