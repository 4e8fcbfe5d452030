package upgrade_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/statefile"
)

var update = flag.Bool("update", false, "rewrite testdata/version-2, for a key that was added")

// asVersion2 takes a file through a judge's own types, and back into records, with no gather between.
func asVersion2(t *testing.T, file []byte) []byte {
	t.Helper()
	histories, err := statefile.Decode(file)
	require.NoError(t, err)
	judge := freshness.NewJudge(freshness.Policy{})
	for _, h := range histories {
		judge.Take(h)
	}
	clock := statefile.Continue(histories, nil).Clock
	saved := statefile.NewContent(clock.Wall)
	saved.Add(judge.Save(clock), 0)
	data, err := saved.Bytes()
	require.NoError(t, err)
	return data
}

// A field of the judge that is renamed, or an enum that is reordered, must leave this test alone.
func TestNoStoredByteDependsOnTheJudge(t *testing.T) {
	for _, estate := range []string{"leaf", "gateways"} {
		path := filepath.Join("testdata", "version-2", estate+".state")
		converted := asVersion2(t, content(t, filepath.Join("testdata", "version-1", estate, "state")))
		if *update {
			require.NoError(t, os.WriteFile(path, converted, 0o600))
		}
		pinned := content(t, path)
		require.Equal(t, string(pinned), string(converted))
		require.Equal(t, string(pinned), string(asVersion2(t, pinned)))
	}
}
