package netdata

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/netdata/netdatatest"
)

// Users' history and silences hang on the ids, so a release must not change them.
func TestIDsAreStable(t *testing.T) {
	link := judged("ORDERS-ARCHIVE", ok)
	assert.Equal(t, "link_ORDERS-ARCHIVE_ORDERS_me2cyj3is3eo75j6", links.id(metrics.LinkPoint(&link).Tags))
	link.AccountName = "learnt late"
	assert.Equal(t, "link_ORDERS-ARCHIVE_ORDERS_me2cyj3is3eo75j6", links.id(metrics.LinkPoint(&link).Tags))
}

// named uses two names in every place that takes one, in both orders.
func named(a, b string) *verdict.Assessment {
	result := &verdict.Assessment{}
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		name, other := pair[0], pair[1]
		for _, change := range []func(*snapshot.LinkKey){
			func(key *snapshot.LinkKey) { key.Copy.Name, key.Origin = name, other },
			func(key *snapshot.LinkKey) { key.Kind, key.Filter, key.API = snapshot.Source, name, other },
			func(key *snapshot.LinkKey) { key.Kind, key.Copy.Cluster, key.Copy.Domain = "third", name, other },
			func(key *snapshot.LinkKey) { key.Kind, key.Copy.Account = "fourth", name },
		} {
			link := judged("S", critical)
			link.AccountName = other
			change(&link.Key)
			result.Links = append(result.Links, link)
		}
		server := &snapshot.Server{Label: name, Stats: snapshot.ServerStats{APIInflight: snapshot.Known[int64](1)}}
		result.Servers = append(result.Servers, server)
		result.Gateways = append(result.Gateways, verdict.Gateway{Server: server, Gateway: snapshot.Gateway{Name: other}})
		result.Targets = append(result.Targets, snapshot.Target{Name: name})
	}
	return result
}

func FuzzNamesAddNoLineAndNeverCollide(f *testing.F) {
	long := strings.Repeat("N", 229)
	for _, seed := range [][2]string{
		{long + "1", long + "2"},
		{strings.Repeat("é", 3000) + "\nDISABLE", strings.Repeat("x", 1024) + "DISABLE"},
		{"a\nDISABLE\n", "a\r\nEND"},
		{`it's`, `it"s`},
		{`a\`, `a%5C`},
		{"a_b", "a-b"},
		{"a", "A"},
		{"a' 1\nCHART x.y", "<script>"},
		{"\xff", "\xfe"},
		{"\x00", "\u2028"},
		{"$G", "*>"},
		{"", " "},
		{"aorigin=1:b", "a"},
	} {
		f.Add(seed[0], seed[1])
	}
	lines := func(a, b string) string { return string(newHost(Options{MaxLinks: 100}).render(named(a, b))) }
	withoutLabels := func(text string) int { return strings.Count(text, "\n") - strings.Count(text, "\nCLABEL") }
	plain := lines("a", "b")

	f.Fuzz(func(t *testing.T, a, b string) {
		if a == b {
			b += "x"
		}
		text, agent := lines(a, b), netdatatest.NewAgent()
		require.NoError(t, agent.Feed(text))
		assert.Equal(t, withoutLabels(plain), withoutLabels(text))
		// Netdata also files a chart under its id with "-" as "_".
		names := map[string]bool{}
		for id := range agent.Charts {
			names[strings.ToLower(strings.ReplaceAll(id, "-", "_"))] = true
		}
		assert.Len(t, names, strings.Count("\n"+plain, "\nCHART "))
		assert.Len(t, agent.Live("link_status"), 8)
	})
}
