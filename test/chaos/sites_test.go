//go:build chaos

package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// sites is a primary and a DR cluster, with every kind of link between them.
type sites struct {
	*schedule
	estate *testbed.Estate
}

func startSites(t *testing.T, s *schedule) {
	t.Helper()
	e := sites{s, startEstate(t)}
	s.about = fmt.Sprintf("primary %s, dr %s, %s", *primaryVersion, *drVersion, *join)
	s.streams, s.collectors = createStreams(t, e.estate), newCollectors(t, e.estate)
	s.deck, s.eachSecond = e.cards(), e.editAtRandom
}

func startEstate(t *testing.T) *testbed.Estate {
	t.Helper()
	if *drVersion == "" {
		drVersion = primaryVersion
	}
	primary, dr := testbed.Tool(t, "bin/nats-server-"+*primaryVersion), testbed.Tool(t, "bin/nats-server-"+*drVersion)
	if *join == "gateways" {
		require.Equal(t, primary, dr, "a supercluster has one version")
		return testbed.NewSupercluster(t, 3, 3, testbed.Spec{Program: primary})
	}
	require.Equal(t, "leafs", *join)
	return testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3, DRSize: 3, PrimaryProgram: primary, DRProgram: dr})
}

func createStreams(t *testing.T, estate *testbed.Estate) *streams {
	t.Helper()
	type config = jetstream.StreamConfig
	const busy, sparse = 150 * time.Millisecond, 2300 * time.Millisecond
	mixed, keys := []string{"a", "b", "b"}, strings.Fields("a b a c a d a e a f a g")
	s := &streams{origins: map[string]*origin{}, copies: map[string]*copied{}, busiest: linkName{stream: "M_ONE", origin: "ONE"}}
	primary, dr := estate.Primary.Connect(t), estate.DR.Connect(t)
	for _, o := range []*origin{
		{StreamConfig: config{Name: "ONE"}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "THREE", Replicas: 3}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "SPARSE", Replicas: 3}, every: sparse, tokens: mixed},
		{StreamConfig: config{Name: "IDLE", Replicas: 3}},
		{StreamConfig: config{Name: "BUCKET", Replicas: 3, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew}, every: busy, tokens: keys},
		{StreamConfig: config{Name: "HOTKEY", MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew}, every: busy, tokens: keys[:1]},
		{StreamConfig: config{Name: "JOBS", Replicas: 3, Retention: jetstream.WorkQueuePolicy}, every: 2 * busy, tokens: mixed},
		{StreamConfig: config{Name: "TASKS", Retention: jetstream.WorkQueuePolicy}, every: sparse, tokens: mixed},
		{StreamConfig: config{Name: "EVENTS", Replicas: 3, Retention: jetstream.InterestPolicy}, every: 2 * busy, tokens: mixed},
		{StreamConfig: config{Name: "BRIEF", Replicas: 3, MaxAge: 15 * time.Second}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "CAPPED", MaxMsgs: 150}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "EDITED", Replicas: 3}, every: 4 * busy, tokens: mixed},
		{StreamConfig: config{Name: "RECREATED", Replicas: 3}, every: 2 * busy, tokens: mixed},
		// It comes back empty, with its old creation time, when its server restarts.
		{StreamConfig: config{Name: "VOLATILE", Storage: jetstream.MemoryStorage}, every: 2 * busy, tokens: mixed},
	} {
		o.prefix = testbed.Subject(o.Name, "")
		o.Subjects, o.client, s.origins[o.Name] = []string{o.prefix + ">"}, primary, o
		primary.Create(o.StreamConfig)
	}

	all := estate.Source
	some := func(name string) *jetstream.StreamSource {
		link := all(name)
		link.FilterSubject = testbed.Subject(name, "a")
		return link
	}
	from := func(links ...*jetstream.StreamSource) []*jetstream.StreamSource { return links }
	for _, c := range []config{
		{Name: "M_ONE", Mirror: all("ONE")},
		{Name: "S_ONE", Sources: from(all("ONE")), Replicas: 3},
		{Name: "M_THREE", Mirror: all("THREE"), Replicas: 3},
		{Name: "S_THREE", Sources: from(all("THREE"))},
		{Name: "FM_THREE", Mirror: some("THREE"), Replicas: 3},
		{Name: "FS_THREE", Sources: from(some("THREE")), Replicas: 3},
		{Name: "FM_SPARSE", Mirror: some("SPARSE")},
		{Name: "FS_SPARSE", Sources: from(some("SPARSE"))},
		{Name: "M_IDLE", Mirror: all("IDLE"), Replicas: 3},
		{Name: "M_BUCKET", Mirror: all("BUCKET"), Replicas: 3, MaxMsgsPerSubject: 1},
		{Name: "M_HOTKEY", Mirror: all("HOTKEY"), MaxMsgsPerSubject: 1},
		{Name: "S_JOBS", Sources: from(all("JOBS")), Replicas: 3},
		{Name: "M_TASKS", Mirror: all("TASKS")},
		{Name: "S_EVENTS", Sources: from(all("EVENTS"))},
		{Name: "M_BRIEF", Mirror: all("BRIEF")},
		{Name: "S_BRIEF", Sources: from(all("BRIEF")), Replicas: 3},
		{Name: "FM_BRIEF", Mirror: some("BRIEF")},
		{Name: "M_CAPPED", Mirror: all("CAPPED"), Replicas: 3},
		{Name: "M_EDITED", Mirror: all("EDITED"), Replicas: 3},
		{Name: "S_EDITED", Sources: from(all("EDITED"))},
		{Name: "AGGREGATE", Sources: from(all("ONE"), some("SPARSE"), all("IDLE")), Replicas: 3},
		{Name: "CROWD", Sources: from(all("THREE"), some("ONE"), all("BRIEF"), all("CAPPED")), Subjects: []string{testbed.Subject("CROWD", ">")}},
		{Name: "M_RECREATED", Mirror: all("RECREATED")},
		{Name: "S_RECREATED", Sources: from(all("RECREATED"))},
		{Name: "M_VOLATILE", Mirror: all("VOLATILE")},
		{Name: "S_VOLATILE", Sources: from(all("VOLATILE"))},
		{Name: "EDGES", Sources: from(all("ONE"), all("RECREATED"), all("VOLATILE")), Replicas: 3},
		{Name: "CHAIN_M", Mirror: &jetstream.StreamSource{Name: "M_THREE"}},
		{Name: "CHAIN_S", Mirror: &jetstream.StreamSource{Name: "AGGREGATE"}},
	} {
		s.copies[c.Name] = &copied{StreamConfig: c, client: dr}
		dr.Create(c)
	}
	s.others = []*origin{{StreamConfig: config{Name: "CROWD"}, prefix: testbed.Subject("CROWD", ""), every: busy, tokens: mixed, client: dr}}
	return s
}

