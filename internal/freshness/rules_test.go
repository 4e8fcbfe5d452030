package freshness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// These run with the default thresholds, over spans that real servers would take too long for.
func TestRules(t *testing.T) {
	for _, test := range []struct {
		why, want string
		kind      snapshot.Kind
		script    func(w *world) *verdict.Verdict
	}{
		{"a cold start finds that a busy source has passed an origin that was made again", "diverged critical", snapshot.Source, func(w *world) *verdict.Verdict {
			w.hasConsumers = false
			w.publish(20, true)
			w.pass(time.Minute)
			w.recreateOrigin()
			w.watch(time.Minute, 5)
			w.restartCollector()
			for range 3 {
				w.pass(time.Second)
				w.publish(5, true)
				w.gather(nil)
			}
			w.pass(time.Second)
			return w.gather(nil)
		}},
		{"a stall is unknown at first", "stalled unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace = 0
			return w.watch(20*time.Second, 1)
		}},
		{"and critical after critical_after", "stalled critical", snapshot.Source, func(w *world) *verdict.Verdict {
			w.pace = 0
			return w.watch(40*time.Second, 1)
		}},
		{"a slow link is ok at first", "falling_behind ok", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace = 1
			return w.watch(50*time.Second, 20)
		}},
		{"a filtered link that drains a burst is behind, though all was sent", "catching_up warning", snapshot.Source, func(w *world) *verdict.Verdict {
			w.filtered, w.pace = true, 1
			w.restartCollector()
			w.gather(nil)
			w.publish(1000, true)
			w.publish(1000, false)
			return w.watch(2*time.Minute, 0)
		}},
		{"deletes do not excuse a copy that is storing old messages", "catching_up warning", snapshot.Mirror, func(w *world) *verdict.Verdict {
			return drainAmongHoles(w, 2*time.Minute)
		}},
		{"nor can a cold start vouch for it", "catching_up unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			drainAmongHoles(w, 2*time.Minute)
			w.restartCollector()
			return w.watch(30*time.Second, 0)
		}},
		{"but they may be all that is left once it stops", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			return drainAmongHoles(w, 5*time.Minute)
		}},
		{"a deleted head does not keep the alarm of a cut that has healed", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.cut, w.hasConsumers = true, false
			w.publish(10, true)
			w.publishAndDelete()
			w.watch(time.Minute, 0)
			w.cut = false
			return w.watch(time.Minute, 0)
		}},
		{"a brief pause in a slow link is no stall", "falling_behind warning", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace, w.window = 1, 10
			w.watch(2*time.Minute, 20)
			w.pace = 0
			return w.watch(20*time.Second, 20)
		}},
		{"a lacking message older than the budget is critical, though the link moves", "falling_behind critical", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace = 1
			return w.watch(7*time.Minute, 20)
		}},
		{"the clock survives a change of state", "catching_up warning", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.cut = true
			w.watch(2*time.Minute, 10)
			w.cut, w.pace = false, 5
			return w.watch(20*time.Second, 0)
		}},
		{"a cold start is backdated by active", "disconnected critical", snapshot.Source, func(w *world) *verdict.Verdict {
			w.cut, w.hideOrigin = true, true
			w.pass(time.Minute)
			w.restartCollector()
			return w.gather(nil)
		}},
		{"and by the age of a lacking message", "stalled critical", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace = 0
			w.publish(1, true)
			w.pass(time.Minute)
			w.restartCollector()
			return w.gather(nil)
		}},
		{"a bound that is merely loose gives unknown", "catching_up unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.watch(time.Hour, 0)
			w.publish(2, true)
			w.restartCollector()
			return w.gather(nil)
		}},
		{"a cold start dates a slow mirror by the messages that arrive", "falling_behind warning", snapshot.Mirror, slowThenCold},
		{"and cannot vouch for a slow source", "falling_behind unknown", snapshot.Source, func(w *world) *verdict.Verdict {
			w.dropUpTo(w.head() - 1)
			return slowThenCold(w)
		}},
		{"a first sync is at most a warning", "catching_up warning", snapshot.Mirror, func(w *world) *verdict.Verdict {
			*w = *newWorld(snapshot.Mirror)
			w.publish(5000, true)
			w.now = w.now.Add(time.Hour)
			w.born, w.pace = w.now, 1
			return w.watch(10*time.Minute, 0)
		}},
		{"losing sight of the origin does not clear a stall", "stalled critical", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.pace = 0
			w.watch(time.Minute, 1)
			w.hideOrigin = true
			return w.watch(time.Minute, 1)
		}},
		{"nor does losing sight of the copy", "unobserved critical", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.cut = true
			w.watch(time.Minute, 1)
			w.hideCopy = true
			return w.watch(23*time.Hour, 0)
		}},
		{"without the origin nothing is fresh, and the budget does not apply", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.hideOrigin = true
			return w.watch(10*time.Minute, 1)
		}},
		{"an old source that stands while its origin moves is stalled", "stalled critical", snapshot.Source, func(w *world) *verdict.Verdict {
			w.tellsSeq, w.hasConsumers = false, false
			w.watch(time.Minute, 1)
			w.pace = 0
			return w.watch(time.Minute, 1)
		}},
		{"a retry loop is not contact", "disconnected critical", snapshot.Source, func(w *world) *verdict.Verdict {
			w.cut = true
			w.watch(10*time.Second, 0)
			for range 4 {
				w.watch(10*time.Second, 0)
				w.lastContact = w.now
				w.gather(nil)
			}
			return w.gather(nil)
		}},
		{"a message that expires in a cut is not explained by rollups that are only allowed", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.originConfig = snapshot.Config{Replaces: true, MessageTTLs: true}
			return expireInACut(w)
		}},
		{"nor by TTLs that the mirror only allows", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.originConfig.MessageTTLs, w.copyConfig.MessageTTLs = true, true
			return expireInACut(w)
		}},
		{"a bucket that can only replace values loses nothing in a cut", "fresh ok", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.originConfig = snapshot.Config{Replaces: true, MaxPerSubject: 1, MaxAge: time.Hour}
			return skip(w, time.Minute)
		}},
		{"unless the cut outlasts its values", "unverified unknown", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.originConfig = snapshot.Config{Replaces: true, MaxPerSubject: 1, MaxAge: 15 * time.Second}
			return skip(w, time.Minute)
		}},
		{"a source that starts later than it asked has skipped what came before", "fresh warning", snapshot.Source, func(w *world) *verdict.Verdict {
			return addWithStartTime(w, true)
		}},
		{"with a filter it may have", "unverified unknown", snapshot.Source, func(w *world) *verdict.Verdict {
			w.filtered = true
			return addWithStartTime(w, true)
		}},
		{"a start time that is honoured is no loss", "fresh ok", snapshot.Source, func(w *world) *verdict.Verdict { return addWithStartTime(w, false) }},
		{"a slow heartbeat is no silence", "fresh ok", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.heartbeat = time.Minute
			return w.watch(50*time.Second, 0)
		}},
		{"until one is missed", "disconnected critical", snapshot.Mirror, func(w *world) *verdict.Verdict {
			w.heartbeat, w.frozen = time.Minute, true
			return w.watch(70*time.Second, 0)
		}},
		{"a skip is a warning", "fresh warning", snapshot.Mirror, func(w *world) *verdict.Verdict { return skip(w, 9*time.Minute) }},
		{"for ten minutes", "fresh ok", snapshot.Source, func(w *world) *verdict.Verdict { return skip(w, 11*time.Minute) }},
	} {
		t.Run(test.why, func(t *testing.T) {
			w := newWorld(test.kind)
			require.Equal(t, "fresh ok", describe(w.watch(2*time.Minute, 1)))
			v := test.script(w)
			require.Equal(t, test.want, describe(v), w.facts)
			require.Equal(t, test.want == "fresh ok", v.Cause == "")
			if v.State == verdict.CatchingUp {
				require.NotContains(t, v.Next, "authorization", "a link that moves is not refused")
			}
		})
	}
}

