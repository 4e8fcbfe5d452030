package freshness_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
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

func drawWorld(t *rapid.T) *world {
	skew := rapid.SampledFrom([]time.Duration{0, 3 * time.Second, -3 * time.Second, time.Hour, -time.Hour})
	w := newWorld(rapid.SampledFrom([]snapshot.Kind{snapshot.Mirror, snapshot.Source}).Draw(t, "kind"))
	w.filtered, w.tellsSeq = rapid.Bool().Draw(t, "filtered"), rapid.Bool().Draw(t, "tellsSeq")
	w.hasConsumers, w.tellsTenure = rapid.Bool().Draw(t, "hasConsumers"), rapid.Bool().Draw(t, "tellsTenure")
	w.skews, w.copySkew = rapid.SliceOfN(skew, 1, 3).Draw(t, "skews"), skew.Draw(t, "copySkew")
	w.deletes, w.probes = rapid.IntRange(0, 2).Draw(t, "deletes") == 1, rapid.Bool().Draw(t, "probes")
	return w
}

// step lets things happen that leave a link healthy, and then gathers.
func step(t *rapid.T, w *world, interval time.Duration) *freshness.Verdict {
	write := func() {
		w.publish(rapid.SampledFrom([]int{0, 0, 1, 7}).Draw(t, "writes"), rapid.Bool().Draw(t, "matching"))
		if w.deletes {
			switch rapid.SampledFrom([]string{"none", "uncopied", "copied"}).Draw(t, "delete") {
			case "uncopied":
				// A link that is well does not lose that race twice running: see the promise's exceptions.
				lostLast := slices.ContainsFunc(w.messages[w.position:], func(m message) bool { return m.deleted })
				if !lostLast || w.cut || w.pace != unlimited {
					w.publishAndDelete()
				}
			case "copied":
				w.deleteCopied()
			}
		}
	}
	write()
	w.pass(interval / 2)
	write()
	w.pass(interval / 2)
	write()
	switch rapid.IntRange(0, 15).Draw(t, "event") {
	case 1:
		w.electOrigin()
	case 2:
		w.restartCollector()
	}
	w.copyFirst = rapid.Bool().Draw(t, "copyFirst")
	w.hideOrigin, w.hideCopy = rapid.IntRange(0, 7).Draw(t, "hideOrigin") == 1, rapid.IntRange(0, 7).Draw(t, "hideCopy") == 1
	v := w.gather(func() {
		write()
		w.pass(rapid.SampledFrom([]time.Duration{0, tick}).Draw(t, "betweenReadings"))
	})
	if v != nil {
		t.Logf("head %d, position %d, lacking %d: %s, behind %v, RPO %v", w.head(), w.position, w.lacking(), describe(v), v.Behind, v.RPO)
	}
	return v
}

var intervals = rapid.SampledFrom([]time.Duration{time.Second, 10 * time.Second, time.Minute})

func TestNoFalseAllClearAndNoUnderstatement(t *testing.T) {
	fresh, bounded := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		w, interval := drawWorld(t), intervals.Draw(t, "interval")
		// gathers has when each one ended, and originReads those in which the origin was in view.
		var gathers, originReads []time.Time
		judge := w.judge
		for range rapid.IntRange(3, 40).Draw(t, "gathers") {
			switch rapid.IntRange(0, 11).Draw(t, "fault") {
			case 1:
				w.cut = true
			case 2:
				w.pace = 0
			case 3:
				w.pace = 1
			case 4:
				w.electCopy()
			case 5, 6:
				w.cut, w.pace = false, unlimited
			}
			before := w.lacking()
			v := step(t, w, interval)
			if w.judge != judge {
				judge, gathers, originReads = w.judge, nil, nil
			}
			if gathers = append(gathers, w.now); !w.hideOrigin && v != nil && (!w.hideCopy || len(originReads) > 0) {
				originReads = append(originReads, w.now)
			}
			lacking := w.lacking()
			if v == nil || lacking == 0 {
				continue
			}
			published := w.messages[lacking-1].published

			if v.State == freshness.Fresh && len(gathers) > 2 {
				fresh++
				require.True(t, published.After(gathers[len(gathers)-3]), "fresh, while it lacks a message older than two gathers")
			}
			if !v.RPO.Known {
				continue
			}
			const gatherTakes = 2*tick + 25*time.Millisecond
			age := w.now.Sub(published)
			require.GreaterOrEqual(t, v.RPO.Value, age-gatherTakes, "the recovery point understates")
			if around, found := samplesAround(originReads, published); found && before == lacking && !w.hideCopy && !w.filtered && !w.deletes &&
				(w.kind == snapshot.Mirror || w.tellsSeq) {
				bounded++
				require.LessOrEqual(t, v.RPO.Value, age+around+2*time.Second, "the recovery point is too loose")
			}
		}
	})
	require.Greater(t, fresh, 50, "too few cases had a link that is fresh with messages in flight")
	require.Greater(t, bounded, 50, "too few cases had a recovery point to check")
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
	proven := 0
	rapid.Check(t, func(t *rapid.T) {
		w, interval := drawWorld(t), intervals.Draw(t, "interval")
		w.watch(rapid.SampledFrom([]time.Duration{0, 10 * time.Minute}).Draw(t, "age"), 0)
		var elected time.Time
		var v *freshness.Verdict
		for range rapid.IntRange(3, 40).Draw(t, "gathers") {
			if rapid.IntRange(0, 7).Draw(t, "election") == 1 && v != nil && w.now.Sub(elected) > 5*time.Minute && interval > 2*time.Second {
				elected = w.now
				w.pass(interval - time.Second)
				w.electCopy()
				if v = w.gather(nil); !w.hideCopy {
					require.Equal(t, freshness.Disconnected, v.State)
				}
			}
			if v = step(t, w, interval); v != nil {
				require.Less(t, v.Severity, freshness.Warning, "%s: %v", v.State, v.Evidence)
				if v.State == freshness.Fresh {
					proven++
				}
			}
		}
	})
	require.Greater(t, proven, 1000, "staying quiet by proving nothing would be easy")
}
