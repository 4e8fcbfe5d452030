package chaos_test

import (
	"fmt"
	"time"
)

// budgetTimes is over_budget_seconds and unknown_seconds.
type budgetTimes struct{ over, unknown time.Duration }

// account sets a link's counters beside the truth, from the start of one fault to the start of the next.
type account struct {
	// At the last gather, which ended at `at`, the counters were last.
	at   time.Time
	last budgetTimes
	// wasWell and isOver say how the link truly stood then.
	wasWell, isOver bool

	counted budgetTimes
	// The time over the budget is between surelyOver and maybeOver. The collector could prove provablyOver of it.
	provablyOver, surelyOver, maybeOver time.Duration
	unwell                              time.Duration
	// slack is the longest that two gathers have taken.
	slack time.Duration
}

func (a account) String() string {
	return fmt.Sprintf("counted %s over and %s unknown; truly %s to %s over, %s of it provably, and %s unwell",
		a.counted.over, a.counted.unknown, a.surelyOver, a.maybeOver, a.provablyOver, a.unwell)
}

// nextAccount adds the time since the last gather.
func (m *moment) nextAccount() account {
	a := m.account
	trouble, wiped := m.truth.worstTrouble(m.twoAgo, m.gather.to), m.brokenByWipe()
	isWell := trouble == 0 && !wiped
	if a.wasWell && !isWell {
		a = account{at: a.at, last: a.last}
	}
	oldest := m.oldestLacking()
	a.wasWell, a.isOver = isWell, oldest != nil && m.gather.from.Sub(oldest.acked) > m.budget()
	a.slack = max(a.slack, m.gather.to.Sub(m.twoAgo))

	if !a.at.IsZero() {
		span := m.gather.to.Sub(a.at)
		a.counted.over += m.counters.over - a.last.over
		a.counted.unknown += m.counters.unknown - a.last.unknown
		if !isWell {
			a.unwell += span
		}
		if wiped || trouble >= m.budget()-heartbeat {
			a.maybeOver += span
		}
		if a.isOver && !m.mayMistakeHeartbeat(oldest) {
			over := min(span, m.gather.from.Sub(oldest.acked)-m.budget())
			a.surelyOver += over
			if m.canProveLack(oldest) {
				a.provablyOver += over
			}
		}
	}
	a.at, a.last = m.gather.to, m.counters
	return a
}

// canProveLack reports whether the collector saw the message come, reads both ends, and has no other way to explain the gap.
func (m *moment) canProveLack(oldest *owed) bool {
	murky := m.truth.any(func(f *feed) bool { return f.filtered || !f.keepsAll })
	bothRead := m.hasBehind && m.state != stateNoLeader && m.state != stateUnobserved
	// Ordinary users cannot read a follower, so they do not see where a chain's middle stood without its leader.
	heldUpUnseen := m.onlyUsers && m.upstreamUnreadableAt.After(oldest.sent)
	return bothRead && !murky && !heldUpUnseen && !m.hasNoPosition() && m.firstSeen.Before(oldest.sent)
}

func (m *moment) checkAccount() (found []finding) {
	a := m.account
	if a.isOver {
		found = append(found, overBudget)
	}
	tooLittle := a.counted.over+a.counted.unknown < a.surelyOver-a.slack || a.counted.over < a.provablyOver-a.slack
	tooMuch := a.counted.over > a.maybeOver+a.slack
	// A link with no position has no recovery point, however well it is.
	tooVague := !m.hasNoPosition() && a.counted.unknown > a.unwell+a.slack
	if tooLittle || tooMuch || tooVague {
		found = append(found, miscounted)
	}
	return found
}
