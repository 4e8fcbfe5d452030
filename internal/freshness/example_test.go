package freshness_test

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// docs/development.md follows this link.
func Example_threeGathers() {
	w := newWorld(snapshot.Mirror)
	gather := func() {
		w.pass(10 * time.Second)
		v := w.gather(nil)
		fmt.Printf("%s, skipped %d: %s\n", describe(v), v.Skipped, w.facts)
	}
	w.publish(10, true)
	gather()

	w.cut = true
	w.publish(7, true)
	gather()

	w.dropUpTo(13)
	w.cut = false
	gather()

	// Output:
	// fresh ok, skipped 0: position=10 covered=10 movement=unclear contact=steady gap=caught_up recency=recent behind=0 dropped=0 missing=0 lacking_for=? recovery_point=0s history=same loss=none refusal=none
	// disconnected unknown, skipped 0: position=10 covered=10 movement=still contact=silent gap=lacking recency=one_gather_old behind=7 dropped=0 missing=0 lacking_for=10.008s recovery_point=10.02s history=same loss=none refusal=none
	// fresh warning, skipped 3: position=17 covered=17 movement=moved contact=steady gap=caught_up recency=one_gather_old behind=0 dropped=0 missing=0 lacking_for=? recovery_point=0s history=same loss=skipped refusal=none
}
