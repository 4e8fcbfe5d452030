package robust_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestEndlessBodyUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	const streams = `{"server_id":"A","account_details":[{"id":"X","stream_detail":[`
	for name, test := range map[string]struct{ url, want string }{
		"varz":          {badAt(t, "varz", endless(`{"x":"`, "x")), "larger than max_reply_size (268435456 bytes)"},
		"one jsz value": {badAt(t, "jsz", endless(streams+`{"sources":[`, "{},")), "one value in it passes 32 MiB"},
		"tiny streams":  {badAt(t, "jsz", endless(streams, `{"name":"S","state":{"last_seq":1}},`)), "more streams than max_reply_size allows"},
	} {
		t.Run(name, func(t *testing.T) { requireSurvives(t, test.url, server.MonitorURL(), test.want) })
	}
}

func requireSurvives(t *testing.T, bad, good, want string) {
	t.Helper()
	const memoryCap, gathers = 600 << 20, 3
	cmd := watch.Command(t, "execd", "--timeout", "2m", "-s", bad, "-s", good)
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
	require.Contains(t, process.Output.String(), want)

	peak := process.PeakMemory(t)
	t.Logf("peak memory: %d MiB", peak>>20)
	require.Less(t, peak, memoryCap)
}

func TestSmallRepliesThatDecodeToMuch(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	stream := func(name, sources string) http.HandlerFunc {
		return says(`{"server_id":"A","account_details":[{"id":"X","stream_detail":[{"name":"` + name + `","state":{"last_seq":1},"sources":[` + sources + `]}]}]}`)
	}
	named := func(count int) string {
		sources := make([]string, count)
		for i := range sources {
			sources[i] = fmt.Sprintf(`{"name":"%x"}`, i)
		}
		return strings.Join(sources, ",")
	}
	manyLeafs := serve(t, says(`{"server_id":"A","leafnodes":1,"leafs":[`+strings.Repeat("{},", 3_000_000)+`{}]}`))
	for name, test := range map[string]struct{ url, want string }{
		"leafs":         {manyLeafs, "over 300000 objects and list items"},
		"null sources":  {badAt(t, "jsz", stream("S", strings.Repeat("null,", 2_000_000)+"null")), `skipped the stream "S": it has over 300000 objects`},
		"named sources": {badAt(t, "jsz", stream("S", named(20_001))), `skipped the stream "S": it has over 20000 sources`},
		"long name":     {badAt(t, "jsz", stream(strings.Repeat("S", 1_000_000), named(2000))), "a name of over 512 bytes"},
	} {
		t.Run(name, func(t *testing.T) { requireSurvives(t, test.url, server.MonitorURL(), test.want) })
	}
}
