package freshness_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// world simulates one origin, one copy and the wire between them, as docs/server-facts.md describes
// real servers. It knows the truth that a judge must work out.
type world struct {
	now, born time.Time
	kind      snapshot.Kind
	filtered  bool
	// deletes is true for an origin whose users delete single messages.
	deletes bool

	originSide
	copySide
	// wire has what was sent and has not arrived. pace is the most messages that it carries in a tick,
	// and at 0 flow control holds the consumer back while its heartbeats go on.
	wire        []frame
	pace        int
	cut, frozen bool
	// window is the most messages that flow control lets be on the wire.
	window int
	// consumer lingers after a cut. connected is false from then until the copy has made another.
	consumer  consumer
	connected bool
	// heartbeat is more than a second only for a sync consumer that the user made.
	heartbeat time.Duration
	// startTime is the link's opt_start_time, if it has one.
	startTime time.Time
	// bothAre215 makes a source start again when it reaches an origin that was made again.
	bothAre215 bool
	// originIs210 starts a consumer no later than the origin's end.
	originIs210 bool

	collector
}

type originSide struct {
	messages []*message
	// first is the first sequence that may be held, and held counts the messages.
	first, held uint64
	// keeps is the origin's max_msgs, or 0.
	keeps         uint64
	originCreated time.Time
	originConfig  snapshot.Config
	// The origin has a replica for each skew of its clock. restarts changes its server's id.
	skews            []time.Duration
	leader, restarts int
	leaderSince      time.Time
}

type copySide struct {
	// position is the last origin sequence that the copy passed.
	// Up to writtenOff, it has been in contact with nothing left to copy.
	position, writtenOff uint64
	// positionRead is the position when the copy was last read.
	positionRead uint64
	stored       []storedMessage
	// own counts the messages of its other writer, if it has one.
	own uint64
	// damaged counts the messages that are gone from its middle.
	damaged uint64
	// copiesFrom is the `created` of the origin that the position belongs to.
	copiesFrom  time.Time
	firstWrite  time.Time
	wroteAt     time.Time
	lag         uint64
	copySkew    time.Duration
	lastContact time.Time
	// electedUntil is when a new leader of the copy makes its first contact.
	electedUntil time.Time
	copyConfig   snapshot.Config
}

type message struct {
	published, stamp time.Time
	matches          bool
	// deleted is by a user, and dropped is by retention.
	deleted, dropped, copied bool
}

func (m *message) isHeld() bool { return !m.deleted && !m.dropped }

type storedMessage struct {
	*message
	originSeq, seq    uint64
	at, originCreated time.Time
}

// frame is a heartbeat if it has no message.
type frame struct {
	*message
	seq, pending uint64
}

// consumer stays on the origin's first replica, whichever leads, and goes by its clock.
type consumer struct {
	created, lastSent, lastFrame, startTime time.Time
	start, sent, reached                    uint64
}

const (
	tick      = 250 * time.Millisecond
	unlimited = 1 << 30
)

func newWorld(kind snapshot.Kind) *world {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{now: now, born: now, kind: kind, pace: unlimited, window: 1500, heartbeat: time.Second, collector: collector{tellsSeq: true, hasConsumers: true}}
	w.originSide = originSide{first: 1, originCreated: now.Add(-24 * time.Hour), skews: []time.Duration{0}, leaderSince: now}
	w.connect()
	w.restartCollector()
	return w
}

func (w *world) head() uint64 { return uint64(len(w.messages)) }

func (w *world) at(seq uint64) *message { return w.messages[seq-1] }

func (w *world) accept(matches bool) *message {
	w.now = w.now.Add(time.Microsecond)
	m := &message{published: w.now, stamp: w.now.Add(w.skews[w.leader]), matches: matches || !w.filtered}
	w.messages, w.held = append(w.messages, m), w.held+1
	return m
}

func (w *world) publish(count int, matches bool) {
	for range count {
		w.accept(matches)
		w.send()
		for w.keeps > 0 && w.held > w.keeps {
			w.dropUpTo(w.first)
		}
	}
}

// publishAndDelete leaves a hole at the origin's head, before the consumer can send the message.
// The origin's first message stays, since losing that one would be a skip.
func (w *world) publishAndDelete() {
	if w.held > 0 {
		w.accept(false).deleted = true
		w.held--
	}
}

// deleteCopied removes from the origin the last message that the copy stored.
func (w *world) deleteCopied() {
	if w.position > w.first && w.position <= w.head() && w.at(w.position).isHeld() {
		w.at(w.position).deleted = true
		w.held--
	}
}

func (w *world) dropUpTo(seq uint64) {
	for ; w.first <= w.head() && (w.first <= seq || !w.at(w.first).isHeld()); w.first++ {
		if m := w.at(w.first); m.isHeld() {
			m.dropped = true
			w.held--
		}
	}
}

// writeOwn stores a message of the copy's other writer.
func (w *world) writeOwn() {
	w.own, w.wroteAt, w.firstWrite = w.own+1, w.now, cmp.Or(w.firstWrite, w.now)
}

// expire removes the newest message by its own TTL.
func (w *world) expire() {
	w.at(w.head()).dropped = true
	w.held--
}

// restore takes the origin back to its first messages, as a restart with an older disk does.
func (w *world) restore(kept uint64) {
	w.messages, w.first, w.held = slices.Clone(w.messages[:kept]), min(w.first, kept+1), 0
	for _, m := range w.messages {
		if m.isHeld() {
			w.held++
		}
	}
	w.restarts, w.wire, w.connected, w.consumer = w.restarts+1, nil, false, consumer{}
}

