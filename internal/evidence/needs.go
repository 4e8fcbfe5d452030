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
	var needs Needs
	if o.Origin != nil {
		needs = m.needsToCompare(o, position, exact)
		needs.SyncConsumer = needs.SyncConsumer || m.onlyConsumerTells(o)
		needs.Probe.FindOldest = m.Identity.wantsOldest(o)
		// A source's last message shows when it has started again.
		divergedSource := m.Identity.Conflict != nil && !o.IsMirror()
		needs.Probe.FindPosition = needs.Probe.FindPosition || needs.Probe.FindOldest || divergedSource
	} else if !exact {
		needs.Probe.FindPosition = m.Position.Exact || !m.Position.ReadAt.Known()
	}
	probe := &needs.Probe
	if o.hasOwnConsumer() {
		// Its filter is not in the link's config.
		probe.FindNext, probe.FindPosition, probe.FindOldest = false, false, false
	}
	if probe.FindPosition || probe.FindNext || probe.Compare > 0 {
		probe.Copy, probe.Origin, probe.Link = o.Copy, o.Origin, o.Link
	}
	return needs
}

// onlyConsumerTells reports whether the sync consumer must be read, however well the link looks. It
// has the filter and the heartbeat of one that the user made, and shows where a source really began.
func (m *Memory) onlyConsumerTells(o *Observation) bool {
	first := !m.Position.ReadAt.Known()
	if o.hasOwnConsumer() {
		return first || m.Contact.Heartbeat == 0
	}
	if o.IsMirror() {
		return false
	}
	if m.Identity.Conflict != nil {
		return true
	}
	addedToOldStream := m.Life.Young && o.Copy.State.FirstSeq > 1
	mayStartLate := addedToOldStream || o.Link.StartTime.Known()
	return first && mayStartLate
}

// needsToCompare is for a link whose origin is in view.
func (m *Memory) needsToCompare(o *Observation, position uint64, exact bool) Needs {
	origin, first := &o.Origin.State, !m.Position.ReadAt.Known()
	probe := snapshot.ProbeRequest{After: max(position, o.beforeStart()), OriginSubjects: o.Origin.HeldSubjects()}
	wentBack := exact && position < m.Position.Seq
	if m.Identity.History == o.Timeline.History && !wentBack {
		probe.After, probe.Compare = max(probe.After, m.Complete.UpTo), m.Identity.toCompare(o, position)
	}
	behind := probe.After < origin.LastSeq
	probe.FindNext = behind && origin.Messages > 0
	if !exact || m.filtered(o) {
		// A copy's last message can show that its origin was recreated, however level the two look.
		// A position past the origin's end may be out of date.
		look := probe.After != origin.LastSeq || first
		probe.FindPosition = look && !exact
		return Needs{Probe: probe, SyncConsumer: behind || probe.FindPosition}
	}

	still := !first && position == m.Position.Seq
	idle := first && o.Lag() == 0
	if !still && !idle {
		probe.FindNext = false
	}
	// Holes, or duplicates that the copy dropped, could explain a gap that stays.
	explainable := origin.LastSeq-probe.After <= origin.Deleted() || o.dropsDuplicates()
	// An empty source is at 0, but may not tell its position once it moves.
	gapStays, empty := behind && still && explainable, behind && !o.IsMirror() && position == 0
	return Needs{Probe: probe, SyncConsumer: gapStays || empty}
}