// A real server cannot be held at such a load for as long as a test needs.
func TestASlowLinkIsBlamedOnAnOverloadedOrigin(t *testing.T) {
	for _, test := range []struct {
		inflight, served int64
		cpu              float64
		want             verdict.Cause
	}{{99, 9000, 359, verdict.SlowLink}, {100, 9000, 0, verdict.OriginOverloaded}, {100, 5, 0, verdict.SlowLink}, {0, 0, 360, verdict.OriginOverloaded}} {
		w := newWorld(snapshot.Mirror)
		w.originServer = &snapshot.Server{Site: site, Label: "east-1", Cores: 4}
		w.originServer.Stats.APIInflight, w.originServer.Stats.CPUPercent = snapshot.Known(test.inflight), snapshot.Known(test.cpu)
		require.Equal(t, "fresh ok", describe(w.watch(2*time.Minute, 1)), "load alone is no fault")
		w.pace = 1
		w.originServer.Stats.APITotal = snapshot.Known[int64](0)
		w.watch(time.Minute, 20)
		w.originServer.Stats.APITotal.Value = test.served
		require.Equal(t, test.want, w.watch(10*time.Second, 20).Cause)
	}
}

func slowThenCold(w *world) *verdict.Verdict {
	w.pace = 1
	w.watch(2*time.Minute, 20)
	w.restartCollector()
	w.gather(nil)
	return w.watch(10*time.Second, 20)
}

