package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

// at gives a time on the collector's clock. Every server's clock shows the same.
func at(seconds float64) snapshot.Instant {
	return snapshot.Instant(time.Hour).Add(time.Duration(seconds * float64(time.Second)))
}

func stampAt(seconds float64) snapshot.Stamp { return snapshot.Stamp(at(seconds)) }

func holding(first, last, messages uint64) snapshot.State {
	return snapshot.State{FirstSeq: first, LastSeq: last, Messages: messages, Bytes: messages}
}

// observed is an unfiltered link in contact, with both leaders read at second 100.
func observed(kind snapshot.Kind, copied, origin snapshot.State) *Observation {
	id := snapshot.LinkID{Kind: kind, Origin: "ORIGIN"}
	config := &snapshot.Config{Links: []snapshot.LinkConfig{{ID: id}}}
	clock := snapshot.Clock{Window: snapshot.Window{Asked: at(100), Answered: at(100)}, Now: stampAt(100)}
	o := &Observation{
		ID: id, Now: at(100), LastGather: at(90), Config: config, Link: &config.Links[0], Timeline: &Timeline{}, CriticalAfter: time.Minute,
		Status: &snapshot.LinkStatus{Active: snapshot.Known(time.Duration(0))},
		Copy:   &snapshot.Stream{Role: snapshot.Leader, State: copied, Config: config, Clock: clock, Created: stampAt(1)},
		Origin: &snapshot.Stream{Role: snapshot.Leader, State: origin, Config: &snapshot.Config{}, Clock: clock, Created: stampAt(0)},
	}
	o.Timeline.Observe(o.Origin, o.LastGather)
	return o
}

type change func(*Observation)

func (o *Observation) with(changes ...change) *Observation {
	for _, apply := range changes {
		apply(o)
	}
	return o
}

func shared(o *Observation)   { o.Config.Subjects = []string{"own"} }
func pathDown(o *Observation) { o.PathDown = true }

func toldSeq(seq uint64) change { return func(o *Observation) { o.Status.Seq = snapshot.Known(seq) } }

func TestPositionCountsWhatTheLinkItselfStored(t *testing.T) {
	t.Parallel()
	was := Position{Seq: 10, Exact: true, ReadAt: at(90), FirstSeq: 1, LastSeq: 10, Messages: 10}
	for _, test := range []struct {
		why       string
		kind      snapshot.Kind
		copied    snapshot.State
		changes   []change
		uncounted uint64
		movement  Movement
		stored    Bounds
	}{
		{"a mirror takes the sequences that it skips, so its messages count", snapshot.Mirror, holding(1, 30, 15), nil, 0, Moved, Bounds{5, 5}},
		{"unless they may have expired since", snapshot.Mirror, holding(1, 30, 15), []change{func(o *Observation) { o.Config.MessageTTLs = true }}, 0, Moved, Bounds{5, 20}},
		{"all that a lone source's copy gains is the link's, with no position", snapshot.Source, holding(1, 15, 15), nil, 0, Moved, Bounds{5, 5}},
		{"another writer's messages are not the link's", snapshot.Source, holding(1, 90, 90), []change{shared, toldSeq(10)}, 0, Still, Bounds{}},
		{"it stored no more than it passed", snapshot.Source, holding(1, 90, 90), []change{shared, toldSeq(14)}, 0, Moved, Bounds{1, 4}},
		{"and no more than the copy gained", snapshot.Source, holding(1, 12, 12), []change{shared, toldSeq(60)}, 0, Moved, Bounds{1, 2}},
		{"a position that ran ahead of the state is counted a reading later", snapshot.Source, holding(1, 90, 90), []change{shared, toldSeq(10)}, 3, Still, Bounds{0, 3}},
		{"with other writers and no position, growth proves nothing", snapshot.Source, holding(1, 90, 90), []change{shared}, 0, Unclear, Bounds{0, 80}},
	} {
		was.Uncounted = test.uncounted
		_, moved := was.next(observed(test.kind, test.copied, holding(1, 60, 60)).with(test.changes...))
		assert.Equal(t, test.movement, moved.movement, test.why)
		assert.Equal(t, test.stored, moved.stored, test.why)
	}
}

