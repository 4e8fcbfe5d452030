package chaos_test

import (
	"cmp"
	"slices"
	"time"
)

// finding is something that is counted for each link in each gather.
type finding string

// Any of these fails the run.
const (
	// vanished is a link with no point, which the collector had reported or could plainly see.
	vanished finding = "vanished"
	// stray is a second point for one link, or a point for a link that does not exist.
	stray      finding = "stray"
	falseFresh finding = "false fresh"
	// silentLoss is an ok point for a link that lost a message while this collector watched.
	silentLoss finding = "silent loss"
	// missedWipe is an ok point for a link that did not copy what its origin stored after it was wiped.
	missedWipe  finding = "missed wipe"
	understated finding = "RPO too low"
	falseAlarm  finding = "false alarm"
	// lateAlarm is a point with no alarm, though a message has been lacking for longer than the threshold.
	lateAlarm finding = "late alarm"
	// falseDoubt is a healthy link that is said to have possibly skipped messages, when nothing hid whether it had.
	falseDoubt finding = "false doubt"
	// wokeSomeone is an alarm for an edge that is within its allowance, and not near a loss.
	wokeSomeone finding = "alarm in allowance"
	// unforeseen is a point with no alarm, just before an edge's limits dropped a message that the hub lacked.
	unforeseen finding = "unforeseen loss"
	// miscounted is a point whose counters of the RPO budget are more than two gathers from the truth.
	miscounted finding = "budget miscounted"
)

var failures = []finding{vanished, stray, falseFresh, silentLoss, missedWipe, understated, falseAlarm, lateAlarm, falseDoubt, wokeSomeone, unforeseen, miscounted}

func isFailure(f finding) bool { return slices.Contains(failures, f) }

// These are wrong results that docs/known-limits.md admits to, each within its limits.
const (
	// lingering would be a falseAlarm, but for an election at a copy whose position cannot be read.
	lingering finding = "lingering"
	// unbelieved would be a falseAlarm, but the link's messages cannot be seen, so its contact must first hold for some gathers.
	unbelieved finding = "unbelieved"
	// relapsed would be a falseAlarm, but the link was well only between two gathers, so its clock ran on.
	relapsed finding = "relapsed"
	// coldElection would be a falseAlarm, but the collector started just after an election that the server does not date.
	coldElection finding = "cold election"
	// heldUp would be a falseFresh or too low an RPO, but it is the one kind of link on which a heartbeat can mislead.
	heldUp finding = "held up"
	// unseen would be a lateAlarm, but a copy on the way had no leader to read, and the clock does not start until it is read.
	unseen finding = "unseen"
	// unprovable would be a lateAlarm, but the link was in contact and this reader cannot see its position,
	// or a wiped origin may yet be a stale leader.
	unprovable finding = "unprovable"
	// allowed would be a lateAlarm, but the edge may be away, or has only just returned.
	allowed finding = "allowed"
	// inDoubt would be a falseDoubt, but the origin dropped messages before a gather saw them arrive.
	inDoubt finding = "in doubt"
)

var excuses = []finding{lingering, unbelieved, relapsed, coldElection, heldUp, unseen, unprovable, allowed, inDoubt}

// These show that the rules had something to bite on.
const (
	point finding = "points"
	// lacking is a point whose copy lacked a message older than two gathers, and overdue one that needs an alarm.
	lacking finding = "lacking"
	overdue finding = "overdue"
	// overBudget is a point that lacked a message older than the budget, and nearLoss one that was about to lose one.
	overBudget finding = "over budget"
	nearLoss   finding = "near a loss"
	// healthy is a point whose link had been well for some time.
	healthy        finding = "healthy"
	healthyUnknown finding = "healthy and unknown"
)

// The numbers of docs/freshness.md and docs/known-limits.md.
const (
	stateFresh, stateCatchingUp, stateDisconnected, stateDiverged = 0, 1, 4, 5
	stateNoLeader, stateUnverified, stateUnobserved               = 6, 7, 8
	severityOK, severityUnknown, warning, critical                = 0, 1, 2, 3

	lossWarning = 10 * time.Minute
	// heartbeat is how long before a fault the last contact can have been.
	heartbeat = time.Second
	// longestLinger is how long an election can make an alarm outlast a recovery.
	longestLinger = 2 * time.Second
	// staleLeader is how long a replicated origin must end before its copy does, to be taken for another.
	staleLeader = 30 * time.Second
	// longestTrial is in gathers.
	longestTrial = 4
)

