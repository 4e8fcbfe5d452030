package chaos_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// These tests score made-up runs, with no server. They show that each rule can fail, and where each excuse ends.

// at is so many seconds into a made-up run.
func at(seconds float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// scenario is one link, whose origin takes a message at each whole second. A gather follows each by half a second.
type scenario struct {
	why string
	// seconds is the run's length. The default is a minute.
	seconds int
	// The messages from second 20 until heldUntil arrive only then.
	heldUntil int
	// lost has the seconds whose messages never arrive.
	lost []int
	// with changes the truth, and as changes the reader, which proves all and has a threshold of 10 s.
	with func(*feed)
	as   func(*reader)
	// says has what the collector reports. Elsewhere the link is fresh, or unknown while it is held up.
	says []saying
	// counts gives the counters of the RPO budget at a second. By default they are true.
	counts func(second int) (over, unknown int)
	// restartAt, if set, is the second at which the collector restarts.
	restartAt int
	// noGathers has seconds at which the collector does not gather.
	noGathers []int
	// chained adds a copy of the copy, which has the same truth and severity, and is unverified in place of any trouble.
	chained bool
	// want counts the failures and the excuses.
	want map[finding]int
}

const heldFrom = 20

// saying is a report in the gathers from one second until another. It has a true RPO, unless it sets one.
type saying struct {
	from, until     int
	state, severity int
	cause           string
	rpo             float64
	// points is 1 by default, and none for no point at all.
	points int
}

const none = -1

func (s *scenario) held(second int) bool { return second >= heldFrom && second < s.heldUntil }

func (s *scenario) feed() *feed {
	f := &feed{}
	if s.heldUntil > 0 {
		f.faults = []fault{{from: at(heldFrom - 0.1), mayBeFrom: at(heldFrom - 0.1), to: at(float64(s.heldUntil))}}
	}
	var lastSeq uint64
	for second := range s.seconds + 1 {
		now, arrival := float64(second), float64(second)
		if s.held(second) {
			arrival = float64(s.heldUntil)
		} else {
			lastSeq = uint64(second + 1)
		}
		f.messages = append(f.messages, owed{
			publish: &publish{seq: uint64(second + 1), sent: at(now), acked: at(now + 0.01)},
			lost:    slices.Contains(s.lost, second), passedAt: uint64(second + 1), passedBy: at(arrival + 0.1),
		})
		f.polls = append(f.polls, poll{asked: at(now + 0.7), answered: at(now + 0.71), lastSeq: lastSeq})
	}
	for _, second := range s.lost {
		f.lost = append(f.lost, &f.messages[second])
	}
	if s.with != nil {
		s.with(f)
	}
	return f
}

// trulyOver is the time by which the link has been held up for longer than its budget of 15 s.
func (s *scenario) trulyOver(second int) int { return max(min(second, s.heldUntil)-heldFrom-15, 0) }

func (s *scenario) gather(second int) gather {
	var now saying
	if s.held(second) {
		now = saying{state: stateDisconnected, severity: severityUnknown}
	}
	for _, one := range s.says {
		if second >= one.from && second < one.until {
			now = one
		}
	}
	if now.rpo == 0 {
		now.rpo = math.Max(float64(second-heldFrom+1), 0)
	}
	if now.points == 0 {
		now.points = 1
	}
	over, unknown := s.trulyOver(second), 0
	if s.counts != nil {
		over, unknown = s.counts(second)
	}
	g := gather{period: period{at(float64(second) + 0.5), at(float64(second) + 0.6)}}
	for range now.points {
		g.lines += fmt.Sprintf("nats_replication_link,origin=O,stream=C state_code=%di,severity=%di,rpo_seconds=%f,behind=0i,over_budget_seconds=%d,unknown_seconds=%d\n",
			now.state, now.severity, now.rpo, over, unknown)
	}
	if s.chained {
		line := strings.Replace(g.lines, "origin=O,stream=C", "origin=C,stream=D", 1)
		if now.state != stateFresh {
			line = strings.Replace(line, fmt.Sprint("state_code=", now.state), fmt.Sprint("state_code=", stateUnverified), 1)
		}
		g.lines += line
	}
	if now.cause != "" {
		g.lines += fmt.Sprintf("nats_replication_problem,cause=%s,origin=O,stream=C severity=%di\n", now.cause, now.severity)
	}
	return g
}

// sharedAndWell splits a shared source's fault in two, with the messages between them on time.
func sharedAndWell(from, until int) func(*feed) {
	return func(f *feed) {
		again := at(float64(until) - 0.1)
		f.source, f.shared, f.faults = true, true, append(f.faults, fault{from: again, mayBeFrom: again, to: f.faults[0].to})
		f.faults[0].to = at(float64(from))
		for second := from; second < until; second++ {
			f.messages[second].passedBy = at(float64(second) + 0.1)
		}
		for second := from; second < len(f.polls); second++ {
			f.polls[second].lastSeq = max(f.polls[second].lastSeq, uint64(min(second+1, until)))
		}
	}
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.why, func(t *testing.T) {
			s.seconds = max(s.seconds, 60)
			r := reader{interval: time.Second, threshold: 10 * time.Second, provesAll: true}
			if s.as != nil {
				s.as(&r)
			}
			var all []gather
			for second := range s.seconds {
				if !slices.Contains(s.noGathers, second) {
					all = append(all, s.gather(second))
				}
			}
			links := map[linkName]truth{{stream: "C", origin: "O"}: {s.feed()}}
			if s.chained {
				links[linkName{stream: "D", origin: "C"}] = truth{s.feed()}
			}
			counts, episodes := score(t, r, [][]gather{all[:s.restartAt], all[s.restartAt:]}, links)
			for _, f := range slices.Concat(failures, excuses) {
				assert.Equal(t, s.want[f], counts[f], "%s, in %v", f, episodes)
			}
		})
	}
}