func TestContactIsBelievedOnlyWhileItHolds(t *testing.T) {
	t.Parallel()
	own := func(o *Observation) { o.Link.Consumer = "own" }
	slow := Contact{Liveness: Steady, Heartbeat: 20 * time.Second}
	for _, test := range []struct {
		why      string
		was      Contact
		active   time.Duration
		movement Movement
		changes  []change
		want     Liveness
	}{
		{"heartbeats come each second", Contact{Liveness: Steady}, time.Second, Still, nil, Steady},
		{"one that is late is no silence", Contact{Liveness: Steady}, 2 * time.Second, Still, nil, Alive},
		{"three seconds are", Contact{Liveness: Steady}, 3 * time.Second, Still, nil, Silent},
		{"one contact after a silence may be a retry", Contact{Liveness: Silent}, 0, Still, nil, Returning},
		{"and is taken for one after a relapse", Contact{Liveness: Silent, Relapses: 1}, 0, Still, nil, Retrying},
		{"or once a heartbeat fails to follow it", Contact{Liveness: Returning}, 2 * time.Second, Still, nil, Retrying},
		{"a message is no retry", Contact{Liveness: Silent, Relapses: 1}, 0, Moved, nil, Steady},
		{"nor are two contacts a second apart", Contact{Liveness: Returning, SteadySince: at(99)}, 0, Still, nil, Steady},
		{"a source whose way is down can only be retrying", Contact{Liveness: Steady}, 0, Still, []change{pathDown}, Retrying},
		{"a user's consumer may beat seldom", slow, 20 * time.Second, Still, []change{own}, Steady},
		{"but must not miss a beat", slow, 22 * time.Second, Still, []change{own}, Silent},
		{"one that was never read may beat once a minute", Contact{}, 59 * time.Second, Unclear, []change{own}, Steady},
		{"a way that is down needs no wait for the beat", slow, 3 * time.Second, Still, []change{own, pathDown}, Silent},
	} {
		o := observed(snapshot.Source, holding(1, 1, 1), holding(1, 1, 1)).with(test.changes...)
		o.Status.Active.Value = test.active
		assert.Equal(t, test.want, test.was.next(o, test.movement).Liveness, test.why)
	}
}

func TestCompletenessPassesOnlyWhatIsNotOwed(t *testing.T) {
	t.Parallel()
	probed := func(next uint64) change {
		return func(o *Observation) {
			o.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{o.ID: {Searched: true, Next: snapshot.Message{Seq: next}}}
		}
	}
	for _, test := range []struct {
		why      string
		was      Completeness
		origin   snapshot.State
		filtered bool
		changes  []change
		upTo     uint64
		proof    originProof
	}{
		{"a copy that is level lacks nothing", Completeness{}, holding(1, 10, 10), false, nil, 10, nothingOwed},
		{"an unfiltered one is owed all that follows", Completeness{}, holding(1, 20, 20), false, nil, 10, mayBeOwed},
		{"a probe shows that nothing more matches", Completeness{}, holding(1, 20, 20), true, []change{probed(0)}, 20, nothingOwed},
		{"or where the next match is", Completeness{}, holding(1, 20, 20), true, []change{probed(15)}, 14, mayBeOwed},
		{"what the origin dropped may be on its way", Completeness{}, holding(21, 20, 0), false, nil, 10, nothingComing},
		{"but not for half a minute", Completeness{Waiting: Checkpoint{20, at(70)}}, holding(21, 20, 0), false, nil, 20, nothingOwed},
	} {
		link := &standing{
			position: Position{Seq: 10, Exact: true, AtMost: snapshot.Known[uint64](10)},
			progress: progress{movement: Still, readBefore: at(90)}, contact: Steady, filtered: test.filtered,
		}
		_, covered := test.was.next(observed(snapshot.Mirror, holding(1, 10, 10), test.origin).with(test.changes...), link)
		assert.Equal(t, test.upTo, covered.upTo, test.why)
		assert.Equal(t, test.proof, covered.proof, test.why)
	}
}