// settled is how long a link must have been well to count as healthy.
const settled = 10 * time.Second

// reader is what the rules must know of a collector.
type reader struct {
	interval time.Duration
	// threshold is both warning_after and critical_after.
	threshold time.Duration
	// provesAll is false before 2.14 without probes, where only an unfiltered mirror has a position.
	provesAll        bool
	probes, hasState bool
	// onlyUsers is true with no monitoring data, and undatedElections where the copies' servers are before 2.12.
	onlyUsers, undatedElections bool
	// headroom is headroom_critical, in a fleet.
	headroom time.Duration
}

// budget is rpo_budget. It is past the threshold, so that it raises no alarm of its own.
func (r reader) budget() time.Duration { return r.threshold * 3 / 2 }

// lossNoticed is the time that natslag has to count a loss, once the copy has passed it.
func (r reader) lossNoticed() time.Duration { return 2*r.interval + 3*time.Second }

// said is what a collector said of one link in one gather.
type said struct {
	state, severity   int64
	rpo               time.Duration
	hasRPO, hasBehind bool
	counters          budgetTimes
	cause             string
}

// moment is one link in one gather, with all that its rules need.
type moment struct {
	reader
	said
	truth  truth
	gather period
	// earlier counts the gathers of this process before this one, and twoAgo is when the last but one of them began.
	earlier int
	twoAgo  time.Time
	// upstreamUnreadableAt is the latest unreadableAt of the links that feed its origin.
	upstreamUnreadableAt time.Time
	past
}

// past is what this process said of the link in earlier gathers.
type past struct {
	firstSeen, unverifiedAt time.Time
	// unreadableAt is the last gather, before the trouble clock started, in which the copy had no leader to read.
	unreadableAt time.Time
	// unwellSince is when the trouble began that every gather since has fallen in. It is zero after one that did not.
	unwellSince time.Time
	// timing is true while the trouble clock runs, and alarmed if the last gather gave a warning or a critical.
	timing, alarmed bool
	account         account
}

// next gives the past of the link's next moment.
func (m *moment) next() past {
	next := m.past
	next.alarmed, next.unwellSince = m.severity >= warning, m.neverSeenWellSince()
	switch m.state {
	case stateFresh:
		next.timing = false
	case stateUnverified:
		next.timing, next.unverifiedAt = false, m.gather.to
	case stateUnobserved:
		if !m.timing && m.unreadable() {
			next.unreadableAt = m.gather.to
		}
	default:
		next.timing = true
	}
	return next
}

// findings sets what was said against the truth.
func (m *moment) findings() []finding {
	found := slices.Concat([]finding{point}, m.checkLacking(), m.checkAlarm(), m.checkHealthy(), m.checkForesight(), m.checkAccount())
	if m.severity == severityOK && m.truth.lostAny(m.watchedLoss) {
		found = append(found, silentLoss)
	}
	if m.severity == severityOK && m.truth.lostAny(m.showsWipe) {
		found = append(found, missedWipe)
	}
	return found
}

// oldestLacking leaves out a history that was wiped before a collector with no state file started.
func (m *moment) oldestLacking() *owed {
	var started time.Time
	if !m.hasState {
		started = m.firstSeen
	}
	return m.truth.oldestLacking(m.gather, started)
}

// checkLacking applies the rules for a copy that lacks a message.
func (m *moment) checkLacking() []finding {
	oldest := m.oldestLacking()
	if oldest == nil {
		return nil
	}
	found := m.checkAge(oldest)
	if m.mayMistakeHeartbeat(oldest) && slices.ContainsFunc(found, isFailure) {
		return []finding{heldUp}
	}
	return found
}

// mayMistakeHeartbeat reports whether the message was sent over a throttled wire, to a filtered source that shares its copy.
func (m *moment) mayMistakeHeartbeat(oldest *owed) bool {
	return !m.probes && m.truth.any(func(f *feed) bool { return f.filtered && f.shared && f.slowedAt(oldest.sent) })
}

func (m *moment) checkAge(oldest *owed) (found []finding) {
	if m.hasRPO && m.rpo < m.gather.from.Sub(oldest.acked) {
		found = append(found, understated)
	}
	if !oldest.acked.Before(m.twoAgo) {
		return found
	}
	found = append(found, lacking)
	if m.state == stateFresh {
		found = append(found, falseFresh)
	}
	due := m.twoAgo.Add(-m.threshold)
	if !oldest.acked.Before(due) || !m.firstSeen.Before(due) {
		return found
	}
	return slices.Concat(found, []finding{overdue}, m.checkOverdue(due))
}

