package robust_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// endless stops at 2 GiB, or when the collector hangs up.
func endless(start, repeated string) http.HandlerFunc {
	chunk := bytes.Repeat([]byte(repeated), 1<<20/len(repeated))
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, start)
		for i := 0; i < 2048 && err == nil; i++ {
			_, err = w.Write(chunk)
		}
	}
}

// badAt is a server that is well but for one page.
func badAt(t *testing.T, page string, handler http.HandlerFunc) string {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/"+page {
			handler(w, r)
		} else {
			says(`{"server_id": "A", "server_name": "bad", "jetstream": {"config": {}}}`)(w, r)
		}
	})
}

func bomb(t *testing.T, size int) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(bytes.Repeat([]byte(" "), size))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.Bytes()
}

func small(c *natslag.Collector) { c.Timeout, c.MaxReplySize = config.Duration(6*time.Second), 2<<20 }

func TestOneBadTargetCostsOnlyItself(t *testing.T) {
	t.Parallel()
	server, client := healthy(t)
	// Its proof takes a second request, which a hanging target must leave time for.
	client.Create(jetstream.StreamConfig{Name: "NONE", Mirror: &jetstream.StreamSource{Name: "ORDERS", FilterSubject: "orders.none"}})
	packed := bomb(t, 8<<20)
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"hangs": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "timed out with no reply"},
		"trickles": {func(w http.ResponseWriter, r *http.Request) {
			for i := 0; i < 600 && r.Context().Err() == nil; i++ {
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(100 * time.Millisecond)
			}
		}, "timed out while the reply was still arriving"},
		"login page":   {says("<!DOCTYPE html><title>Sign in</title>"), "a web page, not JSON"},
		"empty object": {says("{}"), "no server_id"},
		"null":         {says("null"), "no server_id"},
		"empty":        {says(""), "is empty"},
		"wrong shape":  {says(`{"server_id": 7}`), "not in the shape"},
		"cut-off JSON": {says(`{"server_id": "A", "jetstream": {"con`), "cut off"},
		"deep nesting": {says(`{"x":` + strings.Repeat("[", 1<<20)), "nested too deeply"},
		"endless":      {endless("", " "), "larger than max_reply_size"},
		"bomb": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(packed)
		}, "larger than max_reply_size"},
		"server error": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, "HTTP 502"},
	} {
		for _, page := range []string{"varz", "jsz"} {
			t.Run(name+" at "+page, func(t *testing.T) {
				t.Parallel()
				w := watch.New(t, []string{badAt(t, page, test.handler), server.MonitorURL()}, small)
				w.Until("", watch.Fresh)
				require.Len(t, w.Last.Links, 2)
				require.ErrorContains(t, w.Last.Targets[0].Err, test.want)
				require.ErrorContains(t, w.Last.Targets[0].Err, page+": ")
				require.True(t, w.Last.Targets[1].Complete)
			})
		}
	}
}

func TestFrozenClientConnection(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	proxy := testbed.NewProxy(t, server.ClientPort)
	through := strings.Replace(server.URL("sys"), testbed.Loopback(server.ClientPort), testbed.Loopback(proxy.Port), 1)
	w := watch.New(t, []string{through, server.MonitorURL()}, small)
	w.UntilAll("both targets", func(a *verdict.Assessment) bool { return a.Targets[0].Complete })
	proxy.Freeze()
	require.ErrorContains(t, w.Assess().Targets[0].Err, "timed out")
	require.True(t, watch.Fresh(w.Links("COPY")[0]))
	proxy.Restore()
	w.UntilAll("both targets again", func(a *verdict.Assessment) bool { return a.Targets[0].Complete })
}

// edited passes on a real server's pages, with its /jsz changed.
func edited(t *testing.T, server *testbed.Server, edit func(string) string) string {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		var page json.RawMessage
		var compact bytes.Buffer
		if server.Get(r.URL.RequestURI(), &page) != nil || json.Compact(&compact, page) != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		body := compact.String()
		if r.URL.Path == "/jsz" {
			body = edit(body)
		}
		says(body)(w, r)
	})
}

func TestOneOddStreamCostsOnlyItself(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	for row, complete := range map[string]bool{
		`null`: false, `7`: false, `{"name":"ODD"}`: false, `{"name":"ODD","state":{"last_seq":"many"}}`: false,
		`{"name":"ODD","created":"yesterday","state":{"last_seq":1}}`:                                           false,
		`{"name":"ODD","state":{"last_seq":1},"sources":[null],"config":{"retention":"new","discard":"maybe"}}`: true,
	} {
		w := watch.New(t, []string{edited(t, server, strings.NewReplacer(`"stream_detail":[`, `"stream_detail":[`+row+",").Replace)})
		require.True(t, watch.Fresh(w.Until("COPY", watch.Fresh)), row)
		require.Len(t, w.Last.Links, 1, row)
		require.Equal(t, complete, w.Last.Targets[0].Complete, row)
	}
}

func TestALinkThatCannotBeDecodedIsNotGone(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	var odd atomic.Bool
	w := watch.New(t, []string{edited(t, server, func(jsz string) string {
		if odd.Load() {
			return strings.Replace(jsz, `"lag":0`, `"lag":-1`, 1)
		}
		return jsz
	})})
	w.Until("COPY", watch.Fresh)
	odd.Store(true)
	w.Until("COPY", watch.Is(verdict.Unobserved, verdict.Unknown))
}

func TestImpossibleValuesAreLeftOutWithOneWarning(t *testing.T) {
	t.Parallel()
	server, _ := healthy(t)
	w := watch.New(t, []string{edited(t, server, strings.NewReplacer(
		`"api":{`, `"api":{"inflight":18446744073709541616,`, `"lag":0`, `"lag":18446744073709551615`).Replace)})
	for range 3 {
		points := w.Lines()
		require.NotContains(t, points.One(t, "server").Fields, "api_inflight")
		require.Contains(t, points.One(t, "server").Fields, "api_total")
		require.NotContains(t, points.One(t, "link").Fields, "lag")
	}
	require.Equal(t, `W! leaving out the API inflight of server "solo": the server reports an impossible value
W! leaving out the lag of stream "COPY": the server reports an impossible value
`, w.Logged.String())
}

func TestHostileRepliesOverNATS(t *testing.T) {
	t.Parallel()
	// With no JetStream on the server, a client can answer in its place.
	server := testbed.Start(t, testbed.Spec{Name: "core", NoJetStream: true, Auth: "\n"})
	client := testbed.Connect(t, server.URL(""))
	var reply atomic.Pointer[string]
	_, err := client.Conn.Subscribe("$JS.API.STREAM.NAMES", func(m *nats.Msg) { _ = m.Respond([]byte(*reply.Load())) })
	require.NoError(t, err)
	require.NoError(t, client.Conn.Flush())
	w := watch.New(t, []string{server.URL("")}, small)
	for body, want := range map[string]string{
		"{}": "not in the shape", "+OK": "not valid JSON",
		`{"type":"t","total":0,"error":{"code":503,"err_code":10008,"description":"JetStream system temporarily unavailable"}}`: "temporarily unavailable",
		`{"type":"t","total":9000000000000000000,"limit":1}`:                                                                    "cannot list streams",
	} {
		reply.Store(&body)
		require.ErrorContains(t, w.Assess().Targets[0].Err, want, body)
	}
}