func alarm(from, until int) saying {
	return saying{from: from, until: until, state: stateDisconnected, severity: critical}
}

func unknown(from, until, state int) saying {
	return saying{from: from, until: until, state: state, severity: severityUnknown}
}

func withoutPositions(r *reader) { r.provesAll = false }

func withStateFile(r *reader) { r.hasState = true }

// leaderless makes the link a source whose copy has no leader for a time.
func leaderless(from, to float64) func(*feed) {
	return func(f *feed) { f.source, f.elections = true, []period{{at(from), at(to)}} }
}

func TestEachLinkMustHaveOnePoint(t *testing.T) {
	absent := func(from, until int) []saying { return []saying{{from: from, until: until, points: none}} }
	runScenarios(t, []scenario{
		{why: "a healthy run has no finding"},
		{why: "a healthy link vanishes", says: absent(30, 33), want: map[finding]int{vanished: 3}},
		{why: "it was never reported, though it was in plain view", says: absent(0, 60), want: map[finding]int{vanished: 60}},
		{why: "trouble is no reason to drop a known link", heldUntil: 28, says: absent(24, 28), want: map[finding]int{vanished: 4}},
		{why: "a cold start in an outage may not know of it", heldUntil: 28, restartAt: 24, says: absent(24, 28)},
		{
			why: "ordinary users may wait ten seconds more for a list", heldUntil: 28, restartAt: 24, says: absent(24, 43),
			as: func(r *reader) { r.onlyUsers = true }, want: map[finding]int{vanished: 3},
		},
		{why: "a state file must remember it", heldUntil: 28, restartAt: 24, as: withStateFile, says: absent(24, 28), want: map[finding]int{vanished: 4}},
		{why: "it is reported twice", says: []saying{{from: 5, until: 6, points: 2}}, want: map[finding]int{stray: 1}},
	})
}

