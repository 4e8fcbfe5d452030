package freshness_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/verdict"
)

// collector is how a world is read.
type collector struct {
	judge *freshness.Judge
	// tellsSeq is false for a source before 2.15, and hasConsumers for any link before 2.14.
	tellsSeq, hasConsumers bool
	// probes is true when it has users that may read messages, and seesPeers when it reads every replica.
	probes, seesPeers               bool
	hideOrigin, hideCopy, copyFirst bool
	// leaderless shows the copy by a replica that knows of no leader.
	leaderless bool
	// copyStarted, if set, is when the copy's server started.
	copyStarted time.Time
	// seesGateway puts the origin in another cluster, and shows whether the gateway to it is up.
	seesGateway bool
	// staleOrigin, if set, answers in place of the origin's leader.
	staleOrigin *snapshot.Stream
	// originServer is nil for a reader that sees no servers.
	originServer *snapshot.Server
	// firstConsumer is when the first sync consumer that it read was created.
	firstConsumer time.Time
	// facts are those of the last gather.
	facts string
}

var defaults = freshness.Policy{
	Thresholds: freshness.Thresholds{
		WarningAfter: time.Minute, CriticalAfter: 30 * time.Second, RPOBudget: 5 * time.Minute, OnUnverified: verdict.Unknown,
	},
	GatewayMissingAfter: time.Minute, ProbeMessages: true,
}

func (w *world) restartCollector() {
	w.judge, w.firstConsumer = freshness.NewJudge(defaults), time.Time{}
}

// resumeCollector starts again from the state file that was saved some gathers ago.
func (w *world) resumeCollector(saved []byte) {
	histories, err := statefile.Decode(saved)
	if err != nil {
		panic(err)
	}
	w.judge = freshness.NewJudge(defaults)
	w.judge.Resume(histories)
}

func (w *world) save() []byte {
	content := statefile.NewContent(w.now)
	content.Add(w.judge.Save(snapshot.Timekeeping{Now: instant(w.now)}), 0)
	for _, untaken := range w.judge.Untaken() {
		content.Add(untaken.All, 0)
	}
	saved, err := content.Bytes()
	if err != nil {
		panic(err)
	}
	return saved
}

var site = snapshot.Site{Cluster: "east"}

func key(name string) snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: site, Account: "APP"}, Name: name}
}

func instant(t time.Time) snapshot.Instant { return snapshot.Instant(t.UnixNano()) }

func stamp(t time.Time, skew time.Duration) snapshot.Stamp { return snapshot.StampOf(t.Add(skew)) }

// read takes time, and shows a server's clock from somewhere in the middle of it.
func (w *world) read(skew time.Duration) snapshot.Clock {
	clock := snapshot.Clock{Window: snapshot.Window{Asked: instant(w.now)}, Now: stamp(w.now, 3*time.Millisecond+skew)}
	w.now = w.now.Add(5 * time.Millisecond)
	w.writeOff()
	clock.Answered = instant(w.now)
	return clock
}

func (w *world) originKey() snapshot.StreamKey {
	origin := key("ORIGIN")
	if w.seesGateway {
		origin.Cluster = "west"
	}
	return origin
}

func (w *world) readGateway() *snapshot.Server {
	var gateways []snapshot.Gateway
	if !w.cut || w.connected {
		gateways = append(gateways, snapshot.Gateway{Name: "west", Outbound: true})
	}
	return &snapshot.Server{ID: "1", Label: "east-1", Site: site, Target: "user", GatewayNames: []string{"west"}, Gateways: snapshot.Known(gateways)}
}

func (w *world) readOrigin() *snapshot.Stream {
	config := w.originConfig
	config.MaxMessages, config.TellsIdentity = w.keeps, w.bothAre215
	stream := &snapshot.Stream{
		Key: w.originKey(), Role: snapshot.Leader, LeaderID: fmt.Sprint(w.leader, w.restarts), Config: &config,
		Created: stamp(w.originCreated, 0), Clock: w.read(w.skews[w.leader]), Replicated: len(w.skews) > 1,
		State: snapshot.State{FirstSeq: w.first, LastSeq: w.head(), Messages: w.held, Bytes: 100 * w.held},
	}
	if w.originServer != nil {
		stream.Holders = []*snapshot.Server{w.originServer}
	}
	if w.held > 0 {
		stream.State.FirstTime = stamp(w.at(w.first).stamp, 0)
	}
	if w.head() > 0 {
		stream.State.LastTime = stamp(w.at(w.head()).stamp, 0)
	}
	if w.seesPeers {
		for _, skew := range w.skews {
			stream.PeerClocks = append(stream.PeerClocks, snapshot.Clock{Window: stream.Clock.Window, Now: stamp(w.now, skew)})
		}
		stream.LeaderSince = stamp(w.leaderSince, w.skews[w.leader])
	}
	if w.staleOrigin != nil {
		stream.Role, stream.State = w.staleOrigin.Role, w.staleOrigin.State
	}
	return stream
}