func newCollectors(t *testing.T, estate *testbed.Estate) []*collector {
	t.Helper()
	users := func(name string) []string { return []string{estate.Primary.URL(name), estate.DR.URL(name)} }
	probes := "probe_messages = true\n"
	if estate.External != nil {
		probes += fmt.Sprintf("[[inputs.nats_replication.origin]]\norigin_api = %q\norigin_domain = \"primary\"\n", estate.External.APIPrefix)
	}
	newServers := min(*primaryVersion, *drVersion) >= "2.14"
	usual := reader{interval: 10 * time.Second, threshold: 30 * time.Second, provesAll: newServers}
	all := []*collector{
		newQuickCollector(t, "ports", reader{provesAll: newServers}, estate.MonitorURLs(), ""),
		newQuickCollector(t, "system,state", reader{provesAll: newServers, hasState: true}, users("sys"), ""),
		newQuickCollector(t, "users+probes", reader{provesAll: true, probes: true, onlyUsers: true}, users("app"), probes),
		newQuickCollector(t, "ports+probes,state", reader{provesAll: true, probes: true, hasState: true}, slices.Concat(estate.MonitorURLs(), users("app")), probes),
		newCollector(t, "ports,10s", usual, estate.MonitorURLs(), ""),
	}
	for _, c := range all {
		c.undatedElections = *drVersion < "2.12"
	}
	return all
}

