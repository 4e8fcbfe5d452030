package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Short names keep each field to a line.
type (
	link       = verdict.Verdict
	server     = snapshot.Server
	gateway    = verdict.Gateway
	leaf       = verdict.Leaf
	target     = snapshot.Target
	domain     = verdict.Domain
	covered    = verdict.Coverage
	promoted   = verdict.Promotion
	assessment = verdict.Assessment

	count    = snapshot.Maybe[uint64]
	figure   = snapshot.Maybe[int64]
	number   = snapshot.Maybe[int]
	rate     = snapshot.Maybe[float64]
	duration = snapshot.Maybe[time.Duration]
)

// accountName is left out where it would only repeat the id.
func accountName(name string, key *snapshot.StreamKey) string {
	if name == key.Account {
		return ""
	}
	return name
}

var linkTags = []tagColumn[link]{
	{"account", func(v *link) string { return v.Key.Copy.Account }},
	{"account_name", func(v *link) string { return accountName(v.AccountName, &v.Key.Copy) }},
	{"cluster", func(v *link) string { return v.Key.Copy.Cluster }},
	{"domain", func(v *link) string { return v.Key.Copy.Domain }},
	{"filter", func(v *link) string { return v.Key.Filter }},
	{"kind", func(v *link) string { return string(v.Key.Kind) }},
	{"origin", func(v *link) string { return v.Key.Origin }},
	{"origin_api", func(v *link) string { return v.Key.API }},
	{"stream", func(v *link) string { return v.Key.Copy.Name }},
}

var links = newTable("link", linkTags,
	maybeInteger("lag", Integer, func(v *link) count { return v.Lag }),
	seconds("active_seconds", func(v *link) duration { return v.Active }),
	maybeInteger("active_unknown", Integer, func(v *link) number { return when(v.Reported, oneIf(!v.Active.Known)) }),
	maybeInteger("error_code", Integer, func(v *link) number { return when(v.Reported, v.ErrorCode) }),
	maybeInteger("raft_lag", Integer, func(v *link) count { return v.RaftLag }),
	maybeInteger("behind", Integer, func(v *link) count { return v.Behind }),
	seconds("rpo_seconds", func(v *link) duration { return v.RPO }),
	integer("state_code", Integer, func(v *link) verdict.State { return v.State }),
	integer("severity", Integer, func(v *link) verdict.Severity { return v.Severity }),
	float("origin_rate", func(v *link) rate { return v.OriginRate }),
	float("sync_rate", func(v *link) rate { return v.SyncRate }),
	float("origin_byte_rate", func(v *link) rate { return v.OriginByteRate }),
	seconds("catchup_seconds", func(v *link) duration { return v.CatchUp }),
	integer("skipped", Counter, func(v *link) uint64 { return v.Skipped }),
	maybeInteger("dropped", Integer, func(v *link) count { return v.Dropped }),
	maybeInteger("history_gap", Integer, func(v *link) count { return v.HistoryGap }),
	maybeInteger("missing", Integer, func(v *link) count { return v.Missing }),
	maybeInteger("behind_at_least", Integer, func(v *link) count { return v.BehindAtLeast }),
	seconds("headroom_seconds", func(v *link) duration { return v.Headroom }),
	integer("contact_losses", Counter, func(v *link) uint64 { return v.ContactLosses }),
	seconds("rpo_budget_seconds", func(v *link) duration { return when(v.Budget.Limit > 0, v.Budget.Limit) }),
	maybeInteger("over_budget_seconds", Counter, func(v *link) figure { return when(v.Budget.Limit > 0, int64(v.Budget.Over.Seconds())) }),
	maybeInteger("unknown_seconds", Counter, func(v *link) figure { return when(v.Budget.Limit > 0, int64(v.Budget.Unknown.Seconds())) }),
)

var problems = newTable("problem",
	slices.SortedFunc(slices.Values(append(slices.Clone(linkTags),
		tagColumn[link]{"cause", func(v *link) string { return string(v.Cause) }},
		tagColumn[link]{"state", func(v *link) string { return v.State.String() }},
	)), func(a, b tagColumn[link]) int { return strings.Compare(a.name, b.name) }),
	integer("severity", Integer, func(v *link) verdict.Severity { return v.Severity }),
	seconds("since_seconds", func(v *link) duration { return snapshot.Known(v.Since) }),
)

// atRisk is a link with one of its risks.
type atRisk struct {
	*link
	risk verdict.Cause
}

func riskTags() []tagColumn[atRisk] {
	tags := []tagColumn[atRisk]{{"risk", func(r *atRisk) string { return string(r.risk) }}}
	for _, tag := range linkTags {
		tags = append(tags, tagColumn[atRisk]{tag.name, func(r *atRisk) string { return tag.get(r.link) }})
	}
	slices.SortFunc(tags, func(a, b tagColumn[atRisk]) int { return strings.Compare(a.name, b.name) })
	return tags
}

var risks = newTable("risk", riskTags(),
	integer("severity", Integer, func(*atRisk) verdict.Severity { return verdict.Warning }),
)

