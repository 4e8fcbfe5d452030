package netdata

import (
	"math"
	"slices"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// The fields that the host reads for itself, besides charting them.
const (
	severityField = "severity"
	stateField    = "state_code"
)

// kind is the charts that each point of one measurement gets.
type kind struct {
	name        string
	measurement *metrics.Measurement
	// titleTags make an id readable.
	titleTags []string
	// priority places the charts on the page, lowest first.
	priority int
	charts   []chart
}

// chart is one context. Its texts name no link, since newer dashboards merge a context's charts.
type chart struct {
	name, family, title, units string
	stacked                    bool
	// alarmed marks a chart that a link keeps, beyond the cap, while it may have an alarm.
	alarmed    bool
	dimensions []dimension
}

// dimension shows one field of the catalogue.
type dimension struct {
	name, field string
	// holds, if set, makes it a flag: 1 or 0.
	holds  func(value int64, point *metrics.Point) bool
	hidden bool
}

func equals(code int64) func(int64, *metrics.Point) bool {
	return func(value int64, _ *metrics.Point) bool { return value == code }
}

// isExcused reports whether offline_for covers a link. Nothing else makes one ok while it is out of touch.
func isExcused(severity int64, link *metrics.Point) bool {
	code, _ := dimension{field: stateField}.read(link)
	outOfTouch := verdict.State(code) == verdict.Disconnected || verdict.State(code) == verdict.Unobserved
	return outOfTouch && verdict.Severity(severity) == verdict.OK
}

func byRisk() (dimensions []dimension) {
	for _, risk := range verdict.Risks() {
		dimensions = append(dimensions, dimension{name: string(risk), field: severityField, holds: func(_ int64, point *metrics.Point) bool {
			return tagValue(point.Tags, "risk") == string(risk)
		}})
	}
	return append(dimensions, dimension{name: "all", field: severityField, holds: equals(int64(verdict.Warning)), hidden: true})
}

func field(field, name string) dimension { return dimension{name: name, field: field} }

func oneFor[Code interface {
	~int
	String() string
}](field string, codes ...Code) []dimension {
	dimensions := make([]dimension, len(codes))
	for i, code := range codes {
		dimensions[i] = dimension{name: code.String(), field: field, holds: equals(int64(code))}
	}
	return dimensions
}

var (
	byState = oneFor(stateField, verdict.States()...)
	// The dashboard colours dimensions in order: green, red, blue, orange.
	bySeverity = oneFor(severityField, verdict.OK, verdict.Critical, verdict.Unknown, verdict.Warning)
	upOrAway   = []dimension{{name: "up", field: "up", holds: equals(1)}, {name: "away", field: "up", holds: equals(0)}}
	// Alarms read the one number, as the four flags do not change at the same instant.
	status = append(slices.Clone(bySeverity), dimension{name: severityField, field: severityField, hidden: true})
)

// The charts of allLinks, allRisks, allDomains and the uncharted kinds are sums over many points.
var (
	allLinks = &kind{name: "links", measurement: metrics.Link, priority: 70000, charts: []chart{
		{name: "state", family: "overview", title: "Links by state", units: "links", stacked: true, dimensions: byState},
		{name: "status", family: "overview", title: "Links by severity", units: "links", stacked: true, dimensions: bySeverity},
	}}

	allRisks = &kind{name: "risks", measurement: metrics.Risk, priority: 70010, charts: []chart{
		{name: "links", family: "overview", title: "Links at risk", units: "links", stacked: true, dimensions: byRisk()},
	}}

	allDomains = &kind{name: "domains", measurement: metrics.Domain, priority: 70020, charts: []chart{
		{name: "state", family: "overview", title: "Domains up and away", units: "domains", stacked: true, dimensions: upOrAway},
		{name: "status", family: "overview", title: "Domains by the worst severity of their links", units: "domains", stacked: true, dimensions: bySeverity},
	}}

	domains = &kind{name: "domain", measurement: metrics.Domain, titleTags: []string{"domain"}, priority: 70050, charts: []chart{
		{name: "state", family: "domains", title: "Domain up or away", units: "state", stacked: true, dimensions: upOrAway},
		{name: "status", family: "domains", title: "Worst severity of a domain's links", units: "status", stacked: true, alarmed: true,
			dimensions: append(slices.Clone(status), dimension{name: "links", field: "links", hidden: true})},
		{name: "times", family: "domains", title: "Time away, worst RPO and least headroom", units: "seconds", dimensions: []dimension{
			field("offline_seconds", "away"), field("rpo_seconds", "rpo"), field("headroom_seconds", "headroom"),
		}},
	}}

	unchartedLinks = &kind{name: "uncharted", measurement: metrics.Link, priority: 70510, charts: []chart{
		{name: "status", family: "collector", title: "Links beyond netdata_max_links", units: "links", stacked: true, dimensions: bySeverity},
	}}

	unchartedStreams = &kind{name: "uncharted_streams", measurement: metrics.Coverage, priority: 70520, charts: []chart{
		{name: "status", family: "collector", title: "Streams beyond netdata_max_links", units: "streams", stacked: true, dimensions: bySeverity},
	}}

	links = &kind{name: "link", measurement: metrics.Link, titleTags: []string{"stream", "origin"}, priority: 70100, charts: []chart{
		{name: "behind", family: "link backlog", title: "Messages behind, beside the server's own lag", units: "messages", dimensions: []dimension{
			field("behind", "behind"), field("lag", "server_lag"), field("raft_lag", "raft_lag"),
			field("behind_at_least", "at_least"), field("dropped", "dropped"), field("missing", "missing"),
		}},
		{name: "rpo", family: "link rpo", title: "Most data that a failover would lose", units: "seconds", dimensions: []dimension{
			field("rpo_seconds", "rpo"),
		}},
		{name: "status", family: "link status", title: "Link severity", units: "status", stacked: true, alarmed: true, dimensions: status},
		{name: "state", family: "link state", title: "Link state", units: "state", stacked: true, dimensions: byState},
		{name: "active", family: "link contact", title: "Time since the copy heard from its origin", units: "seconds", dimensions: []dimension{
			field("active_seconds", "active"),
		}},
		{name: "rate", family: "link rates", title: "Messages stored by the origin and by the copy", units: "messages/s", dimensions: []dimension{
			field("origin_rate", "origin"), field("sync_rate", "copy"),
		}},
		{name: "events", family: "link events", title: "Losses of contact, and messages skipped", units: "events/s", alarmed: true, dimensions: []dimension{
			field("contact_losses", "contact_losses"), field("skipped", "skipped"),
			{name: "excused", field: severityField, holds: isExcused, hidden: true},
		}},
		{name: "headroom", family: "link headroom", title: "Time that the copy can stand still without a loss", units: "seconds", dimensions: []dimension{
			field("headroom_seconds", "headroom"),
		}},
	}}

	demands = &kind{name: "coverage", measurement: metrics.Coverage, titleTags: []string{"stream"}, priority: 70150, charts: []chart{
		{name: "status", family: "streams", title: "Severity of a stream that must have a copy, or so many sources", units: "status", stacked: true, alarmed: true, dimensions: status},
		{name: "links", family: "streams", title: "Copies at other sites, and sources", units: "links", dimensions: []dimension{
			field("copies", "copies"), field("sources", "sources"),
		}},
	}}

	promotions = &kind{name: "promotion", measurement: metrics.Promotion, titleTags: []string{"stream", "origin"}, priority: 70160, charts: []chart{
		{name: "status", family: "streams", title: "Severity of a promoted mirror", units: "status", stacked: true, dimensions: status},
		{name: "left_behind", family: "streams", title: "Messages that a promoted mirror never got", units: "messages", dimensions: []dimension{
			field("left_behind", "left_behind"), field("left_behind_at_most", "at_most"),
		}},
	}}

	gateways = &kind{name: "gateway", measurement: metrics.Gateway, titleTags: []string{"server", "gateway"}, priority: 70200, charts: []chart{
		{name: "status", family: "gateways", title: "Gateway severity", units: "status", stacked: true, dimensions: status},
		{name: "connections", family: "gateways", title: "Gateway connections", units: "connections", dimensions: []dimension{
			field("connected", "connected"), field("inbound_connections", "inbound"),
		}},
		{name: "rtt", family: "gateways", title: "Gateway round-trip time", units: "seconds", dimensions: []dimension{
			field("rtt_seconds", "rtt"),
		}},
		{name: "traffic", family: "gateways", title: "Gateway traffic", units: "bytes/s", dimensions: []dimension{
			field("in_bytes", "in"), field("out_bytes", "out"),
		}},
	}}

	servers = &kind{name: "server", measurement: metrics.Server, titleTags: []string{"server"}, priority: 70300, charts: []chart{
		{name: "api_inflight", family: "servers", title: "JetStream API requests in flight", units: "requests", dimensions: []dimension{
			field("api_inflight", "inflight"),
		}},
		{name: "api_requests", family: "servers", title: "JetStream API requests and errors", units: "requests/s", dimensions: []dimension{
			field("api_total", "requests"), field("api_errors", "errors"),
		}},
		{name: "meta_leader", family: "servers", title: "Whether a clustered server knows a meta leader", units: "state", stacked: true, dimensions: []dimension{
			{name: "known", field: "meta_leader_known", holds: equals(1)}, {name: "missing", field: "meta_leader_known", holds: equals(0)},
		}},
		{name: "slow_consumers", family: "servers", title: "New slow consumers", units: "connections/s", dimensions: []dimension{
			field("slow_consumers", "total"), field("slow_consumers_gateways", "gateways"), field("slow_consumers_routes", "routes"),
			field("slow_consumers_leafs", "leafs"), field("slow_consumers_clients", "clients"),
		}},
	}}

	targets = &kind{name: "target", measurement: metrics.Target, titleTags: []string{"target"}, priority: 70400, charts: []chart{
		{name: "status", family: "targets", title: "Target health", units: "status", dimensions: []dimension{
			field("up", "up"), field("complete", "complete"),
		}},
		{name: "duration", family: "targets", title: "Time to read the target", units: "seconds", dimensions: []dimension{
			field("duration_seconds", "duration"),
		}},
	}}

	gathers = &kind{name: "gather", measurement: metrics.Gather, priority: 70500, charts: []chart{
		{name: "duration", family: "collector", title: "Time for one gather", units: "seconds", dimensions: []dimension{
			field("duration_seconds", "duration"),
		}},
	}}
)

// pointKinds have charts for each point.
var pointKinds = []*kind{links, domains, demands, promotions, gateways, servers, targets, gathers}

// floatScale keeps microseconds, since Netdata takes only integers.
const floatScale = 1_000_000

// read gives the integer to send, if the point has the field.
func (d dimension) read(point *metrics.Point) (value int64, known bool) {
	at := slices.IndexFunc(point.Values, func(v metrics.Value) bool { return v.Name == d.field })
	if at < 0 {
		return 0, false
	}
	switch found := point.Values[at]; {
	case d.holds != nil && d.holds(found.Int, point):
		return 1, true
	case d.holds != nil:
		return 0, true
	case found.Type == metrics.Float:
		scaled := math.Round(found.Float * floatScale)
		return int64(scaled), math.Abs(scaled) < math.MaxInt64
	default:
		return found.Int, true
	}
}

// sum adds up the points that have the field. With no points at all it is a known 0.
func (d dimension) sum(points []*metrics.Point) (total int64, known bool) {
	for _, point := range points {
		if value, has := d.read(point); has {
			total, known = total+value, true
		}
	}
	return total, known || len(points) == 0
}

// fieldOf finds a field of the kind's measurement, or gives nil.
func (k *kind) fieldOf(name string) *metrics.Field {
	at := slices.IndexFunc(k.measurement.Fields, func(f metrics.Field) bool { return f.Name == name })
	if at < 0 {
		return nil
	}
	return &k.measurement.Fields[at]
}
