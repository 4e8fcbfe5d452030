package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// candidateRetry spaces the costly searches for an origin that only a sync consumer can identify.
const candidateRetry = time.Minute

// Wants lists the costly evidence that would tell more. A link that is proven without it asks for none.
func (r *Round) Wants() snapshot.Wants {
	r.resolve()
	var wants snapshot.Wants
	asked := map[*snapshot.Stream]bool{}
	askConsumers := func(origin *snapshot.Stream) {
		if !asked[origin] {
			asked[origin], wants.Consumers = true, append(wants.Consumers, origin)
		}
	}
	feeding := r.feedingReported()
	for _, l := range r.ordered {
		if !l.reported && !feeding[l] || !l.led() || l.entry == nil {
			continue
		}
		if l.origin == nil && l.consumerNamesCopy() && len(l.finding.Candidates) > 0 &&
			(l.askedCandidates.IsZero() || age(l.now, l.askedCandidates) > candidateRetry) {
			l.askedCandidates = l.now
			for _, candidate := range l.finding.Candidates {
				askConsumers(candidate)
			}
		}
		if !l.origin.current() {
			continue
		}
		consumers, probe := l.needs()
		if consumers && l.consumerNamesCopy() {
			askConsumers(l.origin.stream)
		}
		if probe != nil && r.policy.ProbeMessages && l.entry.Consumer == "" {
			wants.Probes = append(wants.Probes, *probe)
		}
	}
	return wants
}

func (l *link) consumerNamesCopy() bool {
	host := l.stream.Host()
	return host == nil || host.NamesConsumers
}

// needs looks ahead at whether the copy's own position will settle the link in this round.
func (l *link) needs() (consumers bool, probe *snapshot.ProbeRequest) {
	head := l.origin.latest.State
	position, known := l.ownPosition()
	covered := max(position, l.beforeStart())
	if l.originEpoch == l.origin.epoch && (!known || position >= l.progress.position.Value) {
		covered = max(covered, l.proof.covered)
	}
	first := l.progress.readings == 0
	// A copy's last message can show that its origin was recreated, however level the two look.
	if (head.Messages == 0 || covered >= head.LastSeq) && (known || !first) {
		return false, nil
	}

	consumers = true
	if known && !l.filtered() {
		still := !first && position == l.progress.position.Value
		if !still && (!first || l.lag() > 0) {
			return false, nil
		}
		// Deletes, or duplicates that the copy dropped, could explain a gap that stays.
		consumers = still && (head.LastSeq-covered <= head.Deleted() || !l.soleWriter())
	}
	return consumers, &snapshot.ProbeRequest{Copy: l.stream, Origin: l.origin.stream, Link: l.entry, FindPosition: !known, After: covered}
}

// feedingReported gives the links that are not reported, but that a reported one depends on.
func (r *Round) feedingReported() map[*link]bool {
	feeding := map[*link]bool{}
	var visit func(*link)
	visit = func(l *link) {
		for _, upstream := range r.byCopy[l.origin] {
			if !upstream.reported && !feeding[upstream] {
				feeding[upstream] = true
				visit(upstream)
			}
		}
	}
	if len(r.byCopy) > 0 {
		for _, l := range r.ordered {
			if l.reported {
				visit(l)
			}
		}
	}
	return feeding
}
