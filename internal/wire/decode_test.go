package wire

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

func TestReplyLimit(t *testing.T) {
	for _, size := range []int{0, 10, 70_000, 5, 100_000} {
		want := strings.Repeat("0123456789", 10_000)[:size]
		have, err := ReadAll(iotest.HalfReader(strings.NewReader(want)), 100_000)
		require.NoError(t, err)
		require.Equal(t, want, string(have))
	}
	_, err := ReadAll(strings.NewReader(strings.Repeat("x", 100_001)), 100_000)
	require.ErrorContains(t, err, "larger than max_reply_size")
}

func FuzzReplies(f *testing.F) {
	recordings, err := filepath.Glob("../../testdata/*/*.json")
	require.NoError(f, err)
	require.NotEmpty(f, recordings)
	for _, path := range recordings {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		var servers map[string]map[string]json.RawMessage
		require.NoError(f, json.Unmarshal(data, &servers))
		f.Add(string(servers["dr"]["varz"]), string(servers["dr"]["jsz"]), string(servers["primary"]["leafz"]))
	}
	const varz = `{"server_id":"A","leafnodes":1,"gateway":{"name":"g","gateways":[null]},"leaf":{"remotes":[null]},"jetstream":{"config":{}}}`
	f.Add(varz, `{"server_id":"A","account_details":[null,{"id":"X","stream_detail":[null,7,{"name":"S","state":{"last_seq":1},"sources":[null]}]}]}`,
		`{"server_id":"A","leafs":[null],"outbound_gateways":{"":null},"inbound_gateways":{"x":[null]},"streams":[null],"type":"t"}`)
	f.Add(varz, `{"server_id":"A"}`, `{"status":"error","errors":[null,{"error":"JetStream stream 'A > S' could not be recovered"}],"message":{"seq":1,"data":null}}`)
	f.Fuzz(func(t *testing.T, varzText, jszText, other string) {
		var varz Varz
		if Decode([]byte(varzText), &varz) != nil || varz.Check() != nil {
			return
		}
		warnings := &findings.List{}
		server := varz.Server("host", warnings)
		require.NotEmpty(t, server.Label)
		requireSound := func(stream *snapshot.Stream) {
			require.NotEmpty(t, stream.Key.Name)
			require.Less(t, stream.State.LastSeq, uint64(plausible))
			require.True(t, stream.Role == snapshot.Leader || len(stream.Links) == 0, "only a leader tells of links")
		}

		jsz, listed, err := ReadStreams(strings.NewReader(jszText), DefaultReplyLimit, OfAllStreams, server, warnings)
		if err == nil {
			jsz.AddStats(server, varz.Version, warnings)
		}
		for _, replica := range listed.Replicas {
			replica.Configure(replica.Config)
			require.NotEmpty(t, replica.Key.Account)
			requireSound(&replica.Stream)
		}
		if page, err := DecodePage[StreamInfo]([]byte(other)); err == nil {
			for i := range page.Rows {
				if page.Rows[i].Check() == nil {
					requireSound(page.Rows[i].Stream(snapshot.Window{}, warnings))
				}
			}
		}

		// The rest must only not panic.
		_, _, _ = ReadConsumers(strings.NewReader(jszText), DefaultReplyLimit, map[string]bool{"S": true})
		var pages struct {
			Leafz
			Accountz
			Healthz
		}
		var gatewayz Gatewayz
		_, _ = Decode([]byte(other), &pages), Decode([]byte(other), &gatewayz)
		gatewayz.Gateways()
		pages.Connections(&varz)
		pages.UnhealthyStreams()
		_, _ = pages.Imports()
		message, _ := DecodeMessage([]byte(other))
		message.Stored()
	})
}
