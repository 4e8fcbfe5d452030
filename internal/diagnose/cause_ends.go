package diagnose

import (
	"fmt"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// The causes here lie at one end of a link.

// Loads at which the origin's server is a likely cause of a slow link.
const (
	busyInflight   = 100
	busyCPUPerCore = 90
)

func (d *diagnoser) firstSync() diagnosis {
	if !d.FirstSync {
		return diagnosis{}
	}
	return diagnosis{verdict.InitialSync, "The link is still copying what the origin held when it was made.", "Wait for the first sync before you rely on this copy."}
}

func (d *diagnoser) slowLink() diagnosis {
	v := d.v
	found := diagnosis{cause: verdict.SlowLink, next: checkThroughput}
	if host := d.originHost(); host != nil && d.Connections.SlowRecently(host) {
		found.evidence = fmt.Sprintf("Server %s has had a slow consumer towards another server.", host.Label)
	} else if v.State != verdict.FallingBehind {
		return diagnosis{}
	}
	return found
}

func (d *diagnoser) originHost() *snapshot.Server {
	if d.OriginReplica != nil {
		return d.OriginReplica.Host()
	}
	return nil
}

func (d *diagnoser) originOverloaded() diagnosis {
	host := d.originHost()
	if host == nil {
		return diagnosis{}
	}
	inflight, cpu := host.Stats.APIInflight.Value, host.Stats.CPUPercent.Value
	if inflight < busyInflight && (host.Cores == 0 || cpu < float64(busyCPUPerCore*host.Cores)) {
		return diagnosis{}
	}
	return diagnosis{
		verdict.OriginOverloaded,
		fmt.Sprintf("The origin's server %s is at %.0f%% CPU on %d cores, with %d API requests in flight.", host.Label, cpu, host.Cores, inflight),
		fmt.Sprintf("Find what loads %s, such as clients that create consumers or poll their info.", host.Label),
	}
}

func (d *diagnoser) originMissing() diagnosis {
	if !d.OriginMissing {
		return diagnosis{}
	}
	return diagnosis{
		verdict.OriginMissing,
		fmt.Sprintf("There is no stream %s where the link looks for it.", d.v.Key.Origin),
		"Find out whether the origin was deleted or is misnamed. The copy may be all that is left of it.",
	}
}

func (d *diagnoser) copyRefuses() diagnosis {
	switch d.Refusal {
	case evidence.Sealed:
		return diagnosis{verdict.CopySealed, "The copy is sealed, so it stores nothing more.", "A seal cannot be undone: make a new copy beside it."}
	case evidence.Full:
		return diagnosis{
			verdict.CopyFull,
			fmt.Sprintf("The copy is at its limit with %d messages and %d bytes, and discards new messages.", d.Copy.State.Messages, d.Copy.State.Bytes),
			"Raise the copy's max_msgs or max_bytes, or set its discard policy to old.",
		}
	default:
		return diagnosis{}
	}
}

func (d *diagnoser) originLeaderless() diagnosis {
	if d.OriginReplica == nil || d.OriginReplica.Role != snapshot.Leaderless {
		return diagnosis{}
	}
	return diagnosis{verdict.OriginNoLeader, "The origin has no leader.", "Bring back a majority of the origin's replicas."}
}

func (d *diagnoser) noQuorum() diagnosis {
	return diagnosis{verdict.CopyNoQuorum, "The copy has no leader, so it stores nothing.", "Bring back a majority of the copy's replicas."}
}
