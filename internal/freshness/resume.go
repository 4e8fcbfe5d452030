package freshness

import (
	"slices"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// Resume offers the judge what earlier runs saved, before its first gather. It takes the histories of the
// sites that it turns out to watch. To the rules of evidence, a restart is then no more than a long wait
// between two gathers.
func (j *Judge) Resume(histories []*record.History) { j.offered = slices.Clone(histories) }

// Untaken gives the histories that it has neither taken nor forgotten. A save must keep them, for another judge or a later config.
func (j *Judge) Untaken() []*record.History { return slices.Clone(j.offered) }

// unsureBefore is the time before which ages depend on how long no collector ran, while that is not known.
func (j *Judge) unsureBefore(snap *snapshot.Snapshot) snapshot.Instant {
	if !j.historyAge.Known {
		return 0
	}
	return snap.UnsureBefore
}

func (j *Judge) takeHistories(snap *snapshot.Snapshot) {
	if len(j.offered) == 0 {
		return
	}
	firstGather, estate := !j.last.began.Known(), topology.EstateOf(snap)
	// savedAt tells apart the collectors whose histories were taken.
	savedAt := map[record.Time]bool{}
	takeIf := func(ours func(*record.History) bool) {
		j.offered = slices.DeleteFunc(j.offered, func(h *record.History) bool {
			if !ours(h) {
				return false
			}
			j.Take(h)
			savedAt[h.Site.Saved] = true
			j.historyAge = snapshot.Known(max(j.historyAge.Value, snap.Began.Since(h.Site.Saved.Live())))
			return true
		})
	}
	takeIf(func(h *record.History) bool { return estate.Owns(h, firstGather) })
	// After a loss, the person on call gives only the site that is left. A failover must still know what the lost one had.
	takeIf(func(h *record.History) bool {
		return j.policy.Inventory && savedAt[h.Site.Saved] && j.origins.anyAt(h.Site.Live())
	})
	j.offered = slices.DeleteFunc(j.offered, func(h *record.History) bool { return topology.HasExpired(h.Site.Saved.Live(), snap.Began) })
	if firstGather && j.historyAge.Known {
		// What the last run saw is not of the gather before.
		j.last.began = snap.Began
	}
}

// Take adds one site's history to the memory, whosever it is. Where two collectors knew a stream, it keeps the better memory.
func (j *Judge) Take(h *record.History) {
	site := h.Site.Live()
	j.topology.RestoreTargets(&h.Site)
	// taken is the copy whose links come next, or nil if it was known better already.
	var taken *copied
	for _, line := range h.Lines {
		switch {
		case line.Connections != nil:
			j.connections.Restore(site, line.Connections)
		case line.Join != nil:
			j.topology.RestoreJoin(site, line.Join)
		case line.Domain != nil:
			j.takeDomain(line.Domain)
		case line.Required != nil:
			j.takeRequired(new(topology.Restore(line.Required)))
		case line.Promotion != nil:
			j.takePromotion(coverage.RestorePromotion(line.Promotion))
		case line.Origin != nil:
			j.takeOrigin(line.Origin)
		case line.Copy != nil:
			taken = j.takeCopy(topology.Restore(line.Copy))
		case line.Link != nil && taken != nil:
			j.takeLink(taken, line.Link)
		}
	}
	for _, c := range j.copies {
		c.shareConfig(c.Config)
	}
}

func (j *Judge) takeDomain(saved *record.Domain) {
	is := domain{inViewAt: saved.Seen.Live(), missedAt: saved.Missed.Live(), upAt: saved.Up.Live(), awaySince: saved.AwaySince.Live(), retriedBy: saved.RetriedBy.Live()}
	if have, known := j.domains[saved.Name]; !known || is.upAt > have.upAt {
		j.domains[saved.Name] = is
	}
}

func (j *Judge) takeRequired(stream *topology.Remembered) {
	if have := j.demands[stream.Key]; have == nil || stream.KnowsMoreThan(have) {
		j.demands[stream.Key] = stream
	}
}

func (j *Judge) takePromotion(p *coverage.Promotion) {
	at := slices.IndexFunc(j.promotions, func(have *coverage.Promotion) bool { return have.Promoted.Key == p.Promoted.Key })
	if at < 0 {
		j.promotions = append(j.promotions, p)
	} else if p.Promoted.KnowsMoreThan(&j.promotions[at].Promoted.Remembered) {
		j.promotions[at] = p
	}
}

func (j *Judge) takeOrigin(saved *record.Origin) {
	is := origin{Remembered: topology.Restore(&saved.Stream), timeline: evidence.RestoreTimeline(&saved.Timeline, saved.Created.Live())}
	if is.Config != nil {
		is.Config.Whole.Saved = string(saved.Config)
	}
	switch have := j.origins[is.Key]; {
	case have == nil:
		j.origins[is.Key] = &is
	case !j.last.began.Known() && is.KnowsMoreThan(&have.Remembered):
		// Links that were taken before point to it.
		*have = is
	}
	if have := j.durables.of[is.Key]; saved.Consumers != nil && saved.Consumers.Read.Live() > have.lastRead() {
		j.durables.of[is.Key] = restoreDurables(saved.Consumers)
	}
}

func (j *Judge) takeCopy(stream topology.Remembered) *copied {
	at, found := j.copies.find(stream.Key)
	switch {
	case !found:
		j.copies = slices.Insert(j.copies, at, &copied{Remembered: stream})
	case stream.KnowsMoreThan(&j.copies[at].Remembered):
		j.copies[at] = &copied{Remembered: stream}
	default:
		return nil
	}
	return j.copies[at]
}

func (j *Judge) takeLink(c *copied, saved *record.Link) {
	l := newLink(c, saved.LinkID.Live(), &j.policy)
	l.memory, l.alarm, l.cutAt = evidence.RestoreMemory(&saved.Evidence), restoreAlarm(&saved.Alarm), saved.LastCut.Live()
	l.account = restoreAccount(&saved.Budget)
	if saved.OriginKey != nil {
		l.origin = j.origins[saved.OriginKey.Live()]
	}
	if l.origin != nil {
		l.memory.Attach(&l.origin.timeline)
		l.applyPolicy(&j.policy)
	}
	if at, found := c.find(l.id); !found {
		c.links = slices.Insert(c.links, at, l)
	}
}
