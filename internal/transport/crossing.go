package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
)

// A reply above max_payload closes the leaf connection that it crosses, and with it the links. This file
// decides which requests may cross one. Each does, unless something that a server said rules it out.

// serverBehindLeaf is for a system account's requests, which start at home.
func serverBehindLeaf(server, home *wire.Varz) bool {
	sameCluster := server.Cluster.Port != 0 && home.Cluster.Port != 0 && server.Cluster.Name == home.Cluster.Name
	return server.ID != home.ID && !sameCluster && !server.NamesGateway(home.Gateway.Name) && !home.NamesGateway(server.Gateway.Name)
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
func (s *System) checkFitsLeaf(ctx context.Context, page Page, q Query) error {
	var size int
	switch {
	case page == Jsz && q.Streams:
		if err := s.readCounts(ctx); err != nil {
			return errors.Unwrap(err)
		}
		size = estimateJsz(s.counts, q)
	case page == Leafz:
		size = s.varz.LeafCount * connectionBytes
	case page == Gatewayz:
		size = 2 * s.estateSize * connectionBytes
	case page == Accountz:
		size = accountBytes
	}
	if int64(size) > s.leafLimit {
		return fmt.Errorf("not asked, because a reply above max_payload (%d bytes) would close the leaf connection "+
			"on its way; add this server's monitoring port, or connect to it directly", s.leafLimit)
	}
	return nil
}

// isSmall reports whether a page fits many times over as it is. To gzip it would cost an edge more than to make it.
func (s *System) isSmall(page Page, q Query) bool {
	// The counts of /jsz have a row for each server of a meta group.
	const fewLeafs, rowBytes = 4, 1 << 10
	few := page == Jsz && !q.Streams || page == Leafz && s.varz.LeafCount <= fewLeafs
	return few && int64(fewLeafs+s.estateSize)*rowBytes < s.leafLimit
}

func (s *System) readCounts(ctx context.Context) error {
	if s.counts != nil {
		return nil
	}
	counts := &wire.Jsz{}
	err := Fetch(ctx, s, Jsz, Query{}, counts)
	if err == nil {
		s.counts = counts
	}
	return err
}

// BehindLeaf reports whether each request to the server crosses a leaf connection.
func (m *Monitor) BehindLeaf() bool {
	system, isSystem := m.Endpoint.(*System)
	return isSystem && system.leafLimit > 0
}

// PrepareJsz saves ReadJsz a round trip across a leaf. Other pages may be fetched meanwhile.
func (m *Monitor) PrepareJsz(ctx context.Context) {
	if system, isSystem := m.Endpoint.(*System); isSystem && system.leafLimit > 0 {
		_ = system.readCounts(ctx) // ReadJsz asks again, and gives the error.
	}
}

func estimateJsz(j *wire.Jsz, q Query) int {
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

// apiRoute is where an account's JetStream API leads. Its prefix does not show that: with default_js_domain,
// or in an account that has no JetStream here, even $JS.API crosses a leaf.
type apiRoute int

const (
	unknownRoute apiRoute = iota
	// mayCross is another domain, or another standalone server.
	mayCross
	// sameGroup is the connected server's meta group. Its leader makes the lists, and a leaf can extend a group.
	sameGroup
	sameServer
)

// routeTo goes by a stream's own word on where it is.
func routeTo(info *wire.StreamInfo, peer Peer) apiRoute {
	group := &info.Cluster
	ledByPeer := group.Leader == peer.Name
	noRaft := group.RaftGroup == "" && len(group.Replicas) == 0
	// A standalone server with a leaf connection calls itself a cluster.
	noCluster := group.Name == "" || group.Name == group.Leader
	peerIsClustered := peer.Cluster != "" && peer.Cluster != peer.Name
	switch {
	case !peer.HasJetStream, info.Domain != peer.Domain:
		return mayCross
	case ledByPeer && noRaft && noCluster:
		return sameServer
	case group.Name == "":
		return mayCross
	case ledByPeer, peerIsClustered, group.Name == peer.Cluster:
		return sameGroup
	default:
		return mayCross
	}
}

// IsLocal reports whether the API is known to be that of the connected server, or of its meta group.
func (j *JetStream) IsLocal() bool { return j.route >= sameGroup }

// IsStandalone reports whether the API is known to be that of the connected server alone.
func (j *JetStream) IsStandalone() bool { return j.route == sameServer }

// mayListPages reports whether STREAM.LIST is safe, which describes 256 streams in one reply.
func (j *JetStream) mayListPages() bool {
	const pageSize, margin = 256, 2
	if j.route == sameGroup {
		return int64(margin*pageSize*j.infoBytes) <= j.Conn.MaxPayload()
	}
	return j.route == sameServer
}

// AnyMessageFitsLeaf reports whether a stream's limits keep each of its messages small enough to be read across a leaf.
func (j *JetStream) AnyMessageFitsLeaf(stream *snapshot.Stream, servers []*snapshot.Server) bool {
	config := stream.Config
	if config == nil {
		return false
	}
	payload := uint64(max(j.Conn.MaxPayload(), 0))
	for _, server := range servers {
		if server.MaxPayload > 0 {
			payload = min(payload, server.MaxPayload)
		}
	}
	// A reply is a third larger than its message, and has the subject too.
	const longestSubject = 4 << 10
	fits := func(limit uint64) bool { return limit > 0 && limit < payload && limit+longestSubject < payload/2 }
	if fits(config.MaxBytes) {
		return true
	}
	// Lowering max_msg_size removes no message. Only their mean size can show that.
	const storageOverhead = 256
	meanSize := stream.State.Bytes / max(stream.State.Messages, 1)
	return fits(config.MaxMessageSize) && meanSize <= config.MaxMessageSize+storageOverhead
}

// MayGetMessages reports whether a user who is connected at from can read a stream's messages, which can be as large as max_payload.
func (j *JetStream) MayGetMessages(from snapshot.Site, stream *snapshot.Stream, servers []*snapshot.Server) bool {
	if !j.IsLocal() || from == stream.Key.Site {
		return j.IsLocal()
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
	return !monitored && largest < uint64(max(j.Conn.MaxPayload(), 0))/2
}
