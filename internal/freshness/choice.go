package freshness

import "github.com/natslag/natslag/internal/snapshot"

// choice is the streams that could be a link's origin, in one gather. Every tenant's ORDERS can be
// a candidate for every tenant's link, so links share one choice, and look things up in it.
type choice struct {
	streams   []*snapshot.Stream
	byMessage onlyOne[snapshot.Message]
	byCopy    onlyOne[snapshot.StreamKey]
}

// onlyOne finds the stream that has a key, unless several do.
type onlyOne[K comparable] map[K]*snapshot.Stream

func (o onlyOne[K]) add(key K, stream *snapshot.Stream) {
	if have, found := o[key]; found && have != stream {
		stream = nil
	}
	o[key] = stream
}

// choiceKey identifies a list that the topology gives to many links.
type choiceKey struct {
	first  **snapshot.Stream
	length int
}

type choices map[choiceKey]*choice

// of gives nil for no streams. A nil choice finds nothing.
func (all choices) of(streams []*snapshot.Stream) *choice {
	if len(streams) == 0 {
		return nil
	}
	key := choiceKey{&streams[0], len(streams)}
	if all[key] == nil {
		all[key] = &choice{streams: streams}
	}
	return all[key]
}

func ends(state *snapshot.State) (messages []snapshot.Message) {
	if state.Messages > 0 && state.FirstTime.Known() && state.LastTime.Known() {
		return []snapshot.Message{{Seq: state.FirstSeq, Time: state.FirstTime}, {Seq: state.LastSeq, Time: state.LastTime}}
	}
	return nil
}

// sharingAMessageWith is proof of kinship: a mirror keeps sequences and timestamps to the nanosecond.
func (c *choice) sharingAMessageWith(l *linkReading) (found *snapshot.Stream) {
	if c == nil || l.id.Kind != snapshot.Mirror || l.copyStream == nil {
		return nil
	}
	if c.byMessage == nil {
		c.byMessage = onlyOne[snapshot.Message]{}
		for _, stream := range c.streams {
			for _, message := range ends(&stream.State) {
				c.byMessage.add(message, stream)
			}
		}
	}
	for _, message := range ends(&l.copyStream.State) {
		stream, shared := c.byMessage[message]
		if !shared {
			continue
		}
		disagrees := found != nil && found != stream
		if stream == nil || disagrees {
			return nil
		}
		found = stream
	}
	return found
}

// serving finds the stream that has a sync consumer whose metadata names the copy.
func (c *choice) serving(copied *snapshot.StreamKey) *snapshot.Stream {
	if c == nil {
		return nil
	}
	named := func(domain, account, name string) snapshot.StreamKey {
		return snapshot.StreamKey{Scope: snapshot.Scope{Site: snapshot.Site{Domain: domain}, Account: account}, Name: name}
	}
	if c.byCopy == nil {
		c.byCopy = onlyOne[snapshot.StreamKey]{}
		for _, stream := range c.streams {
			for _, consumers := range stream.Consumers {
				for _, one := range consumers {
					c.byCopy.add(named(one.CopyDomain, one.CopyAccount, one.CopyName), stream)
				}
			}
		}
	}
	return c.byCopy[named(copied.Domain, copied.Account, copied.Name)]
}
