//go:build unix

package robust_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestServeReloadsItsConfigAndKeepsItsHistory(t *testing.T) {
	t.Parallel()
	for name, stateFile := range map[string]string{"in memory": "", "with a state file": filepath.Join(t.TempDir(), "state")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
			primary, dr := estate.Primary.Connect(t), estate.DR.Connect(t)
			primary.Origin("ORDERS")
			dr.Create(jetstream.StreamConfig{Name: "MIRROR", Mirror: estate.Source("ORDERS")})

			path, listen := filepath.Join(t.TempDir(), "natslag.conf"), testbed.Loopback(testbed.FreePort(t))
			configure := func(budget string) {
				config := "[[inputs.nats_replication]]\nservers = [\"%s\"]\nstate_file = %q\nrpo_budget = %q\n"
				require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, config, strings.Join(estate.MonitorURLs(), `", "`), stateFile, budget), 0o600))
			}
			configure("1m")
			serve := testbed.Run(t, watch.Command(t, "serve", "--config", path, "--listen", listen, "--interval", "200ms"))
			waitFor := func(field, value string) {
				series := regexp.MustCompile(`(?m)^nats_replication_link_` + field + `\{.*\} ` + value + `$`)
				testbed.WaitFor(t, field+" "+value, func() bool {
					response, err := http.Get("http://" + listen + "/metrics")
					if err != nil {
						return false
					}
					defer response.Body.Close()
					page, _ := io.ReadAll(response.Body) // A short page only fails to match.
					return series.Match(page)
				})
			}
			waitFor("state_code", "0")
			estate.Each((*testbed.Proxy).Cut)
			primary.Publish("orders.new", 7)
			waitFor("behind", "7")
			estate.Primary.Stop()

			// Only history can say what the dead primary had.
			configure("2m")
			require.NoError(t, serve.Process.Signal(syscall.SIGHUP))
			waitFor("rpo_budget_seconds", "120")
			waitFor("behind_at_least", "7")

			configure("soon")
			require.NoError(t, serve.Process.Signal(syscall.SIGHUP))
			testbed.WaitFor(t, "the error", func() bool { return strings.Contains(serve.Output.String(), "keeping the old config") })
			waitFor("rpo_budget_seconds", "120")

			configure("3m")
			require.NoError(t, serve.Process.Signal(syscall.SIGHUP))
			waitFor("rpo_budget_seconds", "180")
			waitFor("behind_at_least", "7")
			require.NoError(t, serve.Process.Signal(syscall.SIGTERM))
			<-serve.Ended
			require.NotContains(t, serve.Output.String(), "state file")
			if stateFile != "" {
				require.Equal(t, 1, strings.Count(string(content(t, stateFile)), `{"link":`))
			}
		})
	}
}
