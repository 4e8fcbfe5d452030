package wire

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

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
		header, parsed := Message{Headers: []byte("NATS/1.0\r\nNats-Stream-Source: X 1 > >\r\nNats-Stream-Source: " + value + "\r\n\r\n")}.Source()
		require.True(t, parsed, value)
		require.EqualValues(t, 115, header.Seq)
		for _, link := range []*snapshot.LinkConfig{plain, filtered, mapped, external} {
			require.Equal(t, link == want, header.IsFrom(link), value)
		}
	}
}

func FuzzSourceHeader(f *testing.F) {
	for _, seed := range []string{"O 15", "O 115 o.b >", "O -1 > >", "O 99999999999999999999 > >", " ", "$JS.ACK.O.c.1.2.3.4.5", "O 1 x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if header, parsed := (Message{Headers: []byte("Nats-Stream-Source: " + value)}).Source(); parsed {
			require.NotEmpty(t, header.origin)
			require.Contains(t, value, strconv.FormatUint(header.Seq, 10))
			require.Less(t, header.Seq, uint64(plausible)+1)
		}
	})
}
