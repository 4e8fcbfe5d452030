package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
)

// Short names keep each field to a line.
type (
	verdict    = freshness.Verdict
	server     = snapshot.Server
	gateway    = freshness.Gateway
	leaf       = freshness.Leaf
	target     = snapshot.Target
	assessment = freshness.Assessment

	count    = snapshot.Maybe[uint64]
	figure   = snapshot.Maybe[int64]
	number   = snapshot.Maybe[int]
	rate     = snapshot.Maybe[float64]
	duration = snapshot.Maybe[time.Duration]
)

var linkTags = []tagColumn[verdict]{
	{"account", func(v *verdict) string { return v.Key.Copy.Account }},
	{"account_name", func(v *verdict) string {
		if v.AccountName == v.Key.Copy.Account {
			return ""
		}
		return v.AccountName
	}},
	{"cluster", func(v *verdict) string { return v.Key.Copy.Cluster }},
	{"domain", func(v *verdict) string { return v.Key.Copy.Domain }},
	{"filter", func(v *verdict) string { return v.Key.Filter }},
	{"kind", func(v *verdict) string { return string(v.Key.Kind) }},
	{"origin", func(v *verdict) string { return v.Key.Origin }},
	{"origin_api", func(v *verdict) string { return v.Key.API }},
	{"stream", func(v *verdict) string { return v.Key.Copy.Name }},
}

var links = newTable("link", linkTags,
	maybeInteger("lag", Integer, func(v *verdict) count { return v.Lag }),
	seconds("active_seconds", func(v *verdict) duration { return v.Active }),
	maybeInteger("active_unknown", Integer, func(v *verdict) number { return when(v.Reported, oneIf(!v.Active.Known)) }),
	maybeInteger("error_code", Integer, func(v *verdict) number { return when(v.Reported, v.ErrorCode) }),
	maybeInteger("raft_lag", Integer, func(v *verdict) count { return v.RaftLag }),
	maybeInteger("behind", Integer, func(v *verdict) count { return v.Behind }),
	seconds("rpo_seconds", func(v *verdict) duration { return v.RPO }),
	integer("state_code", Integer, func(v *verdict) freshness.State { return v.State }),
	integer("severity", Integer, func(v *verdict) freshness.Severity { return v.Severity }),
	float("origin_rate", func(v *verdict) rate { return v.OriginRate }),
	float("sync_rate", func(v *verdict) rate { return v.SyncRate }),
	float("origin_byte_rate", func(v *verdict) rate { return v.OriginByteRate }),
	seconds("catchup_seconds", func(v *verdict) duration { return v.CatchUp }),
	integer("skipped", Counter, func(v *verdict) uint64 { return v.Skipped }),
	maybeInteger("history_gap", Integer, func(v *verdict) count { return v.HistoryGap }),
	integer("contact_losses", Counter, func(v *verdict) uint64 { return v.ContactLosses }),
)

var problems = newTable("problem",
	slices.SortedFunc(slices.Values(append(slices.Clone(linkTags),
		tagColumn[verdict]{"cause", func(v *verdict) string { return string(v.Cause) }},
		tagColumn[verdict]{"state", func(v *verdict) string { return v.State.String() }},
	)), func(a, b tagColumn[verdict]) int { return strings.Compare(a.name, b.name) }),
	integer("severity", Integer, func(v *verdict) freshness.Severity { return v.Severity }),
	seconds("since_seconds", func(v *verdict) duration { return snapshot.Known(v.Since) }),
)

var servers = newTable("server",
	[]tagColumn[server]{
		{"cluster", func(s *server) string { return s.Site.Cluster }},
		{"domain", func(s *server) string { return s.Site.Domain }},
		{"server", func(s *server) string { return s.Label }},
	},
	maybeInteger("api_inflight", Integer, func(s *server) figure { return s.Stats.APIInflight }),
	maybeInteger("api_total", Counter, func(s *server) figure { return s.Stats.APITotal }),
	maybeInteger("api_errors", Counter, func(s *server) figure { return s.Stats.APIErrors }),
	maybeInteger("meta_pending", Integer, func(s *server) figure { return s.Stats.MetaPending }),
	maybeInteger("slow_consumers", Counter, func(s *server) figure { return s.Stats.SlowConsumers }),
	maybeInteger("slow_consumers_gateways", Counter, func(s *server) figure { return s.Stats.SlowGateways }),
	maybeInteger("slow_consumers_routes", Counter, func(s *server) figure { return s.Stats.SlowRoutes }),
	maybeInteger("slow_consumers_leafs", Counter, func(s *server) figure { return s.Stats.SlowLeafs }),
	maybeInteger("slow_consumers_clients", Counter, func(s *server) figure { return s.Stats.SlowClients }),
	float("cpu_percent", func(s *server) rate { return s.Stats.CPUPercent }),
	maybeInteger("mem_bytes", Integer, func(s *server) figure { return s.Stats.MemBytes }),
	maybeInteger("connections", Integer, func(s *server) figure { return s.Stats.Connections }),
	seconds("uptime_seconds", func(s *server) duration { return s.Uptime }),
)

