package freshness_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAColdStartWhileTheCopyHasNoLeader(t *testing.T) {
	for _, test := range []struct {
		why, want       string
		kind            snapshot.Kind
		filtered        bool
		purgedUpTo      uint64
		skippedAtLeast  uint64
		withoutPosition bool
	}{
		{why: "a mirror counts all that is purged", kind: snapshot.Mirror, purgedUpTo: 45, want: "fresh warning", skippedAtLeast: 25},
		{why: "a source counts what came after the start", kind: snapshot.Source, purgedUpTo: 45, want: "fresh warning", skippedAtLeast: 15},
		{why: "a filter leaves a doubt", kind: snapshot.Mirror, filtered: true, purgedUpTo: 45, want: "unverified unknown"},
		{why: "so does a source with no position", kind: snapshot.Source, withoutPosition: true, purgedUpTo: 45, want: "unverified unknown"},
		{why: "a mirror had what is purged", kind: snapshot.Mirror, purgedUpTo: 20, want: "fresh ok"},
		{why: "a source had it", kind: snapshot.Source, purgedUpTo: 20, want: "fresh ok"},
		{why: "a filtered source had it", kind: snapshot.Source, filtered: true, purgedUpTo: 20, want: "fresh ok"},
	} {
		t.Run(test.why, func(t *testing.T) {
			w := newWorld(test.kind)
			w.filtered, w.tellsSeq, w.hasConsumers = test.filtered, !test.withoutPosition, !test.withoutPosition
			w.publish(20, true)
			w.pass(time.Hour)

			w.cut, w.leaderless = true, true
			w.pass(time.Second)
			w.publish(10, true)
			w.restartCollector()
			require.Equal(t, verdict.NoLeader, w.gather(nil).State)
			w.publish(20, true)
			w.dropUpTo(test.purgedUpTo)

			w.cut, w.leaderless = false, false
			v := w.watch(time.Minute, 1)
			require.Equal(t, test.want, describe(v), w.facts)
			require.GreaterOrEqual(t, v.Skipped, test.skippedAtLeast)
			require.LessOrEqual(t, v.Skipped, w.lost(w.born))
		})
	}
}

func TestAnOutageThatShowsNoSilenceHidesNoLoss(t *testing.T) {
	for why, outage := range map[string]func(*world){
		"the copy has no leader":     func(w *world) { w.leaderless = true; w.gather(nil); w.leaderless = false },
		"the copy is out of view":    func(w *world) { w.hideCopy = true; w.gather(nil); w.hideCopy = false },
		"the copy's server restarts": func(w *world) { w.copyStarted = w.now },
	} {
		w := newWorld(snapshot.Mirror)
		w.filtered = true
		require.Equal(t, "fresh ok", describe(w.watch(time.Minute, 1)))

		w.cut = true
		w.pass(time.Second)
		outage(w)
		w.publish(20, true)
		w.dropUpTo(w.head() - 1)
		w.cut, w.hasConsumers = false, false
		w.pass(time.Second)
		require.Equal(t, verdict.PossiblySkipped, w.watch(time.Minute, 1).Cause, why)
	}
}

func TestASharedSourceIsBelievedSoonAfterItsWayIsBack(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.hasConsumers, w.seesGateway, w.copyConfig.Subjects = false, false, true, []string{"own"}
	gather := func(after time.Duration) *verdict.Verdict {
		w.publish(1, true)
		w.writeOwn()
		w.pass(after)
		return w.gather(nil)
	}
	gather(10 * time.Second)
	w.cut = true
	gather(2 * time.Second)
	require.Equal(t, verdict.Disconnected, gather(10*time.Second).State)
	w.cut = false
	gather(10 * time.Second)
	require.Equal(t, "unverified unknown", describe(gather(10*time.Second)), w.facts)
}

func TestAMessageThatIsDroppedAsItIsSentHasOneGatherToArrive(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.hasConsumers, w.copyFirst, w.originConfig.Retention = false, true, snapshot.WorkQueue
	send := func() {
		w.publish(1, true)
		w.dropUpTo(w.head())
	}
	send()
	require.Equal(t, "fresh ok", describe(w.watch(time.Minute, 0)))
	w.pass(10 * time.Second)
	require.Equal(t, "catching_up ok", describe(w.gather(send)), w.facts)

	w.wire = nil
	require.Equal(t, verdict.PossiblySkipped, w.watch(10*time.Second, 0).Cause, w.facts)
}

