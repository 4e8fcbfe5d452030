package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// The causes here lie on the way between a copy and its origin.

// path is all of a link that decides whether its way is closed. One cut breaks many links that share it.
type path struct {
	from                 snapshot.Scope
	api, name            string
	origin               *snapshot.StreamKey
	copyHost, originHost *snapshot.Server
	wellAt               snapshot.Instant
}

func (d *diagnoser) pathDown() diagnosis {
	way := path{d.v.Key.Copy.Scope, d.v.Key.API, d.v.Key.Origin, d.OriginKey, d.Copy.Host(), d.originHost(), d.WellAt}
	found, known := d.paths[way]
	if known {
		return found
	}
	if found = d.gatewayDown(); found.cause == "" {
		found = d.leafDown()
	}
	if d.paths == nil {
		d.paths = map[path]diagnosis{}
	}
	d.paths[way] = found
	return found
}

// gatewayDown looks only at the servers at the link's two ends: another's gateway carries nothing of it.
func (d *diagnoser) gatewayDown() diagnosis {
	lacks := func(server *snapshot.Server, needed func(*verdict.Gateway) bool) int {
		return slices.IndexFunc(d.Gateways, func(g verdict.Gateway) bool { return g.Server == server && !g.Outbound && needed(&g) })
	}
	at := lacks(d.Copy.Host(), func(g *verdict.Gateway) bool {
		if d.OriginKey != nil {
			return g.Name == d.OriginKey.Cluster
		}
		// Any gateway may be the way, unless the link has worked without it.
		_, throughDomain := snapshot.DomainOf(d.v.Key.API)
		return !throughDomain && d.WellAt.Since(d.Now.Add(-g.Missing)) < topology.NoticedWithin
	})
	if at < 0 {
		at = lacks(d.originHost(), func(g *verdict.Gateway) bool { return g.Name == d.v.Key.Copy.Cluster })
	}
	if at < 0 {
		return diagnosis{}
	}
	lacking, far := d.Gateways[at].Server, d.Gateways[at].Name
	who := "server " + lacking.Label
	if !slices.ContainsFunc(d.Gateways, func(g verdict.Gateway) bool { return g.Outbound && g.Name == far && g.Server.Site == lacking.Site }) {
		who = "cluster " + lacking.Site.Cluster
	}
	return diagnosis{
		cause:  verdict.GatewayDown,
		reason: fmt.Sprintf("There is no gateway connection from %s to cluster %s.", who, far),
		next:   fmt.Sprintf("Check that cluster %s is up, and that %s can reach its gateway port.", far, who),
	}
}

// gatewayFrozen is for connections that are listed and pass nothing, as behind a firewall that drops packets.
// The servers take half a minute or more to close them. Until then only their counts of bytes show it.
func (d *diagnoser) gatewayFrozen() diagnosis {
	host := d.Copy.Host()
	if host == nil || d.v.State != verdict.Disconnected {
		return diagnosis{}
	}
	for _, far := range d.originClusters(host) {
		if found := d.hearsNothing(host, far); found.cause != "" {
			return found
		}
	}
	return d.hearsNothing(d.originHost(), host.Site.Cluster)
}

// originClusters gives those that the link may reach through a gateway.
func (d *diagnoser) originClusters(host *snapshot.Server) []string {
	if d.OriginKey != nil {
		return []string{d.OriginKey.Cluster}
	}
	if _, throughDomain := snapshot.DomainOf(d.v.Key.API); throughDomain {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(host.OtherClusters())))
}

// hearsNothing needs all of the server's cluster in view, since the other cluster may send to any of its servers.
func (d *diagnoser) hearsNothing(server *snapshot.Server, from string) diagnosis {
	const twoHeartbeats = 2 * time.Second
	if server == nil || !d.heartbeatsCross(server, from) {
		return diagnosis{}
	}
	var silences []time.Duration
	for _, gateway := range d.Gateways {
		if gateway.Name == from && gateway.Server.Site == server.Site {
			silences = append(silences, gateway.Silent)
		}
	}
	if len(silences) <= server.Routed || slices.Min(silences) < twoHeartbeats {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.GatewayDown,
		reason: fmt.Sprintf("The gateway from cluster %s to cluster %s is listed as connected, but nothing passes.", from, server.Site.Cluster),
		next:   fmt.Sprintf("Look for a firewall or a route that drops packets between them, and check that the servers of cluster %s are not hung.", from),
		detail: fmt.Sprintf("No message has crossed it for at least %s.", words.DurationDown(slices.Min(silences))),
	}
}

// heartbeatsCross reports whether the meta group's heartbeats would cross a working gateway, which they do each second.
// One between two clusters that do not have the meta leader can be idle for much longer.
func (d *diagnoser) heartbeatsCross(server *snapshot.Server, far string) bool {
	if server.MetaSize <= server.Routed+1 {
		return false
	}
	onlyTwoClusters := !slices.ContainsFunc(server.OtherClusters(), func(name string) bool { return name != far })
	return onlyTwoClusters || slices.ContainsFunc(d.Snapshot.Servers, func(other *snapshot.Server) bool {
		atEitherEnd := other.Site == server.Site || other.Site.Cluster == far
		return atEitherEnd && other.Name == server.MetaLeader
	})
}

func (d *diagnoser) leafDown() diagnosis {
	cut := d.Paths.LeafsCut(d.v.Key.Copy.Scope, d.v.Key.LinkID, d.OriginKey, d.WellAt)
	if len(cut) == 0 {
		return diagnosis{}
	}
	var remotes []string
	for _, leaf := range cut {
		remote := leaf.Remote
		if far := leaf.Far.Value.Name(); leaf.Far.Known && leaf.Dialled {
			remote = far + " at " + remote
		} else if leaf.Far.Known {
			remote = far
		}
		if !slices.Contains(remotes, remote) {
			remotes = append(remotes, remote)
		}
	}
	if len(remotes) > 1 && d.v.Away != nil && !cut[0].Far.Known {
		// Several are down, and nothing shows which is this link's. Its domain says more.
		return diagnosis{}
	}
	found := diagnosis{
		cause:  verdict.LeafDown,
		reason: fmt.Sprintf("The leaf connection between %s and %s is down.", cut[0].Server.Site.Name(), words.List(remotes)),
		next:   "Check the network between them, and the leaf's credentials in the logs of both ends.",
	}
	if cut[0].Account != d.v.Key.Copy.Account {
		found.detail = fmt.Sprintf("That connection belongs to account %s.", d.Snapshot.AccountName(cut[0].Account))
	}
	return found
}

func (d *diagnoser) flowControl() diagnosis {
	if d.ErrorCode() != snapshot.CodeFlowControl {
		return diagnosis{}
	}
	return diagnosis{
		cause:  verdict.FlowControl,
		reason: "The origin waits for a flow-control reply.",
		next:   "Check that $JS.FC.> can pass from the copy to the origin, in imports and leaf permissions.",
	}
}
