package freshness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// Loads at which the origin's server is a likely cause of a slow link.
const (
	busyInflight   = 100
	busyCPUPerCore = 90
)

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
	found := diagnosis{cause: SlowLink, next: "Compare the publish rate with the bandwidth between the sites, and check the copy's disk."}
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

func (q inquiry) gatewayDown() diagnosis {
	here := q.l.key.Copy.Site
	_, throughDomain := snapshot.DomainOf(q.l.key.API)
	for _, gateway := range q.seen.Gateways {
		site := gateway.Server.Site
		// With the origin's cluster unknown, any gateway that the copy's server lacks may be the way to it.
		needed := gateway.Server == q.l.stream.Host() && !throughDomain
		if q.l.origin != nil {
			there := q.l.origin.key.Site
			needed = site == here && gateway.Name == there.Cluster || site == there && gateway.Name == here.Cluster
		}
		if needed && !gateway.Outbound {
			return diagnosis{
				GatewayDown,
				fmt.Sprintf("Server %s has no gateway connection to cluster %s.", gateway.Server.Label, gateway.Name),
				fmt.Sprintf("Check that cluster %s is up, and that %s can reach its gateway port.", gateway.Name, gateway.Server.Label),
			}
		}
	}
	return diagnosis{}
}

func (q inquiry) leafDown() diagnosis {
	l := q.l
	if l.key.API == "" && (l.origin == nil || l.origin.key.Site == l.key.Copy.Site) {
		return diagnosis{}
	}
	for _, leaf := range q.seen.Leafs {
		if leaf.Connected || leaf.Account != l.key.Copy.Account || !q.finder.SameJetStream(leaf.Server.Site, l.key.Copy.Site) || !q.mayLeadToOrigin(leaf) {
			continue
		}
		return diagnosis{
			LeafDown,
			fmt.Sprintf("Server %s has no leaf connection with %s for account %s.", leaf.Server.Label, leaf.Remote, leaf.Account),
			fmt.Sprintf("Check the network to %s, and the leaf's credentials in the logs of both ends.", leaf.Remote),
		}
	}
	// A hub that was not watched before the cut does not know that a leaf is missing, but the leaf does.
	for _, leaf := range q.seen.Leafs {
		if o := l.origin; o != nil && !leaf.Connected && leaf.Server.Site == o.key.Site && leaf.Account == o.key.Account &&
			slices.Contains(leaf.Server.LeafRemotes, snapshot.LeafRemote{Account: leaf.Account, Label: leaf.Remote}) && o.key.Site != l.key.Copy.Site {
			return diagnosis{
				LeafDown,
				fmt.Sprintf("The origin's server %s has no leaf connection with %s for account %s.", leaf.Server.Label, leaf.Remote, leaf.Account),
				fmt.Sprintf("Check the network to %s, and the leaf's credentials in the logs of both ends.", leaf.Remote),
			}
		}
	}
	return diagnosis{}
}

// mayLeadToOrigin rules out a hub's other leafs, and any leaf for an origin in the copy's own site.
func (q inquiry) mayLeadToOrigin(leaf Leaf) bool {
	o := q.l.origin
	if o == nil {
		return true
	}
	dialled := slices.Contains(leaf.Server.LeafRemotes, snapshot.LeafRemote{Account: leaf.Account, Label: leaf.Remote})
	return o.key.Site != q.l.key.Copy.Site && (dialled || slices.Contains(o.where.labels(), leaf.Remote) || o.stream == nil)
}

func (q inquiry) importMissing() diagnosis {
	l := q.l
	imports, known := q.snap.Imports[l.key.Copy.Scope]
	if !known || l.key.API == "" || l.entry == nil {
		return diagnosis{}
	}
	missing := func(kind, subject, purpose string) diagnosis {
		return diagnosis{
			ImportMissing,
			fmt.Sprintf("Account %s has no valid %s import of %s, which carries %s.", l.key.Copy.Account, kind, subject, purpose),
			fmt.Sprintf("Export that subject from the origin's account and import it, both with type %s.", kind),
		}
	}
	has := func(service bool, subject string) bool {
		return slices.ContainsFunc(imports, func(i snapshot.Import) bool {
			return i.Service == service && snapshot.SubjectsOverlap(i.Local, subject)
		})
	}
	_, isDomain := snapshot.DomainOf(l.key.API)
	_, _, imported := topology.ImportedAPI(imports, l.key.API, l.key.Origin)
	deliver := strings.TrimSuffix(l.entry.DeliverPrefix, ".") + ".>"
	switch {
	case !imported && isDomain:
		return diagnosis{}
	case !imported:
		return missing("service", strings.TrimSuffix(l.key.API, ".")+".CONSUMER.>", "the link's consumer requests")
	case l.entry.DeliverPrefix != "" && !has(false, deliver):
		return missing("stream", deliver, "the messages")
	case !has(true, "$JS.FC.>") && l.verdict.State == Stalled:
		return missing("service", "$JS.FC.>", "flow control")
	default:
		return diagnosis{}
	}
}

