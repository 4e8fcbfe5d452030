package evidence

import (
	"slices"
	"sort"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// mostSamples bounds a Timeline. Only a link that stays behind makes it grow.
	mostSamples = 512
	// staleLeader is how long a deposed leader, or a new one that is still applying its log, can show an old state.
	staleLeader = 30 * time.Second
	// smallestStep is the least change of a server's clock that is more than drift.
	smallestStep = 100 * time.Millisecond
)

// Timeline answers when an origin passed each sequence. The links of one origin share it.
type Timeline struct {
	Samples          []Sample
	Latest, Previous Reading
	Created          snapshot.Stamp

	// The recent rate is measured from Anchor, and NextAnchor takes its place.
	Anchor, NextAnchor Sample

	// History changes when the stream starts another. The one before ended at EndedAt, and at most
	// its sequences up to KeptUpTo live on.
	History           int
	EndedAt, KeptUpTo uint64
	// TellsIdentity is true while its server tells sources which stream it is, as from 2.15.
	// NewIdentity is true if that made this history known to them as another than the last.
	TellsIdentity, NewIdentity bool
	RegressedSince             snapshot.Instant

	// Returns counts the times that the leader changed, restarted or came back into view.
	Returns  int
	LeaderID string
	// UndatedUpTo is the last sequence that may have been stamped before the leader's clock changed.
	UndatedUpTo uint64
	// HeldUp is for an origin that is itself a copy.
	HeldUp HeldUp
}

// Reading is what an origin's leader said in one gather.
type Reading struct {
	snapshot.Clock
	snapshot.State
}

// Sample is one value of an origin's last sequence, and when it held.
type Sample struct {
	Head, Messages uint64
	// The message at Head was accepted between After, which may be unknown, and By.
	After, By snapshot.Instant
	// Until is the last time at which Head was known to be the last.
	Until snapshot.Instant
	// CompleteAt is for an origin that is itself a copy: by Head it had all that its own origins had then.
	CompleteAt snapshot.Instant
}

// Observe takes in a reading of the origin, and reports whether it is the leader's current word.
func (t *Timeline) Observe(stream *snapshot.Stream, lastGather snapshot.Instant) bool {
	if stream == nil || stream.Role != snapshot.Leader {
		return false
	}
	if t.Latest.Answered.Known() {
		if !t.trackHistory(stream) {
			return false
		}
		if t.Latest.Answered < lastGather || t.LeaderID != stream.LeaderID {
			t.Returns++
		}
	}
	stampedInFuture := stream.Clock.Now.Known() && stream.State.LastTime.Sub(stream.Clock.Now) > stream.Clock.Answered.Since(stream.Clock.Asked)+smallestStep
	if stampedInFuture || clockChanged(t.Latest.Clock, stream.Clock) {
		t.UndatedUpTo = stream.State.LastSeq
	}
	t.Created, t.LeaderID, t.RegressedSince, t.TellsIdentity = stream.Created, stream.LeaderID, 0, tellsIdentity(stream)
	t.Previous, t.Latest = t.Latest, Reading{stream.Clock, stream.State}
	t.addSample(stream)
	t.moveAnchors()
	return true
}

// trackHistory notices another history. It returns false for a reading that may only be out of date.
func (t *Timeline) trackHistory(stream *snapshot.Stream) bool {
	was, is := &t.Latest.State, &stream.State
	bothHold := was.Messages > 0 && is.Messages > 0
	restamped := bothHold && is.FirstSeq == was.FirstSeq && is.FirstTime != was.FirstTime && is.FirstTime.Known() && was.FirstTime.Known()
	renumbered := is.Messages > 0 && is.FirstSeq <= was.LastSeq && is.FirstTime > was.LastTime
	wentBack := is.LastSeq < was.LastSeq
	differs := restamped || renumbered || wentBack || is.FirstSeq < was.FirstSeq

	switch {
	case differs && !stream.CreatedAt(t.Created):
		told := t.TellsIdentity
		t.startHistory(0)
		t.NewIdentity = told && tellsIdentity(stream)
	case wentBack:
		// A lost or restored store keeps `created`.
		t.RegressedSince = snapshot.Earlier(t.RegressedSince, stream.Clock.Answered)
		if stream.Replicated && stream.Clock.Answered.Since(t.RegressedSince) <= staleLeader {
			return false
		}
		t.startHistory(is.LastSeq)
	case restamped && !stream.Replicated:
		t.startHistory(0)
	}
	return true
}

func (t *Timeline) startHistory(keptUpTo uint64) {
	*t = Timeline{History: t.History + 1, EndedAt: t.Latest.LastSeq, KeptUpTo: keptUpTo, Returns: t.Returns}
}

// clockChanged finds a step, or a new leader whose clock differs.
func clockChanged(was, is snapshot.Clock) bool {
	if !was.Now.Known() || !is.Now.Known() {
		return false
	}
	elapsed := is.Now.Sub(was.Now)
	slack := smallestStep + elapsed.Abs()/1000
	return elapsed < is.Asked.Since(was.Answered)-slack || elapsed > is.Answered.Since(was.Asked)+slack
}

