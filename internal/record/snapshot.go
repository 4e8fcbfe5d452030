package record

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file converts the types that every part of the judge shares. XOf makes a record, and Live reads one.

// Optional gives nil for a value that is not known.
func Optional[T any](value snapshot.Maybe[T]) *T {
	if !value.Known {
		return nil
	}
	return &value.Value
}

// Maybe undoes Optional.
func Maybe[T any](value *T) snapshot.Maybe[T] {
	if value == nil {
		return snapshot.Maybe[T]{}
	}
	return snapshot.Known(*value)
}

// Each converts every item of a list, and gives nil for an empty one.
func Each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Live gives the collector's time.
func (t Time) Live() snapshot.Instant { return snapshot.Instant(t) }

// Live gives the server's time.
func (s Stamp) Live() snapshot.Stamp { return snapshot.Stamp(s) }

// PlaceOf makes the record.
func PlaceOf(site snapshot.Site) Place { return Place{Domain: site.Domain, Cluster: site.Cluster} }

// Live reads the record.
func (p Place) Live() snapshot.Site { return snapshot.Site{Domain: p.Domain, Cluster: p.Cluster} }

// KeyOf makes the record.
func KeyOf(key snapshot.StreamKey) Key {
	return Key{Place: PlaceOf(key.Site), Account: key.Account, Stream: key.Name}
}

// Live reads the record.
func (k Key) Live() snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: k.Place.Live(), Account: k.Account}, Name: k.Stream}
}

// ClockOf makes the record.
func ClockOf(c snapshot.Clock) Clock {
	return Clock{Asked: Time(c.Asked), Answered: Time(c.Answered), Now: Stamp(c.Now)}
}

// Live reads the record.
func (c Clock) Live() snapshot.Clock {
	return snapshot.Clock{Window: snapshot.Window{Asked: c.Asked.Live(), Answered: c.Answered.Live()}, Now: c.Now.Live()}
}

// StateOf makes the record.
func StateOf(s snapshot.State) State {
	return State{
		Messages: s.Messages, Bytes: s.Bytes,
		FirstSeq: s.FirstSeq, FirstTime: Stamp(s.FirstTime), LastSeq: s.LastSeq, LastTime: Stamp(s.LastTime),
	}
}

// Live reads the record.
func (s State) Live() snapshot.State {
	return snapshot.State{
		Messages: s.Messages, Bytes: s.Bytes,
		FirstSeq: s.FirstSeq, FirstTime: s.FirstTime.Live(), LastSeq: s.LastSeq, LastTime: s.LastTime.Live(),
	}
}

var (
	linkKinds  = Words[snapshot.Kind, LinkKind]{snapshot.Mirror: AsMirror, snapshot.Source: AsSource}
	retentions = Words[snapshot.Retention, Retention]{snapshot.Limits: Limits, snapshot.Interest: Interest, snapshot.WorkQueue: WorkQueue}
)

// LinkIDOf makes the record.
func LinkIDOf(id snapshot.LinkID) LinkID {
	return LinkID{Kind: linkKinds[id.Kind], Origin: id.Origin, API: id.API, Filter: id.Filter}
}

// Live reads the record.
func (id LinkID) Live() snapshot.LinkID {
	return snapshot.LinkID{Kind: linkKinds.Value(id.Kind), Origin: id.Origin, API: id.API, Filter: id.Filter}
}

func transformOf(t snapshot.Transform) Transform {
	return Transform{Source: t.Source, Destination: t.Destination}
}

func (t Transform) live() snapshot.Transform {
	return snapshot.Transform{Source: t.Source, Destination: t.Destination}
}

func linkSettingsOf(c snapshot.LinkConfig) LinkSettings {
	return LinkSettings{
		LinkID: LinkIDOf(c.ID), Transforms: Each(c.Transforms, transformOf),
		StartSeq: c.StartSeq, StartTime: Stamp(c.StartTime), Deliver: c.DeliverPrefix, Consumer: c.Consumer,
	}
}

