package evidence

import "github.com/natslag/natslag/internal/snapshot"

// countMissing gives the least number of holes in the copy whose messages the origin still holds. It is
// not known where a filter, another writer or the copy's own settings could explain them.
func countMissing(o *Observation, link *standing, covered cover, history HistoryMatch, was Position) snapshot.Maybe[uint64] {
	state, origin := &o.Copy.State, &o.Origin.State
	if link.filtered || history != NoSignOfOther || !o.soleWriter() || makesOwnHoles(o) {
		return snapshot.Maybe[uint64]{}
	}
	if !o.IsMirror() {
		holes := minus(state.Deleted(), origin.Deleted())
		return snapshot.Maybe[uint64]{Value: min(holes, passedAndNotHeld(o, link, covered)), Known: holes == 0 || covered.upTo > 0}
	}
	holes := holesInMirror(state, origin)
	// A message past the origin's end can have rolled up any number of those that the origin showed.
	mayBeRolledUp := holes > 0 && o.Config.Replaces && state.LastSeq > origin.LastSeq
	if link.progress.isFirst() && mayBeRolledUp {
		return snapshot.Maybe[uint64]{}
	}
	if link.progress.isFirst() {
		return snapshot.Known(holes)
	}
	// The origin may have removed a message between the two readings, and the mirror passed it. So count
	// the holes that the mirror had at its earlier reading, or those that are too many to have come about so.
	sure := holesInMirror(&snapshot.State{FirstSeq: was.FirstSeq, LastSeq: was.LastSeq, Messages: was.Messages}, origin)
	if !mayBeRolledUp {
		sure = max(sure, minus(holes, link.progress.passed.Value))
	}
	return snapshot.Known(min(holes, sure))
}

// holesInMirror leaves out every hole that can lie at one of the origin's, or outside its range. Each
// sequence past the origin's end can also have replaced a message.
func holesInMirror(mirror, origin *snapshot.State) uint64 {
	outside := minus(origin.DroppedUpTo(), mirror.DroppedUpTo()) + minus(mirror.LastSeq, origin.LastSeq)
	return minus(mirror.Deleted(), origin.Deleted()+outside)
}

// passedAndNotHeld is for a source, whose sequences are its own. It sets what the origin holds of the
// range that the link has passed against all that the copy holds.
func passedAndNotHeld(o *Observation, link *standing, covered cover) uint64 {
	state, origin := &o.Copy.State, &o.Origin.State
	passed := minus(min(covered.upTo, origin.LastSeq), origin.DroppedUpTo()+origin.Deleted())
	return minus(passed, state.Messages+link.position.LastSeq-state.LastSeq)
}

// makesOwnHoles reports whether the copy can remove a message from its middle that the origin keeps.
func makesOwnHoles(o *Observation) bool {
	copied, origin := o.Config, o.Origin.Config
	if copied.Consumed() || copied.MessageTTLs {
		return true
	}
	if !copied.Replaces {
		return false
	}
	if origin == nil || copied.Rewrite != nil || len(o.Link.Transforms) > 0 {
		return true
	}
	keepsFewer := origin.MaxPerSubject == 0 || origin.MaxPerSubject > copied.MaxPerSubject
	return copied.MaxPerSubject > 0 && keepsFewer
}
