package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// upstream yields the links that feed l's origin. It leaves out one that pulls from l's own copy:
// that data is at home already.
func (l *link) upstream(yield func(*link) bool) {
	if l.origin == nil || l.origin.asCopy == nil {
		return
	}
	for _, upstream := range l.origin.asCopy.links {
		if (upstream.origin == nil || upstream.origin.key != l.key.Copy) && !yield(upstream) {
			return
		}
	}
}

// followChains makes a copy of a copy as stale as its chain.
func (g *gather) followChains() {
	if !g.chained {
		return
	}
	var waiting []*link
	unsettled := map[*link]bool{}
	for _, l := range g.links {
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
				g.inherit(l)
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
				changed = worsen(l.verdict, upstream.verdict) || changed
			}
		}
	}
}

func (g *gather) inherit(l *link) {
	v, timeline, now := l.verdict, &l.origin.timeline, g.observe(l).Now
	lacksNothing := v.RPO.Value == 0
	// An upstream recovery point is an age as of that link's own readings, which are no earlier than this.
	completeAt, outgrown := g.snap.Began, false
	for upstream := range l.upstream {
		// A probe can find the origin further on than its state showed, and upstream's proof is for that.
		outgrown = outgrown || upstream.memory.Position.LastSeq > timeline.Latest.LastSeq
		worsen(v, upstream.verdict)
		if rpo := upstream.verdict.RPO; rpo.Known && completeAt.Known() {
			completeAt = min(completeAt, g.snap.Began.Add(-rpo.Value))
		} else {
			completeAt = 0
		}
	}
	if l.origin.testified && !outgrown {
		timeline.SetCompleteAt(completeAt)
	}
	if lacksNothing && !outgrown {
		return
	}
	v.Lacks.Known = v.Lacks.Value
	// What the copy lacks may have been old already when it reached the origin.
	if held := timeline.CompleteAt(l.memory.Cover.UpTo); held.Known() && v.RPO.Known {
		v.RPO.Value = max(v.RPO.Value, now.Since(held))
	} else {
		v.RPO = snapshot.Maybe[time.Duration]{}
	}
}

// worsen takes the worse of two verdicts into the first, and reports whether that changed it.
func worsen(v, upstream *verdict.Verdict) bool {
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
	if upstream.Severity <= v.Severity && (v.State != verdict.Fresh || upstream.State == verdict.Fresh) {
		return v.RPO != before || v.Lacks != lackedBefore
	}
	diagnose.Upstream(v, upstream)
	if upstream.State != verdict.Fresh {
		v.State = upstream.State
	}
	if upstream.Severity >= v.Severity {
		v.Severity, v.Since = upstream.Severity, upstream.Since
	}
	return true
}
