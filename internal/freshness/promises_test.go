package freshness_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// TestMain seeds the property tests. The command line is parsed later, and wins.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var (
	skews     = rapid.SampledFrom([]time.Duration{0, 3 * time.Second, -3 * time.Second, time.Hour, -time.Hour})
	intervals = rapid.SampledFrom([]time.Duration{time.Second, 10 * time.Second, time.Minute})
)

// run is a world with a collector that gathers at an interval.
type run struct {
	*world
	t        *rapid.T
	interval time.Duration
	// gathers has when each of this collector's ended, and originReads those in which the origin was in view.
	gathers, originReads []time.Time
	// stepped is true once a clock has been set. No collector starts after that: see the promises' exceptions.
	stepped bool
	// saved is the state file, which is as old as a kill leaves it. The lists are those that it knows of.
	saved                          []byte
	savedGathers, savedOriginReads []time.Time
	savedConsumer                  time.Time
}

func drawRun(t *rapid.T) *run {
	w := newWorld(rapid.SampledFrom([]snapshot.Kind{snapshot.Mirror, snapshot.Source}).Draw(t, "kind"))
	w.filtered, w.tellsSeq = rapid.Bool().Draw(t, "filtered"), rapid.Bool().Draw(t, "tellsSeq")
	w.hasConsumers, w.seesPeers = rapid.Bool().Draw(t, "hasConsumers"), rapid.Bool().Draw(t, "seesPeers")
	w.skews, w.copySkew = rapid.SliceOfN(skews, 1, 3).Draw(t, "skews"), skews.Draw(t, "copySkew")
	w.deletes, w.probes = rapid.IntRange(0, 2).Draw(t, "deletes") == 1, rapid.Bool().Draw(t, "probes")
	w.keeps = rapid.SampledFrom([]uint64{0, 0, 10}).Draw(t, "keeps")
	w.seesGateway, w.originConfig.InMemory = rapid.Bool().Draw(t, "seesGateway"), rapid.Bool().Draw(t, "inMemory")
	// On 2.14 a source with a second writer is one of the promises' exceptions.
	if w.kind == snapshot.Source && (w.tellsSeq || !w.hasConsumers) && rapid.Bool().Draw(t, "secondWriter") {
		w.copyConfig.Subjects = []string{"own"}
	}
	return &run{world: w, t: t, interval: intervals.Draw(t, "interval")}
}

func (r *run) chance(label string, oneIn int) bool {
	return rapid.IntRange(0, oneIn-1).Draw(r.t, label) == 1
}

func (r *run) write() {
	r.publish(rapid.SampledFrom([]int{0, 0, 1, 7}).Draw(r.t, "writes"), rapid.Bool().Draw(r.t, "matching"))
	if len(r.copyConfig.Subjects) > 0 && r.chance("own", 2) {
		for range rapid.SampledFrom([]int{1, 50}).Draw(r.t, "ownWrites") {
			r.writeOwn()
		}
	}
	if !r.deletes {
		return
	}
	switch rapid.SampledFrom([]string{"none", "uncopied", "copied"}).Draw(r.t, "delete") {
	case "uncopied":
		// A link that is well does not lose that race twice running, or at an origin that turns over so fast: see the promises' exceptions.
		lostLast := slices.ContainsFunc(r.messages[min(r.position, r.head()):], func(m *message) bool { return m.deleted })
		if !lostLast && r.keeps == 0 || r.cut || r.pace != unlimited {
			r.publishAndDelete()
		}
	case "copied":
		r.deleteCopied()
	}
}