func TestAllClearsAreSetAgainstTheTruth(t *testing.T) {
	fresh := []saying{{from: 20, until: 26}}
	crowded := func(f *feed) { f.filtered, f.shared = true, true }
	crowdedAndSlow := func(f *feed) { crowded(f); f.faults[0].slows = true }
	wiped := func(f *feed) { f.wipes = []time.Time{at(29.5)} }
	jumped := func(f *feed) { wiped(f); f.source, f.messages[31].seq = true, 2 }
	runScenarios(t, []scenario{
		{why: "fresh may be two gathers out of date", heldUntil: 26, says: []saying{{from: 20, until: 22}}},
		{why: "fresh is false from the third", heldUntil: 26, says: fresh, want: map[finding]int{falseFresh: 4}},
		{why: "a late heartbeat can mislead a filtered source that shares its copy", heldUntil: 26, with: crowdedAndSlow, says: fresh, want: map[finding]int{heldUp: 4}},
		{why: "but not in a cut", heldUntil: 26, with: crowded, says: fresh, want: map[finding]int{falseFresh: 4}},
		{why: "nor with probes", heldUntil: 26, with: crowdedAndSlow, as: func(r *reader) { r.probes = true }, says: fresh, want: map[finding]int{falseFresh: 4}},
		{
			why: "an RPO that stops growing understates", heldUntil: 26, want: map[finding]int{understated: 3},
			says: []saying{{from: 20, until: 26, state: stateDisconnected, severity: severityUnknown, rpo: 3}},
		},
		{why: "a loss must show within five seconds", lost: []int{50}, want: map[finding]int{silentLoss: 5}},
		{why: "a warning shows it", lost: []int{50}, says: []saying{{from: 52, until: 60, severity: warning}}},
		{why: "a collector that started later cannot know of it", lost: []int{50}, restartAt: 52},
		{why: "a user's delete is no loss", lost: []int{50}, with: func(f *feed) { f.lost[0].deleted = true }},
		{why: "a wipe must show even to a later collector", lost: []int{30}, with: wiped, restartAt: 31, want: map[finding]int{missedWipe: 28}},
		{
			why: "but not to ordinary users, if it is replicated", lost: []int{30}, restartAt: 31, as: func(r *reader) { r.onlyUsers = true },
			with: func(f *feed) { wiped(f); f.source, f.replicated = true, true },
		},
		{why: "but not once a source has jumped to the new end", lost: []int{30}, with: jumped, restartAt: 33, says: []saying{{from: 30, until: 33, severity: warning}}},
		{why: "a collector that saw it before the jump must show it", lost: []int{30}, with: jumped, restartAt: 30, want: map[finding]int{missedWipe: 28}},
		{
			why: "a wipe is critical at once", lost: []int{30}, with: wiped,
			says: []saying{{from: 30, until: 60, state: stateDiverged, severity: critical}},
		},
		{
			why: "a source that has copied the new history is no longer diverged", with: wiped, want: map[finding]int{falseAlarm: 10},
			says: []saying{{from: 50, until: 60, state: stateDiverged, severity: critical}},
		},
	})
}

func TestAnAlarmNeedsAReason(t *testing.T) {
	election := leaderless(38, 41)
	neverOver := func(int) (over, unknown int) { return 0, 0 }
	runScenarios(t, []scenario{
		{why: "the link was never unwell", says: []saying{alarm(30, 32)}, want: map[finding]int{falseAlarm: 2}},
		{why: "the threshold has not passed", heldUntil: 26, says: []saying{alarm(24, 26)}, want: map[finding]int{falseAlarm: 2}},
		{
			why: "a throttled link is not well for one prompt message", heldUntil: 25, says: []saying{alarm(30, 32)},
			with: func(f *feed) { f.faults[0].slows, f.faults[0].to = true, at(31) },
		},
		{why: "a recovery may take two gathers to show", heldUntil: 40, says: []saying{alarm(30, 42)}},
		{
			why: "an election adds two seconds where there is no position", heldUntil: 40, with: election, as: withoutPositions,
			says: []saying{alarm(30, 45)}, want: map[finding]int{lingering: 2, falseAlarm: 1},
		},
		{
			why: "nothing lingers without an election", heldUntil: 40, with: func(f *feed) { f.source = true }, as: withoutPositions,
			says: []saying{alarm(30, 44)}, want: map[finding]int{falseAlarm: 2},
		},
		{
			why: "a shared source with no position is believed after four gathers", heldUntil: 40, as: withoutPositions,
			with: func(f *feed) { f.source, f.shared = true, true }, says: []saying{alarm(30, 47)}, want: map[finding]int{unbelieved: 3, falseAlarm: 2},
		},
		{
			why: "its clock runs on through a shorter recovery", heldUntil: 50, as: withoutPositions, with: sharedAndWell(22, 25),
			says: []saying{alarm(30, 50)}, want: map[finding]int{unbelieved: 3},
			counts: func(second int) (over, unknown int) { return max(min(second, 50)-40, 0), 0 },
		},
		{
			why: "but not through a longer one", heldUntil: 50, as: withoutPositions, with: sharedAndWell(22, 31),
			says: []saying{alarm(32, 50)}, want: map[finding]int{falseAlarm: 7},
			counts: func(second int) (over, unknown int) { return max(min(second, 50)-46, 0), 0 },
		},
		{
			why: "a recovery between two gathers does not stop the clock", heldUntil: 36, with: sharedAndWell(24, 26), noGathers: []int{24, 25, 26, 27},
			says: []saying{alarm(30, 36)}, counts: neverOver, want: map[finding]int{relapsed: 4},
		},
		{
			why: "nor does one that a cut ends at once", heldUntil: 36, says: []saying{alarm(30, 36)}, counts: neverOver, want: map[finding]int{relapsed: 3},
			with: func(f *feed) { sharedAndWell(24, 25)(f); f.faults[1].from, f.faults[1].severs = at(24.3), true },
		},
		{
			why: "one that a gather fell in does", heldUntil: 36, with: sharedAndWell(24, 26),
			says: []saying{alarm(30, 36)}, counts: neverOver, want: map[finding]int{falseAlarm: 4},
		},
		{
			why: "a cold start may misdate an election before 2.12", heldUntil: 28, restartAt: 24, with: leaderless(21, 22),
			as: func(r *reader) { r.undatedElections = true }, says: []saying{alarm(24, 26), alarm(40, 41)}, want: map[finding]int{coldElection: 2, falseAlarm: 1},
		},
		{why: "a later server dates it", heldUntil: 28, restartAt: 24, with: leaderless(21, 22), says: []saying{alarm(24, 26)}, want: map[finding]int{falseAlarm: 2}},
		{why: "nor where the position shows", heldUntil: 40, with: election, says: []saying{alarm(30, 44)}, want: map[finding]int{falseAlarm: 2}},
	})
}