// drainAmongHoles has 1,000 messages take 250 seconds, at an origin with more holes than that.
func drainAmongHoles(w *world, span time.Duration) *verdict.Verdict {
	w.hasConsumers = false
	for range 2000 {
		w.publishAndDelete()
	}
	w.watch(20*time.Second, 1)
	w.pace = 1
	w.publish(1000, true)
	w.publishAndDelete()
	return w.watch(span, 0)
}

func skip(w *world, after time.Duration) *verdict.Verdict {
	w.cut = true
	w.publish(100, true)
	w.dropUpTo(w.head() - 10)
	w.watch(20*time.Second, 0)
	w.cut = false
	return w.watch(after, 0)
}

func expireInACut(w *world) *verdict.Verdict {
	w.cut = true
	w.pass(time.Second)
	w.publish(1, true)
	w.watch(20*time.Second, 0)
	w.expire()
	w.publish(1, true)
	w.cut = false
	return w.watch(time.Minute, 0)
}

// addWithStartTime makes a new source that asks for the origin's last ten messages.
func addWithStartTime(w *world, copyHasMessages bool) *verdict.Verdict {
	w.copySide, w.connected, w.startTime = copySide{}, false, w.now
	w.publish(10, true)
	w.now = w.now.Add(time.Second)
	if copyHasMessages {
		w.copyConfig.Subjects = []string{"own"}
		w.writeOwn()
		w.dropUpTo(w.head() - 10)
	}
	w.restartCollector()
	return w.watch(time.Minute, 0)
}

func TestRates(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	first := w.gather(nil)
	require.False(t, first.OriginRate.Known || first.SyncRate.Known || first.OriginByteRate.Known)

	w.cut = true
	w.watch(time.Minute, 10)
	w.cut, w.pace = false, 5
	v := w.watch(20*time.Second, 10)
	require.InDelta(t, 10, v.OriginRate.Value, 0.1)
	require.InDelta(t, 1000, v.OriginByteRate.Value, 10)
	require.InDelta(t, 20, v.SyncRate.Value, 0.1)
	require.Equal(t, snapshot.Known[uint64](400), v.Behind)
	require.InDelta(t, 40, v.CatchUp.Value.Seconds(), 1)
	require.EqualValues(t, 1, v.ContactLosses)
}

func TestALongStallKeepsItsExactRecoveryPoint(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.watch(time.Minute, 1)
	w.pace = 0
	began := w.now
	// That is many more samples than an origin's history keeps.
	v := w.watch(6*time.Hour, 1)
	require.InDelta(t, w.now.Sub(began).Seconds(), v.RPO.Value.Seconds(), 1)
}