// step lets things happen that leave a link healthy, and then gathers.
func (r *run) step() *verdict.Verdict {
	earlier := r.readOrigin()
	r.write()
	r.pass(r.interval / 2)
	r.write()
	r.pass(r.interval / 2)
	r.write()
	r.staleOrigin = nil
	switch rapid.IntRange(0, 23).Draw(r.t, "event") {
	case 1:
		r.electOrigin()
	case 2:
		if !r.stepped {
			r.restartCollector()
			r.gathers, r.originReads = nil, nil
		}
	case 3:
		if len(r.originReads) > 0 && len(r.skews) == 1 {
			r.stepClock(skews.Draw(r.t, "step"))
			r.stepped = true
		}
	case 4:
		earlier.Role = rapid.SampledFrom([]snapshot.Role{snapshot.Follower, snapshot.Leaderless}).Draw(r.t, "role")
		r.staleOrigin = earlier
	case 5:
		// The collector's host is suspended.
		r.pass(3 * time.Minute)
	case 6, 7:
		r.saved, r.savedGathers, r.savedOriginReads, r.savedConsumer = r.save(), slices.Clone(r.gathers), slices.Clone(r.originReads), r.firstConsumer
	case 8, 9:
		if r.chance("cleanExit", 2) {
			r.resumeCollector(r.save())
		} else if r.saved != nil && !r.stepped {
			r.resumeCollector(r.saved)
			r.gathers, r.originReads, r.firstConsumer = slices.Clone(r.savedGathers), slices.Clone(r.savedOriginReads), r.savedConsumer
		}
	}
	r.copyFirst, r.hideOrigin, r.hideCopy = rapid.Bool().Draw(r.t, "copyFirst"), r.chance("hideOrigin", 8), r.chance("hideCopy", 8)
	return r.look(func() {
		r.write()
		r.pass(rapid.SampledFrom([]time.Duration{0, tick}).Draw(r.t, "betweenReadings"))
	})
}

func (r *run) look(between func()) *verdict.Verdict {
	v := r.gather(between)
	if r.gathers = append(r.gathers, r.now); !r.hideOrigin && r.staleOrigin == nil && v != nil && (!r.hideCopy || len(r.originReads) > 0) {
		r.originReads = append(r.originReads, r.now)
	}
	if v != nil {
		r.t.Logf("at %s, origin %d to %d, position %d: %s, RPO %v, skipped %d; %s", r.now.Sub(r.born), r.first, r.head(), r.position, describe(v), v.RPO, v.Skipped, r.facts)
	}
	return v
}

func (r *run) drawFault() {
	switch rapid.IntRange(0, 13).Draw(r.t, "fault") {
	case 1:
		r.cut = true
	case 2:
		r.pace = 0
	case 3:
		r.pace = 1
	case 4:
		r.electCopy()
	case 5:
		r.frozen = true
	case 6, 7, 8:
		r.mend()
	}
}

// countable reports whether the link's position subtracts from its origin's sequences.
func (r *run) countable() bool {
	return !r.filtered && (r.kind == snapshot.Mirror || r.probes || r.tellsSeq && r.position > 0)
}

func (r *run) mend() { r.cut, r.frozen, r.pace = false, false, unlimited }

func TestNoFalseAllClearAndNoUnderstatement(t *testing.T) {
	runs, fresh, bounded := 0, 0, 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r := drawRun(t)
		for range rapid.IntRange(3, 40).Draw(t, "gathers") {
			r.drawFault()
			before := r.lacking()
			v := r.step()
			lacking := r.lacking()
			if v != nil {
				require.LessOrEqual(t, v.BehindAtLeast.Value, r.lackedWhenRead(), "it overstates what was lost")
			}
			if v == nil || lacking == nil {
				continue
			}
			// A message that is on the wire, and gone from the origin, can be hidden: see the promises' exceptions.
			watched := len(r.originReads) > 0 && lacking.published.After(r.originReads[0])
			if lacking.dropped && v.Behind == snapshot.Known[uint64](0) && (!watched || !r.countable()) {
				continue
			}
			// So can all on the wire, for a source with no position whose sync consumer began unwatched.
			if r.kind == snapshot.Source && !r.tellsSeq && r.consumer.start > 1 && r.firstConsumer.Equal(r.consumer.created) {
				continue
			}
			if v.State == verdict.Fresh && len(r.gathers) > 2 {
				fresh++
				require.True(t, lacking.published.After(r.gathers[len(r.gathers)-3]), "fresh, while it lacks a message older than two gathers")
			}
			if !v.RPO.Known {
				continue
			}
			const gatherTakes = 2*tick + 25*time.Millisecond
			age := r.now.Sub(lacking.published)
			require.GreaterOrEqual(t, v.RPO.Value, age-gatherTakes, "the recovery point understates")
			direct := !r.hideCopy && !r.filtered && !r.deletes && (r.kind == snapshot.Mirror || r.tellsSeq && r.position > 0)
			if around, found := samplesAround(r.originReads, lacking.published); found && before == lacking && direct {
				bounded++
				require.LessOrEqual(t, v.RPO.Value, age+around+2*time.Second, "the recovery point is too loose")
			}
		}
	})
	require.Greater(t, fresh, runs/10, "too few cases had a link that is fresh with messages in flight")
	require.Greater(t, bounded, runs/10, "too few cases had a recovery point to check")
}

