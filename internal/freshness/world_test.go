package freshness_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
)

// world simulates one origin and one copy, and knows the truth that a judge must work out.
type world struct {
	now, born time.Time
	judge     *freshness.Judge
	kind      snapshot.Kind
	filtered  bool
	// deletes is true for an origin whose users delete single messages.
	deletes bool
	// tellsSeq is false for a source before 2.15, and hasConsumers for any link before 2.14.
	tellsSeq, hasConsumers bool
	// probes is true when the collector has users that may read messages.
	probes bool

	messages []message
	// first is the origin's first sequence, and position the last one that the copy stored.
	first, position uint64
	stored          uint64
	storedAt        time.Time
	originCreated   time.Time

	// The origin has a replica for each skew. A copy's clock is skewed too.
	skews       []time.Duration
	leader      int
	leaderSince time.Time
	tellsTenure bool
	copySkew    time.Duration

	// pace is the most messages that the link carries in a tick.
	pace        int
	cut         bool
	lastContact time.Time
	// electedUntil is when a new leader of the copy makes its first contact.
	electedUntil time.Time

	hideOrigin, hideCopy, copyFirst bool
	copyConfig                      snapshot.Config
	// originServer is nil for a reader that sees no servers.
	originServer *snapshot.Server
}

type message struct {
	published, stamp time.Time
	matches, deleted bool
}

const (
	tick      = 250 * time.Millisecond
	unlimited = 1 << 30
)

var defaults = freshness.Policy{
	Thresholds: freshness.Thresholds{
		WarningAfter: time.Minute, CriticalAfter: 30 * time.Second, RPOBudget: 5 * time.Minute, OnUnverified: freshness.Unknown,
	},
	GatewayMissingAfter: time.Minute, ProbeMessages: true,
}

func newWorld(kind snapshot.Kind) *world {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return &world{
		now: now, born: now, originCreated: now.Add(-24 * time.Hour), lastContact: now, leaderSince: now, judge: freshness.NewJudge(defaults),
		kind: kind, tellsSeq: true, hasConsumers: true, first: 1, skews: []time.Duration{0}, pace: unlimited,
	}
}

func (w *world) head() uint64 { return uint64(len(w.messages)) }

func (w *world) publish(count int, matches bool) {
	for range count {
		w.now = w.now.Add(time.Microsecond)
		w.messages = append(w.messages, message{published: w.now, stamp: w.now.Add(w.skews[w.leader]), matches: matches || !w.filtered})
	}
}

// publishAndDelete leaves a hole at the origin's head, before the consumer can send the message.
// The origin's first message stays, since losing that one would be a skip.
func (w *world) publishAndDelete() {
	if w.first <= w.head() {
		w.publish(1, false)
		last := &w.messages[w.head()-1]
		last.matches, last.deleted = false, true
	}
}

// deleteCopied removes from the origin the last message that the copy stored.
func (w *world) deleteCopied() {
	if w.position > w.first {
		w.messages[w.position-1].deleted = true
	}
}

// lacking gives the sequence of the oldest message that the copy lacks, or 0.
func (w *world) lacking() uint64 {
	for seq := max(w.position+1, w.first); seq <= w.head(); seq++ {
		if w.messages[seq-1].matches {
			return seq
		}
	}
	return 0
}

func (w *world) pass(span time.Duration) {
	for end := w.now.Add(span); w.now.Before(end); {
		step := min(tick, end.Sub(w.now))
		w.now = w.now.Add(step)
		if w.cut || w.now.Before(w.electedUntil) {
			continue
		}
		// A heartbeat queues behind the messages that were sent.
		if (w.pace == 0 || w.lacking() == 0) && w.now.Sub(w.lastContact) >= time.Second {
			w.lastContact = w.now
		}
		for sent := 0; step == tick && sent < w.pace && w.lacking() > 0; sent++ {
			w.position, w.stored, w.storedAt, w.lastContact = w.lacking(), w.stored+1, w.now, w.now
		}
	}
}

func (w *world) electCopy() { w.lastContact, w.electedUntil = time.Time{}, w.now.Add(2*time.Second) }

func (w *world) electOrigin() { w.leader, w.leaderSince = (w.leader+1)%len(w.skews), w.now }

var site = snapshot.Site{Cluster: "east"}

func key(name string) snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: site, Account: "APP"}, Name: name}
}

// read takes time, and shows a server's clock from somewhere in the middle of it.
func (w *world) read(skew time.Duration) snapshot.Clock {
	clock := snapshot.Clock{Window: snapshot.Window{Asked: w.now}, Now: w.now.Add(3*time.Millisecond + skew)}
	w.now = w.now.Add(5 * time.Millisecond)
	clock.Answered = w.now
	return clock
}

func (w *world) readOrigin() *snapshot.Stream {
	stream := &snapshot.Stream{
		Key: key("ORIGIN"), Created: w.originCreated, Role: snapshot.Leader, Config: &snapshot.Config{},
		State: snapshot.State{LastSeq: w.head()}, Clock: w.read(w.skews[w.leader]), Replicated: len(w.skews) > 1,
	}
	if w.originServer != nil {
		stream.Holders = []*snapshot.Server{w.originServer}
	}
	if w.first <= w.head() {
		var held uint64
		for i := w.first - 1; i < w.head(); i++ {
			if !w.messages[i].deleted {
				held++
			}
		}
		stream.State = snapshot.State{
			Messages: held, Bytes: 100 * held,
			FirstSeq: w.first, FirstTime: w.messages[w.first-1].stamp, LastSeq: w.head(), LastTime: w.messages[w.head()-1].stamp,
		}
	}
	if w.tellsTenure {
		for _, skew := range w.skews {
			stream.PeerClocks = append(stream.PeerClocks, snapshot.Clock{Window: stream.Clock.Window, Now: stream.Clock.Asked.Add(skew)})
		}
		stream.LeaderSince = w.leaderSince.Add(w.skews[w.leader])
	}
	return stream
}

