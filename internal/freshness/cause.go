package freshness

import (
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// Loads at which the origin's server is a likely cause of a slow link.
const (
	busyInflight   = 100
	busyCPUPerCore = 90
)

const checkThroughput = "Compare the publish rate with the bandwidth between the sites, and check the copy's disk."

// diagnosis is a cause with the evidence for it. The zero diagnosis is none.
type diagnosis struct {
	cause          Cause
	evidence, next string
}

// inquiry looks for the cause of one link's verdict in what the same gather saw.
type inquiry struct {
	*Round
	l    *link
	seen *Assessment
}

func (r *Round) explain(l *link, seen *Assessment, originMissing bool) {
	q, v := inquiry{r, l, seen}, l.verdict
	var suspects []func() diagnosis
	switch v.State {
	case Fresh:
	case CatchingUp, FallingBehind:
		suspects = append(suspects, q.firstSync, q.originOverloaded, q.slowLink)
	case Stalled, Disconnected:
		if originMissing {
			suspects = append(suspects, q.originMissing)
		}
		suspects = append(suspects, q.copyRefuses, q.gatewayDown, q.leafDown, q.importMissing, q.flowControl, q.originLeaderless, q.originOverloaded)
	case Diverged:
		suspects = append(suspects, q.originRecreated)
	case NoLeader:
		suspects = append(suspects, q.noQuorum)
	case Unverified:
		suspects = append(suspects, q.copyRefuses, q.originLeaderless, q.originAmbiguous, q.originNotVisible, q.deletes, q.positionUnknown)
	case Unobserved:
		suspects = append(suspects, q.copyNotVisible)
	}
	skipped := q.skipped()
	if v.Severity > l.severity {
		suspects = slices.Insert(suspects, 0, q.skipped)
	}

	found := diagnosis{cause: CauseUnknown, next: "Look for authorization violations and slow consumers in the log of the origin's server."}
	if v.State.behind() {
		// Messages are arriving, so nothing bars the way.
		found.next = checkThroughput
	}
	for _, suspect := range suspects {
		if one := suspect(); one.cause != "" {
			found = one
			break
		}
	}
	v.Cause, v.Next, v.Evidence = found.cause, found.next, l.symptoms()
	for _, text := range []string{found.evidence, skipped.evidence} {
		if text != "" && !slices.Contains(v.Evidence, text) {
			v.Evidence = append(v.Evidence, text)
		}
	}
}

func (q inquiry) skipped() diagnosis {
	if !q.l.skippedRecently() {
		return diagnosis{}
	}
	return diagnosis{
		MessagesSkipped,
		fmt.Sprintf("The origin dropped %s that had not been copied.", messages(q.l.losses.lastAmount)),
		"They cannot be copied now. Make the origin keep messages for longer than an outage lasts.",
	}
}

func (q inquiry) firstSync() diagnosis {
	if !q.l.firstSync() {
		return diagnosis{}
	}
	return diagnosis{InitialSync, "The link is still copying what the origin held when it was made.", "Wait for the first sync before you rely on this copy."}
}

func (q inquiry) slowLink() diagnosis {
	v := q.l.verdict
	found := diagnosis{cause: SlowLink, next: checkThroughput}
	if host := q.originHost(); host != nil && q.connections.slowRecently(host) {
		found.evidence = fmt.Sprintf("Server %s has had a slow consumer towards another server.", host.Label)
	} else if v.State != FallingBehind {
		return diagnosis{}
	}
	return found
}

func (q inquiry) originHost() *snapshot.Server {
	if o := q.l.origin; o != nil && o.stream != nil {
		return o.stream.Host()
	}
	return nil
}

func (q inquiry) originOverloaded() diagnosis {
	host := q.originHost()
	if host == nil {
		return diagnosis{}
	}
	inflight, cpu := host.Stats.APIInflight.Value, host.Stats.CPUPercent.Value
	if inflight < busyInflight && (host.Cores == 0 || cpu < float64(busyCPUPerCore*host.Cores)) {
		return diagnosis{}
	}
	return diagnosis{
		OriginOverloaded,
		fmt.Sprintf("The origin's server %s is at %.0f%% CPU on %d cores, with %d API requests in flight.", host.Label, cpu, host.Cores, inflight),
		fmt.Sprintf("Find what loads %s, such as clients that create consumers or poll their info.", host.Label),
	}
}

func (q inquiry) originMissing() diagnosis {
	return diagnosis{
		OriginMissing,
		fmt.Sprintf("There is no stream %s where the link looks for it.", q.l.key.Origin),
		"Find out whether the origin was deleted or is misnamed. The copy may be all that is left of it.",
	}
}

func (q inquiry) originRecreated() diagnosis {
	return diagnosis{OriginRecreated, q.l.divergence.evidence, "Back up the copy, then decide which history to keep."}
}

func (q inquiry) copyRefuses() diagnosis {
	switch l := q.l; {
	case l.sealed():
		return diagnosis{CopySealed, "The copy is sealed, so it stores nothing more.", "A seal cannot be undone: make a new copy beside it."}
	case l.full():
		return diagnosis{
			CopyFull,
			fmt.Sprintf("The copy is at its limit with %d messages and %d bytes, and discards new messages.", l.stream.State.Messages, l.stream.State.Bytes),
			"Raise the copy's max_msgs or max_bytes, or set its discard policy to old.",
		}
	default:
		return diagnosis{}
	}
}

func (q inquiry) originLeaderless() diagnosis {
	if o := q.l.origin; o == nil || o.stream == nil || o.stream.Role != snapshot.Leaderless {
		return diagnosis{}
	}
	return diagnosis{OriginNoLeader, "The origin has no leader.", "Bring back a majority of the origin's replicas."}
}

func (q inquiry) noQuorum() diagnosis {
	return diagnosis{CopyNoQuorum, "The copy has no leader, so it stores nothing.", "Bring back a majority of the copy's replicas."}
}