func (q inquiry) flowControl() diagnosis {
	if q.l.errorCode() != codeFlowControl {
		return diagnosis{}
	}
	return diagnosis{FlowControl, "The origin waits for a flow-control reply.", "Check that $JS.FC.> can pass from the copy to the origin, in imports and leaf permissions."}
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

func (q inquiry) copyNotVisible() diagnosis {
	l := q.l
	where := "the copy's server"
	if l.stream != nil {
		where = "its leader " + l.stream.LeaderName
	} else if labels := l.where.labels(); len(labels) > 0 {
		where = strings.Join(labels, ", ")
	}
	return diagnosis{CopyNotVisible, "The copy could not be read from " + where + ".", "Check that the server is up, and that the collector can reach it."}
}

func (q inquiry) originAmbiguous() diagnosis {
	candidates := q.l.finding.Candidates
	if q.l.origin != nil || len(candidates) == 0 {
		return diagnosis{}
	}
	places := make([]string, len(candidates))
	for i, candidate := range candidates {
		places[i] = fmt.Sprintf("account %s at %s", candidate.Key.Account, candidate.Key.Cluster)
	}
	slices.Sort(places)
	return diagnosis{
		OriginAmbiguous,
		fmt.Sprintf("There is a stream %s in %s, but nothing shows which stream the link pulls from.", q.l.key.Origin, strings.Join(places[:min(len(places), 3)], " and ")),
		"Add the monitoring ports of both ends, or name the origin in an [[inputs.nats_replication.origin]] block.",
	}
}

func (q inquiry) originNotVisible() diagnosis {
	l, o := q.l, q.l.origin
	if o.current() {
		return diagnosis{}
	}
	found := diagnosis{cause: OriginNotVisible, evidence: fmt.Sprintf("No target shows the leader of the origin %s.", l.key.Origin)}
	const url = "to `servers`: its monitoring URL (http://HOST:8222), or a client URL with a user that sees it."
	domain, isDomain := snapshot.DomainOf(l.key.API)
	switch host := l.stream.Host(); {
	case o != nil && o.stream != nil && o.stream.LeaderElsewhere:
		found.next = fmt.Sprintf("Add server %s %s", o.stream.LeaderName, url)
	case o != nil:
		found.next = fmt.Sprintf("Check that the collector can reach %s, where the origin was.", o.key.Cluster)
	case isDomain:
		found.next = fmt.Sprintf("Add a server of domain %s %s", domain, url)
	case l.key.API == "" && host != nil && len(host.GatewayNames) > 0:
		found.next = fmt.Sprintf("Add the origin's server, in cluster %s or %s, %s", strings.Join(host.GatewayNames, ", "), host.Site.Cluster, url)
	default:
		found.next = "Add the origin's server " + url
	}
	return found
}

func (q inquiry) deletes() diagnosis {
	if !q.l.gap.doubt {
		return diagnosis{}
	}
	return diagnosis{
		OriginDeletes,
		"Messages deleted at the origin, or dropped by the copy as duplicates, could explain the whole gap.",
		"The next message that is copied settles it. So can probe_messages, with an account user.",
	}
}

func (q inquiry) positionUnknown() diagnosis {
	evidence := "The server does not say how far this source has come."
	if q.l.progress.position.Known {
		evidence = "The link is filtered, so its position does not show whether it lacks anything."
	}
	next := "Set probe_messages and add an account user at each end, or read monitoring data from 2.14 or later."
	if q.l.sync != nil {
		next = "Nothing: the link's consumer shows what has arrived within a gather or two."
	}
	return diagnosis{PositionUnknown, evidence, next}
}