// lackedWhenRead counts the messages past the copy's position, whether or not the origin still holds them.
// A source that tells no position may also be charged with those that it passed and never stored.
func (r *run) lackedWhenRead() (count uint64) {
	for i, m := range r.messages {
		lacked := uint64(i) >= r.positionRead || r.kind == snapshot.Source && !r.tellsSeq && !m.copied
		if lacked && (m.matches || !r.filtered) {
			count++
		}
	}
	return count
}

func samplesAround(reads []time.Time, at time.Time) (time.Duration, bool) {
	for i := 1; i < len(reads); i++ {
		if reads[i-1].Before(at) && reads[i].After(at.Add(time.Second)) {
			return reads[i].Sub(reads[i-1]), true
		}
	}
	return 0, false
}

func TestNoFalseAlarm(t *testing.T) {
	runs, proven := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r := drawRun(t)
		r.watch(rapid.SampledFrom([]time.Duration{0, 10 * time.Minute}).Draw(t, "age"), 0)
		var elected time.Time
		var v *verdict.Verdict
		for range rapid.IntRange(3, 40).Draw(t, "gathers") {
			if r.chance("election", 8) && v != nil && !v.State.Broken() && v.State != verdict.Unobserved && r.now.Sub(elected) > 5*time.Minute && r.interval > 2*time.Second {
				elected = r.now
				r.pass(r.interval - time.Second)
				r.electCopy()
				if v = r.look(nil); !r.hideCopy {
					require.Equal(t, verdict.Disconnected, v.State)
				}
			}
			if v = r.step(); v == nil || r.lost(r.born) > 0 {
				continue
			}
			require.Less(t, v.Severity, verdict.Warning, "%s: %v", v.State, v.Evidence)
			if v.State == verdict.Fresh {
				proven++
			}
		}
	})
	require.Greater(t, proven, 2*runs, "staying quiet by proving nothing would be easy")
}

// settle mends the link, and gathers with all in view until the judge has had time to count.
func (r *run) settle() (v *verdict.Verdict) {
	r.mend()
	r.hideCopy, r.hideOrigin, r.staleOrigin = false, false, nil
	for range 6 {
		r.pass(10 * time.Second)
		v = r.look(nil)
	}
	return v
}

func TestEveryLossIsShownAndNoOther(t *testing.T) {
	runs, counted := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r := drawRun(t)
		r.keeps, r.deletes, r.interval, r.stepped = 10, false, min(r.interval, 10*time.Second), true
		// Neither setting is ever used, so neither may hide a loss.
		r.originConfig.Replaces, r.copyConfig.MessageTTLs = r.chance("allowsRollups", 6), r.chance("allowsTTLs", 6)
		r.publish(1, true)
		r.watch(2*time.Minute, 0)
		began := r.now
		counts := r.countable() && len(r.copyConfig.Subjects) == 0 && !r.originConfig.Replaces && !r.copyConfig.MessageTTLs
		r.cut = true
		r.pass(5 * time.Second)
		r.look(nil)
		for range rapid.IntRange(3, 20).Draw(t, "gathers") {
			r.write()
			r.pass(r.interval)
			require.LessOrEqual(t, r.look(r.write).Skipped, r.lost(began), "a message was counted that was not lost")
			// Otherwise a loss shows only in an outage that a gather saw.
			if counts {
				r.drawFault()
			}
		}
		v, lost := r.settle(), r.lost(began)
		require.LessOrEqual(t, v.Skipped, lost)
		if lost > 0 {
			require.NotEqual(t, verdict.OK, v.Severity, "%d were lost", lost)
		}
		if counts {
			require.Equal(t, lost, v.Skipped)
			counted += int(min(lost, 1))
		}
	})
	require.Greater(t, counted, runs*6/100, "too few cases lost a message")
}

