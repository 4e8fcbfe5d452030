package robust_test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestEndlessBodyUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const memoryCap, gathers = 600 << 20, 3
	server, _ := healthy(t)
	cmd := watch.Command(t, "execd", "--timeout", "2m", "-s", serve(t, endless), "-s", server.MonitorURL())
	prompts, err := cmd.StdinPipe()
	require.NoError(t, err)
	process := testbed.Run(t, cmd)
	// RLIMIT_DATA counts the heap, and not the address space that Go only reserves.
	require.NoError(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))

	_, err = io.WriteString(prompts, strings.Repeat("\n", gathers))
	require.NoError(t, err)
	testbed.WaitFor(t, "the gathers", func() bool {
		require.NotContains(t, process.Output.String(), "out of memory")
		return strings.Count(process.Output.String(), "nats_replication_gather links=1i") == gathers
	})
	require.Contains(t, process.Output.String(), "larger than max_reply_size (268435456 bytes)")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	require.NoError(t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	t.Logf("peak memory: %d MiB", peak>>10)
	require.Less(t, peak<<10, memoryCap)
}
