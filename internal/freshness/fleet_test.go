package freshness_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/verdict"
)

// shop is a hub and one followed edge, for the hours that no test with real servers can wait. The hub's
// AGG sources the edge's EVENTS, and the edge mirrors the hub's CONFIG.
type shop struct {
	t      *testing.T
	policy freshness.Policy
	judge  *freshness.Judge
	now    time.Time
	limits snapshot.Config

	// asleep is an edge that does not answer, and stuck one whose links do not run.
	asleep, stuck, hubDown bool
	contactAt              time.Time
	// The edge takes an event every ten seconds. The others are last sequences.
	events, gathered, config, mirrored uint64
}

var opened = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const shopGather = 10 * time.Second

func newShop(t *testing.T, offlineFor time.Duration, limits snapshot.Config) *shop {
	t.Helper()
	s := &shop{t: t, policy: defaults, now: opened.Add(time.Hour), limits: limits, events: 360, config: 1}
	s.policy.HeadroomCritical = 5 * time.Minute
	s.policy.Overrides = []freshness.Override{{
		Domains: func(ends ...string) bool { return slices.Contains(ends, "shop") }, OfflineFor: snapshot.Known(offlineFor),
	}}
	s.judge = freshness.NewJudge(s.policy)
	require.Equal(t, "fresh ok, fresh ok", s.after(time.Minute))
	return s
}

func (s *shop) stream(domain, name string, last uint64, config snapshot.Config) *snapshot.Stream {
	at := snapshot.Instant(s.now.UnixNano())
	stream := &snapshot.Stream{
		Key:     snapshot.StreamKey{Scope: shopScope(domain), Name: name},
		Created: snapshot.StampOf(opened), Role: snapshot.Leader, Config: &config,
		Clock: snapshot.Clock{Window: snapshot.Window{Asked: at, Answered: at}, Now: snapshot.StampOf(s.now)},
		State: snapshot.State{
			FirstSeq: 1, LastSeq: last, Messages: last, Bytes: last,
			FirstTime: snapshot.StampOf(opened.Add(shopGather)), LastTime: snapshot.StampOf(opened.Add(time.Duration(last) * shopGather)),
		},
	}
	for _, link := range config.Links {
		status := snapshot.LinkStatus{ID: link.ID, Lag: snapshot.Known[uint64](0), Active: snapshot.Known(s.now.Sub(s.contactAt))}
		status.Seq = snapshot.Maybe[uint64]{Value: last, Known: link.ID.Kind == snapshot.Source}
		stream.Links = append(stream.Links, status)
	}
	return stream
}

func shopScope(domain string) snapshot.Scope {
	return snapshot.Scope{Site: snapshot.Site{Domain: domain, Cluster: domain}, Account: "APP"}
}

func pulling(kind snapshot.Kind, origin, domain string) snapshot.Config {
	return snapshot.Config{Links: []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: kind, Origin: origin, API: "$JS." + domain + ".API"}}}}
}

func (s *shop) snapshot() *snapshot.Snapshot {
	snap := &snapshot.Snapshot{Time: s.now, Began: snapshot.Instant(s.now.UnixNano())}
	snap.Targets = []snapshot.Target{{Name: "hub", Complete: !s.hubDown}}
	if s.hubDown {
		return snap
	}
	list := func(listing snapshot.Listing, streams ...*snapshot.Stream) {
		listing.Target, listing.From, listing.Complete, listing.Scopes = "hub", shopScope("hub"), true, []snapshot.Scope{streams[0].Key.Scope}
		for _, stream := range streams {
			stream.ListedBy, snap.Streams = listing.Name(), snapshot.Sorted(append(snap.Streams, stream)...)
		}
		snap.Listings = append(snap.Listings, listing)
	}
	list(snapshot.Listing{API: snapshot.LocalAPI},
		s.stream("hub", "AGG", s.gathered, pulling(snapshot.Source, "EVENTS", "shop")), s.stream("hub", "CONFIG", s.config, snapshot.Config{}))
	snap.Asked = []snapshot.AskedDomain{{Name: "shop", Target: "hub", Answered: !s.asleep, Expected: true}}
	if !s.asleep {
		list(snapshot.Listing{API: "$JS.shop.API", Followed: "shop"},
			s.stream("shop", "EVENTS", s.events, s.limits), s.stream("shop", "CONFIG", s.mirrored, pulling(snapshot.Mirror, "CONFIG", "hub")))
	}
	return snap
}

type nothingMore struct{}

func (nothingMore) AddImports(context.Context, map[snapshot.Scope]bool) {}
func (nothingMore) AddEvidence(context.Context, snapshot.Wants)         {}

func (s *shop) gather() *verdict.Assessment {
	s.now, s.events = s.now.Add(shopGather), s.events+1
	if !s.asleep && !s.stuck {
		s.contactAt, s.gathered, s.mirrored = s.now, s.events, s.config
	}
	return s.judge.Assess(s.t.Context(), s.snapshot(), nothingMore{})
}