func TestAnOriginThatRefillsDuringACutStaysSuspect(t *testing.T) {
	for _, kind := range []snapshot.Kind{snapshot.Mirror, snapshot.Source} {
		t.Run(fmt.Sprint(kind), func(t *testing.T) {
			w := newWorld(kind)
			w.skews = []time.Duration{0, 0, 0}
			w.publish(60, true)
			w.pass(time.Minute)
			w.cut = true
			w.recreateOrigin()
			w.publish(30, true)
			began := w.now
			w.pass(10 * time.Second)
			if kind == snapshot.Source {
				w.writeOwn()
				w.copyConfig.Subjects = []string{"own"}
			}

			w.restartCollector()
			w.gather(nil)
			w.publish(32, true)
			v := w.watch(10*time.Second, 0)
			if v.RPO.Known {
				require.GreaterOrEqual(t, v.RPO.Value, w.now.Sub(began)-time.Second, w.facts)
			}
			require.NotEqual(t, snapshot.Known(false), v.Lacks, w.facts)
		})
	}
}

func TestASourcePastItsOriginsEndStaysSuspectWithoutIt(t *testing.T) {
	w := newSharedSource()
	w.skews = []time.Duration{0, 0, 0}
	w.publish(60, true)
	w.pass(time.Minute)
	w.recreateOrigin()
	w.publish(30, true)
	w.pass(time.Minute)
	w.writeOwn()
	w.restartCollector()
	w.watch(20*time.Second, 0)
	require.Contains(t, w.facts, "history=suspect")
	w.hideOrigin = true
	require.False(t, w.watch(10*time.Second, 0).RPO.Known, w.facts)
}

func TestOneReadingFindsASharedSourcePastItsOriginsEnd(t *testing.T) {
	w := newSharedSource()
	w.publish(60, true)
	w.pass(time.Minute)
	w.restore(0)
	w.publish(30, true)
	w.pass(10*time.Second + 2*tick)
	w.writeOwn()
	w.restartCollector()
	require.Equal(t, "diverged critical", describe(w.gather(nil)), w.facts)
}

func TestASourceThatJumpsToTheEndOfANewOriginHasSkipped(t *testing.T) {
	for _, test := range []struct {
		why, want         string
		shared            bool
		refilled, skipped uint64
	}{
		{why: "its own count shows how many", refilled: 30, skipped: 30, want: "fresh warning"},
		{why: "other writers hide that", shared: true, refilled: 30, want: "unverified unknown"},
		{why: "an origin that was still empty loses nothing", want: "fresh ok"},
	} {
		w := newWorld(snapshot.Source)
		w.tellsSeq, w.hasConsumers, w.probes, w.originIs210 = false, false, true, true
		if test.shared {
			w.copyConfig.Subjects = []string{"own"}
		}
		w.watch(time.Minute, 5)
		w.cut = true
		w.recreateOrigin()
		w.publish(int(test.refilled), true)
		require.Equal(t, verdict.Diverged, w.watch(10*time.Second, 0).State, test.why)
		w.cut = false
		w.pass(time.Second)
		v := w.watch(time.Minute, 1)
		require.Equal(t, test.want, describe(v), test.why)
		require.Equal(t, test.skipped, v.Skipped, test.why)
	}
}

func TestASourcePastItsOriginsEndIsProbedUntilItGoesBack(t *testing.T) {
	w := newSharedSource()
	w.tellsSeq, w.probes, w.originIs210, w.skews = false, true, true, []time.Duration{0, 0, 0}
	w.publish(600, true)
	w.pass(time.Minute)
	w.cut = true
	w.recreateOrigin()
	w.publish(30, true)
	w.pass(10 * time.Second)
	w.restartCollector()
	w.gather(nil)
	w.cut = false
	w.watch(time.Minute, 1)
	require.Contains(t, w.facts, "covered=90 ")
}

