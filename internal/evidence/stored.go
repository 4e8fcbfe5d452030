package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Bounds is a count that is not known exactly.
type Bounds struct{ Least, Most uint64 }

func exactly(count uint64) Bounds { return Bounds{count, count} }

func (b Bounds) plus(more Bounds) Bounds { return Bounds{b.Least + more.Least, b.Most + more.Most} }

// less gives what can be left when taken is taken away.
func (b Bounds) less(taken Bounds) Bounds {
	return Bounds{minus(b.Least, taken.Most), minus(b.Most, taken.Least)}
}

// storedBetween counts the messages that the link stored between two readings of the copy. Every
// step takes this count. Where the copy has other writers, its growth is only an upper bound.
func storedBetween(o *Observation, was, now Position, passed snapshot.Maybe[uint64]) Bounds {
	grown := minus(now.LastSeq, was.LastSeq)
	switch {
	case o.IsMirror():
		return storedByMirror(o.Config, was, now)
	case o.soleWriter():
		return exactly(grown)
	case passed.Known:
		least := min(passed.Value, 1)
		return Bounds{least, max(least, min(passed.Value+was.Uncounted, grown))}
	default:
		return Bounds{0, grown}
	}
}

// uncounted carries a shortage over to the next reading, since a source's `seq` can run ahead of its
// copy's state. The carry ends when the link stands still, so that other writers do not pay it off.
func uncounted(o *Observation, was, now Position, moved progress) uint64 {
	switch {
	case o.soleWriter():
		return 0
	case moved.isFirst():
		return minus(now.Seq, now.LastSeq)
	case moved.passed.Value > 0:
		return minus(was.Uncounted+moved.passed.Value, moved.stored.Most)
	default:
		return 0
	}
}

// storedByMirror goes by the count of messages, since a mirror also takes the sequences that it skips.
func storedByMirror(config *snapshot.Config, was, now Position) Bounds {
	stored := Bounds{minus(now.Messages, was.Messages), minus(now.LastSeq, was.LastSeq)}
	if removesAnywhere(config) {
		return stored
	}
	// Any other copy loses messages only from its start, and new ones only to a limit.
	removed := minus(now.FirstSeq, max(was.FirstSeq, 1))
	if !config.HasLimit() && now.Messages > 0 && was.Messages == 0 {
		removed = 0
	}
	stored.Most = min(stored.Most, minus(now.Messages+removed, was.Messages))
	return stored
}

// removesAnywhere reports whether a stream's own settings can remove a message while older ones stay.
func removesAnywhere(config *snapshot.Config) bool {
	return config == nil || config.Replaces || config.Consumed() || config.MessageTTLs
}

// countsExactly reports whether the most that the link can have stored is also what it did store.
func countsExactly(o *Observation) bool {
	if o.IsMirror() {
		return !removesAnywhere(o.Config)
	}
	return o.soleWriter()
}
