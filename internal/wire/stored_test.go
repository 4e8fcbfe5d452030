package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

func withHeader(subject, line string) Message {
	return Message{Subject: subject, Headers: []byte("NATS/1.0\r\n" + line + "\r\n\r\n")}
}

func TestATTLIsComparedByItsValue(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"10m": 10 * time.Minute, "600": 10 * time.Minute, "1500ms": time.Second, "Never": snapshot.NeverExpires, "soon": 0, "-5": 0,
	} {
		stored := withHeader("o", "Nats-TTL: "+text).Stored()
		assert.Equal(t, want, stored.TTL, text)
		assert.Equal(t, Message{}.Stored().Content, stored.Content, text)
	}
}

func TestAPayloadsSizeIsExact(t *testing.T) {
	for size, encoded := range []string{"", "YQ==", "YWI=", "YWJj"} {
		message, err := DecodeMessage([]byte(`{"message": {"seq": 1, "data": "` + encoded + `"}}`))
		require.NoError(t, err)
		assert.Equal(t, uint64(size), message.Stored().Size)
	}
}

func TestWhichSourceAMessageCameThrough(t *testing.T) {
	link := func(origin, api, filter string) snapshot.LinkConfig {
		return snapshot.LinkConfig{
			ID:         snapshot.LinkID{Kind: snapshot.Source, Origin: origin, API: api, Filter: filter},
			Transforms: []snapshot.Transform{{Source: filter}},
		}
	}
	links := []snapshot.LinkConfig{link("TWIN", "", "t.a"), link("TWIN", "", "t.b"), link("ONE", "", "o.*"), link("FAR", "$JS.hub.API", "f")}
	sources := SourcesOf(&snapshot.Config{Links: links})
	for _, row := range []struct {
		why, subject, header string
		want                 *snapshot.Provenance
	}{
		{"the filter tells twins apart", "t.b", "TWIN 7 t.b > t.b abc", &snapshot.Provenance{Link: &links[1].ID, OriginSeq: 7, OriginID: "abc"}},
		{"a twin that is gone is neither", "t.c", "TWIN 7 t.c >", nil},
		{"a sole link's filter may have changed", "o.a", "ONE 7 o.a >", &snapshot.Provenance{Link: &links[2].ID, OriginSeq: 7, EarlierFilter: true}},
		{"on 2.9 the subject tells twins apart", "t.b", "TWIN 7", &snapshot.Provenance{Link: &links[1].ID, OriginSeq: 7}},
		{"and the name may lack its hash", "f", "FAR 7", &snapshot.Provenance{Link: &links[3].ID, OriginSeq: 7}},
		{"a stream that is no source", "o.a", "OTHER 7 > >", nil},
	} {
		assert.Equal(t, row.want, sources.Trace(withHeader(row.subject, "Nats-Stream-Source: "+row.header)), row.why)
	}
}
