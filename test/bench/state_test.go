//go:build bench && linux

package bench_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/moby/sys/atomicwriter"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
)

func measureStateFile(t *testing.T, url string, links int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state")
	timed := func(do func()) float64 {
		began := time.Now()
		do()
		return milliseconds(time.Since(began))
	}
	c := natslag.New()
	c.Servers = natslag.Strings{url}
	require.NoError(t, c.Init())
	for range warmUp {
		result, err := natslag.Group{c}.Assess(t.Context())
		require.NoError(t, err)
		require.Len(t, result.Links, links)
	}
	var data []byte
	encode := timed(func() { data = c.GetState().([]byte) })
	write := timed(func() { require.NoError(t, atomicwriter.WriteFile(path, data, 0o640)) })

	next := natslag.New()
	next.Servers, next.StateFile = c.Servers, path
	load := timed(func() { require.NoError(t, next.Init()) })
	require.InDelta(t, len(data), len(next.GetState().([]byte)), float64(len(data))/20, "it did not load")
	fmt.Printf("state file, %d links: %.2f MB, encoded in %.0f ms, written in %.0f ms, loaded in %.0f ms\n", links, float64(len(data))/1e6, encode, write, load)
	require.Less(t, load, 1000.0)
}
