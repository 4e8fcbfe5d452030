package topology_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// hubAndEdge has ORDERS in two accounts of the hub. Only SHOP has a leaf connection, if any does.
func hubAndEdge(connected bool) *snapshot.Snapshot {
	snap := after(0).Snapshot
	for _, name := range []string{"hub", "edge"} {
		snap.Servers = append(snap.Servers, &snapshot.Server{
			Name: name, Label: name, Site: snapshot.Site{Domain: name, Cluster: name}, StreamsListed: true, Leafs: snapshot.Known[[]snapshot.Leaf](nil),
		})
	}
	if connected {
		snap.Servers[0].Leafs.Value = []snapshot.Leaf{{Account: "SHOP", Peer: "edge"}}
		snap.Servers[1].Leafs.Value = []snapshot.Leaf{{Account: "LOCAL", Peer: "hub"}}
	}
	for _, account := range []string{"SHOP", "BANK"} {
		key := snapshot.StreamKey{Scope: snapshot.Scope{Site: snap.Servers[0].Site, Account: account}, Name: "ORDERS"}
		snap.Streams = snapshot.Sorted(append(snap.Streams, &snapshot.Stream{Key: key})...)
	}
	return snap
}

func TestWhereALinksRequestsLead(t *testing.T) {
	atEdge := snapshot.Scope{Site: snapshot.Site{Domain: "edge", Cluster: "edge"}, Account: "LOCAL"}
	atBank := snapshot.Scope{Site: snapshot.Site{Domain: "hub", Cluster: "hub"}, Account: "BANK"}
	for why, test := range map[string]struct {
		connected []bool
		from      snapshot.Scope
		api       string
		account   string
	}{
		"with no prefix, to its own account":               {[]bool{true}, atBank, "", "BANK"},
		"its own domain's prefix is the same":              {[]bool{true}, atBank, "$JS.hub.API", "BANK"},
		"a leaf connection leads to one account":           {[]bool{true}, atEdge, "$JS.hub.API", "SHOP"},
		"which is remembered through a cut":                {[]bool{true, false}, atEdge, "$JS.hub.API", "SHOP"},
		"on a cold start in a cut, either could be meant":  {[]bool{false}, atEdge, "$JS.hub.API", ""},
		"a prefix that no known import has proves nothing": {[]bool{true}, atEdge, "other.API", ""},
	} {
		known := topology.NewMap(neverAway)
		var account string
		for _, connected := range test.connected {
			account = ""
			if origin := known.Learn(hubAndEdge(connected)).Find(test.from, test.api, "ORDERS").Origin(); origin != nil {
				account = origin.Key.Account
			}
		}
		assert.Equal(t, test.account, account, why)
	}
}
