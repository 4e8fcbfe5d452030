package read

import (
	"context"
	"errors"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

const concurrentProbes = 8

// prober picks the account user that can read a stream's messages without crossing a leaf.
type prober struct {
	snap  *snapshot.Snapshot
	users map[snapshot.StreamKey][]*accountReading
}

func (p *prober) userFor(stream *snapshot.Stream) *jetStreamAPI {
	if stream == nil {
		return nil
	}
	for _, user := range p.users[stream.Key] {
		from := user.listing.From.Site
		if !user.api.mayCrossLeaf && (from == stream.Key.Site || p.throughGateway(from, stream, user.api.conn.MaxPayload())) {
			return user.api
		}
	}
	return nil
}

// throughGateway reports whether another cluster of the same JetStream is safe to probe. A leaf
// can extend a JetStream too, and only monitoring data tells the two apart. Without that data, a
// stream is probed only if none of its messages can be large enough to close a leaf.
func (p *prober) throughGateway(from snapshot.Site, stream *snapshot.Stream, maxPayload int64) bool {
	monitored := false
	for _, server := range p.snap.Servers {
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
	return !monitored && largest < uint64(max(maxPayload, 0))/2
}

func (p *prober) run(ctx context.Context, requests []snapshot.ProbeRequest, notes *findings) {
	probes := make([]*probe, len(requests))
	for i, request := range requests {
		probes[i] = &probe{ProbeRequest: request, atCopy: p.userFor(request.Copy), atOrigin: p.userFor(request.Origin)}
	}
	eachConcurrently(probes, concurrentProbes, func(one *probe) {
		if err := one.run(ctx); errors.Is(err, errDenied) {
			notes.warn("cannot probe messages: " + err.Error())
		} else if err != nil && ctx.Err() != nil {
			notes.warn("not every probe was answered before the timeout")
		}
	})
	for _, one := range probes {
		if one.Copy.Probes == nil {
			one.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{}
		}
		one.Copy.Probes[one.Link.ID] = one.result
	}
}
