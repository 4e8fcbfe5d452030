package evidence

import (
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// mostHeldUp bounds a HeldUp. To forget an entry only makes a message look younger.
const mostHeldUp = 16

// HeldUp dates the messages that were late in reaching an origin which is itself a copy. At each entry's
// sequence, it lacked a message that had been accepted by the entry's time. The sequences rise.
type HeldUp []Checkpoint

// With adds what the origin lacks now that it ends at seq. since is 0 if it lacks nothing.
func (h HeldUp) With(seq uint64, since snapshot.Instant) HeldUp {
	h = slices.DeleteFunc(h, func(entry Checkpoint) bool { return entry.Seq >= seq || entry.At == since })
	if !since.Known() {
		return h
	}
	return append(h[:min(len(h), mostHeldUp-1)], Checkpoint{seq, since})
}

// from keeps the messages that a copy at seq has yet to get.
func (h HeldUp) from(seq uint64) HeldUp {
	for len(h) > 0 && h[0].Seq < seq {
		h = h[1:]
	}
	return h
}

// oldestAfter dates the oldest of them, or gives 0.
func (h HeldUp) oldestAfter(seq uint64) (since snapshot.Instant) {
	for _, entry := range h.from(seq) {
		since = snapshot.Earlier(since, entry.At)
	}
	return since
}