func (w *world) link() snapshot.LinkConfig {
	link := snapshot.LinkConfig{ID: snapshot.LinkID{Kind: w.kind, Origin: "ORIGIN"}, StartTime: stamp(w.startTime, 0)}
	if w.heartbeat > time.Second {
		link.Consumer = "own"
	}
	if w.filtered {
		link.ID.Filter, link.Transforms = "some.>", []snapshot.Transform{{Source: "some.>"}}
	}
	return link
}

func (w *world) readCopy() *snapshot.Stream {
	config := w.copyConfig
	config.Links, config.TellsIdentity = []snapshot.LinkConfig{w.link()}, w.tellsSeq
	status := snapshot.LinkStatus{ID: w.link().ID, Lag: snapshot.Known(w.lag)}
	if !w.lastContact.IsZero() {
		status.Active = snapshot.Known(w.now.Sub(w.lastContact))
	}
	count := uint64(len(w.stored))
	state := snapshot.State{Messages: count + w.own, FirstSeq: min(count+w.own, 1), LastSeq: count + w.own, LastTime: stamp(w.wroteAt, w.copySkew)}
	switch {
	case w.kind == snapshot.Source:
		state.FirstTime = stamp(w.firstWrite, w.copySkew)
		status.Seq = snapshot.Maybe[uint64]{Value: w.position, Known: w.tellsSeq && w.position > 0}
	case count == 0:
		state = snapshot.State{FirstSeq: w.position + 1, LastSeq: w.position}
	default:
		first, last := w.stored[0], w.stored[count-1]
		state.FirstSeq, state.FirstTime, state.LastSeq, state.LastTime = first.originSeq, stamp(first.stamp, 0), w.position, stamp(last.stamp, 0)
	}
	state.Messages -= w.damaged
	stream := &snapshot.Stream{
		Key: key("COPY"), Created: stamp(w.born, w.copySkew), Role: snapshot.Leader, Config: &config,
		State: state, Links: []snapshot.LinkStatus{status}, Clock: w.read(w.copySkew),
	}
	if !w.copyStarted.IsZero() {
		stream.Holders = []*snapshot.Server{{Uptime: snapshot.Known(w.now.Sub(w.copyStarted)), NamesConsumers: w.hasConsumers}}
	}
	if w.leaderless {
		stream.Role, stream.Links = snapshot.Leaderless, nil
	}
	return stream
}

func (w *world) readConsumer() map[string][]snapshot.SyncConsumer {
	c, skew := &w.consumer, w.skews[0]
	if c.created.IsZero() {
		return nil
	}
	if w.firstConsumer.IsZero() {
		w.firstConsumer = c.created
	}
	consumer := snapshot.SyncConsumer{
		Name: fmt.Sprint(c.created), Created: stamp(c.created, 0), CopyAccount: "APP", CopyName: "COPY",
		StartSeq: c.start, Sent: c.sent, Reached: c.reached, Pending: w.pending(), LastSent: stamp(c.lastSent, 0), Clock: w.read(skew),
		First: w.first, Head: w.head(), StartTime: stamp(c.startTime, 0), Heartbeat: w.heartbeat,
	}
	if w.link().Consumer != "" {
		consumer.Name, consumer.Durable = w.link().Consumer, true
	}
	if w.filtered {
		consumer.Filters = []string{"some.>"}
	}
	return map[string][]snapshot.SyncConsumer{"COPY": {consumer}}
}

func (w *world) sourced(index int) snapshot.Sourced {
	s := w.stored[index]
	found := snapshot.Sourced{Message: snapshot.Message{Seq: s.seq, Time: stamp(s.at, w.copySkew)}, OriginSeq: s.originSeq}
	if w.bothAre215 {
		found.OriginID = s.originCreated.String()
	}
	return found
}

