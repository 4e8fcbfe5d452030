package coverage

import "github.com/natslag/natslag/internal/snapshot"

// Mirror is how far a promoted stream came as a mirror. Between two gathers it can copy more, be promoted
// and take messages of its own, so its last sequence is only a bound.
type Mirror struct {
	// The last sequence that it copied is between these.
	CopiedAtLeast, CopiedAtMost uint64
	// CompleteUpTo is the sequence up to which it lacked nothing, and Lacked the least that it lacked after that.
	CompleteUpTo, Lacked uint64
	Filtered             bool
	// OriginState is its origin's last from before the promotion.
	OriginState snapshot.State
}

// comparedWith narrows the bounds by the promoted stream's last message, since a mirror keeps its origin's timestamps.
func (m Mirror) comparedWith(origin *snapshot.State, last snapshot.Message) Mirror {
	switch {
	case last.Seq <= m.CopiedAtLeast, !last.Time.Known(), !origin.LastTime.Known():
	case last == lastMessage(origin):
		m.CopiedAtLeast, m.CopiedAtMost, m.Lacked = last.Seq, last.Seq, 0
	case last.Seq <= origin.LastSeq && last.Time > origin.LastTime:
		// The origin's message of that sequence is older, so this one is not a copy of it.
		m = m.noFurtherThan(last.Seq - 1)
	}
	return m
}

// sentBy narrows the bounds by an origin that is read after the promotion. A cut leaves its sync consumer behind for a while.
func (m Mirror) sentBy(origin *snapshot.Stream, copied *snapshot.StreamKey) Mirror {
	var sent snapshot.Maybe[uint64]
	for _, consumer := range origin.Consumers[copied.Name] {
		if consumer.CopyDomain == copied.Domain && consumer.CopyAccount == copied.Account {
			sent = snapshot.Known(max(sent.Value, consumer.Reached))
		}
	}
	return m.noFurtherThan(sent.Or(snapshot.Known(origin.State.LastSeq)).Value)
}

func (m Mirror) noFurtherThan(seq uint64) Mirror {
	m.CopiedAtMost = max(min(m.CopiedAtMost, seq), m.CopiedAtLeast)
	return m
}

// sequencesAfter counts those of the origin, up to its last, that a mirror which stopped at seq may lack.
func (m Mirror) sequencesAfter(seq, originLast uint64) uint64 {
	return originLast - min(originLast, max(seq, m.CompleteUpTo))
}

// leftBehind is the least number of messages that the origin had, and the mirror never got.
func (m Mirror) leftBehind() snapshot.Maybe[uint64] {
	switch sequences := m.sequencesAfter(m.CopiedAtMost, m.OriginState.LastSeq); {
	case sequences == 0:
		return snapshot.Known[uint64](0)
	case m.Filtered:
		// Only a count that was made at this very position says how many of them it was owed.
		return snapshot.Maybe[uint64]{Value: m.Lacked, Known: m.CopiedAtLeast == m.CopiedAtMost && m.Lacked > 0}
	default:
		return snapshot.Known(sequences - min(sequences, m.OriginState.Deleted()))
	}
}
