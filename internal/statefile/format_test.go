package statefile_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/statefile"
)

const site = `{"site":{"cluster":"dr","saved":"2026-01-02T03:04:05Z"}}` + "\n"

// sealed gives a file whose checksum is good, whatever its body.
func sealed(version int, body string) string {
	return fmt.Sprintf(`{"format":"natslag-state","version":%d,"saved":"2026-01-02T03:04:05Z","crc32":%d}`+"\n%s", version, crc32.ChecksumIEEE([]byte(body)), body)
}

func packed(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	writer := s2.NewWriter(&out)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.String()
}

// runOnce loads a file, and saves one with no history in its place.
func runOnce(path string) (sites int, problems string) {
	keeper := statefile.NewKeeper(path, false, func() *statefile.Content { return statefile.NewContent(time.Now()) })
	sites = len(keeper.Load())
	keeper.Gathered(true)
	keeper.Close()
	return sites, strings.Join(keeper.Problems(), "\n")
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func written(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for why, content := range map[string]string{
		"it is empty":                        "",
		"it is someone else's":               "server_name: hub\n",
		"its end is lost":                    sealed(2, site+site)[:150],
		"a good checksum over no JSON":       sealed(2, site+"{]\n"),
		"a word that no natslag has written": sealed(2, site+`{"join":{"by":"pigeon"}}`+"\n"),
		"a number for a time":                sealed(2, `{"site":{"saved":5}}`+"\n"),
		"a record that is under no site":     sealed(2, `{"copy":{"stream":"A"}}`+"\n"),
		"version 1, and no S2":               sealed(1, "text"),
		"version 1, and no gob":              sealed(1, packed(t, "text")),
	} {
		path := written(t, content)
		sites, problems := runOnce(path)
		assert.Zero(t, sites, why)
		assert.Regexp(t, `^cannot read the state file .*: it is damaged, or is no state file; starting without history$`, problems, why)
		assert.Equal(t, content, contentOf(t, path+".damaged"), why)
		_, problems = runOnce(path)
		assert.Empty(t, problems, why)
	}
}

func TestAHugeFileCostsNoMemory(t *testing.T) {
	for _, size := range []int64{100 << 20, 1 << 30} {
		path := written(t, sealed(2, site))
		require.NoError(t, os.Truncate(path, size))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, problems := runOnce(path)
		runtime.ReadMemStats(&after)
		require.Contains(t, problems, "damaged")
		require.FileExists(t, path+".damaged")
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
	}
}

func TestWhatALaterNatslagAddsIsPassedOver(t *testing.T) {
	histories, err := statefile.Decode([]byte(sealed(2, site+`{"weather":{}}`+"\n"+`{"copy":{"stream":"A","colour":"red"}}`+"\n")))
	require.NoError(t, err)
	require.Len(t, histories[0].Lines, 1)
	require.Equal(t, "A", histories[0].Lines[0].Copy.Stream)
}

func TestANewerVersionIsLeftAlone(t *testing.T) {
	path := written(t, sealed(3, "anything"))
	_, problems := runOnce(path)
	require.Contains(t, problems, "it is from a newer natslag: it has version 3")
	require.Equal(t, sealed(3, "anything"), contentOf(t, path))
}

func TestASymlinkIsSavedThrough(t *testing.T) {
	for why, target := range map[string]string{
		"to a file":                written(t, sealed(2, site)),
		"to one that is yet to be": filepath.Join(t.TempDir(), "new", "state"),
	} {
		link := filepath.Join(t.TempDir(), "state")
		relative, err := filepath.Rel(filepath.Dir(link), target)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(relative, link))
		_, problems := runOnce(link)
		assert.Empty(t, problems, why)
		assert.Contains(t, contentOf(t, target), `"crc32":0}`, why)
		_, err = os.Readlink(link)
		assert.NoError(t, err, why)
	}
}
