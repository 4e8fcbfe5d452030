package readers_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
)

// replayedJsz lists an origin and its mirrors, as a standalone server does.
func replayedJsz(mirrors int, withConfig bool) []byte {
	const stamp = "2026-01-01T00:00:00.123456789Z"
	var body bytes.Buffer
	row := func(name, config, status string) {
		fmt.Fprintf(&body, `{"name":%q,"created":%q,"cluster":{"leader":"solo"},`, name, stamp)
		if withConfig {
			fmt.Fprintf(&body, `"config":{"name":%q,"retention":"limits","num_replicas":1,%s},`, name, config)
		}
		fmt.Fprintf(&body, `"state":{"messages":5,"bytes":500,"first_seq":1,"first_ts":%q,"last_seq":5,"last_ts":%[1]q,"consumer_count":0}%s}`, stamp, status)
	}
	body.WriteString(`{"server_id":"A","now":"2026-01-02T00:00:00Z","account_details":[{"name":"APP","id":"APP","stream_detail":[`)
	row("ORDERS", `"subjects":["orders.>"]`, "")
	for i := range mirrors {
		body.WriteByte(',')
		row(fmt.Sprint("COPY-", i*7919%mirrors), `"mirror":{"name":"ORDERS"}`, `,"mirror":{"name":"ORDERS","lag":0,"active":1000}`)
	}
	body.WriteString(`]}]}`)
	return body.Bytes()
}

func BenchmarkAssess(b *testing.B) {
	const mirrors = 10_000
	jsz := map[bool][]byte{false: replayedJsz(mirrors, false), true: replayedJsz(mirrors, true)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/jsz" {
			_, _ = w.Write(jsz[r.URL.Query().Has("config")])
			return
		}
		fmt.Fprint(w, `{"status":"ok","server_id":"A","server_name":"solo","version":"2.15.3","jetstream":{"config":{},"stats":{"api":{"total":1}}}}`)
	}))
	defer server.Close()
	collector := natslag.New()
	collector.Servers = natslag.Strings{server.URL}
	require.NoError(b, collector.Init())
	defer collector.Stop()
	gather := func() {
		result, err := natslag.Group{collector}.Assess(b.Context())
		require.NoError(b, err)
		require.Len(b, result.Links, mirrors)
	}
	gather()
	cpu := func() time.Duration {
		var u syscall.Rusage
		_ = syscall.Getrusage(0, &u)
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	before := cpu()
	b.ReportAllocs()
	for b.Loop() {
		gather()
	}
	b.ReportMetric(float64((cpu()-before).Milliseconds())/float64(b.N), "cpu-ms/op")
}
