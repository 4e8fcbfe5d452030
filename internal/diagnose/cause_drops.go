package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// The causes here are interruptions: one that the server will get over, or one that keeps coming back.

const (
	// longestBackOff is how long the server can wait to retry a link, with a margin.
	longestBackOff = 150 * time.Second
	// flappingDrops is the fewest brief drops in a row that are more than bad luck.
	flappingDrops = 3
)

// leafFlapping holds whether the leaf connection is up or down at the moment of a gather, so that the cause stays steady.
func (d *diagnoser) leafFlapping() diagnosis {
	asleep := d.v.Away != nil && d.v.Away.Allowed > 0
	if d.Drops.Brief == 0 || asleep || d.leafStaysDown() {
		return diagnosis{}
	}
	if found := d.oversized(); found.cause != "" {
		return found
	}
	if d.Drops.Brief < flappingDrops {
		return diagnosis{}
	}
	why, next := d.whyLeafDrops()
	return diagnosis{verdict.LeafFlapping, "The leaf connection drops again and again." + why, next, fmt.Sprintf("It has reconnected at least %d times in a row.", d.Drops.Brief)}
}

func (d *diagnoser) leafStaysDown() bool {
	cut := d.Paths.LeafsCut(d.v.Key.Copy.Scope, d.v.Key.LinkID, d.OriginKey, d.WellAt)
	return slices.ContainsFunc(cut, func(leaf *verdict.Leaf) bool { return d.Now.Since(leaf.DownSince) >= evidence.BriefDrop })
}

func (d *diagnoser) whyLeafDrops() (why, next string) {
	const thinLink = "Add bandwidth or compress the connection. Meanwhile, raise ping_interval, ping_max and write_deadline at both ends."
	for _, host := range []*snapshot.Server{d.Copy.Host(), d.originHost()} {
		switch {
		case host == nil:
		case d.Connections.SharesName(host):
			return fmt.Sprintf(" Two servers are called %s, and a hub keeps only one leaf of a name.", host.Name), "Give each its own server_name."
		case d.Connections.StaleLeafWithin(host, evidence.DropsRememberedFor):
			return fmt.Sprintf(" Server %s has closed one for unanswered pings, which queue behind the messages on a thin link.", host.Label), thinLink
		case d.Connections.SlowRecently(host):
			return fmt.Sprintf(" Server %s has had a slow consumer towards another server.", host.Label), thinLink
		}
	}
	return "", "Waiting will not fix it. Find the reason for the close in the logs of both ends: a thin link, a shared server_name, or a message above max_payload."
}

func (d *diagnoser) oversized() diagnosis {
	if !d.Gap.Lacks() || d.v.State.Behind() {
		return diagnosis{}
	}
	return d.struck(risk.DropsLeaf)
}

func (d *diagnoser) reconnecting() diagnosis {
	if d.CutAt <= d.WellAt || d.Now.Since(d.CutAt) > longestBackOff || d.Origin == nil || d.v.State != verdict.Disconnected {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.Reconnecting,
		reason: "The connection between the sites is back, and the server is waiting to retry.",
		next:   "Wait up to two minutes. To retry at once, step down the leader of a replicated copy.",
	}
}

// originMoved explains only a short pause that began at about the time of the move.
func (d *diagnoser) originMoved() diagnosis {
	const longestPause = time.Minute
	began := d.Now.Add(-d.v.Since)
	apart := max(began.Since(d.OriginMovedAt), d.OriginMovedAt.Since(began))
	if d.Origin == nil || !d.OriginMovedAt.Known() || d.v.Since > longestPause || apart > longestPause/2 {
		return diagnosis{}
	}
	return diagnosis{
		verdict.OriginMoved, "The origin has just moved to other servers or chosen another leader, and its copies pause until they ask again.",
		"Wait. It takes about 15 seconds.", fmt.Sprintf("It is now led by %s.", d.Origin.LeaderName),
	}
}