// checkOverdue asks for an alarm, since the copy has lacked a message since before due.
func (m *moment) checkOverdue(due time.Time) []finding {
	unproven := m.state == stateUnverified || m.unverifiedAt.After(due)
	switch {
	case m.severity >= warning:
		return nil
	case m.truth.any(m.mayBeQuiet):
		return []finding{allowed}
	case m.state == stateUnobserved && m.alarmed:
		// A link that cannot be read must keep the alarm that it had.
		return []finding{lateAlarm}
	case m.unreadable(), m.unreadableAt.After(due), m.upstreamUnreadableAt.After(due):
		return []finding{unseen}
	case m.mayBeStaleLeader():
		return []finding{unprovable}
	case unproven && m.hasNoPosition() && !m.severedThrough(period{due, m.gather.to}):
		return []finding{unprovable}
	default:
		return []finding{lateAlarm}
	}
}

// mayBeStaleLeader reports whether the collector has only just started, and finds a replicated origin wiped.
func (m *moment) mayBeStaleLeader() bool {
	justStarted := !m.hasState && m.twoAgo.Sub(m.firstSeen) < staleLeader
	return justStarted && m.truth.any(func(f *feed) bool { return f.replicated && f.wipedBefore(m.firstSeen) })
}

// checkAlarm asks for the reason behind a warning or a critical.
func (m *moment) checkAlarm() []finding {
	lingered := period{m.twoAgo.Add(-longestLinger), m.gather.to}
	// A link that cannot be read keeps the alarm that it had, which may be from the state file.
	hadAlarm := m.alarmed || m.earlier == 0
	switch {
	case m.severity < warning, m.brokenByWipe():
		return nil
	case m.severity == warning && m.truth.lostAny(m.recentLoss):
		return nil
	case m.truth.any(m.shortOfHeadroom):
		return nil
	case m.truth.any(m.mustBeQuiet):
		return []finding{wokeSomeone}
	case m.state == stateUnobserved && hadAlarm, m.longInTroubleSince(m.twoAgo):
		return nil
	case m.hasNoPosition() && m.longInTroubleSince(lingered.from) && m.electedIn(lingered):
		return []finding{lingering}
	case m.isOnTrial():
		return []finding{unbelieved}
	case !m.neverSeenWellSince().IsZero() && m.gather.to.Sub(m.neverSeenWellSince()) >= m.threshold-heartbeat:
		return []finding{relapsed}
	case m.startedAfterAnElection():
		return []finding{coldElection}
	default:
		return []finding{falseAlarm}
	}
}

// neverSeenWellSince is zero if the link is well at this gather.
func (m *moment) neverSeenWellSince() time.Time {
	trouble := m.truth.worstTrouble(m.gather.from, m.gather.from)
	if trouble <= 2*prompt && !m.severedThrough(m.gather) {
		return time.Time{}
	}
	return cmp.Or(m.unwellSince, m.gather.from.Add(-trouble))
}

// isOnTrial reports whether the clock only runs on, for a shared source with no position that has at no time been well for long.
func (m *moment) isOnTrial() bool {
	hidden := m.hasNoPosition() && m.truth.any(func(f *feed) bool { return f.shared })
	if !hidden || !m.timing {
		return false
	}
	trial := longestTrial*m.interval + prompt
	for at := m.gather.from; m.gather.from.Sub(at) < m.threshold-heartbeat; at = at.Add(-prompt) {
		if m.truth.worstTrouble(at.Add(-trial), at) == 0 {
			return false
		}
	}
	return m.state == stateDisconnected || m.state == stateNoLeader
}

func (m *moment) startedAfterAnElection() bool {
	cold := m.undatedElections && !m.hasState && m.gather.from.Sub(m.firstSeen) < m.threshold
	return cold && m.state == stateDisconnected && m.electedIn(period{m.firstSeen.Add(-m.threshold), m.firstSeen})
}