func (t *Timeline) addSample(stream *snapshot.Stream) {
	state, window := &stream.State, stream.Clock.Window
	sample := Sample{Head: state.LastSeq, Messages: state.Messages, After: t.Previous.Asked, By: window.Answered, Until: window.Asked}
	if len(t.Samples) > 0 {
		last := t.newest()
		if last.Head == sample.Head {
			last.Until, last.Messages = sample.Until, sample.Messages
			return
		}
		sample.CompleteAt = last.CompleteAt
	}
	if lastTimeIsAMessages(state) {
		accepted := t.date(stream, state.LastSeq, state.LastTime)
		sample.After, sample.By = max(sample.After, accepted.Earliest), max(sample.After, snapshot.Earlier(sample.By, accepted.Latest))
	}
	t.Samples = append(t.Samples, sample)
}

// lastTimeIsAMessages is false where the last sequence may be a hole, which leaves `last_ts` as anything.
func lastTimeIsAMessages(state *snapshot.State) bool {
	return state.Messages > 0 && state.Deleted() == 0 && state.LastTime.Known()
}

// date converts a message's timestamp. A mirror's were stamped by another stream's server.
func (t *Timeline) date(stream *snapshot.Stream, seq uint64, stamp snapshot.Stamp) snapshot.Span {
	if stream == nil || stream.IsMirror() || seq <= t.UndatedUpTo {
		return snapshot.Span{}
	}
	return stream.Local(stamp)
}

// newest is the sample of the origin's latest reading.
func (t *Timeline) newest() *Sample { return &t.Samples[len(t.Samples)-1] }

// split gives the last sample that a copy at seq holds whole, if there is one, and those after it.
func (t *Timeline) split(seq uint64) (held *Sample, ahead []Sample) {
	at := sort.Search(len(t.Samples), func(i int) bool { return t.Samples[i].Head > seq })
	if at > 0 {
		held = &t.Samples[at-1]
	}
	return held, t.Samples[at:]
}

// SetCompleteAt notes the recovery point of an origin that is itself a copy, as of its latest reading.
func (t *Timeline) SetCompleteAt(at snapshot.Instant) {
	last := t.newest()
	last.CompleteAt = max(last.CompleteAt, min(at, last.Until))
}

// CompleteAt gives the recovery point that such an origin had by seq.
func (t *Timeline) CompleteAt(seq uint64) snapshot.Instant {
	if held, _ := t.split(seq); held != nil {
		return held.CompleteAt
	}
	return 0
}

// Prune drops the samples that every link has passed, and thins the rest if too many are left.
func (t *Timeline) Prune(slowest uint64) {
	t.HeldUp = t.HeldUp.from(slowest)
	_, ahead := t.split(slowest)
	t.Samples = slices.Delete(t.Samples, 0, max(len(t.Samples)-len(ahead)-1, 0))
	if len(t.Samples) <= mostSamples {
		return
	}
	// The sample with the closest neighbours loosens the bounds least.
	span := func(i int) time.Duration { return t.Samples[i+1].Until.Since(t.Samples[i-1].Until) }
	closest := 2
	for i := closest; i < len(t.Samples)-2; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	t.Samples = slices.Delete(t.Samples, closest, closest+1)
}

// rateWindow smooths bursts, and still follows a change within a few gathers.
const rateWindow = 10 * time.Second

func (t *Timeline) moveAnchors() {
	here := Sample{Head: t.Latest.LastSeq, By: t.Latest.Answered}
	switch {
	case !t.Anchor.By.Known(), t.Anchor.Head == here.Head:
		// An idle time says nothing of the rate after it.
		t.Anchor, t.NextAnchor = here, here
	case here.By.Since(t.NextAnchor.By) >= rateWindow:
		t.Anchor, t.NextAnchor = t.NextAnchor, here
	}
}

// recentRate is in messages a second, or 0 if there are none or it is not known.
func (t *Timeline) recentRate() float64 {
	seconds := t.Latest.Answered.Since(t.Anchor.By).Seconds()
	if seconds == 0 {
		return 0
	}
	return float64(t.Latest.LastSeq-t.Anchor.Head) / seconds
}

// Rates gives messages and bytes a second, between the last two readings.
func (t *Timeline) Rates() (messages, bytes snapshot.Maybe[float64]) {
	is, was := &t.Latest, &t.Previous
	seconds := is.Answered.Since(was.Answered).Seconds()
	if seconds == 0 {
		return messages, bytes
	}
	added := is.LastSeq - was.LastSeq
	switch {
	case added == 0:
		bytes = snapshot.Known(0.0)
	case is.Messages == was.Messages+added && is.Bytes >= was.Bytes:
		bytes = snapshot.Known(float64(is.Bytes-was.Bytes) / seconds)
	case is.Messages > 0:
		// Retention hides how much was added, so go by the mean size of what is stored.
		bytes = snapshot.Known(float64(added) * float64(is.Bytes) / float64(is.Messages) / seconds)
	}
	return snapshot.Known(float64(added) / seconds), bytes
}
