//go:build integration

package pipeline

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// natslag is the binary, which the tests share.
var natslag string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "natslag-pipeline")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if natslag, err = testbed.BuildIn(dir); err != nil {
		panic(err)
	}
	m.Run()
}

// deployed gives the absolute path of a shipped file.
func deployed(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../../deploy", name))
	require.NoError(t, err)
	return path
}

// shipped reads a shipped file, with pairs of old and new text replaced. Each old text must be there.
func shipped(t *testing.T, name string, replace ...string) string {
	t.Helper()
	content, err := os.ReadFile(deployed(t, name))
	require.NoError(t, err)
	for i := 0; i < len(replace); i += 2 {
		require.Contains(t, string(content), replace[i])
	}
	return strings.NewReplacer(replace...).Replace(string(content))
}

// run starts one of the installed tools, and shows its output if the test fails.
func run(t *testing.T, tool string, args ...string) *testbed.Process {
	t.Helper()
	process := testbed.Run(t, exec.Command(testbed.Tool(t, "bin/"+tool), args...))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", tool, process.Output.String())
		}
	})
	return process
}

var client = &http.Client{Timeout: 30 * time.Second}

// call posts a body, or gets if it has no type.
func call(url, contentType, body string) ([]byte, error) {
	method := http.MethodPost
	if contentType == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}

func waitForPage(t *testing.T, url string) {
	t.Helper()
	testbed.Retry(t, url, func() error {
		_, err := call(url, "", "")
		return err
	})
}

// series is one series of a reply from either database, without its gaps.
type series struct {
	tags   map[string]string
	values []float64
}

func (s series) last() float64 { return s.values[len(s.values)-1] }

// startTelegraf runs the shipped configs, with only their paths, port and pace changed.
func startTelegraf(t *testing.T, config string, influx influxDB, listen string) (killCollector func(*testing.T)) {
	t.Helper()
	input := shipped(t, "telegraf/natslag.conf",
		"/usr/bin/natslag", natslag, "/etc/natslag/natslag.conf", config, `interval = "10s"`, `interval = "1s"`) + `restart_delay = "1s"`
	output := shipped(t, "telegraf/prometheus.conf",
		"127.0.0.1:9273", listen, `flush_interval = "5s"`, `flush_interval = "500ms"`)
	rest := fmt.Sprintf(`
[agent]
  flush_interval = "500ms"
[[outputs.influxdb]]
  urls = [%q]
`, influx.url)
	telegraf := run(t, "telegraf", "--config", testbed.WriteFile(t, "telegraf.conf", rest),
		"--config", testbed.WriteFile(t, "natslag.conf", input), "--config", testbed.WriteFile(t, "prometheus.conf", output))
	return func(t *testing.T) {
		t.Helper()
		child, err := exec.Command("pgrep", "-P", strconv.Itoa(telegraf.Process.Pid)).Output()
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(child)))
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}
}
