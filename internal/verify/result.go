package verify

import (
	"errors"
	"slices"

	"github.com/natslag/natslag/internal/verdict"
)

// maxNamed is how many sequences of each kind a Result keeps.
const maxNamed = 10

// Tally counts messages, and keeps the origin sequences of the first few.
type Tally struct {
	Count uint64
	First []uint64
}

func (t *Tally) add(seq uint64) { t.addAll(Tally{1, []uint64{seq}}) }

func (t *Tally) addAll(other Tally) {
	t.Count += other.Count
	if len(t.First) < maxNamed {
		t.First = append(t.First, other.First...)
		slices.Sort(t.First)
		t.First = t.First[:min(len(t.First), maxNamed)]
	}
}

// Rule is one of the ways in which a stream removes or refuses a message by itself.
type Rule string

// The rules, named as in a stream's config where they have a name there.
const (
	MaxAge          Rule = "max_age"
	MaxBytes        Rule = "max_bytes"
	MaxMessages     Rule = "max_msgs"
	MaxMessageSize  Rule = "max_msg_size"
	MaxPerSubject   Rule = "max_msgs_per_subject"
	DuplicateWindow Rule = "duplicate_window"
	MessageTTL      Rule = "message_ttl"
	Rollup          Rule = "rollup"
	Consumed        Rule = "consumed"
)

// ByRule tallies messages by the rule that removed them.
type ByRule map[Rule]Tally

func (b ByRule) addAll(rule Rule, more Tally) {
	tally := b[rule]
	tally.addAll(more)
	b[rule] = tally
}

// Count is the number of messages under all rules.
func (b ByRule) Count() (count uint64) {
	for _, tally := range b {
		count += tally.Count
	}
	return count
}

// Result is what was found for one link.
type Result struct {
	Link *verdict.Verdict
	// The range of origin sequences, and how far the comparison came.
	From, To, Reached uint64
	// Alike counts the messages that both ends hold, and that are alike.
	Alike                                 uint64
	Missing, Different, Extra, Duplicated Tally
	// Collided are those of Missing whose Nats-Msg-Id another message had taken, so that the copy drops them.
	Collided Tally
	// RemovedKeys are the values that a copy of a bucket still serves, though the origin no longer has their keys.
	RemovedKeys Tally
	// RemovedFromCopy are the messages that the copy lacks because of a rule of its own.
	// Undecided are those that a rule may have removed, though nothing shows it.
	RemovedFromCopy, Undecided ByRule
	// RemovedFromOrigin counts the copy's messages that the origin no longer holds. Earlier counts those
	// from an origin that has since been made again, or from a filter that has since changed.
	RemovedFromOrigin, Earlier uint64
	// Pending counts the origin's sequences from the first message that the copy has yet to receive.
	Pending uint64
	// Err says why the comparison is not whole.
	Err error
}

// ErrInterrupted is the Err of a Result whose context ended.
var ErrInterrupted = errors.New("interrupted")

// Compared counts the messages that the copy is owed in the range, and that the origin holds.
func (r *Result) Compared() uint64 {
	return r.Alike + r.Different.Count + r.Missing.Count + r.RemovedFromCopy.Count() + r.Undecided.Count()
}

// Outcome is a Result in one word. The worst is the greatest.
type Outcome int

// The outcomes.
const (
	Same Outcome = iota
	HasMore
	CouldNotTell
	Differs
)

func (o Outcome) String() string { return [...]string{"same", "has_more", "unknown", "differs"}[o] }

// Outcome puts what is proven wrong above what was not compared.
func (r *Result) Outcome() Outcome {
	switch {
	case r.Missing.Count+r.Different.Count+r.RemovedKeys.Count > 0:
		return Differs
	case r.Err != nil, r.Pending > 0, r.Undecided.Count() > 0:
		return CouldNotTell
	case r.Extra.Count+r.Duplicated.Count > 0:
		return HasMore
	default:
		return Same
	}
}

// RefuseEmptyRun keeps a run that compared no message at all from passing, unless there was none at either end.
// Among others, a link whose origin is drained does pass: its copy lacks nothing that the origin holds.
func RefuseEmptyRun(results []*Result) {
	if slices.ContainsFunc(results, func(r *Result) bool { return r.Compared() > 0 }) {
		return
	}
	for _, r := range results {
		if r.Err == nil && r.RemovedFromOrigin+r.Earlier > 0 {
			r.Err = errors.New("nothing was compared: the origin no longer holds any of these messages")
		}
	}
}