func TestASourceThatHasAllOfANewOriginLeavesNoDoubt(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.hasConsumers, w.originIs210 = false, true
	w.watch(time.Minute, 5)
	w.cut = true
	w.recreateOrigin()
	require.Equal(t, verdict.Diverged, w.watch(30*time.Second, 0).State)
	w.cut = false
	w.pass(time.Second)
	require.Equal(t, "fresh ok", describe(w.watch(time.Minute, 1)), w.facts)
}

func TestAMessageThatWasDroppedOnItsWayDatesTheTrouble(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.hasConsumers, w.originConfig.Retention = false, snapshot.WorkQueue
	w.publish(1, true)
	w.watch(time.Minute, 0)
	w.publish(1, true)
	w.dropUpTo(w.head())
	w.wire = nil
	require.Equal(t, verdict.Unverified, w.watch(20*time.Second, 0).State)
	w.cut, w.leaderless = true, true
	require.Greater(t, w.watch(10*time.Second, 0).Since, 19*time.Second)
}

func TestASecondNewOriginIsCountedFromItsOwnStart(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.hasConsumers, w.probes, w.originIs210 = false, false, true, true
	remake := func(refilled int) *verdict.Verdict {
		w.cut = true
		w.recreateOrigin()
		w.watch(10*time.Second, 0)
		w.publish(refilled, true)
		w.cut = false
		w.pass(time.Second)
		return w.watch(time.Minute, 5)
	}
	w.watch(time.Minute, 5)
	require.Equal(t, verdict.Diverged, remake(400).State)
	require.EqualValues(t, 30, remake(30).Skipped, w.facts)
}

func TestASlowLinkFromAWorkQueueIsBehindBetweenMessagesToo(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.hasConsumers, w.originConfig.Retention = false, snapshot.WorkQueue
	w.publish(1, true)
	w.watch(time.Minute, 0)
	for second := range 20 {
		w.pace = 1
		w.publish(3, true)
		w.dropUpTo(w.head())
		if second%2 == 0 {
			w.pass(tick)
		} else {
			w.now = w.now.Add(tick)
		}
		w.now = w.now.Add(2 * tick)
		v := w.gather(nil)
		if second > 8 {
			require.True(t, v.State.Behind(), w.facts)
		}
	}
}

func TestASlowLinkFromAWorkQueueKeepsItsAlarmThroughAPause(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.hasConsumers, w.originConfig.Retention = false, snapshot.WorkQueue
	w.publish(1, true)
	w.watch(time.Minute, 0)
	gather := func() *verdict.Verdict {
		w.now = w.now.Add(time.Second)
		w.lastContact = w.now
		return w.gather(nil)
	}
	for range 90 {
		w.pace = 1
		w.publish(3, true)
		w.dropUpTo(w.head())
		w.pass(tick)
		gather()
	}
	for range 6 {
		require.Equal(t, verdict.Warning, gather().Severity, w.facts)
	}
	w.pace = unlimited
	require.Equal(t, "fresh ok", describe(w.watch(20*time.Second, 0)), w.facts)
}

func TestSteadyContactRaisesNoNewAlarm(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.hasConsumers, w.copyConfig.Subjects = false, false, []string{"own"}
	gather := func() *verdict.Verdict {
		w.writeOwn()
		w.pass(8 * time.Second)
		return w.gather(nil)
	}
	w.publish(1, true)
	gather()
	for _, w.frozen = range []bool{true, false, true, false, false, false} {
		require.Less(t, gather().Severity, verdict.Warning, w.facts)
	}
}

func TestASecondNewOriginHealsNoTime(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.watch(time.Minute, 5)
	w.cut = true
	w.recreateOrigin()
	began := w.now
	w.publish(1, true)
	w.pass(time.Minute)
	w.restartCollector()
	require.Equal(t, verdict.Diverged, w.watch(time.Minute, 0).State)

	w.recreateOrigin()
	require.GreaterOrEqual(t, w.watch(time.Minute, 1).RPO.Value, w.now.Sub(began)-time.Second)
}

func newSharedSource() *world {
	w := newWorld(snapshot.Source)
	w.hasConsumers, w.copyConfig.Subjects = false, []string{"own"}
	return w
}

