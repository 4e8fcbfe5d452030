//go:build bench && linux

package bench_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/plugins/execd"
)

// BenchmarkGather runs the collector in this process, where it can be profiled. `make profile` gives that to the compiler.
func BenchmarkGather(b *testing.B) {
	estate := testbed.NewLeafEstate(b, testbed.LeafSpec{})
	m := newMirrors(b, estate, links, "")
	c := natslag.New()
	c.Servers, c.StateFile = estate.MonitorURLs(), filepath.Join(b.TempDir(), "state")
	require.NoError(b, c.Init())
	defer c.Stop()
	gather := func(b *testing.B) {
		b.Helper()
		for b.Loop() {
			require.NoError(b, execd.Once(b.Context(), c, io.Discard, logging.New(b.Output())))
		}
	}
	b.Run("idle", gather)
	estate.Each((*testbed.Proxy).Cut)
	m.move("new")
	b.Run("cut", gather)
}
