package evidence

// removal is what can have become of the origin's sequences past some point.
type removal int

const (
	allHeld removal = iota
	// deleted is by a user, or by a newer value.
	deleted
	// dropped is by the origin's retention.
	dropped
)

func (o *Observation) removalAfter(seq uint64) removal {
	state := &o.Origin.State
	fromFront := state.DroppedUpTo() > seq || o.probe().Overtaken
	holes := state.Deleted() > 0 && state.LastSeq > seq
	switch {
	case !fromFront && !holes:
		return allHeld
	case o.Origin.Config != nil && o.Origin.Config.Replaces, !fromFront && !o.originDropsAnywhere():
		return deleted
	default:
		return dropped
	}
}

// originReplaces errs towards true, which counts fewer losses.
func (o *Observation) originReplaces() bool {
	return o.Origin.Config == nil || o.Origin.Config.Replaces
}

// originDropsAnywhere is true where a hole is a message that was consumed or expired, not one that a user deleted.
func (o *Observation) originDropsAnywhere() bool {
	config := o.Origin.Config
	if config == nil {
		return false
	}
	return config.Consumed() || config.MessageTTLs
}

// droppedAfter counts the sequences past seq that the origin's retention has surely removed.
func (o *Observation) droppedAfter(seq uint64) uint64 {
	state := &o.Origin.State
	if o.originDropsAnywhere() {
		return max(minus(state.DroppedUpTo(), seq), minus(state.LastSeq, seq+state.Messages))
	}
	return minus(state.DroppedUpTo(), seq)
}