// Another writer's messages make it seem that all has been stored, and a heartbeat may be older than the last of them.
func TestAHeartbeatDoesNotProveThatAProbedMessageArrived(t *testing.T) {
	t.Parallel()
	o := observed(snapshot.Source, holding(1, 90, 90), holding(1, 54, 54)).with(shared)
	sent, position := Delivery{Reached: 54, SentBy: at(95)}, Position{Seq: 50, Exact: true, WroteBy: at(96)}
	assert.True(t, sent.hasArrived(o, position, Bounds{0, 1}, Steady))
	o.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{o.ID: {Searched: true, Next: snapshot.Message{Seq: 53}}}
	assert.False(t, sent.hasArrived(o, position, Bounds{0, 1}, Steady))
}

// In each row a link comes back from an outage, and goes from sequence 3 to 63. The origin has dropped all but 10.
func TestLedgerAfterAnOutage(t *testing.T) {
	t.Parallel()
	keepsTen := func(o *Observation) {
		o.Origin.Config.MaxMessages, o.Origin.State.FirstTime, o.Origin.State.LastTime = 10, stampAt(50), stampAt(60)
	}
	origin := func(config snapshot.Config) change { return func(o *Observation) { o.Origin.Config = &config } }
	for _, test := range []struct {
		why     string
		kind    snapshot.Kind
		stored  Bounds
		cut     Checkpoint
		changes []change
		skipped uint64
		doubt   bool
	}{
		{"what was passed and not stored is lost", snapshot.Mirror, Bounds{10, 10}, Checkpoint{}, nil, 50, false},
		{"what was on the wire arrives", snapshot.Mirror, Bounds{60, 60}, Checkpoint{}, nil, 0, false},
		{"other writers hide which it was", snapshot.Source, Bounds{1, 60}, Checkpoint{}, []change{shared}, 0, true},
		{"unless the origin's limit shows that it dropped them during a cut", snapshot.Source, Bounds{1, 60}, Checkpoint{3, at(90)}, []change{shared, keepsTen}, 50, true},
		{"if it went on accepting, only some are sure", snapshot.Source, Bounds{1, 60}, Checkpoint{3, at(55)}, []change{shared, keepsTen}, 41, true},
		{"a loss that the cut and the count both show is counted once", snapshot.Mirror, Bounds{10, 10}, Checkpoint{3, at(90)}, []change{keepsTen}, 50, false},
		{"rollups that are allowed may never have happened", snapshot.Mirror, Bounds{10, 10}, Checkpoint{}, []change{origin(snapshot.Config{Replaces: true})}, 0, true},
		{"a bucket with no other limit replaced them", snapshot.Mirror, Bounds{10, 10}, Checkpoint{}, []change{origin(snapshot.Config{Replaces: true, MaxPerSubject: 1})}, 0, false},
		{"a mirror that allows TTLs has no exact count", snapshot.Mirror, Bounds{10, 60}, Checkpoint{}, []change{func(o *Observation) { o.Config.MessageTTLs = true }}, 0, true},
		{"but needs none if it holds them all", snapshot.Mirror, Bounds{60, 60}, Checkpoint{}, []change{func(o *Observation) { o.Config.MessageTTLs = true }}, 0, false},
	} {
		o := observed(test.kind, holding(1, 63, 13), holding(54, 63, 10)).with(test.changes...)
		link := &standing{
			position: Position{Seq: 63, Exact: true}, contact: Steady,
			progress: progress{movement: Moved, readBefore: at(90), passed: snapshot.Known[uint64](60), stored: test.stored},
		}
		was := Ledger{Started: true, Open: true, Settled: 3, Interrupted: true, Cut: test.cut}
		_, lost := was.next(o, link, cover{before: 3, upTo: 63}, gap{}, NoSignOfOther, Life{})
		assert.Equal(t, test.skipped, lost.skipped, test.why)
		assert.Equal(t, test.doubt, lost.possibleAt.Known(), test.why)
	}
}