func TestAnOverdueMessageNeedsAnAlarm(t *testing.T) {
	noQuorum := leaderless(20, 50)
	source := func(f *feed) { f.source = true }
	runScenarios(t, []scenario{
		{why: "it may take the threshold and two gathers", heldUntil: 50, says: []saying{alarm(32, 50)}},
		{why: "unknown is no alarm", heldUntil: 50, says: []saying{alarm(35, 50)}, want: map[finding]int{lateAlarm: 3}},
		{
			why: "an alarm must not lapse while the message is lacking", heldUntil: 50, want: map[finding]int{lateAlarm: 1},
			says: []saying{alarm(30, 49), {from: 49, until: 50, state: stateCatchingUp}},
		},
		{why: "a cold start has a threshold of its own", heldUntil: 50, restartAt: 25, says: []saying{alarm(38, 50)}},
		{
			why: "the clock starts once a copy with no leader is read, and no later", heldUntil: 50, with: noQuorum,
			says: []saying{unknown(20, 25, stateUnobserved), unknown(25, 40, stateNoLeader), alarm(40, 50)},
			want: map[finding]int{unseen: 5, lateAlarm: 3},
		},
		{
			why: "a cold start takes a wiped origin for a stale leader for 30 s", heldUntil: 60, restartAt: 22, says: []saying{alarm(58, 60)},
			with: func(f *feed) { f.replicated, f.wipes = true, []time.Time{at(19.5)} }, want: map[finding]int{unprovable: 20, lateAlarm: 3},
		},
		{
			why: "the clock of a copy of a copy starts when its origin is read", heldUntil: 50, with: noQuorum, chained: true,
			says: []saying{unknown(20, 25, stateUnobserved), unknown(25, 40, stateNoLeader), alarm(40, 50)},
			want: map[finding]int{unseen: 2 * 5, lateAlarm: 2 * 3},
		},
		{
			why: "a clock that runs does not start again", heldUntil: 50, with: noQuorum,
			says: []saying{unknown(26, 30, stateUnobserved), alarm(35, 50)}, want: map[finding]int{lateAlarm: 3},
		},
		{why: "a copy that has a leader can be read", heldUntil: 40, says: []saying{unknown(20, 40, stateUnobserved)}, want: map[finding]int{lateAlarm: 8}},
		{
			why: "an unobserved link keeps its alarm", heldUntil: 50, with: noQuorum,
			says: []saying{alarm(30, 49), unknown(49, 50, stateUnobserved)}, want: map[finding]int{lateAlarm: 1},
		},
		{
			why: "a slow source with no position cannot be proven behind", heldUntil: 40, with: source, as: withoutPositions,
			says: []saying{unknown(20, 40, stateUnverified)}, want: map[finding]int{unprovable: 8},
		},
		{
			why: "but a cut shows without a position", heldUntil: 40, with: func(f *feed) { f.source, f.faults[0].severs = true, true }, as: withoutPositions,
			says: []saying{unknown(20, 40, stateUnverified)}, want: map[finding]int{lateAlarm: 8},
		},
		{
			why: "and a mirror always has one", heldUntil: 40, as: withoutPositions,
			says: []saying{unknown(20, 40, stateUnverified)}, want: map[finding]int{lateAlarm: 8},
		},
	})
}