var gateways = newTable("gateway",
	[]tagColumn[gateway]{
		{"cluster", func(g *gateway) string { return g.Server.Site.Cluster }},
		{"gateway", func(g *gateway) string { return g.Name }},
		{"server", func(g *gateway) string { return g.Server.Label }},
	},
	integer("connected", Integer, func(g *gateway) int { return oneIf(g.Outbound) }),
	integer("inbound_connections", Integer, func(g *gateway) int { return g.Inbound }),
	seconds("missing_seconds", func(g *gateway) duration { return snapshot.Known(g.Missing) }),
	integer("severity", Integer, func(g *gateway) freshness.Severity { return g.Severity }),
	seconds("rtt_seconds", func(g *gateway) duration { return g.RTT }),
	maybeInteger("pending_bytes", Integer, func(g *gateway) figure { return when(g.Outbound, g.PendingBytes) }),
	maybeInteger("in_bytes", Counter, func(g *gateway) figure { return when(g.Outbound || g.Inbound > 0, g.InBytes) }),
	maybeInteger("out_bytes", Counter, func(g *gateway) figure { return when(g.Outbound || g.Inbound > 0, g.OutBytes) }),
)

var leafs = newTable("leaf",
	[]tagColumn[leaf]{
		{"account", func(l *leaf) string { return l.Account }},
		{"remote", func(l *leaf) string { return l.Remote }},
		{"server", func(l *leaf) string { return l.Server.Label }},
	},
	integer("connected", Integer, func(l *leaf) int { return oneIf(l.Connected) }),
	seconds("rtt_seconds", func(l *leaf) duration { return l.RTT }),
	maybeInteger("in_bytes", Counter, func(l *leaf) figure { return when(l.Connected, l.InBytes) }),
	maybeInteger("out_bytes", Counter, func(l *leaf) figure { return when(l.Connected, l.OutBytes) }),
)

var targets = newTable("target",
	[]tagColumn[target]{{"target", func(t *target) string { return t.Name }}},
	integer("up", Integer, func(t *target) int { return oneIf(t.Err == nil) }),
	integer("complete", Integer, func(t *target) int { return oneIf(t.Complete) }),
	maybeInteger("servers_seen", Integer, func(t *target) number { return t.ServersSeen }),
	maybeInteger("servers_expected", Integer, func(t *target) number { return t.ServersExpected }),
	seconds("duration_seconds", func(t *target) duration { return snapshot.Known(t.Duration) }),
)

var gathers = newTable("gather", nil,
	integer("links", Integer, func(a *assessment) int { return len(a.Links) }),
	integer("links_warning", Integer, func(a *assessment) int { return a.Count(freshness.Warning) }),
	integer("links_critical", Integer, func(a *assessment) int { return a.Count(freshness.Critical) }),
	integer("links_unknown", Integer, func(a *assessment) int { return a.Count(freshness.Unknown) }),
	seconds("duration_seconds", func(a *assessment) duration { return snapshot.Known(a.Duration) }),
)

// The measurements, to tell points apart by.
var (
	Link    = &links.Measurement
	Problem = &problems.Measurement
	Server  = &servers.Measurement
	Gateway = &gateways.Measurement
	Leaf    = &leafs.Measurement
	Target  = &targets.Measurement
	Gather  = &gathers.Measurement
)

// Catalogue lists every measurement.
func Catalogue() []*Measurement {
	return []*Measurement{Link, Problem, Server, Gateway, Leaf, Target, Gather}
}

// LinkPoint gives one link's point.
func LinkPoint(v *freshness.Verdict) *Point { return links.fill(&Point{}, v) }

// Each calls emit for every point of an assessment, with the gather's own last. The point is valid
// only during the call.
func Each(a *freshness.Assessment, emit func(*Point)) {
	point := &Point{}
	send := func(p *Point) {
		if len(p.Values) > 0 {
			emit(p)
		}
	}
	for i := range a.Links {
		send(links.fill(point, &a.Links[i]))
		if a.Links[i].Severity != freshness.OK {
			send(problems.fill(point, &a.Links[i]))
		}
	}
	for _, s := range a.Servers {
		send(servers.fill(point, s))
	}
	for i := range a.Gateways {
		send(gateways.fill(point, &a.Gateways[i]))
	}
	for i := range a.Leafs {
		send(leafs.fill(point, &a.Leafs[i]))
	}
	for i := range a.Targets {
		send(targets.fill(point, &a.Targets[i]))
	}
	send(gathers.fill(point, a))
}
