//go:build integration

package pipeline

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func startServe(t *testing.T, config string) (listen string) {
	t.Helper()
	listen = testbed.Loopback(testbed.FreePort(t))
	testbed.Run(t, exec.Command(natslag, "serve", "--config", config, "--listen", listen, "--interval", "1s"))
	return listen
}

var hostLabel = regexp.MustCompile(`host="[^"]*",|,?host="[^"]*"`)

// seriesOn lists a page's series without their values, and without the tag that Telegraf adds. It leaves out
// those that only a collector has that saw the earlier steps, and those that Telegraf keeps a while after they end.
func seriesOn(url string) ([]string, error) {
	page, err := call(url, "", "")
	var all []string
	for line := range strings.Lines(string(page)) {
		if !regexp.MustCompile(`^#|^nats_replication_(problem|promotion|link_catchup|domain_rpo|domain_headroom)|"MOVED"`).MatchString(line) {
			all = append(all, strings.TrimSuffix(hostLabel.ReplaceAllString(line[:strings.LastIndex(line, " ")], ""), "{}"))
		}
	}
	slices.Sort(all)
	return all, err
}

func (p *pipeline) testSameSeries(t *testing.T) {
	served := "http://" + startServe(t, p.config) + "/metrics"
	testbed.Retry(t, "the same series", func() error {
		ours, err := seriesOn(served)
		if err != nil {
			return err
		}
		theirs, err := seriesOn(p.exposition)
		for _, one := range slices.Concat(ours, theirs) {
			if !slices.Contains(ours, one) || !slices.Contains(theirs, one) {
				return fmt.Errorf("only one route has %s", one)
			}
		}
		require.Greater(t, len(ours), 100)
		return err
	})
}
