package freshness

import (
	"slices"
	"sort"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// mostSamples bounds an origin's history. Only a link that stays behind makes it grow.
	mostSamples = 512
	// staleLeader is how long a deposed leader can go on answering as the leader.
	staleLeader = 30 * time.Second
)

// headSample is one value of an origin's last sequence, and when it held.
type headSample struct {
	head uint64
	// The message at head was stored between these two times. The first may be unknown.
	storedAfter, storedBy time.Time
	// until is the last time at which head was known to be the last.
	until time.Time
	// messages is the origin's count at that time.
	messages uint64
	// staleness is the origin's own recovery point at that time, if it is a copy.
	staleness time.Duration
}

// originReading is an origin's state in one round.
type originReading struct {
	round int
	snapshot.Window
	snapshot.State
}

// origin is the history of one stream that links pull from.
type origin struct {
	key     snapshot.StreamKey
	created time.Time
	where   whereabouts
	// epoch changes when the stream starts another history.
	epoch int
	// endedAt is the last head of the history before.
	endedAt uint64
	samples []headSample

	latest, previous originReading
	regressedSince   time.Time

	// For the round under way. stream is nil when it is out of view, whoever answered for it.
	round    int
	stream   *snapshot.Stream
	keepFrom uint64
}

// current reports whether the origin's leader was read in this round.
func (o *origin) current() bool { return o != nil && o.latest.round == o.round }

// local converts one of the origin's timestamps. A mirror's were stamped by another stream's server.
func (o *origin) local(stamp time.Time) (earliest, latest time.Time) {
	if !o.current() || o.stream.IsMirror() {
		return earliest, latest
	}
	earliest, latest, known := o.stream.Local(stamp)
	if !known {
		return time.Time{}, time.Time{}
	}
	return earliest, latest
}

func (o *origin) observe(round int, stream *snapshot.Stream) {
	o.round, o.stream, o.keepFrom = round, stream, ^uint64(0)
	if stream == nil {
		return
	}
	o.where.note(stream)
	if stream.Role != snapshot.Leader {
		return
	}
	now := stream.Clock.Answered
	if o.latest.round > 0 && o.restarted(stream) {
		o.epoch, o.endedAt, o.samples, o.latest = o.epoch+1, o.latest.LastSeq, o.samples[:0], originReading{}
	} else if stream.State.LastSeq < o.latest.LastSeq {
		o.regressedSince = earlier(o.regressedSince, now)
		return
	}
	o.created, o.regressedSince = stream.Created, time.Time{}
	o.previous, o.latest = o.latest, originReading{round, stream.Clock.Window, stream.State}

	if last := len(o.samples) - 1; last >= 0 && o.samples[last].head == stream.State.LastSeq {
		o.samples[last].until, o.samples[last].messages = stream.Clock.Asked, stream.State.Messages
		return
	}
	sample := headSample{head: stream.State.LastSeq, storedAfter: o.previous.Asked, storedBy: now, until: stream.Clock.Asked, messages: stream.State.Messages}
	// Removing the last message can change last_ts.
	if stream.State.Messages > 0 && stream.State.Deleted() == 0 {
		earliest, latest := o.local(stream.State.LastTime)
		sample.storedAfter, sample.storedBy = later(sample.storedAfter, earliest), earlier(now, latest)
	}
	o.samples = append(o.samples, sample)
}

// restarted reports whether the stream's history is not the one that was read before.
func (o *origin) restarted(stream *snapshot.Stream) bool {
	was, is := o.latest.State, stream.State
	if recreated(o.created, stream) {
		renumbered := is.Messages > 0 && is.FirstSeq <= was.LastSeq && is.FirstTime.After(was.LastTime)
		return renumbered || is.LastSeq < was.LastSeq || is.FirstSeq < was.FirstSeq
	}
	// A lost or restored store keeps `created`. But a replica may only be out of date.
	return is.LastSeq < was.LastSeq && (!stream.Replicated || age(stream.Clock.Answered, o.regressedSince) > staleLeader)
}

// recreated allows for replicas, which do not all agree on `created` to the nanosecond.
func recreated(created time.Time, stream *snapshot.Stream) bool {
	return !created.Equal(stream.Created) && (!stream.Replicated || stream.Created.Sub(created).Abs() > time.Second)
}

// split gives the last sample that a copy at covered holds whole, and those after it.
func (o *origin) split(covered uint64) (held *headSample, ahead []headSample) {
	at := sort.Search(len(o.samples), func(i int) bool { return o.samples[i].head > covered })
	if at > 0 {
		held = &o.samples[at-1]
	}
	return held, o.samples[at:]
}

// prune drops the samples that every link has passed, and thins the older ones if too many are left.
func (o *origin) prune() {
	_, ahead := o.split(o.keepFrom)
	o.samples = slices.Delete(o.samples, 0, max(len(o.samples)-len(ahead)-1, 0))
	if len(o.samples) <= mostSamples {
		return
	}
	// The sample with the closest neighbours loosens the bounds least.
	span := func(i int) time.Duration { return o.samples[i+1].until.Sub(o.samples[i-1].until) }
	closest := 2
	for i := closest; i < len(o.samples)-2; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	o.samples = slices.Delete(o.samples, closest, closest+1)
}

// rates gives messages and bytes a second, between the last two readings.
func (o *origin) rates() (messages, bytes snapshot.Maybe[float64]) {
	if !o.current() || o.previous.round == 0 {
		return messages, bytes
	}
	is, was := &o.latest, &o.previous
	seconds := is.Answered.Sub(was.Answered).Seconds()
	if seconds <= 0 {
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