func TestADoubtNeedsAReason(t *testing.T) {
	doubt := func(from, until int) []saying {
		return []saying{{from: from, until: until, state: stateUnverified, severity: severityUnknown, cause: "possibly_skipped"}}
	}
	dropped := func(f *feed) { f.messages[heldFrom].droppedAt = at(24) }
	filtered := func(f *feed) { f.filtered = true }
	both := func(f *feed) { dropped(f); filtered(f) }
	hiddenSources := func(f *feed) {
		filtered(f)
		f.messages[heldFrom].droppedAt, f.faults[0].to, f.faults[0].hidesSources = at(29), at(30), true
	}
	runScenarios(t, []scenario{
		{why: "a filter hides what the origin dropped on the way", heldUntil: 26, with: both, says: doubt(50, 60), want: map[finding]int{inDoubt: 10}},
		{why: "the origin dropped nothing", heldUntil: 26, with: filtered, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10}},
		{
			why: "it dropped them only after a gather had seen them arrive", heldUntil: 26, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10},
			with: func(f *feed) { filtered(f); f.messages[heldFrom].droppedAt = at(29) },
		},
		{
			why: "or before it could be read again", heldUntil: 26, says: doubt(50, 60), want: map[finding]int{inDoubt: 10},
			with: func(f *feed) {
				filtered(f)
				f.messages[heldFrom].droppedAt, f.faults[0].to, f.faults[0].hidesOrigin = at(29), at(30), true
			},
		},
		{
			why: "or just after it came, as a fault hid the origin", heldUntil: 26, says: doubt(50, 60), want: map[finding]int{inDoubt: 10},
			with: func(f *feed) { filtered(f); f.messages[heldFrom-1].droppedAt, f.faults[0].hidesOrigin = at(25), true },
		},
		{
			why: "or as a fault hid a source's position", heldUntil: 26, says: doubt(50, 60), want: map[finding]int{inDoubt: 10},
			with: func(f *feed) { hiddenSources(f); f.source = true },
		},
		{why: "a mirror's needs no probe", heldUntil: 26, with: hiddenSources, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10}},
		{
			why: "one that came earlier was seen", heldUntil: 26, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10},
			with: func(f *feed) { filtered(f); f.messages[heldFrom-4].droppedAt, f.faults[0].hidesOrigin = at(25), true },
		},
		{
			why: "a source with no position is in doubt after any fault", heldUntil: 21, with: func(f *feed) { f.source = true }, as: withoutPositions,
			says: doubt(50, 60), want: map[finding]int{inDoubt: 10},
		},
		{why: "but not without one", with: func(f *feed) { f.source = true }, as: withoutPositions, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10}},
		{why: "with no filter, the position settles the count", heldUntil: 26, with: dropped, says: doubt(50, 60), want: map[finding]int{falseDoubt: 10}},
		{
			why: "it ends after ten minutes", seconds: 640, heldUntil: 26, with: both, says: doubt(620, 640),
			want: map[finding]int{inDoubt: 11, falseDoubt: 9},
		},
	})
}

// edge makes the link's origin an edge that may be away for 30 s, and that keeps messages for so many, if not 0.
func edge(keeps float64) func(*feed) {
	return func(f *feed) {
		f.allowance, f.faults[0].edges, f.faults[0].severs = 30*time.Second, []string{"edge-1"}, true
		for i := 0; keeps > 0 && i < len(f.messages); i++ {
			f.messages[i].droppedAt = at(float64(i) + keeps)
		}
	}
}