func (s LinkSettings) live() snapshot.LinkConfig {
	return snapshot.LinkConfig{
		ID: s.Live(), Transforms: Each(s.Transforms, Transform.live),
		StartSeq: s.StartSeq, StartTime: s.StartTime.Live(), DeliverPrefix: s.Deliver, Consumer: s.Consumer,
	}
}

// SettingsOf gives nil for a config that was never read.
func SettingsOf(c *snapshot.Config) *Settings {
	if c == nil {
		return nil
	}
	s := &Settings{
		Subjects: c.Subjects, Links: Each(c.Links, linkSettingsOf), Retention: retentions[c.Retention],
		Replicas: c.Replicas, InMemory: c.InMemory, Sealed: c.Sealed,
		MaxMessages: c.MaxMessages, MaxBytes: c.MaxBytes, MaxAge: Duration(c.MaxAge),
		MaxMessageSize: c.MaxMessageSize, MaxPerSubject: c.MaxPerSubject,
		DiscardNew: c.DiscardNew, DiscardNewPerSubject: c.DiscardNewPerSubject, DuplicateWindow: Duration(c.DuplicateWindow),
		Rollups: c.Replaces && c.MaxPerSubject == 0, MessageTTLs: c.MessageTTLs, Counters: c.Counts,
		LagCritical: c.LagCritical.Value, SeenCritical: Duration(c.SeenCritical.Value), MinSources: c.MinSources, MaxSources: c.MaxSources,
	}
	if c.Rewrite != nil {
		s.Transform = new(transformOf(*c.Rewrite))
	}
	return s
}

// Live gives nil for settings that were left out.
func (s *Settings) Live() *snapshot.Config {
	if s == nil {
		return nil
	}
	c := &snapshot.Config{
		Subjects: s.Subjects, Links: Each(s.Links, LinkSettings.live), Retention: retentions.Value(s.Retention),
		Replicas: s.Replicas, InMemory: s.InMemory, Sealed: s.Sealed,
		MaxMessages: s.MaxMessages, MaxBytes: s.MaxBytes, MaxAge: time.Duration(s.MaxAge),
		MaxMessageSize: s.MaxMessageSize, MaxPerSubject: s.MaxPerSubject,
		DiscardNew: s.DiscardNew, DiscardNewPerSubject: s.DiscardNewPerSubject, DuplicateWindow: time.Duration(s.DuplicateWindow),
		Replaces: s.Rollups || s.MaxPerSubject > 0, MessageTTLs: s.MessageTTLs, Counts: s.Counters,
		LagCritical:  snapshot.Maybe[uint64]{Value: s.LagCritical, Known: s.LagCritical > 0},
		SeenCritical: snapshot.Maybe[time.Duration]{Value: time.Duration(s.SeenCritical), Known: s.SeenCritical > 0},
		MinSources:   s.MinSources, MaxSources: s.MaxSources,
	}
	if s.Transform != nil {
		c.Rewrite = new(s.Transform.live())
	}
	return c
}

// ConfigOf gives the part of a whole config that may be saved, or nil.
func ConfigOf(whole snapshot.WholeConfig) jsontext.Value {
	if whole.Saved == "" {
		return nil
	}
	return jsontext.Value(whole.Saved)
}

// ConsumerOf makes the record.
func ConsumerOf(d snapshot.Durable) Consumer {
	return Consumer{Name: d.Name, ResumeAt: d.Resume, MayRepeat: d.Repeats, Config: ConfigOf(d.Config)}
}

// Live reads the record.
func (c Consumer) Live() snapshot.Durable {
	return snapshot.Durable{Name: c.Name, Resume: c.ResumeAt, Repeats: c.MayRepeat, Config: snapshot.WholeConfig{Saved: string(c.Config)}}
}
