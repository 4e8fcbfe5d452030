package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Needs is the costly evidence that would tell more about a link.
type Needs struct {
	SyncConsumer bool
	// Probe asks for nothing if its Copy is nil.
	Probe snapshot.ProbeRequest
}

// Needs looks ahead at whether the copy's own position will settle the link. It changes nothing.
func (m *Memory) Needs(o *Observation) Needs {
	if !o.LeaderWasRead() || o.Link == nil {
		return Needs{}
	}
	position, exact := m.Position.reported(o)
	first := !m.Position.ReadAt.Known()
	probe := snapshot.ProbeRequest{Copy: o.Copy, Origin: o.Origin, Link: o.Link}
	var needs Needs
	if o.Origin == nil {
		probe.FindPosition = !exact && (m.Position.Exact || first)
	} else {
		origin := &o.Origin.State
		probe.After = max(position, o.beforeStart())
		if m.Identity.History == o.Timeline.History && (!exact || position >= m.Position.Seq) {
			probe.After, probe.Compare = max(probe.After, m.Cover.UpTo), m.Identity.toCompare(o, position)
		}
		behind, still := probe.After < origin.LastSeq, !first && position == m.Position.Seq
		// A copy's last message can show that its origin was recreated, however level the two look.
		probe.FindPosition = !exact && (behind || first)
		if exact && !m.filtered(o) {
			probe.FindNext = behind && (still || first && o.Lag() == 0)
			// Holes, or duplicates that the copy dropped, could explain a gap that stays.
			explainable := origin.LastSeq-probe.After <= origin.Deleted() || o.dropsDuplicates()
			// An empty source is at 0, but may not tell its position once it moves.
			needs.SyncConsumer = behind && (still && explainable || !o.IsMirror() && position == 0)
		} else {
			probe.FindNext = behind
			needs.SyncConsumer = behind || first && (!exact || o.hasOwnConsumer())
		}
		probe.FindNext = probe.FindNext && origin.Messages > 0
		probe.OriginSubjects = o.Origin.HeldSubjects()
	}
	if o.hasOwnConsumer() {
		// Its filter is not in the link's config.
		probe.FindNext, probe.FindPosition = false, false
	}
	if probe.FindPosition || probe.FindNext || probe.Compare > 0 {
		needs.Probe = probe
	}
	return needs
}