// after gathers for so long, and spells the state and severity of the link up and the link down.
func (s *shop) after(span time.Duration) string {
	var links []verdict.Verdict
	for range span / shopGather {
		links = s.gather().Links
	}
	return fmt.Sprintf("%s, %s", describe(&links[0]), describe(&links[len(links)-1]))
}

// staysOK requires that of both links at every gather.
func (s *shop) staysOK(span time.Duration) {
	s.t.Helper()
	for range span / shopGather {
		for _, v := range s.gather().Links {
			require.Equal(s.t, verdict.OK, v.Severity, "at %s: %s %v", s.now.Format(time.TimeOnly), v.State, v.Evidence)
		}
	}
}

// restart goes through the state file, or without it.
func (s *shop) restart(withState bool) {
	content := statefile.NewContent(s.now)
	content.Add(s.judge.Save(snapshot.Timekeeping{Now: snapshot.Instant(s.now.UnixNano())}), 0)
	data, err := content.Bytes()
	require.NoError(s.t, err)
	histories, err := statefile.Decode(data)
	require.NoError(s.t, err)
	s.judge = freshness.NewJudge(s.policy)
	if withState {
		s.judge.Resume(histories)
	}
}

func TestAnEdgeSleepsThroughTheNightAndWakes(t *testing.T) {
	s := newShop(t, 12*time.Hour, snapshot.Config{})
	s.asleep = true
	s.staysOK(5 * time.Hour)
	s.config++
	s.restart(true)
	s.staysOK(5 * time.Hour)

	night := s.gather()
	up, down := night.Links[0], night.Links[1]
	assert.Equal(t, []verdict.State{verdict.Disconnected, verdict.Unobserved}, []verdict.State{up.State, down.State})
	assert.Equal(t, []verdict.Cause{verdict.DomainOffline, verdict.DomainOffline}, []verdict.Cause{up.Cause, down.Cause})
	assert.InDelta(t, 10*time.Hour, up.RPO.Value, float64(shopGather))
	assert.Equal(t, snapshot.Known[uint64](1), down.Behind)
	assert.Equal(t, verdict.AtMost, down.BehindIs)
	assert.True(t, night.Domains[1].Away())
	assert.InDelta(t, 10*time.Hour, night.Domains[1].Offline, float64(shopGather))

	// The server waits up to two minutes before it asks again.
	s.asleep, s.stuck = false, true
	s.staysOK(2 * time.Minute)
	s.stuck = false
	assert.Equal(t, "fresh ok, fresh ok", s.after(shopGather*2))
}

func TestAnEdgeThatWakesAndStaysStuckPages(t *testing.T) {
	s := newShop(t, 12*time.Hour, snapshot.Config{})
	s.asleep = true
	s.staysOK(time.Hour)
	s.asleep, s.stuck = false, true
	assert.Equal(t, "disconnected critical, disconnected critical", s.after(150*time.Second+defaults.CriticalAfter+shopGather))
}

func TestWhenAnEdgePages(t *testing.T) {
	for why, test := range map[string]struct {
		offlineFor time.Duration
		limits     snapshot.Config
		quietFor   time.Duration
		then       string
	}{
		"it overstays":                       {time.Hour, snapshot.Config{}, time.Hour - shopGather, "disconnected critical, unobserved critical"},
		"its oldest event is near max_age":   {12 * time.Hour, snapshot.Config{MaxAge: 2 * time.Hour}, 115 * time.Minute, "disconnected critical, unobserved ok"},
		"at its rate it nears max_msgs":      {12 * time.Hour, snapshot.Config{MaxMessages: 1080}, 175*time.Minute - shopGather, "disconnected critical, unobserved ok"},
		"a limit that refuses drops nothing": {4 * time.Hour, snapshot.Config{MaxMessages: 1080, DiscardNew: true}, 4*time.Hour - shopGather, "disconnected critical, unobserved critical"},
	} {
		t.Run(why, func(t *testing.T) {
			s := newShop(t, test.offlineFor, test.limits)
			s.asleep = true
			s.staysOK(test.quietFor)
			assert.Equal(t, test.then, s.after(2*shopGather))
		})
	}
}

func TestAnAllowanceCoversOnlyAnEdgeThatIsKnownToBeWithinIt(t *testing.T) {
	for why, test := range map[string]struct {
		offlineFor time.Duration
		event      func(*shop)
		want       string
	}{
		"it has none":                     {0, func(s *shop) { s.asleep = true }, "disconnected critical, unobserved critical"},
		"it answers, and is stuck":        {time.Hour, func(s *shop) { s.stuck = true }, "disconnected critical, disconnected critical"},
		"it is the hub that is down":      {time.Hour, func(s *shop) { s.hubDown = true }, "unobserved unknown, unobserved unknown"},
		"nothing shows when it went away": {time.Hour, func(s *shop) { s.asleep = true; s.restart(false) }, "disconnected unknown, disconnected unknown"},
	} {
		s := newShop(t, test.offlineFor, snapshot.Config{})
		test.event(s)
		assert.Equal(t, test.want, s.after(time.Minute), why)
	}
}