func (w *world) probe(request snapshot.ProbeRequest) (probe snapshot.Probe) {
	if probe.Exact = request.FindPosition; probe.Exact && len(w.stored) > 0 {
		last := w.sourced(len(w.stored) - 1)
		probe.Position, probe.Stored, probe.OriginID = last.OriginSeq, last.Message, last.OriginID
		if request.FindOldest {
			probe.Oldest = w.sourced(0)
		}
	}
	probe.SearchedOldest = request.FindOldest
	if request.FindPosition {
		probe.Answered = w.read(0).Answered
	}
	w.writeOff()
	after := max(request.After, probe.Position)
	probe.Searched = request.FindNext && after < request.Origin.State.LastSeq
	for seq := max(after+1, w.first); probe.Searched && probe.Next.Seq == 0 && seq <= w.head(); seq++ {
		if m := w.at(seq); m.matches && m.isHeld() {
			probe.Next = snapshot.Message{Seq: seq, Time: stamp(m.stamp, 0)}
		}
	}
	probe.Overtaken = probe.Searched && request.Origin.State.DroppedUpTo() <= after && w.first > after+1
	if probe.Compared = request.Compare; probe.Compared > 0 && probe.Compared <= w.head() && w.at(probe.Compared).isHeld() {
		probe.InOrigin = stamp(w.at(probe.Compared).stamp, 0)
		if at := slices.IndexFunc(w.stored, func(s storedMessage) bool { return s.originSeq == probe.Compared }); at >= 0 && w.kind == snapshot.Mirror {
			probe.InCopy = stamp(w.stored[at].stamp, 0)
		}
	}
	return probe
}

// evidence reads what the judge asks for, by calling itself.
type evidence func(snapshot.Wants)

func (evidence) AddImports(context.Context, map[snapshot.Scope]bool) {}

func (e evidence) AddEvidence(_ context.Context, wants snapshot.Wants) { e(wants) }

// gather runs between for what happens between the readings of the two streams, and before a probe.
func (w *world) gather(between func()) *verdict.Verdict {
	if between == nil {
		between = func() {}
	}
	snap := &snapshot.Snapshot{Time: w.now, Began: instant(w.now)}
	snap.Targets = []snapshot.Target{{Name: "user", Complete: !w.hideOrigin && !w.hideCopy}}
	snap.Listings = []snapshot.Listing{{Target: "user", API: snapshot.LocalAPI, Scopes: slices.Compact([]snapshot.Scope{key("COPY").Scope, w.originKey().Scope})}}
	if w.seesGateway {
		snap.Servers = []*snapshot.Server{w.readGateway()}
	}
	if w.originServer != nil {
		snap.Servers = []*snapshot.Server{w.originServer}
	}
	hidden := map[string]bool{"ORIGIN": w.hideOrigin, "COPY": w.hideCopy}
	readers := []func() *snapshot.Stream{w.readOrigin, w.readCopy}
	if w.copyFirst {
		slices.Reverse(readers)
	}
	for i, read := range readers {
		stream := read()
		if !hidden[stream.Key.Name] {
			snap.Streams = snapshot.Sorted(append(snap.Streams, stream)...)
		}
		if stream.Key.Name == "COPY" {
			w.positionRead = w.position
		}
		if i == 0 {
			between()
		}
	}
	w.judge.Debug = func(_ *verdict.Verdict, facts string) { w.facts = facts }
	links := w.judge.Assess(context.Background(), snap, evidence(func(wants snapshot.Wants) {
		if w.probes && len(wants.Probes) > 0 {
			between()
			request := wants.Probes[0]
			request.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{request.Link.ID: w.probe(request)}
		}
		if w.hasConsumers && len(wants.Consumers) > 0 {
			wants.Consumers[0].Origin.Consumers = w.readConsumer()
		}
	})).Links
	if len(links) == 0 {
		return nil
	}
	return &links[0]
}

// watch gathers every ten seconds, with so many messages published each second, and gives the last verdict.
func (w *world) watch(span time.Duration, perSecond int) (last *verdict.Verdict) {
	for end := w.now.Add(span); w.now.Before(end); {
		for range 10 {
			w.publish(perSecond, true)
			w.pass(time.Second)
		}
		last = w.gather(nil)
	}
	return last
}

func describe(v *verdict.Verdict) string { return fmt.Sprintf("%s %s", v.State, v.Severity) }