func TestAnEdgeMaySleepUntilItOverstaysOrNearsALoss(t *testing.T) {
	inFleet := func(r *reader) { r.headroom = 8 * time.Second }
	skipped := saying{from: 46, until: 60, severity: warning}
	runScenarios(t, []scenario{
		{why: "silence is right within the allowance", heldUntil: 40, with: edge(0), as: inFleet, want: map[finding]int{allowed: 8}},
		{
			why: "an alarm there is wrong, though the threshold has passed", heldUntil: 40, with: edge(0), as: inFleet,
			says: []saying{alarm(32, 40)}, want: map[finding]int{wokeSomeone: 8},
		},
		{
			why: "so is one while the server waits to retry", heldUntil: 45, as: inFleet, says: []saying{alarm(40, 45)},
			with: func(f *feed) { edge(0)(f); f.faults[0].to = at(39) }, want: map[finding]int{allowed: 8, wokeSomeone: 5},
		},
		{
			why: "an edge that answers has no allowance", heldUntil: 40, as: inFleet, says: []saying{alarm(32, 40)},
			with: func(f *feed) { edge(0)(f); f.faults[0].severs = false },
		},
		{why: "one that overstays needs an alarm", seconds: 70, heldUntil: 58, with: edge(0), as: inFleet, want: map[finding]int{allowed: 20, lateAlarm: 6}},
		{why: "and may have it", seconds: 70, heldUntil: 58, with: edge(0), as: inFleet, says: []saying{alarm(50, 58)}, want: map[finding]int{allowed: 18}},
		{
			why: "a loss at second 45 needs an alarm before it", heldUntil: 46, lost: []int{20}, with: edge(25), as: inFleet,
			says: []saying{skipped}, want: map[finding]int{allowed: 14, unforeseen: 4},
		},
		{
			why: "headroom_critical is in time", heldUntil: 46, lost: []int{20}, with: edge(25), as: inFleet,
			says: []saying{alarm(37, 46), skipped}, want: map[finding]int{allowed: 5},
		},
		{
			why: "much sooner is a page for nothing", heldUntil: 46, lost: []int{20}, with: edge(25), as: inFleet,
			says: []saying{alarm(31, 46), skipped}, want: map[finding]int{wokeSomeone: 3},
		},
	})
}

func TestTheBudgetsCountersFollowTheTruth(t *testing.T) {
	// The link is held up from second 20 to 50, so it is over its budget from 35.
	over := func(second int) int { return min(max(second-35, 0), 15) }
	says := []saying{alarm(30, 50)}
	provable := func(f *feed) { f.keepsAll = true }
	electing := func(f *feed) { provable(f); f.elections = []period{{at(20), at(25)}} }
	afterElection := append([]saying{unknown(20, 25, stateUnobserved)}, says...)
	runScenarios(t, []scenario{
		{why: "they may be less than two gathers short", heldUntil: 50, says: says, with: provable, counts: func(s int) (int, int) { return max(over(s)-1, 0), 0 }},
		{why: "a breach is not counted at all", heldUntil: 50, says: says, counts: func(int) (int, int) { return 0, 0 }, want: map[finding]int{miscounted: 23}},
		{why: "unknown will do where deletes could explain the gap", heldUntil: 50, says: says, counts: func(s int) (int, int) { return 0, over(s) }},
		{
			why: "but not where the lack can be proven", heldUntil: 50, says: says, with: provable,
			counts: func(s int) (int, int) { return 0, over(s) }, want: map[finding]int{miscounted: 23},
		},
		{
			why: "a chain's age must be proven through an election in its middle", heldUntil: 50, says: afterElection, with: electing, chained: true,
			counts: func(s int) (int, int) { return 0, over(s) }, want: map[finding]int{miscounted: 2 * 23},
		},
		{
			why: "but not by ordinary users", heldUntil: 50, says: afterElection, with: electing, chained: true, as: func(r *reader) { r.onlyUsers = true },
			counts: func(s int) (int, int) { return 0, over(s) }, want: map[finding]int{miscounted: 23},
		},
		{why: "a healthy link is counted as over", counts: func(s int) (int, int) { return max(s-50, 0), 0 }, want: map[finding]int{miscounted: 7}},
		{why: "or as unknown", counts: func(s int) (int, int) { return 0, max(s-50, 0) }, want: map[finding]int{miscounted: 7}},
	})
}