func (s sites) cards() []card {
	primary, dr := s.estate.Primary, s.estate.DR
	kill, stop := (*testbed.Server).Kill, (*testbed.Server).Stop
	cut := card{name: "cut", apply: func(*fault) func() { return s.breakWire((*testbed.Proxy).Cut) }, severs: true}
	return []card{
		cut,
		cut,
		{name: "freeze", apply: func(*fault) func() { return s.breakWire((*testbed.Proxy).Freeze) }, severs: true},
		{name: "throttle", apply: func(*fault) func() { return s.breakWire(func(p *testbed.Proxy) { p.Throttle(8 << 10) }) }, slows: true},
		{name: "kill-primary", apply: func(one *fault) func() {
			one.hidesOrigin = true
			return s.endServers(kill, primary, 1)
		}},
		{name: "kill-dr", apply: func(*fault) func() { return s.endServers(kill, dr, 1) }},
		{name: "stop", apply: func(one *fault) func() {
			site := pick(s.schedule, primary, dr)
			one.hidesOrigin = site == primary
			return s.endServers(stop, site, 1)
		}},
		{name: "primary-quorum", apply: func(one *fault) func() {
			one.hidesOrigin = true
			return s.endQuorum(primary)
		}},
		{name: "dr-quorum", apply: func(one *fault) func() {
			// With no meta leader no message can be read, and before 2.14 nothing else places a shared source.
			one.hidesSources = *drVersion < "2.14"
			return s.endQuorum(dr)
		}},
		{name: "recreate", apply: s.recreateOrigin},
	}
}

// recreateOrigin deletes a stream and makes it again. Half of the time its copies are cut off while it refills.
func (s sites) recreateOrigin(*fault) (mend func()) {
	o := s.streams.origins["RECREATED"]
	o.client.Delete(o.Name)
	o.client.Create(o.StreamConfig)
	if pick(s.schedule, true, false) {
		s.say("cut")
		return s.breakWire((*testbed.Proxy).Cut)
	}
	return func() {}
}

func (s sites) breakWire(apply func(*testbed.Proxy)) (mend func()) {
	s.estate.Each(apply)
	return func() { s.estate.Each((*testbed.Proxy).Restore) }
}

func (s sites) endServers(end func(*testbed.Server), site *testbed.Site, count int) (mend func()) {
	ended := s.random.Perm(len(site.Servers))[:count]
	for _, i := range ended {
		s.say("end %s", site.Servers[i].Name)
		end(site.Servers[i])
	}
	return func() {
		for _, i := range ended {
			site.Servers[i].Start()
		}
	}
}

// endQuorum lasts until the site has a meta leader again, since it lists no stream before that.
func (s sites) endQuorum(site *testbed.Site) (mend func()) {
	restart := s.endServers((*testbed.Server).Kill, site, 2)
	return func() {
		restart()
		testbed.MetaLeader(s.t, site.Servers...)
	}
}

func (s sites) editAtRandom() {
	edited := s.streams.origins["EDITED"]
	switch s.random.IntN(40) {
	case 0, 1, 2:
		edited.deleteRecent(s.random.IntN(3))
	case 3:
		s.say("purge EDITED")
		edited.purge()
	}
}

func (o *origin) edit(change func(context.Context, jetstream.Stream) error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if stream, err := o.client.JS.Stream(ctx, o.Name); err == nil {
		_ = change(ctx, stream) // A fault may refuse it.
	}
}

// purge removes all but the newest few messages.
func (o *origin) purge() {
	const keep = 3
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.acked[:max(0, len(o.acked)-keep)] {
		p.droppedAt = cmp.Or(p.droppedAt, time.Now())
	}
	o.edit(func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeKeep(keep))
	})
}

// deleteRecent deletes the newest message, or one so many before it.
func (o *origin) deleteRecent(back int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if back < len(o.acked) {
		victim := o.acked[len(o.acked)-1-back]
		victim.deleted, victim.droppedAt = true, cmp.Or(victim.droppedAt, time.Now())
		o.edit(func(ctx context.Context, stream jetstream.Stream) error { return stream.DeleteMsg(ctx, victim.seq) })
	}
}
