package evidence

import "github.com/natslag/natslag/internal/snapshot"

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
	removed := o.removalByPlace(seq)
	if removed == dropped && o.Origin.Config != nil && o.Origin.Config.Replaces {
		return deleted
	}
	return removed
}

// removalByPlace goes by where the vanished sequences lay, as if no message could replace another.
func (o *Observation) removalByPlace(seq uint64) removal {
	state := &o.Origin.State
	fromFront := state.DroppedUpTo() > seq || o.probe().Overtaken
	holes := state.Deleted() > 0 && state.LastSeq > seq
	switch {
	case fromFront, holes && o.originDropsAnywhere():
		return dropped
	case holes:
		return deleted
	default:
		return allHeld
	}
}

// mayHaveDroppedAfter reports whether retention can explain a sequence past seq that has vanished. A
// limit for each subject is sure to replace messages, but a stream that allows rollups may never have had one.
func (o *Observation) mayHaveDroppedAfter(seq uint64) bool {
	config := o.Origin.Config
	if o.removalByPlace(seq) != dropped {
		return false
	}
	if config == nil || config.MaxPerSubject == 0 || o.originDropsAnywhere() {
		return true
	}
	held, _ := o.Timeline.split(seq)
	oldEnough := held == nil || o.Now.Since(held.Until) >= config.MaxAge
	expired, crowdedOut := config.MaxAge > 0 && oldEnough, !config.DiscardNew && isAtLimit(config, &o.Origin.State)
	return expired || crowdedOut
}

// droppedBy gives a sequence up to which the origin had surely dropped everything at some time. It
// may have been out of view then, but a limit on count or size acts as soon as a message is accepted.
func (o *Observation) droppedBy(at snapshot.Instant) uint64 {
	config, state := o.Origin.Config, &o.Origin.State
	var upTo uint64
	if o.Timeline.Previous.Answered <= at {
		upTo = o.Timeline.Previous.DroppedUpTo()
	}
	if removesAnywhere(config) || !lastTimeIsAMessages(state) {
		return upTo
	}
	var accepted uint64
	for _, message := range ends(state) {
		by := o.acceptedAt(message.Seq, message.Time).Latest
		if by.Known() && by <= at {
			accepted = message.Seq
		}
	}
	switch {
	case config.MaxAge == 0 && accepted == state.LastSeq && isAtLimit(config, state):
		return state.DroppedUpTo()
	case config.MaxMessages > 0:
		return max(upTo, min(minus(accepted, config.MaxMessages), state.DroppedUpTo()))
	default:
		return upTo
	}
}

// ends gives the first and the last message of a stream.
func ends(state *snapshot.State) []snapshot.Message {
	return []snapshot.Message{{Seq: state.FirstSeq, Time: state.FirstTime}, {Seq: state.LastSeq, Time: state.LastTime}}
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