func TestALossIsInDoubtThoughTheLinkPassedItWithItsOriginOutOfView(t *testing.T) {
	w := newSharedSource()
	w.watch(time.Minute, 1)
	w.frozen, w.hideOrigin, w.connected = true, true, false
	w.watch(20*time.Second, 1)
	w.dropUpTo(w.head() - 5)
	w.frozen = false
	for range 50 {
		w.writeOwn()
	}
	w.watch(20*time.Second, 1)
	w.hideOrigin = false
	require.NotEqual(t, verdict.OK, w.watch(time.Minute, 1).Severity, w.facts)
}

func TestWhatAStillLinkHadPassedBeforeItWasPlacedIsNoLoss(t *testing.T) {
	w := newSharedSource()
	w.tellsSeq, w.keeps = false, 20
	w.watch(time.Minute, 1)
	w.cut = true
	w.pass(10 * time.Second)
	w.restartCollector()
	w.hideOrigin = true
	w.watch(20*time.Second, 0)
	w.probes, w.hideOrigin = true, false
	w.watch(10*time.Second, 0)
	require.Contains(t, w.facts, "position=60 ")
	require.NotContains(t, w.facts, "loss=possible")
}

func TestAnOriginThatGrowsPastASourceLeavesADoubt(t *testing.T) {
	w := newSharedSource()
	w.skews = []time.Duration{0, 0, 0}
	w.publish(60, true)
	w.pass(time.Minute)
	w.recreateOrigin()
	w.publish(40, true)
	w.pass(10 * time.Second)
	w.writeOwn()
	w.restartCollector()
	w.watch(20*time.Second, 0)
	require.Equal(t, "unverified unknown", describe(w.watch(time.Minute, 5)), w.facts)
}

func TestAColdStartWaitsForWhatAWorkQueueHasJustSent(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.hasConsumers, w.originConfig.Retention = false, snapshot.WorkQueue
	w.publish(1, true)
	w.watch(time.Hour, 0)
	w.pace = 1
	w.publish(6, true)
	w.dropUpTo(w.head())
	w.pass(tick)
	w.now = w.now.Add(10 * time.Second)
	w.restartCollector()
	for range 5 {
		// Heartbeats from before those messages are still arriving.
		w.now = w.now.Add(time.Second)
		w.lastContact = w.now
		require.NotEqual(t, verdict.Fresh, w.gather(nil).State, w.facts)
	}
	w.pace = unlimited
	require.Equal(t, "fresh ok", describe(w.watch(5*time.Second, 0)), w.facts)
}

func TestAColdStartDatesASharedSourcesSilenceByItsLastMessage(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.hasConsumers, w.probes, w.copyConfig.Subjects = false, false, true, []string{"own"}
	w.watch(time.Hour, 0)
	w.publish(1, true)
	w.pass(time.Second)
	w.electCopy()
	w.restartCollector()
	require.Equal(t, "disconnected unknown", describe(w.gather(nil)), w.facts)
}

func TestAMessageInFlightIsNotTakenForAHole(t *testing.T) {
	w := newWorld(snapshot.Mirror)
	w.hasConsumers = false
	w.publish(5, true)
	w.watch(time.Minute, 0)
	w.at(3).deleted = true
	w.held--
	w.watch(5*time.Second, 0)
	w.publish(1, true)
	w.pass(tick)
	w.cut = true
	w.publish(1, true)
	w.gather(nil)
	require.Contains(t, w.facts, "gap=explainable")

	w.watch(5*time.Second, 1)
	w.dropUpTo(7)
	w.watch(5*time.Second, 1)
	w.cut = false
	require.EqualValues(t, 1, w.watch(time.Minute, 0).Skipped, w.facts)
}

// From 2.14 a link that reconnects to a work queue resets its consumer to the last acknowledgement.
func TestWhatAResetConsumerSendsAgainIsNotOwed(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq = false
	w.publish(5, true)
	require.Equal(t, "fresh ok", describe(w.watch(time.Minute, 0)), w.facts)

	w.publish(10, true)
	before := w.consumer
	w.consumer.sent, w.consumer.reached = 0, 0
	w.gather(nil)
	w.consumer = before
	require.Equal(t, "fresh ok", describe(w.watch(time.Minute, 0)), w.facts)
}