// An edge is out of view for as long as it is cut off, and its hub has other writers.
func TestALossDuringACutIsCountedWhateverElseTheCopyStores(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRun(t)
		r.kind, r.copyConfig.Subjects, r.filtered, r.tellsSeq = snapshot.Source, []string{"own"}, false, true
		r.keeps, r.deletes, r.seesGateway, r.skews = 10, false, true, r.skews[:1]
		r.publish(1, true)
		r.watch(2*time.Minute, 0)
		r.cut, r.hideOrigin = true, rapid.Bool().Draw(t, "hideOrigin")
		r.pass(time.Second)
		r.publish(rapid.IntRange(0, 60).Draw(t, "published"), true)
		r.watch(30*time.Second, 0)
		for range rapid.IntRange(0, 100).Draw(t, "others") {
			r.writeOwn()
		}
		require.Equal(t, r.lost(r.born), r.settle().Skipped)
	})
}

func TestAnotherHistoryIsNeverFresh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRun(t)
		r.keeps, r.deletes, r.probes, r.skews = 0, false, true, r.skews[:1]
		r.bothAre215 = r.tellsSeq && r.chance("bothAre215", 2)
		r.publish(rapid.IntRange(1, 20).Draw(t, "before"), true)
		r.settle()
		// A cold start finds an origin that lost everything, but not one that was restored. Nor does it
		// where the copy's clock is so far ahead that the new origin seems the older stream.
		recreated, mayStartCold := r.chance("recreated", 2), r.copySkew < time.Minute
		switch {
		case recreated:
			r.recreateOrigin()
		case r.originConfig.InMemory:
			r.restore(0)
		default:
			r.restore(rapid.Uint64Range(0, r.head()-1).Draw(t, "kept"))
			mayStartCold = false
		}
		r.cut = r.chance("cut", 2)
		r.pass(time.Second)
		r.publish(rapid.IntRange(0, 40).Draw(t, "after"), true)
		for range rapid.IntRange(0, 3).Draw(t, "gathers") {
			r.pass(r.interval)
			r.write()
			if mayStartCold && r.chance("coldStart", 2) {
				r.restartCollector()
			}
			r.look(nil)
		}
		r.settle()
		// A source that has started again tells no position until it has a message.
		r.write()
		r.publish(1, true)
		v := r.settle()
		require.True(t, r.diverged())
		if recreated && r.bothAre215 && r.kind == snapshot.Source {
			require.Less(t, v.Severity, verdict.Warning, "the source started again")
			return
		}
		require.Equal(t, "diverged critical", describe(v))
	})
}

func TestHolesAreCountedAndNoMore(t *testing.T) {
	runs, counted := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r := drawRun(t)
		r.keeps = 0
		r.publish(20, true)
		r.settle()
		r.damaged = rapid.Uint64Range(0, 10).Draw(t, "damaged")
		for range rapid.IntRange(1, 10).Draw(t, "gathers") {
			r.drawFault()
			if v := r.step(); v != nil {
				require.LessOrEqual(t, v.Missing.Value, r.damaged)
			}
		}
		v := r.settle()
		if r.countable() && !r.deletes && len(r.copyConfig.Subjects) == 0 {
			counted++
			require.Equal(t, snapshot.Known(r.damaged), v.Missing)
			require.Equal(t, r.damaged > 0, v.Cause == verdict.CopyHasHoles)
			require.Equal(t, snapshot.Known(r.damaged > 0), v.Lacks)
		}
	})
	require.Greater(t, counted, runs/20, "too few cases had holes to count")
}
