package read

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// A reply above max_payload closes the leaf connection that it crosses, and with it the links. This file
// decides which requests may cross one. Each does, unless something that a server said rules it out.

// serverBehindLeaf is for a system account's requests, which start at home.
func serverBehindLeaf(server, home *wireVarz) bool {
	sameCluster := server.Cluster.Port != 0 && home.Cluster.Port != 0 && server.Cluster.Name == home.Cluster.Name
	return server.ID != home.ID && !sameCluster && !server.namesGateway(home.Gateway.Name) && !home.namesGateway(server.Gateway.Name)
}

func (v *wireVarz) namesGateway(name string) bool {
	return name != "" && slices.ContainsFunc(v.Gateway.Gateways, func(g wireGatewayName) bool { return g.Name == name })
}

// Sizes in a gzipped reply, with a margin over real ones.
const (
	standaloneRowBytes = 80
	clusteredRowBytes  = 128
	connectionBytes    = 96
	// Nothing tells the size of an account's imports ahead.
	accountBytes = 256 << 10
)

// checkFitsLeaf refuses a page whose reply could be too large.
func (e *systemEndpoint) checkFitsLeaf(ctx context.Context, page page, q query) error {
	var size int
	switch {
	case page == jszPage && q.Streams:
		var counts wireJsz
		if err := fetchInto(ctx, e, jszPage, query{}, &counts); err != nil {
			return errors.Unwrap(err)
		}
		size = counts.estimate(q)
	case page == leafzPage:
		size = e.varz.LeafCount * connectionBytes
	case page == gatewayzPage:
		size = 2 * e.estateSize * connectionBytes
	case page == accountzPage:
		size = accountBytes
	}
	if int64(size) > e.leafLimit {
		return fmt.Errorf("not asked, because a reply above max_payload (%d bytes) would close the leaf connection "+
			"on its way; add this server's monitoring port, or connect to it directly", e.leafLimit)
	}
	return nil
}

func (j *wireJsz) estimate(q query) int {
	rows := j.Streams + j.Accounts
	if q.Consumers {
		// Sync consumers are not counted, so allow one for each stream.
		rows += j.Streams + j.Consumers
	}
	if j.Meta != nil {
		return rows * clusteredRowBytes
	}
	return rows * standaloneRowBytes
}

// way is where an account's JetStream API leads. Its prefix does not show that: with default_js_domain,
// or in an account that has no JetStream here, even $JS.API crosses a leaf.
type way int

const (
	notKnown way = iota
	// mayCross is another domain, or another standalone server.
	mayCross
	// sameGroup is the connected server's meta group. Its leader makes the lists, and a leaf can extend a group.
	sameGroup
	sameServer
)

// wayTo goes by a stream's own word on where it is.
func wayTo(info *streamInfo, conn *connection) way {
	ownCluster := info.Cluster.Name == conn.peer.cluster || info.Cluster.Leader == conn.peer.name
	switch alone := info.Cluster.RaftGroup == "" && len(info.Cluster.Replicas) == 0; {
	case !conn.peer.hasJetStream, info.Domain != conn.peer.domain:
		return mayCross
	case alone && info.Cluster.Leader == conn.peer.name && (info.Cluster.Name == "" || info.Cluster.Name == info.Cluster.Leader):
		return sameServer
	case info.Cluster.Name != "" && (ownCluster || conn.peer.cluster != "" && conn.peer.cluster != conn.peer.name):
		return sameGroup
	default:
		return mayCross
	}
}

// mayListPages reports whether STREAM.LIST is safe, which describes 256 streams in one reply.
func (j *jetStreamAPI) mayListPages() bool {
	const pageSize, margin = 256, 2
	return j.way == sameServer || j.way == sameGroup && int64(margin*pageSize*j.infoBytes) <= j.conn.MaxPayload()
}

// mayProbe reports whether a user can read a stream's messages, which can be as large as max_payload.
func mayProbe(user *accountReading, stream *snapshot.Stream, servers []*snapshot.Server) bool {
	from := user.listing.From.Site
	if user.api.way < sameGroup || from == stream.Key.Site {
		return user.api.way >= sameGroup
	}
	// Only monitoring data tells a gateway from a leaf. Without it, no message must be able to be too large.
	monitored := false
	for _, server := range servers {
		other := from
		if server.Site == from {
			other = stream.Key.Site
		} else if server.Site != stream.Key.Site {
			continue
		}
		monitored = true
		if slices.ContainsFunc(server.Gateways.Value, func(g snapshot.Gateway) bool { return g.Name == other.Cluster }) {
			return true
		}
	}
	largest := stream.State.Bytes
	if stream.Config != nil && stream.Config.MaxMessageSize > 0 {
		largest = min(largest, stream.Config.MaxMessageSize)
	}
	return !monitored && largest < uint64(max(user.api.conn.MaxPayload(), 0))/2
}