func (w *world) link() snapshot.LinkConfig {
	link := snapshot.LinkConfig{ID: snapshot.LinkID{Kind: w.kind, Origin: "ORIGIN"}}
	if w.filtered {
		link.ID.Filter, link.Transforms = "some.>", []snapshot.Transform{{Source: "some.>"}}
	}
	return link
}

func (w *world) readCopy() *snapshot.Stream {
	config := w.copyConfig
	config.Links = []snapshot.LinkConfig{w.link()}
	status := snapshot.LinkStatus{ID: w.link().ID, Lag: snapshot.Known[uint64](0)}
	if !w.lastContact.IsZero() {
		status.Active = snapshot.Known(w.now.Sub(w.lastContact))
	}
	state := snapshot.State{Messages: w.stored, LastSeq: w.stored}
	switch {
	case w.stored == 0:
	case w.kind == snapshot.Mirror:
		// The copy keeps only its last message.
		stamp := w.messages[w.position-1].stamp
		state = snapshot.State{Messages: 1, FirstSeq: w.position, FirstTime: stamp, LastSeq: w.position, LastTime: stamp}
	default:
		state.FirstSeq, state.LastTime = 1, w.storedAt.Add(w.copySkew)
		status.Seq = snapshot.Maybe[uint64]{Value: w.position, Known: w.tellsSeq}
	}
	return &snapshot.Stream{
		Key: key("COPY"), Created: w.born.Add(w.copySkew), Role: snapshot.Leader, Config: &config,
		State: state, Links: []snapshot.LinkStatus{status}, Clock: w.read(w.copySkew),
	}
}

// readConsumer has sent all that matches, whether or not it has arrived, unless flow control holds it.
func (w *world) readConsumer() []snapshot.SyncConsumer {
	consumer := snapshot.SyncConsumer{Name: "sync", Created: w.born, CopyAccount: "APP", CopyName: "COPY", StartSeq: 1, Reached: w.head()}
	if w.filtered {
		consumer.Filters = []string{"some.>"}
	}
	if w.pace == 0 {
		consumer.Reached = w.position
	}
	for i, m := range w.messages {
		if m.matches && uint64(i) < consumer.Reached {
			consumer.Sent, consumer.LastSent = consumer.Sent+1, m.published
		} else if m.matches {
			consumer.Pending++
		}
	}
	consumer.Clock, consumer.Head = w.read(0), w.head()
	return []snapshot.SyncConsumer{consumer}
}

func (w *world) probe(request snapshot.ProbeRequest) (probe snapshot.Probe) {
	if request.FindPosition {
		probe = snapshot.Probe{Position: snapshot.Maybe[uint64]{Value: w.position, Known: w.position > 0}, Exact: true}
		if probe.Position.Known {
			probe.Stored = w.storedAt.Add(w.copySkew)
		}
	}
	probe.Answered = w.read(0).Answered
	after := max(request.After, probe.Position.Value)
	probe.Searched = after < request.Origin.State.LastSeq
	for seq := max(after+1, w.first); probe.Searched && probe.NextSeq == 0 && seq <= w.head(); seq++ {
		if m := w.messages[seq-1]; m.matches && !m.deleted {
			probe.NextSeq, probe.NextTime = seq, m.stamp
		}
	}
	return probe
}

// gather runs between for what happens between the readings of the two streams, and before a probe.
func (w *world) gather(between func()) *freshness.Verdict {
	snap := &snapshot.Snapshot{Began: w.now, Streams: map[snapshot.StreamKey]*snapshot.Stream{}}
	hidden := map[string]bool{"ORIGIN": w.hideOrigin, "COPY": w.hideCopy}
	readers := []func() *snapshot.Stream{w.readOrigin, w.readCopy}
	if w.copyFirst {
		slices.Reverse(readers)
	}
	for i, read := range readers {
		if stream := read(); !hidden[stream.Key.Name] {
			snap.Streams[stream.Key] = stream
		}
		if i == 0 && between != nil {
			between()
		}
	}
	round := w.judge.Begin(snap)
	wants := round.Wants()
	if w.probes && len(wants.Probes) > 0 {
		if between != nil {
			between()
		}
		request := wants.Probes[0]
		request.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{request.Link.ID: w.probe(request)}
	}
	for _, origin := range wants.Consumers {
		if w.hasConsumers {
			origin.Consumers = w.readConsumer()
		}
	}
	if links := round.Finish().Links; len(links) > 0 {
		return &links[0]
	}
	return nil
}

// watch gathers every ten seconds, with so many messages published each second, and gives the last verdict.
func (w *world) watch(span time.Duration, perSecond int) (verdict *freshness.Verdict) {
	for end := w.now.Add(span); w.now.Before(end); {
		for range 10 {
			w.publish(perSecond, true)
			w.pass(time.Second)
		}
		verdict = w.gather(nil)
	}
	return verdict
}

func (w *world) restartCollector() { w.judge = freshness.NewJudge(defaults) }

func describe(v *freshness.Verdict) string { return fmt.Sprintf("%s %s", v.State, v.Severity) }