func TestDelaysAddUpAlongAChain(t *testing.T) {
	judge, start := freshness.NewJudge(defaults), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// C mirrors B, which mirrors A. Each gather gives their last sequences.
	roleOfB, roleOfC := snapshot.Leader, snapshot.Leader
	gather := func(second int, heads ...uint64) []verdict.Verdict {
		now := start.Add(time.Duration(second) * time.Second)
		snap := &snapshot.Snapshot{Began: instant(now)}
		names := []string{"A", "B", "C"}
		for i, name := range names {
			stream := &snapshot.Stream{
				Key: key(name), Role: snapshot.Leader, Config: &snapshot.Config{}, Created: stamp(start, -time.Hour),
				Clock: snapshot.Clock{Window: snapshot.Window{Asked: instant(now), Answered: instant(now)}, Now: stamp(now, 0)},
				State: snapshot.State{Messages: heads[i], FirstSeq: 1, LastSeq: heads[i]},
			}
			if i > 0 {
				id := snapshot.LinkID{Kind: snapshot.Mirror, Origin: names[i-1]}
				stream.Config.Links = []snapshot.LinkConfig{{ID: id}}
				stream.Links = []snapshot.LinkStatus{{ID: id, Active: snapshot.Known(time.Second)}}
			}
			snap.Streams = snapshot.Sorted(append(snap.Streams, stream)...)
		}
		snap.Streams[1].Role, snap.Streams[2].Role = roleOfB, roleOfC
		return judge.Assess(t.Context(), snap, evidence(func(snapshot.Wants) {})).Links
	}
	gather(0, 1, 1, 1)
	gather(10, 2, 1, 1)
	links := gather(100, 2, 1, 1)
	require.Equal(t, verdict.UpstreamStale, links[1].Cause)
	require.Equal(t, links[0].RPO, links[1].RPO)

	// B has caught up, and C has yet to: the message that it lacks is as old as it was.
	links = gather(110, 2, 2, 1)
	require.Equal(t, snapshot.Known(time.Duration(0)), links[0].RPO)
	require.Equal(t, snapshot.Known(110*time.Second), links[1].RPO)

	// What B lacks for longer than the budget, C does too.
	gather(120, 3, 2, 2)
	links = gather(500, 3, 2, 2)
	require.Equal(t, 80*time.Second, links[0].Budget.Over)
	require.Equal(t, links[0].Budget.Over, links[1].Budget.Over)

	// It stays so when B catches up, and C takes only what B had before.
	gather(510, 3, 3, 3)
	gather(520, 5, 4, 3)
	before := gather(900, 5, 4, 3)[1].Budget.Over
	require.Equal(t, before+10*time.Second, gather(910, 5, 5, 4)[1].Budget.Over)

	// And when C's leader was out of view, while B got past one message and was held up at another.
	gather(920, 6, 5, 5)
	gather(925, 6, 5, 5)
	roleOfC = snapshot.Follower
	gather(930, 7, 6, 5)
	before = gather(1300, 7, 6, 5)[1].Budget.Over
	roleOfC = snapshot.Leader
	require.Equal(t, before+10*time.Second, gather(1310, 7, 7, 6)[1].Budget.Over)

	// And when B's leader was out of view, with what B lacked no longer proven.
	gather(1320, 8, 7, 7)
	gather(1700, 8, 7, 7)
	roleOfB = snapshot.Follower
	before = gather(1710, 8, 8, 7)[1].Budget.Over
	roleOfB = snapshot.Leader
	require.Equal(t, before+10*time.Second, gather(1720, 8, 8, 7)[1].Budget.Over)

	// And for a second message that B was held up at, once C has had the first.
	gather(1730, 9, 8, 8)
	gather(1740, 10, 8, 8)
	gather(2100, 10, 9, 8)
	before = gather(2110, 10, 10, 8)[1].Budget.Over
	require.Equal(t, before+10*time.Second, gather(2120, 10, 10, 9)[1].Budget.Over)

	// And when only a follower of B showed where it was held up.
	gather(2130, 10, 10, 10)
	roleOfB = snapshot.Follower
	gather(2140, 12, 11, 10)
	gather(2500, 12, 11, 11)
	roleOfB = snapshot.Leader
	before = gather(2510, 12, 12, 11)[1].Budget.Over
	require.Equal(t, before+10*time.Second, gather(2520, 12, 12, 11)[1].Budget.Over)
}

// The message that arrives between a reading and its probe must not pass for a heartbeat, which
// would show that all that was sent has arrived.
func TestRecoveryPointAfterAProbeFoundANewerMessage(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.probes, w.copyFirst = false, true, true
	w.publish(1, true)
	w.watch(20*time.Second, 0)
	w.pace = 1
	w.publish(20, true)
	w.pass(tick)
	w.gather(nil)
	w.pass(tick)
	w.gather(func() { w.pass(tick) })
	w.cut = true
	w.pass(time.Second)
	w.publish(1, true)
	require.GreaterOrEqual(t, w.gather(nil).RPO.Value, 2*tick+time.Second)
}

func TestAStepOfTheOriginsClockDoesNotAgeAMessageInFlight(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq = false
	w.watch(10*time.Minute, 0)
	w.publish(1, true)
	w.stepClock(time.Hour)
	require.Less(t, w.gather(nil).Severity, verdict.Warning, w.facts)
}
