//go:build chaos

package chaos_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	offlineFor       = 45 * time.Second
	headroomCritical = 8 * time.Second
	eventEvery       = 300 * time.Millisecond
)

// role is what is special about an edge. Each is given to two in a row, so that both versions have it.
type role struct {
	allowance time.Duration
	// Either limit keeps about 30 s of events.
	maxAge      time.Duration
	maxMessages int64
	// A new disk can leave an uplink diverged for good, so only some edges get one.
	losesDisk bool
}

var roles = []role{
	{allowance: offlineFor},
	{allowance: offlineFor, maxAge: 30 * time.Second},
	{allowance: offlineFor, maxMessages: 100},
	{allowance: offlineFor, losesDisk: true},
	{},
}

// edges is a clustered hub whose aggregate sources each edge's events, and whose bucket each edge mirrors.
type edges struct {
	*schedule
	all   []*testbed.Edge
	roles map[string]role
}

func startFleet(t *testing.T, s *schedule) {
	t.Helper()
	e := edges{schedule: s, roles: map[string]role{}}
	spec := testbed.FleetSpec{
		Edges: 2 * len(roles), HubSize: 3, RTT: 100 * time.Millisecond, SystemAccount: true,
		HubProgram: testbed.Tool(t, "bin/nats-server-"+*primaryVersion),
		Events: func(edge string, config *jetstream.StreamConfig) {
			r := roles[len(e.roles)/2]
			e.roles[edge], config.MaxAge, config.MaxMsgs = r, r.maxAge, r.maxMessages
		},
	}
	for version := range strings.SplitSeq(*edgeVersions, ",") {
		spec.EdgePrograms = append(spec.EdgePrograms, testbed.Tool(t, "bin/nats-server-"+version))
	}
	fleet := testbed.NewFleet(t, spec)
	e.all = fleet.Edges
	s.about = fmt.Sprintf("hub %s, edges %s", *primaryVersion, *edgeVersions)
	s.streams, s.collectors, s.deck = e.streamsOf(fleet), e.collectorsAt(fleet.Hub), e.cards()
}

func (e edges) streamsOf(fleet *testbed.Fleet) *streams {
	hub := fleet.Client
	s := &streams{
		origins: map[string]*origin{testbed.Bucket: {
			StreamConfig: hub.Info(testbed.Bucket).Config, client: hub,
			prefix: testbed.Key(""), every: 2 * eventEvery, tokens: strings.Fields("k0 k1 k0 k2 k0 k3"),
		}},
		copies:     map[string]*copied{testbed.Aggregate: {StreamConfig: hub.Info(testbed.Aggregate).Config, client: hub}},
		allowances: map[string]time.Duration{},
	}
	for _, edge := range e.all {
		s.origins[path.Join(edge.Name, testbed.Events)] = &origin{
			StreamConfig: edge.Client.Info(testbed.Events).Config, client: edge.Client, prefix: edge.Subject(""), every: eventEvery, tokens: []string{"a"},
		}
		s.copies[path.Join(edge.Name, testbed.Bucket)] = &copied{StreamConfig: edge.Client.Info(testbed.Bucket).Config, client: edge.Client, edge: edge.Name}
		s.allowances[edge.Name] = e.roles[edge.Name].allowance
	}
	return s
}

func (e edges) collectorsAt(hub *testbed.Site) []*collector {
	config := fmt.Sprintf("headroom_critical = %q\n", headroomCritical)
	for _, edge := range e.all {
		if e.roles[edge.Name].allowance > 0 {
			config += fmt.Sprintf("[[inputs.nats_replication.override]]\ndomains = [%q]\noffline_for = %q\n", edge.Name, e.roles[edge.Name].allowance)
		}
	}
	forgetful := reader{provesAll: *primaryVersion >= "2.15", headroom: headroomCritical}
	withState := forgetful
	withState.hasState = true
	following := "follow_domains = [\"*\"]\n" + config
	return []*collector{
		newQuickCollector(e.t, "user", forgetful, []string{hub.URL("app")}, following),
		newQuickCollector(e.t, "user,state", withState, []string{hub.URL("app")}, following),
		newQuickCollector(e.t, "system", forgetful, []string{hub.URL("sys")}, config),
		newQuickCollector(e.t, "system,state", withState, []string{hub.URL("sys")}, config),
	}
}

func (e edges) cards() []card {
	aboutHalf := func(role) bool { return pick(e.schedule, true, false) }
	hasLimit := func(r role) bool { return r.maxAge > 0 || r.maxMessages > 0 }
	losesDisk := func(r role) bool { return r.losesDisk }
	sleep := card{name: "sleep", apply: e.strike(aboutHalf, (*testbed.Edge).Sleep), severs: true}
	return []card{
		sleep,
		sleep,
		{name: "freeze", apply: e.strike(aboutHalf, (*testbed.Edge).Freeze), severs: true},
		{name: "overstay", apply: e.strike(aboutHalf, (*testbed.Edge).Sleep), severs: true, longer: offlineFor},
		{name: "outlive", apply: e.strike(hasLimit, (*testbed.Edge).Sleep), severs: true, longer: 30 * time.Second},
		{name: "new-disk", apply: e.strike(losesDisk, (*testbed.Edge).NewDisk)},
	}
}

// strike gives a card's apply, which harms the chosen edges and leaves the rest alone.
func (e edges) strike(chosen func(role) bool, harm func(*testbed.Edge)) func(*fault) func() {
	return func(one *fault) (mend func()) {
		one.edges = []string{}
		for _, edge := range e.all {
			if chosen(e.roles[edge.Name]) {
				one.edges = append(one.edges, edge.Name)
				harm(edge)
			}
		}
		e.say("at %s", strings.Join(one.edges, ", "))
		return func() {
			for _, edge := range e.all {
				edge.Wake()
			}
		}
	}
}
