package freshness

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// followChains makes a copy of a copy as stale as its chain.
func (r *Round) followChains() {
	if len(r.byCopy) == 0 {
		return
	}
	var waiting []*link
	unsettled := map[*link]bool{}
	for _, l := range r.ordered {
		if len(r.byCopy[l.origin]) > 0 {
			waiting, unsettled[l] = append(waiting, l), true
		}
	}
	// Upstream first, so that delays add up along the chain.
	for progressed := true; progressed; {
		left := waiting[:0]
		for _, l := range waiting {
			ready := true
			r.eachUpstream(l, func(upstream *link) { ready = ready && !unsettled[upstream] })
			if ready {
				r.inherit(l)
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
			r.eachUpstream(l, func(upstream *link) { changed = worsen(l.verdict, upstream.verdict) || changed })
		}
	}
}

// eachUpstream leaves out a link that pulls from l's own copy: that data is at home already.
func (r *Round) eachUpstream(l *link, visit func(*link)) {
	for _, upstream := range r.byCopy[l.origin] {
		if upstream.origin == nil || upstream.origin.key != l.key.Copy {
			visit(upstream)
		}
	}
}

func (r *Round) inherit(l *link) {
	v := l.verdict
	if v.RPO.Value > 0 {
		// What the copy lacks was already that old when it reached the origin.
		v.RPO.Value += l.proof.inherited
	}
	var staleness time.Duration
	r.eachUpstream(l, func(upstream *link) {
		worsen(v, upstream.verdict)
		staleness = max(staleness, upstream.verdict.RPO.Value)
	})
	if o := l.origin; o.current() {
		o.samples[len(o.samples)-1].staleness = staleness
		if l.gap.level {
			l.proof.inherited = staleness
		}
	}
}

// worsen takes the worse of two verdicts into the first, and reports whether that changed it.
func worsen(v, upstream *Verdict) bool {
	before := v.RPO
	switch {
	case !upstream.RPO.Known:
		v.RPO = snapshot.Maybe[time.Duration]{}
	case v.RPO.Known:
		v.RPO.Value = max(v.RPO.Value, upstream.RPO.Value)
	}
	if upstream.Severity <= v.Severity && (v.State != Fresh || upstream.State == Fresh) {
		return v.RPO != before
	}

	if upstream.State != Fresh {
		v.State = upstream.State
	}
	if upstream.Severity >= v.Severity {
		v.Severity, v.Since, v.Cause = upstream.Severity, upstream.Since, UpstreamStale
		if upstream.State == Unverified || upstream.State == Unobserved {
			v.Cause = UpstreamUnproven
		}
		v.Next = fmt.Sprintf("Look at the link from %s to %s first.", upstream.Key.Origin, upstream.Key.Copy.Name)
	}
	v.Evidence = append(v.Evidence, fmt.Sprintf("Its origin %s is itself a copy of %s, and that link is %s (%s).",
		upstream.Key.Copy.Name, upstream.Key.Origin, upstream.State, upstream.Severity))
	return true
}
