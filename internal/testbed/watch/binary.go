package watch

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// binary is built once for all of a package's tests.
var binary string

// Main is a TestMain. These tests mostly wait for a server, so it runs many at a time.
func Main(m *testing.M) {
	const parallel = "12"
	// The command line is parsed after this, and wins.
	if err := flag.Set("test.parallel", parallel); err != nil {
		panic(err)
	}
	flag.Parse()
	if testing.Short() {
		m.Run()
		return
	}
	scratch, err := os.MkdirTemp("", "natslag-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	// A build in the middle of a test would hold up its gathers, and starve the others' servers.
	if binary, err = testbed.BuildIn(scratch); err != nil {
		panic(err)
	}
	m.Run()
}

// Command prepares to run natslag, with no NATS_* variable set. The package must use Main.
func Command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	testbed.SkipIfShort(t)
	require.NotEmpty(t, binary, "the package's TestMain must call watch.Main")
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NATS_") })
	return cmd
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Finish runs a command to its end.
func Finish(t *testing.T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// ServerFlags gives -s for each URL.
func ServerFlags(urls []string) []string {
	var flags []string
	for _, url := range urls {
		flags = append(flags, "-s", url)
	}
	return flags
}

// Exit codes of `natslag check`.
const (
	CheckOK = iota
	CheckWarning
	CheckCritical
	CheckUnknown
)

// Check runs `natslag check` from a cold start, on the same targets and with the same thresholds,
// and requires its exit code.
func (w *Watch) Check(code int, more ...string) Result {
	w.t.Helper()
	args := slices.Concat([]string{"check", "--warning-after", Threshold.String(), "--critical-after", Threshold.String()}, ServerFlags(w.Servers), more)
	if w.ProbeMessages {
		args = append(args, "--probe-messages")
	}
	result := Finish(w.t, Command(w.t, args...))
	require.Equal(w.t, code, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result
}