func (w *world) recreateOrigin() {
	w.restore(0)
	w.originCreated, w.leaderSince = w.now, w.now
}

func (w *world) electCopy() {
	w.lastContact, w.electedUntil, w.lag, w.wire, w.connected = time.Time{}, w.now.Add(2*time.Second), 0, nil, false
}

func (w *world) electOrigin() { w.leader, w.leaderSince = (w.leader+1)%len(w.skews), w.now }

// stepClock sets the clock of the origin's leader.
func (w *world) stepClock(by time.Duration) { w.skews[w.leader] += by }

// connect makes a consumer that goes on from the copy's position. A mirror skips to where that starts.
func (w *world) connect() {
	if w.bothAre215 && w.kind == snapshot.Source && !w.copiesFrom.Equal(w.originCreated) {
		w.position, w.writtenOff = 0, 0
	}
	if w.originIs210 {
		w.position = min(w.position, w.head())
	}
	w.copiesFrom = w.originCreated
	w.consumer = consumer{created: w.now.Add(w.skews[0]), lastFrame: w.now, start: w.position + 1, reached: max(w.position, w.first-1)}
	w.connected, w.lastContact = true, w.now
	if w.kind == snapshot.Mirror {
		w.position = w.consumer.reached
	} else if w.position == 0 && !w.startTime.IsZero() {
		w.startByTime()
	}
}

// startByTime begins a source at its start time, or at its copy's last timestamp if that is later.
func (w *world) startByTime() {
	c := &w.consumer
	c.start, c.startTime = 0, w.startTime
	if w.wroteAt.After(w.startTime) {
		c.startTime = w.wroteAt
	}
	for c.reached < w.head() && w.at(c.reached+1).stamp.Before(c.startTime) {
		c.reached++
	}
}

func (w *world) pending() (count uint64) {
	if !w.filtered && !w.deletes {
		return w.head() - min(w.head(), max(w.consumer.reached, w.first-1))
	}
	for seq := max(w.consumer.reached+1, w.first); seq <= w.head(); seq++ {
		if m := w.at(seq); m.matches && m.isHeld() {
			count++
		}
	}
	return count
}

// send goes on into a cut that the origin has yet to notice, and passes over what does not match.
func (w *world) send() {
	c := &w.consumer
	if !w.connected {
		return
	}
	for w.pace > 0 && len(w.wire) < w.window && c.reached < w.head() {
		c.reached++
		if m := w.at(c.reached); m.matches && m.isHeld() {
			c.sent, c.lastSent, c.lastFrame = c.sent+1, w.now.Add(w.skews[0]), w.now
			w.wire = append(w.wire, frame{m, c.reached, w.pending()})
		}
	}
	if w.now.Sub(c.lastFrame) >= w.heartbeat {
		c.lastFrame, w.wire = w.now, append(w.wire, frame{})
	}
}

func (w *world) pass(span time.Duration) {
	for end := w.now.Add(span); w.now.Before(end); {
		step := min(tick, end.Sub(w.now))
		w.now = w.now.Add(step)
		if w.cut {
			w.wire, w.connected = nil, false
		}
		if w.cut || w.frozen || w.now.Before(w.electedUntil) {
			w.send()
			continue
		}
		if !w.connected {
			w.connect()
		}
		w.send()
		w.deliver(step == tick)
		w.writeOff()
	}
}

func (w *world) writeOff() {
	inContact := w.connected && w.now.Sub(w.lastContact) < 2*time.Second
	if inContact && max(w.position, w.writtenOff)+1 < w.first && w.lacking() == nil {
		w.writtenOff = w.head()
	}
}

func (w *world) deliver(wholeTick bool) {
	budget := w.pace
	if w.pace == 0 {
		budget = unlimited
	}
	for len(w.wire) > 0 && (w.wire[0].message == nil || wholeTick && budget > 0) {
		f := w.wire[0]
		w.wire, w.lastContact = w.wire[1:], w.now
		if f.message != nil {
			budget--
			f.copied, w.position, w.lag, w.wroteAt = true, f.seq, f.pending, w.now
			w.stored = append(w.stored, storedMessage{f.message, f.seq, uint64(len(w.stored)) + w.own + 1, w.now, w.originCreated})
			w.firstWrite = cmp.Or(w.firstWrite, w.now)
		}
	}
}

// lacking gives the oldest message that the copy has yet to pass, or nil. One that the origin
// dropped counts until the link is working with nothing left to copy.
func (w *world) lacking() *message {
	var oldest *message
	for seq := max(w.position, w.writtenOff) + 1; seq <= w.head(); seq++ {
		m := w.at(seq)
		if !m.matches || m.deleted {
			continue
		}
		if oldest == nil {
			oldest = m
		}
		if !m.dropped || slices.ContainsFunc(w.wire, func(f frame) bool { return f.message == m }) {
			return oldest
		}
	}
	return nil
}

// lost counts the messages, published after a time, that the copy can never have.
func (w *world) lost(after time.Time) (count uint64) {
	for _, m := range w.messages {
		if m.matches && m.dropped && !m.copied && m.published.After(after) && !slices.ContainsFunc(w.wire, func(f frame) bool { return f.message == m }) {
			count++
		}
	}
	return count
}

// diverged reports whether the copy holds a message that the origin never had under that sequence.
func (w *world) diverged() bool {
	return slices.ContainsFunc(w.stored, func(s storedMessage) bool { return s.originSeq > w.head() || w.at(s.originSeq) != s.message })
}