func TestAColdStartSaysThatASleepingEdgeMayHideCopies(t *testing.T) {
	s := newShop(t, 0, snapshot.Config{})
	s.asleep = true
	s.after(time.Minute)
	s.restart(true)
	require.False(t, s.gather().Domains[1].MayHideCopies)
	s.restart(false)
	cold := s.gather()
	require.True(t, cold.Domains[1].MayHideCopies)
	require.Equal(t, verdict.DomainOffline, cold.Links[0].Cause)
}

func TestANewDiskHealsNoTime(t *testing.T) {
	s := newShop(t, 0, snapshot.Config{})
	s.stuck = true
	s.after(10 * time.Minute)
	s.now = s.now.Add(shopGather)
	snap := s.snapshot()
	events := snap.Streams.Find(snapshot.StreamKey{Scope: shopScope("shop"), Name: "EVENTS"})
	events.Created = snapshot.StampOf(s.now.Add(-time.Second))
	events.State = snapshot.State{FirstSeq: 1, LastSeq: 1, Messages: 1, FirstTime: events.Created, LastTime: events.Created}
	uplink := s.judge.Assess(t.Context(), snap, nothingMore{}).Links[0]
	require.Equal(t, verdict.Diverged, uplink.State)
	require.InDelta(t, 10*time.Minute+shopGather, uplink.RPO.Value, float64(shopGather))
}

func TestACopyOfACopyKeepsTheAgeOfWhatCameLate(t *testing.T) {
	s := newShop(t, 0, snapshot.Config{})
	s.policy.RPOBudget = time.Minute
	s.judge = freshness.NewJudge(s.policy)
	// The hub mirrors EVENTS, and ARCHIVE mirrors that.
	var archived uint64
	gather := func(archiveRuns bool) verdict.Verdict {
		s.now, s.events = s.now.Add(shopGather), s.events+1
		s.contactAt = s.now
		if !s.stuck {
			s.gathered = s.events
		}
		if archiveRuns {
			archived = s.gathered
		}
		snap := s.snapshot()
		for _, stream := range []*snapshot.Stream{
			s.stream("hub", "AGG", s.gathered, pulling(snapshot.Mirror, "EVENTS", "shop")),
			s.stream("hub", "ARCHIVE", archived, snapshot.Config{Links: []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: "AGG"}}}}),
		} {
			stream.ListedBy = snap.Listings[0].Name()
			others := slices.DeleteFunc(snap.Streams, func(s *snapshot.Stream) bool { return s.Key == stream.Key })
			snap.Streams = snapshot.Sorted(append(others, stream)...)
		}
		return s.judge.Assess(t.Context(), snap, nothingMore{}).Links[1]
	}
	gather(true)
	require.Equal(t, verdict.Fresh, gather(true).State)
	s.stuck = true
	var before verdict.Verdict
	for range 12 {
		before = gather(true)
	}
	require.Equal(t, verdict.Critical, before.Severity)

	s.stuck = false
	after := gather(false)
	assert.Equal(t, verdict.Critical, after.Severity, "it still lacks the messages of two minutes")
	assert.Equal(t, shopGather, after.Budget.Over-before.Budget.Over)
	gather(true)
	assert.Equal(t, verdict.OK, gather(true).Severity)
}

func TestACopyOfACopyThatCannotBeReadKeepsItsChainsAlarm(t *testing.T) {
	s := newShop(t, 0, snapshot.Config{})
	gather := func(archiveInView bool) verdict.Verdict {
		s.now, s.events = s.now.Add(shopGather), s.events+1
		if !s.stuck {
			s.contactAt, s.gathered = s.now, s.events
		}
		snap := s.snapshot()
		snap.Listings[0].Silent = map[string]bool{"ARCHIVE": !archiveInView}
		if archiveInView {
			archive := s.stream("hub", "ARCHIVE", s.gathered, snapshot.Config{Links: []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: "AGG"}}}})
			archive.ListedBy, snap.Streams = snap.Listings[0].Name(), snapshot.Sorted(append(snap.Streams, archive)...)
		}
		return s.judge.Assess(t.Context(), snap, nothingMore{}).Links[1]
	}
	gather(true)
	s.stuck = true
	for range 5 {
		gather(false)
	}
	s.stuck = false
	after := gather(false)
	require.Equal(t, "unobserved critical", describe(&after))
	gather(true)
	require.Equal(t, verdict.OK, gather(true).Severity)
}
