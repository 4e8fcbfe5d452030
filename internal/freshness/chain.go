package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// linkChains gives each origin that is a copy too its own links. They are sorted by copy.
func linkChains(links []*linkReading) {
	for _, l := range links {
		if l.from == nil || l.from.links != nil {
			continue
		}
		if l.from.current && !l.from.stream.IsCopy() {
			continue
		}
		first, _ := slices.BinarySearchFunc(links, &l.origin.Key, func(other *linkReading, key *snapshot.StreamKey) int { return other.copy.Key.Compare(key) })
		if first < len(links) && links[first].copy.Key == l.origin.Key {
			l.from.links = inConfigOrder(links[first : first+len(links[first].copy.links)])
		}
	}
}

// inConfigOrder takes one copy's links, sorted. Of two that are equally bad, a sentence names the first that the user wrote.
func inConfigOrder(sorted []*linkReading) (ordered []*linkReading) {
	c := sorted[0].copy
	if c.Config == nil || len(c.Config.Links) != len(sorted) {
		return sorted
	}
	for i := range c.Config.Links {
		at, found := c.find(c.Config.Links[i].ID)
		if !found {
			return sorted
		}
		ordered = append(ordered, sorted[at])
	}
	return ordered
}

// upstream yields the links that feed l's origin. It leaves out one that pulls from l's own copy:
// that data is at home already.
func (l *linkReading) upstream(yield func(*linkReading) bool) {
	if l.from == nil {
		return
	}
	for _, upstream := range l.from.links {
		comesBack := upstream.origin != nil && upstream.origin.Key == l.copy.Key
		if !comesBack && !yield(upstream) {
			return
		}
	}
}

// followChains makes a copy of a copy as stale as its chain.
func followChains(links []*linkReading) {
	var waiting []*linkReading
	unsettled := map[*linkReading]bool{}
	for _, l := range links {
		for range l.upstream {
			waiting, unsettled[l] = append(waiting, l), true
			break
		}
	}
	// Upstream first, so that delays add up along the chain.
	for progressed := true; progressed; {
		left := waiting[:0]
		for _, l := range waiting {
			ready := true
			for upstream := range l.upstream {
				ready = ready && !unsettled[upstream]
			}
			if ready {
				l.inherit()
				delete(unsettled, l)
			} else {
				left = append(left, l)
			}
		}
		progressed, waiting = len(left) < len(waiting), left
	}
	// What is left lies on or below a cycle, where a sum would never end. Taking the worst does.
	for changed := true; changed; {
		changed = false
		for _, l := range waiting {
			for upstream := range l.upstream {
				changed = worsen(l.verdict, upstream) || changed
			}
		}
	}
}

func (l *linkReading) inherit() {
	v, timeline, now := l.verdict, &l.origin.timeline, l.observe().Now
	lacksNothing := v.RPO.Value == 0
	// An upstream recovery point is an age as of that link's own readings, which are no earlier than this.
	completeAt, outgrown := l.began, false
	var lackingFor time.Duration
	var lackingSince snapshot.Instant
	for upstream := range l.upstream {
		// A probe can find the origin further on than its state showed, and upstream's proof is for that.
		outgrown = outgrown || upstream.memory.Position.LastSeq > timeline.Latest.LastSeq
		worsen(v, upstream)
		l.alarm = l.alarm.joinedTo(&upstream.alarm)
		if own := upstream.budgetReading; own.lackingFor > 0 {
			lackingFor, lackingSince = max(lackingFor, own.lackingFor), snapshot.Earlier(lackingSince, own.now.Add(-own.lackingFor))
		}
		if rpo := upstream.verdict.RPO; rpo.Known && completeAt.Known() {
			completeAt = min(completeAt, l.began.Add(-rpo.Value))
		} else {
			completeAt = 0
		}
	}
	// Any replica shows how far the origin has come, and it may be further than its leader was last seen.
	if replica := l.from.stream; replica != nil {
		timeline.HeldUp = timeline.HeldUp.With(max(replica.State.LastSeq, timeline.Latest.LastSeq), lackingSince)
	}
	// An unfiltered link also lacks what has not reached its origin.
	if l.config != nil && !l.config.Filtered() {
		l.budgetReading.lackingFor = max(l.budgetReading.lackingFor, lackingFor)
	}
	if l.from.current && !outgrown {
		timeline.SetCompleteAt(completeAt)
	}
	if lacksNothing && !outgrown {
		return
	}
	v.Lacks.Known = v.Lacks.Value
	// What the copy lacks may have been old already when it reached the origin.
	if held := timeline.CompleteAt(l.memory.Complete.UpTo); held.Known() && v.RPO.Known {
		v.RPO.Value = max(v.RPO.Value, now.Since(held))
	} else {
		v.RPO = snapshot.Maybe[time.Duration]{}
	}
}

// worsen takes the worse of two verdicts into the first, and reports whether that changed it.
func worsen(v *verdict.Verdict, from *linkReading) bool {
	upstream := from.verdict
	before, lackedBefore := v.RPO, v.Lacks
	if !v.Lacks.Value && upstream.Lacks != snapshot.Known(false) {
		v.Lacks = upstream.Lacks
	}
	switch {
	case !upstream.RPO.Known:
		v.RPO = snapshot.Maybe[time.Duration]{}
	case v.RPO.Known:
		v.RPO.Value = max(v.RPO.Value, upstream.RPO.Value)
	}
	endsFreshness := v.State == verdict.Fresh && upstream.State != verdict.Fresh
	if upstream.Severity <= v.Severity && !endsFreshness {
		return v.RPO != before || v.Lacks != lackedBefore
	}
	diagnose.Upstream(v, upstream, from.hasNamesake())
	if upstream.State != verdict.Fresh {
		v.State = upstream.State
	}
	if upstream.Severity >= v.Severity {
		v.Severity, v.Since = upstream.Severity, upstream.Since
	}
	return true
}
