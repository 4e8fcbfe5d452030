package risk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// defaultPayload stands in for the max_payload of a server that only an ordinary user reads.
const defaultPayload = 1 << 20

func maxPayloadDiffers(l *Link) Finding {
	if !hasConfig(l.Copy) || !hasConfig(l.Origin) {
		return Finding{}
	}
	largest := largestMessage(l.Origin)
	if host := l.Copy.Host(); host != nil && isBelow(host.MaxPayload, largest) && crossesLeaf(host, l.Origin.Key.Site) {
		found := Finding{Risk: verdict.Risk{
			Cause: verdict.MaxPayloadDiffers,
			Reason: fmt.Sprintf("The origin takes messages of up to %d bytes, and the copy's server has a max_payload of %d. "+
				"A larger one closes the leaf connection at every retry.", largest, host.MaxPayload),
			Next:   fmt.Sprintf("Raise max_payload at the copy's site to %d, or give the origin a max_msg_size.", largest),
			Detail: fmt.Sprintf("The copy's server is %s.", host.Label),
		}}
		if !host.ChecksLeafPayload {
			found.Reason += " That starts when the server is upgraded from 2.10 or earlier."
		} else if mostBytesLacking(l) > host.MaxPayload {
			found.Effect = DropsLeaf
		}
		return found
	}
	if limit := l.Copy.Config.MaxMessageSize; isBelow(limit, largest) {
		return Finding{Effect: RefusesOne, Risk: verdict.Risk{
			Cause:  verdict.MaxPayloadDiffers,
			Reason: fmt.Sprintf("The origin takes messages of up to %d bytes, and the copy has a max_msg_size of %d. A larger one stops the link.", largest, limit),
			Next:   "Remove the copy's max_msg_size, or give the origin a smaller one.",
		}}
	}
	return Finding{}
}

// isBelow takes a limit of 0 for none.
func isBelow(limit, size uint64) bool { return limit > 0 && limit < size }

func largestMessage(origin *snapshot.Stream) uint64 {
	var payload uint64
	if host := origin.Host(); host != nil {
		payload = host.MaxPayload
	}
	if own := origin.Config.MaxMessageSize; isBelow(own, payload) {
		return own
	}
	return cmp.Or(payload, origin.Config.MaxMessageSize, defaultPayload)
}

// crossesLeaf matters because routes and gateways carry a message of any size.
func crossesLeaf(host *snapshot.Server, to snapshot.Site) bool {
	if host.Site.Domain != to.Domain {
		return true
	}
	return host.Site != to && host.Gateways.Known && !slices.Contains(host.OtherClusters(), to.Cluster)
}

func mostBytesLacking(l *Link) uint64 {
	copied, origin := &l.Copy.State, &l.Origin.State
	sameStart := l.Key.Kind == snapshot.Mirror && copied.FirstSeq == origin.FirstSeq && origin.Deleted() == 0
	if sameStart && l.Config != nil && len(l.Config.Transforms) == 0 {
		return origin.Bytes - min(origin.Bytes, copied.Bytes)
	}
	return origin.Bytes
}
