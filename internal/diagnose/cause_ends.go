package diagnose

import (
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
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
	return diagnosis{
		cause:  verdict.InitialSync,
		reason: "The copy is still taking what the origin held when the link was made.",
		next:   "Wait for the first sync before you rely on the copy.",
	}
}

func (d *diagnoser) slowLink() diagnosis {
	found := diagnosis{cause: verdict.SlowLink, reason: "The origin takes messages faster than they are copied.", next: checkThroughput}
	if host := d.originHost(); host != nil && d.Connections.SlowRecently(host) {
		found.reason = fmt.Sprintf("Server %s has had a slow consumer towards another server.", host.Label)
	} else if d.v.State != verdict.FallingBehind {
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
	queueing, computing := inflight >= busyInflight && d.Connections.APIMoves(host), host.Cores > 0 && cpu >= float64(busyCPUPerCore*host.Cores)
	if !queueing && !computing {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.OriginOverloaded,
		reason: fmt.Sprintf("The origin's server %s is at %.0f%% CPU on %d cores, with %d API requests in flight.", host.Label, cpu, host.Cores, inflight),
		next:   fmt.Sprintf("Find what loads %s, such as clients that create consumers or poll their info.", host.Label),
	}
}

const readLoadError = "Look in that server's log, from its last start, for the reason. Keep the stream's folder."

func (d *diagnoser) originMissing() diagnosis {
	if d.OriginKey != nil && d.Snapshot.Unloaded[*d.OriginKey] != nil {
		server := d.Snapshot.Unloaded[*d.OriginKey]
		return diagnosis{cause: verdict.OriginMissing, reason: fmt.Sprintf("Server %s could not load the origin.", server.Label), next: readLoadError}
	}
	if !d.OriginMissing {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.OriginMissing,
		reason: "There is no stream of the origin's name where the link looks for it.",
		next:   "Find out whether the origin was deleted or is misnamed. The copy may be all that is left of it.",
	}
}

func (d *diagnoser) ownConsumer() diagnosis {
	if d.Origin == nil || d.Link == nil {
		return diagnosis{}
	}
	switch name := d.Link.Consumer; {
	case slices.Contains(d.Origin.PausedConsumers, name):
		return diagnosis{
			verdict.SyncConsumerPaused, "The consumer that feeds the link is paused.", "Resume it, with `nats consumer resume`.",
			fmt.Sprintf("It is %s, on %s.", name, d.v.Key.Origin),
		}
	case slices.Contains(d.Origin.MissingConsumers, name):
		return diagnosis{
			verdict.SyncConsumerMissing, "The consumer that should feed the link does not exist.",
			"Make it again, starting just past the link's position.", fmt.Sprintf("It is %s, on %s.", name, d.v.Key.Origin),
		}
	default:
		return diagnosis{}
	}
}

func (d *diagnoser) copyFull() diagnosis {
	switch d.Refusal {
	case evidence.Sealed:
		return diagnosis{cause: verdict.CopySealed, reason: "The copy is sealed, so it stores nothing more.", next: "A seal cannot be undone: make a new copy beside it."}
	case evidence.Full:
		return diagnosis{
			verdict.CopyFull, "The copy is at its limit, and discards new messages.", "Raise the copy's max_msgs or max_bytes, or set its discard policy to old.",
			fmt.Sprintf("It holds %s and %d bytes.", words.Messages(d.Copy.State.Messages), d.Copy.State.Bytes),
		}
	default:
		return diagnosis{}
	}
}

// copyRefuses needs a link that gets through: in contact, or retrying with its origin in view.
func (d *diagnoser) copyRefuses() diagnosis {
	config := d.Config
	getsThrough := d.v.State == verdict.Stalled || d.Contact != evidence.Silent
	if config == nil || d.Copy == nil || !d.Gap.Lacks() || !getsThrough {
		return diagnosis{}
	}
	var limits []string
	if config.MaxMessageSize > 0 && d.Refusal == evidence.MayRefuse {
		limits = append(limits, fmt.Sprintf("max_msg_size %d", config.MaxMessageSize))
	}
	if config.DiscardNewPerSubject {
		limits = append(limits, "discard_new_per_subject")
	}
	room := config.MaxBytes - min(config.MaxBytes, d.Copy.State.Bytes)
	if config.DiscardNew && config.MaxBytes > 0 && room < risk.LargestMessage {
		limits = append(limits, fmt.Sprintf("room for %d more bytes under max_bytes", room))
	}
	if len(limits) == 0 {
		return diagnosis{}
	}
	return diagnosis{
		verdict.CopyRefuses, "The copy stands still, and has a limit that the next message may break.",
		"Look for the refusal in the log of the copy's server, and raise that limit.", fmt.Sprintf("It has %s.", words.List(limits)),
	}
}

func (d *diagnoser) originLeaderless() diagnosis {
	if d.OriginReplica == nil || d.OriginReplica.Role != snapshot.Leaderless {
		return diagnosis{}
	}
	return diagnosis{cause: verdict.OriginNoLeader, reason: "The origin has no leader.", next: "Bring back a majority of the origin's replicas."}
}

func (d *diagnoser) notRecovered() diagnosis {
	server := d.Snapshot.Unloaded[d.v.Key.Copy]
	if server == nil {
		return diagnosis{}
	}
	return diagnosis{cause: verdict.CopyNotRecovered, reason: fmt.Sprintf("Server %s could not load the copy.", server.Label), next: readLoadError}
}

func (d *diagnoser) noQuorum() diagnosis {
	return diagnosis{cause: verdict.CopyNoQuorum, reason: "The copy has no leader, so it stores nothing.", next: "Bring back a majority of the copy's replicas."}
}