// Only the count that was running can settle a doubt. A conflict can be lifted, and the link must not then be fresh.
func TestADoubtOutlivesTheCountThatCouldHaveSettledIt(t *testing.T) {
	t.Parallel()
	for name, endCount := range map[string]func(*Memory){
		"the copy went back":   func(m *Memory) { m.Reset(CopyWentBack) },
		"the origin restarted": func(m *Memory) { m.Reset(OriginRestarted) },
		"the origin changed":   func(m *Memory) { m.Reset(OriginChanged) },
		"the histories diverged": func(m *Memory) {
			ledger, lost := m.Ledger.next(&Observation{}, &standing{}, cover{}, gap{}, Diverged, m.Life)
			m.Ledger, m.Totals = ledger, m.Totals.plus(lost, at(60))
		},
	} {
		m := Memory{Ledger: Ledger{Started: true, Open: true, UncountedAt: at(0)}}
		endCount(&m)
		assert.False(t, m.Ledger.Open, name)
		assert.Equal(t, at(0), m.Totals.PossiblySkippedAt, name)
	}
}

func TestMissingIsALeastNumber(t *testing.T) {
	t.Parallel()
	count, unknown := snapshot.Known[uint64], snapshot.Maybe[uint64]{}
	keeps := func(copied, origin uint64) change {
		return func(o *Observation) {
			o.Config.Replaces, o.Config.MaxPerSubject, o.Origin.Config.MaxPerSubject = true, copied, origin
		}
	}
	for _, test := range []struct {
		why     string
		kind    snapshot.Kind
		origin  snapshot.State
		changes []change
		want    snapshot.Maybe[uint64]
	}{
		{"the origin holds all 20", snapshot.Mirror, holding(1, 100, 100), nil, count(20)},
		{"a source's holes count too", snapshot.Source, holding(1, 100, 100), nil, count(20)},
		{"the origin's own holes may be the same ones", snapshot.Mirror, holding(1, 100, 95), nil, count(15)},
		{"they may lie in what the origin has dropped", snapshot.Mirror, holding(31, 100, 70), nil, count(0)},
		{"or past the end that it showed", snapshot.Mirror, holding(1, 97, 97), nil, count(17)},
		{"a bucket that keeps as many values as its origin has the same holes", snapshot.Mirror, holding(1, 100, 100), []change{keeps(5, 5)}, count(20)},
		{"one that keeps fewer makes its own", snapshot.Mirror, holding(1, 100, 100), []change{keeps(1, 5)}, unknown},
		{"so does a work queue", snapshot.Mirror, holding(1, 100, 100), []change{func(o *Observation) { o.Config.Retention = snapshot.WorkQueue }}, unknown},
		{"they may be another writer's", snapshot.Source, holding(1, 100, 100), []change{shared}, unknown},
	} {
		o := observed(test.kind, holding(1, 100, 80), test.origin).with(test.changes...)
		link := &standing{position: Position{Seq: 100, LastSeq: 100}}
		assert.Equal(t, test.want, countMissing(o, link, cover{upTo: 100}, NoSignOfOther, Position{}), test.why)
	}
}

