package read

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestAddresses(t *testing.T) {
	for entry, want := range map[string]struct{ names, login string }{
		"http://a:8222/":                    {names: "http://a:8222"},
		" HTTP://a:8222/jsz?streams=true ":  {names: "http://a:8222"},
		"https://a/nats/varz/":              {names: "https://a/nats"},
		"http://a:8222, http://b:8222":      {names: "http://a:8222 http://b:8222"},
		"a:4222":                            {names: "nats://a:4222"},
		"nats://[::1]:4222":                 {names: "nats://[::1]:4222"},
		"nats://a:1,nats://u:p@b:2":         {"nats://a:1,nats://b:2", "u:p"},
		"nats://u:12,3/4#5?6@7@a:1,tls://b": {"nats://a:1,tls://b", "u:12,3/4#5?6@7"},
		"nats://u:a%40b%zz@a":               {"nats://a", "u:a%40b%zz"},
		"nats://u:a%40b@a":                  {"nats://a", "u:a@b"},
	} {
		addresses, err := ParseAddresses(entry)
		require.NoError(t, err, entry)
		var names []string
		for _, address := range addresses {
			names = append(names, address.String())
		}
		require.Equal(t, want.names, strings.Join(names, " "))
		if login := addresses[0].login; login != nil || want.login != "" {
			password, _ := login.Password()
			require.Equal(t, want.login, login.Username()+":"+password)
		}
	}
}

func FuzzAddressHidesItsPassword(f *testing.F) {
	for _, seed := range []string{"", ",", "/", "@", "#?", "1,2", ":", "%", " ", "@h,", "://", ",a://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, odd string) {
		// With both, a password cannot be told from a list of seeds.
		if strings.Contains(odd, ",") && strings.ContainsAny(odd, "@/") {
			odd = strings.ReplaceAll(odd, ",", "%2C")
		}
		addresses, err := ParseAddresses("nats://user:SECRET" + odd + "SECRET@host:4222")
		require.NoError(t, err)
		require.Len(t, addresses, 1)
		require.Equal(t, "nats://host:4222", addresses[0].String())
	})
}

func TestSourceHeaders(t *testing.T) {
	plain := &snapshot.LinkConfig{ID: snapshot.LinkID{Origin: "O"}}
	filtered := &snapshot.LinkConfig{ID: plain.ID, Transforms: []snapshot.Transform{{Source: "o.b"}}}
	mapped := &snapshot.LinkConfig{ID: plain.ID, Transforms: []snapshot.Transform{{Source: "o.a", Destination: "x"}, {Source: "o.b"}}}
	external := &snapshot.LinkConfig{ID: snapshot.LinkID{Origin: "O", API: "$JS.hub.API"}}
	for value, want := range map[string]*snapshot.LinkConfig{
		"O 115 > >": plain, "O 115 o.b >": filtered, "O 115 o.b > o.b ident": filtered, "O 115 o.a\fo.b x\f> o.a": mapped,
		"O:" + shortHash("$JS.hub.API") + " 115 > >": external, "O:" + shortHash("$JS.other.API") + " 115 > >": nil,
		// 2.9 does not say which of an origin's links it was.
		"O 115": nil,
	} {
		header, parsed := parseSourceHeader([]byte("NATS/1.0\r\nNats-Stream-Source: X 1 > >\r\nNats-Stream-Source: " + value + "\r\n\r\n"))
		require.True(t, parsed, value)
		require.EqualValues(t, 115, header.seq)
		for _, link := range []*snapshot.LinkConfig{plain, filtered, mapped, external} {
			require.Equal(t, link == want, header.isFrom(link), value)
		}
	}
}

func FuzzSourceHeader(f *testing.F) {
	for _, seed := range []string{"O 15", "O 115 o.b >", "O -1 > >", "O 99999999999999999999 > >", " ", "$JS.ACK.O.c.1.2.3.4.5", "O 1 x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if header, parsed := parseSourceHeader([]byte("Nats-Stream-Source: " + value)); parsed {
			require.NotEmpty(t, header.origin)
			require.Contains(t, value, strconv.FormatUint(header.seq, 10))
			require.Less(t, header.seq, uint64(plausible)+1)
		}
	})
}

func TestReplyLimit(t *testing.T) {
	for _, size := range []int{0, 10, 70_000, 5, 100_000} {
		want := strings.Repeat("0123456789", 10_000)[:size]
		have, err := readReply(iotest.HalfReader(strings.NewReader(want)), 100_000)
		require.NoError(t, err)
		require.Equal(t, want, string(have))
	}
	_, err := readReply(strings.NewReader(strings.Repeat("x", 100_001)), 100_000)
	require.ErrorContains(t, err, "larger than max_reply_size")
}

// cannedPages stands in for a server that sends what no real one can be made to.
type cannedPages map[page]string

func (c cannedPages) fetch(_ context.Context, page page, _ query) ([]byte, error) {
	return []byte(c[page]), nil
}

func (c cannedPages) open(_ context.Context, page page, _ query) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(c[page])), nil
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
	f.Fuzz(func(t *testing.T, varzText, jsz, other string) {
		_, _ = decodePage[wireStreamInfo]([]byte(other))
		var varz wireVarz
		if decode([]byte(varzText), &varz) != nil {
			return
		}
		m := monitor{replyLimit: DefaultReplyLimit, clock: &clock{}, endpoint: cannedPages{jszPage: jsz, leafzPage: other, gatewayzPage: other, accountzPage: other}}
		result, err := m.read(t.Context(), &varz, "host", &findings{})
		m.readImports(t.Context(), map[string]bool{"X": true}, &findings{})
		if err != nil {
			require.False(t, result.server.StreamsListed)
		}
		for _, row := range result.streams {
			require.NotEmpty(t, row.Key.Name)
			require.NotEmpty(t, row.Key.Account)
			require.Less(t, row.State.LastSeq, uint64(plausible))
		}
	})
}
