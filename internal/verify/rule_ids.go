package verify

import (
	"context"
	"hash/maphash"

	"github.com/natslag/natslag/internal/snapshot"
)

// maxIDs bounds each of two generations of remembered ids.
const maxIDs = 1 << 16

// recentIDs walks the copy a second time for the ids of its messages, from when that is first needed.
type recentIDs struct {
	messages *cursor
	// ahead is a message that was read, and lies past what was asked for.
	ahead        snapshot.Stored
	seed         maphash.Seed
	newer, older map[uint64]idHolder
	// olderUpTo is the time of the last message in older, and forgottenUpTo that of the last that was dropped.
	olderUpTo, forgottenUpTo snapshot.Stamp
}

// idHolder is the message that took an id.
type idHolder struct {
	fingerprint uint64
	time        snapshot.Stamp
}

// fingerprint leaves out the headers, which a publisher may order or stamp anew when it tries again.
func (ids *recentIDs) fingerprint(subject string, payload uint64) uint64 {
	return maphash.String(ids.seed, subject) ^ payload
}

// duplicate looks for the message's id among those that the copy stored within its duplicate window, from any writer.
// It excuses the message only if the one that took the id is the same message.
func (r *rules) duplicate(ctx context.Context, a absence) (finding, error) {
	window := r.config().DuplicateWindow
	if a.link.Kind == snapshot.Mirror || a.ID == 0 || window == 0 {
		return finding{}, nil
	}
	if r.ids == nil {
		start, err := r.windowStart(ctx)
		if err != nil {
			return finding{}, err
		}
		r.ids = &recentIDs{messages: r.copy.walk(start, 0, ">"), seed: maphash.MakeSeed(), newer: map[uint64]idHolder{}}
	}
	if err := r.ids.readUpTo(ctx, a.before-1); err != nil {
		return finding{}, err
	}
	holder, found := r.ids.newer[a.ID]
	if !found {
		holder, found = r.ids.older[a.ID]
	}
	inWindow := func(stored snapshot.Stamp) bool { return r.copy.age(stored) <= a.age+window }
	switch {
	case !found && r.ids.forgottenUpTo.Known() && inWindow(r.ids.forgottenUpTo):
		return finding{possible, DuplicateWindow}, nil
	case !found || !inWindow(holder.time):
		return finding{}, nil
	case holder.fingerprint == r.ids.fingerprint(a.storedAs, a.Payload):
		return finding{shown, DuplicateWindow}, nil
	default:
		return finding{collision, DuplicateWindow}, nil
	}
}

func (ids *recentIDs) readUpTo(ctx context.Context, seq uint64) error {
	ids.messages.to = max(ids.messages.to, ids.messages.stream.State.LastSeq)
	for {
		if ids.ahead.Seq == 0 {
			var err error
			if ids.ahead, err = ids.messages.next(ctx); err != nil {
				return err
			}
		}
		if ids.ahead.Seq == 0 || ids.ahead.Seq > seq {
			return nil
		}
		ids.remember(ids.ahead)
		ids.ahead = snapshot.Stored{}
	}
}

func (ids *recentIDs) remember(message snapshot.Stored) {
	if message.ID == 0 {
		return
	}
	ids.newer[message.ID] = idHolder{ids.fingerprint(message.Subject, message.Payload), message.Time}
	if len(ids.newer) >= maxIDs {
		ids.newer, ids.older = map[uint64]idHolder{}, ids.newer
		ids.forgottenUpTo, ids.olderUpTo = ids.olderUpTo, message.Time
	}
}

// windowStart gives a sequence of the copy from a whole duplicate window before the first that is compared.
func (r *rules) windowStart(ctx context.Context) (uint64, error) {
	first := r.copy.stream.State.FirstSeq
	if r.start <= first {
		return first, nil
	}
	start, err := r.copy.first(ctx, r.start, ">")
	for back := uint64(longestLane); err == nil && back < r.start-first; back *= 2 {
		var earlier snapshot.Stored
		earlier, err = r.copy.first(ctx, r.start-back, ">")
		if start.Time.Sub(earlier.Time) > r.config().DuplicateWindow {
			return earlier.Seq, err
		}
	}
	return first, err
}
