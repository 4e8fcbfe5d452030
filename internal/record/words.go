package record

import (
	"errors"
	"slices"
)

// Words pairs each value of one of the judge's enums with its word, so that no number of the judge's is stored.
type Words[Value comparable, Word ~string] map[Value]Word

// Value gives the zero Value for a word that was left out.
func (w Words[Value, Word]) Value(word Word) (none Value) {
	for value, has := range w {
		if has == word {
			return value
		}
	}
	return none
}

func oneOf[Word ~string](into *Word, text []byte, words ...Word) error {
	at := slices.Index(words, Word(text))
	if at < 0 {
		return errors.New("it is not a known word")
	}
	*into = words[at]
	return nil
}

// JoinKind is a word for how two sites are joined.
type JoinKind string

// The words for joins.
const (
	ByJetStream JoinKind = "jetstream"
	ByLeaf      JoinKind = "leaf"
	ByPrefix    JoinKind = "prefix"
)

// UnmarshalText refuses any other word.
func (w *JoinKind) UnmarshalText(text []byte) error {
	return oneOf(w, text, ByJetStream, ByLeaf, ByPrefix)
}

// Retention is the server's word for a retention policy.
type Retention string

// The words for retention.
const (
	Limits    Retention = "limits"
	Interest  Retention = "interest"
	WorkQueue Retention = "workqueue"
)

// UnmarshalText refuses any other word.
func (w *Retention) UnmarshalText(text []byte) error {
	return oneOf(w, text, Limits, Interest, WorkQueue)
}

// LinkKind is a word for how a copy pulls from its origin.
type LinkKind string

// The words for links.
const (
	AsMirror LinkKind = "mirror"
	AsSource LinkKind = "source"
)

// UnmarshalText refuses any other word.
func (w *LinkKind) UnmarshalText(text []byte) error { return oneOf(w, text, AsMirror, AsSource) }

// LinkState is a word for a link's condition.
type LinkState string

// The words for states.
const (
	Fresh         LinkState = "fresh"
	CatchingUp    LinkState = "catching_up"
	FallingBehind LinkState = "falling_behind"
	Stalled       LinkState = "stalled"
	Disconnected  LinkState = "disconnected"
	Diverged      LinkState = "diverged"
	NoLeader      LinkState = "no_leader"
	Unverified    LinkState = "unverified"
	Unobserved    LinkState = "unobserved"
)

// UnmarshalText refuses any other word.
func (w *LinkState) UnmarshalText(text []byte) error {
	return oneOf(w, text, Fresh, CatchingUp, FallingBehind, Stalled, Disconnected, Diverged, NoLeader, Unverified, Unobserved)
}

// Severity is a word for how bad a condition is.
type Severity string

// The words for severities.
const (
	OK       Severity = "ok"
	Unknown  Severity = "unknown"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// UnmarshalText refuses any other word.
func (w *Severity) UnmarshalText(text []byte) error {
	return oneOf(w, text, OK, Unknown, Warning, Critical)
}
