package freshness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// These healthy links look broken for a moment, too rarely for the property test's few cases to show.
func TestCoincidencesRaiseNoAlarm(t *testing.T) {
	// Gathers are a minute apart, and each step comes just before one, or between its two readings.
	type step struct{ before, between func(*world) }
	publish := func(w *world) { w.publish(1, true) }
	copied := func(w *world) { publish(w); w.pass(time.Second) }
	hole := (*world).publishAndDelete
	hide := func(w *world) { w.hideCopy = true; w.publish(1, false) }
	elect := (*world).electCopy

	for name, test := range map[string]struct {
		kind     snapshot.Kind
		filtered bool
		steps    []step
	}{
		"messages in flight on either side of a hole": {kind: snapshot.Mirror, steps: []step{
			{before: func(w *world) { publish(w); hole(w) }}, {before: publish}, {before: elect},
		}},
		"a hole after a message that was copied unseen": {kind: snapshot.Mirror, steps: []step{
			{before: func(w *world) { copied(w); w.hideOrigin = true }}, {before: hole}, {}, {},
		}},
		"a hole after a mirror was read ahead of its origin": {kind: snapshot.Mirror, steps: []step{{between: copied}, {}, {before: hole}, {}, {}}},
		"the same for a source with no position":             {kind: snapshot.Source, steps: []step{{between: copied}, {}, {before: hole}, {}, {}}},
		"a hole and then a message in flight, for a source with no position": {kind: snapshot.Source, steps: []step{
			{before: copied}, {before: hole}, {before: publish}, {},
		}},
		"messages in flight after an election, and after a missed gather": {kind: snapshot.Mirror, filtered: true, steps: []step{
			{before: elect}, {}, {before: publish}, {before: hide}, {before: publish},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(test.kind)
			w.filtered, w.hasConsumers, w.tellsSeq = test.filtered, test.filtered, false
			copied(w)
			w.watch(2*time.Minute, 0)
			for i, step := range test.steps {
				w.pass(time.Minute)
				w.hideOrigin, w.hideCopy = false, false
				if step.before != nil {
					step.before(w)
				}
				v := w.gather(func() {
					if step.between != nil {
						step.between(w)
					}
				})
				require.Less(t, v.Severity, verdict.Warning, "step %d: %s: %v", i, v.State, v.Evidence)
			}
		})
	}
}

func TestAProbeCanFindAMessageNewerThanTheReading(t *testing.T) {
	w := newWorld(snapshot.Source)
	w.tellsSeq, w.hasConsumers, w.probes = false, false, true
	// The copy has a message of its own, and is older than its origin.
	w.copyConfig.Subjects = []string{"own"}
	w.writeOwn()
	w.pass(time.Minute)
	w.originCreated = w.now
	w.publish(1, true)

	readings := 0
	v := w.gather(func() {
		if readings++; readings == 2 {
			w.pass(time.Second)
		}
	})
	require.Equal(t, "fresh ok", describe(v), v.Evidence)
}
