//go:build integration && linux

package netdata_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// agentConfig leaves Netdata nothing to run but natslag: its stock scripts call outside hosts.
const agentConfig = `[global]
  run as user = root
  hostname = monitor
[directories]
  config = {dir}/etc
  stock config = {dir}/stock
  health config = {dir}/etc/health.d
  stock health config = {dir}/stock
  plugins = {dir}/plugins
  cache = {dir}/cache
  lib = {dir}/lib
  log = {dir}/log
  lock = {dir}/lock
  home = {dir}
  registry = {dir}/lib/registry
  web = {root}/usr/share/netdata/web
[db]
  mode = ram
[logs]
  access = none
  errors to trigger flood protection = 100000
[web]
  bind to = {address}
[cloud]
  enabled = no
[registry]
  enabled = no
  registry to announce = http://{address}
[statsd]
  enabled = no
[ml]
  enabled = no
[health]
  run at least every seconds = 1
  script to execute on alarm = /bin/true
[plugins]
  enable running new plugins = no
  natslag = yes
  proc = no
  diskspace = no
  cgroups = no
  tc = no
  idlejitter = no
  timex = no
  statsd = no
  netdata monitoring = no
`

// agent is a Netdata with folders of its own.
type agent struct {
	t            *testing.T
	dir, address string
	process      *testbed.Process
}

func shippedAlarms(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../../deploy/netdata/health.d/natslag.conf")
	require.NoError(t, err)
	return string(text)
}

func newAgent(t *testing.T, alarms string) *agent {
	t.Helper()
	a := &agent{t: t, dir: t.TempDir(), address: testbed.Loopback(testbed.FreePort(t))}
	for _, dir := range []string{"etc/health.d", "stock", "plugins", "cache", "lib/cloud.d", "log", "lock"} {
		require.NoError(t, os.MkdirAll(a.path(dir), 0o700))
	}
	a.write("etc/netdata.conf", strings.NewReplacer("{dir}", a.dir, "{root}", testbed.Tool(t, "netdata"), "{address}", a.address).Replace(agentConfig))
	a.write("etc/.opt-out-from-anonymous-statistics", "")
	a.write("lib/cloud.d/cloud.conf", "[global]\n  enabled = no\n")
	a.write("etc/health.d/natslag.conf", alarms)
	t.Cleanup(func() {
		if log := a.log(); t.Failed() {
			t.Log(log[max(0, len(log)-6000):])
		}
	})
	return a
}

func (a *agent) path(name string) string { return filepath.Join(a.dir, name) }

func (a *agent) write(name, content string) {
	require.NoError(a.t, os.WriteFile(a.path(name), []byte(content), 0o700))
}

func (a *agent) log() string {
	text, _ := os.ReadFile(a.path("log/error.log")) // An agent that never started has none.
	return string(text)
}

func (a *agent) start() {
	a.t.Helper()
	libraries, err := filepath.Glob(filepath.Join(testbed.Tool(a.t, "netdata"), "usr/lib/*-linux-gnu"))
	require.NoError(a.t, err)
	cmd := exec.Command(cmp.Or(os.Getenv("NATSLAG_TEST_NETDATA"), testbed.Tool(a.t, "netdata/usr/sbin/netdata")), "-D", "-c", a.path("etc/netdata.conf"))
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), "DO_NOT_TRACK=1", "NETDATA_PIPENAME=" + a.path("ipc"),
	}
	a.process = testbed.Run(a.t, cmd)
}

func (a *agent) get(path string, into any) error {
	select {
	case <-a.process.Ended:
		a.t.Fatalf("Netdata ended: %s", a.process.Output.String())
	default:
	}
	response, err := http.Get("http://" + a.address + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && json.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s: %.300s", path, body)
	}
	return err
}

type alarm struct {
	Name, Chart, Status, Info string
}

func (a *agent) alarms() (map[string]alarm, error) {
	var reply struct{ Alarms map[string]alarm }
	err := a.get("alarms?all", &reply)
	return reply.Alarms, err
}

// waitAlarm waits for the alarm on the chart whose id contains the text.
func (a *agent) waitAlarm(name, chart, status string) (found alarm) {
	a.t.Helper()
	testbed.Retry(a.t, fmt.Sprintf("%s on %s to be %s", name, chart, status), func() error {
		all, err := a.alarms()
		for _, one := range all {
			if one.Name == name && strings.Contains(one.Chart, chart) {
				found = one
			}
		}
		if err == nil && found.Status != status {
			err = fmt.Errorf("it is %q", found.Status)
		}
		return err
	})
	return found
}

// history lists every change of an alarm's status, newest first.
func (a *agent) history() (changes []alarm) {
	a.t.Helper()
	require.NoError(a.t, a.get("alarm_log", &changes))
	return changes
}

// waitValues waits for the newest row of a chart to have these values.
func (a *agent) waitValues(chart string, want map[string]float64) {
	a.t.Helper()
	testbed.Retry(a.t, "values in "+chart, func() error {
		var reply struct {
			Labels []string
			Data   [][]*float64
		}
		if err := a.get("data?after=-3&options=unaligned&chart="+chart, &reply); err != nil {
			return err
		}
		have := map[string]float64{}
		for i, name := range reply.Labels {
			if _, wanted := want[name]; wanted && len(reply.Data) > 0 && reply.Data[0][i] != nil {
				have[name] = *reply.Data[0][i]
			}
		}
		if !assert.ObjectsAreEqual(want, have) {
			return fmt.Errorf("it has %v, not %v", have, want)
		}
		return nil
	})
}

// assertNoComplaint checks that Netdata understood every alarm and every line of the plugin's.
func (a *agent) assertNoComplaint() {
	a.t.Helper()
	log := a.log()
	require.Contains(a.t, log, "PLUGINSD[natslag]")
	for line := range strings.Lines(log) {
		ours := strings.Contains(line, "Health configuration") || strings.Contains(line, "PLUGINSD[natslag]")
		assert.False(a.t, ours && strings.Contains(line, " ERROR "), line)
	}
}