// In each row the source had sequence 10 of an old origin, and is now at 20 in a new one that holds 20.
func TestOnlyTheLinkItselfEndsADivergence(t *testing.T) {
	t.Parallel()
	on215 := func(o *Observation) { o.Config.TellsIdentity, o.Timeline.Previous.Answered = true, at(90) }
	for _, test := range []struct {
		why                    string
		copyLastSeq            uint64
		newIdentity, fromStart bool
		changes                []change
		lifted                 bool
	}{
		{"it stored only ten more", 20, false, false, nil, false},
		{"it stored all twenty", 30, false, false, nil, true},
		{"other writers may have stored those", 500, false, false, []change{shared}, false},
		{"its sync consumer began at the new origin's start", 500, false, true, []change{shared}, true},
		{"on 2.15 it starts again for an origin with a new identity", 500, true, false, []change{shared, on215}, true},
		{"but not if the old one had none", 500, false, false, []change{shared, on215}, false},
		{"nor if the copy's server is older", 500, true, false, []change{shared}, false},
	} {
		o := observed(snapshot.Source, holding(1, test.copyLastSeq, test.copyLastSeq), holding(1, 20, 20)).with(test.changes...)
		o.Origin.Created = stampAt(50)
		conflict := &Conflict{Kind: NewHistory, Seq: 10, UpTo: 10, CopyLastSeq: 10, NewIdentity: test.newIdentity}
		link := &standing{position: Position{Seq: 20, Exact: true}, contact: Steady, sync: delivered{fromStart: test.fromStart}}
		assert.Equal(t, test.lifted, conflict.isLifted(o, link, sameMessages{}), test.why)
	}
}

// In each row the origin accepted its first message at second 50, and the source is at 20.
func TestASourcesOldestMessageShowsAnEarlierHistory(t *testing.T) {
	t.Parallel()
	newer := func(o *Observation) { o.Origin.Created = stampAt(49) }
	inMemory := func(o *Observation) { o.Origin.Config.InMemory = true }
	for _, test := range []struct {
		why              string
		storedAt         float64
		oldestID, lastID string
		changes          []change
		conflict         bool
	}{
		{"it was stored before the origin was made", 10, "", "", []change{newer}, true},
		{"an origin in memory keeps its `created`", 10, "a", "a", []change{inMemory}, true},
		{"for any other, a clock that was set explains it better", 10, "", "", nil, false},
		{"and so does drift, if it is close", 49.5, "", "", []change{inMemory}, false},
		{"a source that has started again has two identities", 10, "a", "b", []change{newer}, false},
		{"one that was stored afterwards is in order", 51, "", "", []change{newer}, false},
	} {
		o := observed(snapshot.Source, holding(1, 20, 20), holding(1, 20, 20)).with(test.changes...)
		o.Origin.State.FirstTime = stampAt(50)
		o.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{o.ID: {
			Position: 20, Stored: snapshot.Message{Seq: 20}, OriginID: test.lastID,
			Oldest: snapshot.Sourced{Message: snapshot.Message{Seq: 1, Time: stampAt(test.storedAt)}, OriginSeq: 1, OriginID: test.oldestID},
		}}
		assert.Equal(t, test.conflict, oldestFromOtherHistory(o).Kind != 0, test.why)
	}
}

func TestTimelineTellsANewHistoryFromAStaleReading(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		why                 string
		state               snapshot.State
		created             float64
		replicated          bool
		current, newHistory bool
	}{
		{"more messages are the same history", holding(1, 30, 30), 0, false, true, false},
		{"a restart can change `created` alone", holding(1, 20, 20), 50, false, true, false},
		{"a new stream is shorter", holding(1, 5, 5), 50, false, true, true},
		{"a restored one keeps `created`", holding(1, 5, 5), 0, false, true, true},
		{"a new leader may only be behind", holding(1, 5, 5), 0, true, false, false},
	} {
		o := observed(snapshot.Mirror, snapshot.State{}, holding(1, 20, 20))
		o.Origin.State, o.Origin.Created, o.Origin.Replicated = test.state, stampAt(test.created), test.replicated
		assert.Equal(t, test.current, o.Timeline.Observe(o.Origin, at(100)), test.why)
		assert.Equal(t, test.newHistory, o.Timeline.History > 0, test.why)
	}
}