// checkHealthy applies the rules for a link that is well.
func (m *moment) checkHealthy() []finding {
	if m.earlier < 2 || m.truth.lostAny(m.recentLoss) || m.truth.worstTrouble(m.gather.from.Add(-settled), m.gather.to) > 0 {
		return nil
	}
	switch {
	case m.severity != severityUnknown:
		return []finding{healthy}
	case m.cause != "possibly_skipped":
		return []finding{healthy, healthyUnknown}
	case m.truth.any(m.hidesLoss):
		return []finding{healthy, inDoubt}
	default:
		return []finding{healthy, falseDoubt}
	}
}

// unreadable reports whether the link is unobserved, and the polls too found no leader.
func (m *moment) unreadable() bool {
	return m.state == stateUnobserved && m.electedIn(period{m.twoAgo, m.gather.to})
}

func (m *moment) hasNoPosition() bool {
	needsMore := m.truth.any(func(f *feed) bool { return f.source || f.filtered })
	return needsMore && !m.provesAll
}

func (m *moment) electedIn(p period) bool {
	return m.truth.any(func(f *feed) bool { return f.electedIn(p) })
}

func (m *moment) severedThrough(p period) bool {
	return m.truth.any(func(f *feed) bool { return f.severedThrough(p) })
}

func (m *moment) longInTroubleSince(from time.Time) bool {
	return m.truth.worstTrouble(from, m.gather.to) >= m.threshold-heartbeat
}

// brokenByWipe reports whether the link has yet to get over a wipe of its origin, which is critical at once.
func (m *moment) brokenByWipe() bool {
	return m.truth.any(func(f *feed) bool {
		if !f.wipedBefore(m.gather.to) {
			return false
		}
		// A link that starts again loses nothing of the new history, and is well once its messages flow.
		unwellEverSince := f.trouble(m.twoAgo) >= m.twoAgo.Sub(f.lastWipe(m.gather.to))
		return unwellEverSince || slices.ContainsFunc(f.lost, func(lost *owed) bool { return f.wipedBefore(lost.sent) })
	})
}

// recentLoss reports whether a lost message may still be a warning.
func (m *moment) recentLoss(_ *feed, lost *owed) bool {
	stillCounts := lost.passedBy.IsZero() || m.gather.from.Sub(lost.passedBy) < lossWarning+m.lossNoticed()
	return lost.sent.Before(m.gather.to) && stillCounts
}

// watchedLoss reports whether a lost message must show in this gather.
func (m *moment) watchedLoss(f *feed, lost *owed) bool {
	// A message that was published and wiped between two gathers leaves no trace.
	traceless := f.wipedSoonAfter(lost, 2*m.interval)
	if lost.deleted || traceless || lost.passedBy.IsZero() || !lost.sent.After(m.firstSeen) {
		return false
	}
	return m.gather.from.Sub(lost.passedBy) > m.lossNoticed() && m.gather.to.Sub(lost.sent) < lossWarning
}

// showsWipe reports whether a lost message is from after a wipe that must show in this gather.
func (m *moment) showsWipe(f *feed, lost *owed) bool {
	// Among other writers' messages, only a collector that saw the first history can tell it from the second.
	// Nor can ordinary users date the messages of a replicated origin.
	undated := m.onlyUsers && f.source && f.replicated
	hidden := (f.shared || undated) && f.lastWipe(lost.sent).Before(m.firstSeen)
	forgiven := f.source && m.gather.to.Sub(lost.sent) >= lossWarning
	traceless := f.wipedSoonAfter(lost, 2*m.interval)
	shows := f.wipedBefore(lost.sent) && lost.acked.Before(m.twoAgo) && !hidden && !forgiven && !traceless
	// A jump is a skip like any other, of which a later collector finds no trace.
	return shows && !f.jumpedBefore(lost, m.firstSeen)
}

// hidesLoss reports whether the collector has had, in the last ten minutes, no way to tell that a feed lost nothing.
func (m *moment) hidesLoss(f *feed) bool {
	lately := period{m.gather.from.Add(-lossWarning - m.lossNoticed()), m.gather.to}
	cannotCount := f.filtered || f.shared || m.hasNoPosition()
	someVanished := f.droppedOnTheWay(lately, m.interval) || f.lastWipe(lately.to).After(lately.from)
	if f.source && m.hasNoPosition() && !f.keepsAll {
		// No gather sees any of its messages arrive, so each interruption leaves a doubt.
		return slices.ContainsFunc(f.faults, func(one fault) bool { return lately.overlaps(period{one.from, one.to}) })
	}
	return cannotCount && someVanished
}