var domains = newTable("domain",
	[]tagColumn[domain]{{"domain", func(d *domain) string { return d.Name }}},
	maybeInteger("up", Integer, func(d *domain) number { return when(d.Up.Known, oneIf(d.Up.Value)) }),
	seconds("offline_seconds", func(d *domain) duration { return when(d.Up.Known, d.Offline) }),
	integer("links", Integer, func(d *domain) int { return d.Links }),
	integer("links_fresh", Integer, func(d *domain) int { return d.Fresh }),
	integer("severity", Integer, func(d *domain) verdict.Severity { return d.Severity }),
	seconds("rpo_seconds", func(d *domain) duration { return d.RPO }),
	seconds("headroom_seconds", func(d *domain) duration { return d.Headroom }),
)

var coverages = newTable("coverage",
	[]tagColumn[covered]{
		{"account", func(c *covered) string { return c.Key.Account }},
		{"account_name", func(c *covered) string { return accountName(c.AccountName, &c.Key) }},
		{"cluster", func(c *covered) string { return c.Key.Cluster }},
		{"domain", func(c *covered) string { return c.Key.Domain }},
		{"stream", func(c *covered) string { return c.Key.Name }},
	},
	integer("copies", Integer, func(c *covered) int { return c.Copies }),
	maybeInteger("sources", Integer, func(c *covered) number { return c.Sources }),
	integer("severity", Integer, func(c *covered) verdict.Severity { return c.Severity }),
)

var promotions = newTable("promotion",
	[]tagColumn[promoted]{
		{"account", func(p *promoted) string { return p.Key.Account }},
		{"account_name", func(p *promoted) string { return accountName(p.AccountName, &p.Key) }},
		{"cluster", func(p *promoted) string { return p.Key.Cluster }},
		{"domain", func(p *promoted) string { return p.Key.Domain }},
		{"origin", func(p *promoted) string { return p.Origin }},
		{"stream", func(p *promoted) string { return p.Key.Name }},
	},
	seconds("since_seconds", func(p *promoted) duration { return snapshot.Known(p.Since) }),
	maybeInteger("left_behind", Integer, func(p *promoted) count { return p.LeftBehind }),
	maybeInteger("left_behind_at_most", Integer, func(p *promoted) count { return p.LeftBehindAtMost }),
	integer("split_brain", Integer, func(p *promoted) int { return oneIf(p.SplitBrain) }),
	integer("severity", Integer, func(p *promoted) verdict.Severity { return p.Severity }),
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
	maybeInteger("meta_leader_known", Integer, func(s *server) number { return when(s.MetaSize > 0, oneIf(s.MetaLeader != "")) }),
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
	integer("severity", Integer, func(g *gateway) verdict.Severity { return g.Severity }),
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

var builds = newTable("build",
	[]tagColumn[assessment]{{"version", func(a *assessment) string { return a.Version }}},
	maybeInteger("info", Integer, func(a *assessment) number { return when(a.Version != "", 1) }),
)

var gathers = newTable("gather", nil,
	integer("links", Integer, func(a *assessment) int { return len(a.Links) }),
	integer("links_warning", Integer, func(a *assessment) int { return a.Count(verdict.Warning) }),
	integer("links_critical", Integer, func(a *assessment) int { return a.Count(verdict.Critical) }),
	integer("links_unknown", Integer, func(a *assessment) int { return a.Count(verdict.Unknown) }),
	seconds("duration_seconds", func(a *assessment) duration { return snapshot.Known(a.Duration) }),
)

// The measurements, to tell points apart by.
var (
	Link      = &links.Measurement
	Problem   = &problems.Measurement
	Risk      = &risks.Measurement
	Domain    = &domains.Measurement
	Coverage  = &coverages.Measurement
	Promotion = &promotions.Measurement
	Server    = &servers.Measurement
	Gateway   = &gateways.Measurement
	Leaf      = &leafs.Measurement
	Target    = &targets.Measurement
	Build     = &builds.Measurement
	Gather    = &gathers.Measurement
)

// Catalogue lists every measurement.
func Catalogue() []*Measurement {
	return []*Measurement{Link, Problem, Risk, Domain, Coverage, Promotion, Server, Gateway, Leaf, Target, Build, Gather}
}

// LinkPoint gives one link's point.
func LinkPoint(v *verdict.Verdict) *Point { return links.fill(&Point{}, v) }

// Each calls emit for every point of an assessment, with the gather's own last. The point is valid
// only during the call.
func Each(a *verdict.Assessment, emit func(*Point)) {
	point := &Point{}
	send := func(p *Point) {
		if len(p.Values) > 0 {
			emit(p)
		}
	}
	for i := range a.Links {
		send(links.fill(point, &a.Links[i]))
		if a.Links[i].Severity != verdict.OK {
			send(problems.fill(point, &a.Links[i]))
		}
		for _, risk := range a.Links[i].Risks {
			send(risks.fill(point, &atRisk{&a.Links[i], risk.Cause}))
		}
	}
	for i := range a.Domains {
		send(domains.fill(point, &a.Domains[i]))
	}
	for i := range a.Coverage {
		send(coverages.fill(point, &a.Coverage[i]))
	}
	for i := range a.Promotions {
		send(promotions.fill(point, &a.Promotions[i]))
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
	send(builds.fill(point, a))
	send(gathers.fill(point, a))
}
