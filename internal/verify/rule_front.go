package verify

import (
	"context"

	"github.com/natslag/natslag/internal/snapshot"
)

// droppedAtFront is for the rules that remove a stream's oldest messages: max_msgs, max_bytes and a rollup of all.
func (r *rules) droppedAtFront(ctx context.Context, a absence) (finding, error) {
	config := r.config()
	dropsOldest := !config.DiscardNew && config.MaxMessages+config.MaxBytes > 0
	if !dropsOldest && !config.Rollups {
		return finding{}, nil
	}
	front, wasBefore, err := r.front(ctx, a)
	if err != nil || !wasBefore {
		return finding{}, err
	}
	state := r.copy.stream.State
	switch {
	case config.Rollups && front.Rollup == snapshot.RollupAll:
		return finding{shown, Rollup}, nil
	case !dropsOldest:
		return finding{}, nil
	case config.MaxMessages > 0 && state.Messages >= config.MaxMessages:
		return finding{shown, MaxMessages}, nil
	case config.MaxBytes > 0:
		r.largestLacking = max(r.largestLacking, r.storedSize(a.storedAs, a.Size))
		if found := r.sizeLimit(); found.proof == shown {
			return found, nil
		}
		return finding{deferred, MaxBytes}, nil
	case state.LastSeq >= a.place+config.MaxMessages:
		// Enough messages have followed it, but the copy is not full now.
		return finding{possible, MaxMessages}, nil
	default:
		return finding{}, nil
	}
}

// front gives the copy's first message, and reports whether the absent one came before it.
func (r *rules) front(ctx context.Context, a absence) (snapshot.Stored, bool, error) {
	now, err := r.current(ctx)
	state := r.copy.stream.State
	if err != nil || a.place > state.DroppedUpTo() {
		return snapshot.Stored{}, false, err
	}
	if now.front == nil {
		front, err := r.copy.first(ctx, 1, ">")
		if err != nil {
			return front, false, err
		}
		now.front = &front
	}
	// In an aggregate the place is only a bound, and a message that is younger than the first may have left a hole.
	younger := a.age+expiryMargin < r.copy.age(state.FirstTime)
	mayBeHole := a.link.Kind == snapshot.Source && state.Deleted() > 0 && a.before > state.FirstSeq+1
	return *now.front, !mayBeHole || !younger, nil
}

// sizeLimit judges messages from before the first of a copy that has max_bytes. Which of them was the last
// to go is not known, so the copy counts as full if it has no room for the largest.
func (r *rules) sizeLimit() finding {
	config, state := r.config(), r.copy.stream.State
	largest := max(r.largestHeld, r.largestLacking+r.addedBySource, 1)
	switch {
	case state.Messages > 0 && state.Bytes+largest > config.MaxBytes:
		return finding{shown, MaxBytes}
	case state.LastSeq > config.MaxBytes/largest:
		return finding{possible, MaxBytes}
	case config.MaxMessages > 0 && state.LastSeq > config.MaxMessages:
		return finding{possible, MaxMessages}
	default:
		return finding{}
	}
}

// storedSize is what a message counts towards max_bytes, at most.
func (r *rules) storedSize(subject string, size uint64) uint64 {
	const inFile, inMemory = 34, 16
	size += uint64(len(subject))
	if r.config().InMemory {
		return size + inMemory
	}
	return size + inFile
}

func (r *rules) noteHeld(message snapshot.Stored) {
	r.largestHeld = max(r.largestHeld, r.storedSize(message.Subject, message.Size))
}

// notePair learns how much a source's header adds to a message.
func (r *rules) notePair(want, have snapshot.Stored) {
	r.addedBySource = max(r.addedBySource, have.Size-min(have.Size, want.Size))
}
