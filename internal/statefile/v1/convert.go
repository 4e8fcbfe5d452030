package v1

import (
	"time"

	"github.com/natslag/natslag/internal/record"
)

// converter files one collector's history under its sites.
type converter struct {
	old *history
	// now is when it was saved, and shift takes the collector's times to the host's.
	now   instant
	shift time.Duration

	histories    []*record.History
	sites        map[site]*record.History
	originsFiled map[siteOrigin]bool
}

type siteOrigin struct {
	site   site
	number int
}

func (c *converter) time(at instant) record.Time { return record.Time(at).Add(c.shift) }

func (c *converter) at(where site) *record.History {
	if c.sites[where] == nil {
		h := &record.History{Site: record.Site{Place: record.Place(where), Saved: c.time(c.now)}}
		for _, name := range c.old.ShownBy[where] {
			h.Site.Targets = append(h.Site.Targets, record.Target{Name: name, Shown: h.Site.Saved})
		}
		c.sites[where], c.histories = h, append(c.histories, h)
	}
	return c.sites[where]
}

func (c *converter) add(where site, line record.Line) {
	h := c.at(where)
	h.Lines = append(h.Lines, line)
}

func (c *converter) clock(old clock) record.Clock {
	return record.Clock{Asked: c.time(old.Window.Asked), Answered: c.time(old.Window.Answered), Now: record.Stamp(old.Now)}
}

func (c *converter) addServers(clocks map[serverKey]clock) {
	for where := range c.old.ShownBy {
		c.at(where)
	}
	for server, old := range clocks {
		c.add(server.Site, record.Line{Clock: &record.ServerClock{Server: server.Name, Clock: c.clock(old)}})
	}
	for server, old := range c.old.Connections.Servers {
		is := &record.Connections{Server: server.Label, Seen: c.time(old.Seen)}
		for cluster, since := range old.Gateways {
			is.Gateways = append(is.Gateways, record.Gateway{Cluster: cluster, DownSince: c.time(since)})
		}
		for key, leaf := range old.Leafs {
			past := &leaf.LeafPast
			one := record.Leaf{
				Account: key.Account, Remote: key.Remote,
				Expected: c.time(leaf.Expected), WasConnected: past.WasConnected, DownSince: c.time(past.DownSince),
			}
			if past.Far.Known {
				one.Far = new(record.Place(past.Far.Value))
			}
			is.Leafs = append(is.Leafs, one)
		}
		c.add(server.Site, record.Line{Connections: is})
	}
}

func (c *converter) addJoins() {
	for pair, seen := range c.old.Topology.SameJetStream {
		c.add(pair[0], record.Line{Join: &record.Join{By: record.ByJetStream, To: record.Place(pair[1]), Seen: c.time(seen)}})
	}
	for end, seen := range c.old.Topology.Leafs {
		c.add(end.Scope.Site, record.Line{Join: &record.Join{By: record.ByLeaf, Account: end.Scope.Account, To: record.Place(end.Far), Seen: c.time(seen)}})
	}
	for r, seen := range c.old.Topology.Routes {
		c.add(r.From.Site, record.Line{Join: &record.Join{
			By: record.ByPrefix, Account: r.From.Account, API: r.API, To: record.Place(r.To.Site), ToAccount: r.To.Account, Seen: c.time(seen),
		}})
	}
}

func (c *converter) addStreams() {
	for key, old := range c.old.Demands {
		c.add(key.Scope.Site, record.Line{Required: new(c.stream(key, old.AccountName, 0, old.SeenAt, old.Where, old.Config))})
	}
	for _, old := range c.old.Promotions {
		was := &old.Was
		is := &record.Promotion{
			At: c.time(old.At), By: c.time(old.At), OriginName: old.OriginName, SplitBrain: old.SplitBrain,
			Promoted: *c.side(&old.Promoted, old.AccountName), Origin: c.side(old.Origin, ""),
			Was: record.Mirror{
				CopiedAtLeast: was.Position, CopiedAtMost: was.Position, CompleteUpTo: was.Covered,
				Lacked: was.Lacked, Filtered: was.Filtered, OriginState: was.OriginState.convert(),
			},
		}
		if !was.Cut {
			is.Was.CopiedAtMost = max(was.Position, old.Promoted.Base.Value)
		}
		c.add(old.Promoted.Key.Scope.Site, record.Line{Promotion: is})
	}
}

// side takes the time of the save as when it was last seen, which version 1 did not keep.
func (c *converter) side(old *side, accountName string) *record.Side {
	if old == nil {
		return nil
	}
	return &record.Side{Stream: c.stream(old.Key, accountName, old.Created, c.now, old.Where, old.Config), Base: old.Base.optional(), Wrote: old.Wrote}
}

func (c *converter) addCopy(old *copied) {
	where := old.Key.Scope.Site
	c.add(where, record.Line{Copy: new(c.stream(old.Key, old.AccountName, old.Created, old.LastSeen, old.Where, old.Config))})
	for i := range old.Links {
		l := &old.Links[i]
		is := &record.Link{Key: old.Key.convert(), LinkID: l.ID.convert(), Alarm: c.alarm(l), Evidence: c.evidence(&l.Memory)}
		if l.Origin > 0 && l.Origin <= len(c.old.Origins) {
			is.OriginKey = new(c.addOrigin(where, l.Origin))
		}
		c.add(where, record.Line{Link: is})
	}
}

// addOrigin files one under the site of a copy, once.
func (c *converter) addOrigin(where site, number int) record.Key {
	old := &c.old.Origins[number-1]
	if c.originsFiled[siteOrigin{where, number}] {
		return old.Key.convert()
	}
	c.originsFiled[siteOrigin{where, number}] = true
	is := &record.Origin{
		Stream:   c.stream(old.Key, old.AccountName, old.Timeline.Created, old.Timeline.Latest.Clock.Window.Answered, old.Where, old.Config),
		Timeline: c.timeline(&old.Timeline),
	}
	// An origin is kept by its links, and is never reported itself.
	is.Reported = 0
	if consumers, read := c.old.Durables[old.Key]; read {
		is.Consumers = &record.Consumers{
			Read: c.time(consumers.ReadAt),
			List: record.Each(consumers.List, func(d durable) record.Consumer { return record.Consumer{Name: d.Name, ResumeAt: d.Resume} }),
		}
	}
	c.add(where, record.Line{Origin: is})
	return is.Key
}

func (c *converter) stream(key streamKey, accountName string, created stamp, seen instant, where whereabouts, settings *config) record.Stream {
	return record.Stream{
		Key: key.convert(), AccountName: accountName, Created: record.Stamp(created), Seen: c.time(seen), Reported: c.time(c.now),
		Servers:  record.Each(where.Holders, func(h holder) record.Server { return record.Server{Name: h.Label, ID: h.ID} }),
		ListedBy: where.ListedBy, Settings: settings.convert(),
	}
}

func (c *converter) alarm(l *link) record.Alarm {
	old := &l.Alarm
	is := record.Alarm{
		State: states[old.State], Severity: severities[old.Severity],
		TroubleSince: c.time(old.TroubleSince), UnprovenSince: c.time(old.UnprovenSince), LastWell: c.time(old.WellAt), LastCut: c.time(l.CutAt),
		EverFresh: old.EverFresh, FirstSyncOver: old.Synced, MovedInTrouble: old.MovedInTrouble,
	}
	if t := &old.Trend; t.Anchor.At != 0 {
		size := func(m mark) record.GapSize { return record.GapSize{At: c.time(m.At), Messages: m.Size} }
		is.Trend = &record.Trend{Anchor: size(t.Anchor), Next: size(t.Next), Peak: size(t.Peak), Last: size(t.Last), ByLag: t.ByLag}
	}
	return is
}

func (m maybe[T]) optional() *T {
	if !m.Known {
		return nil
	}
	return &m.Value
}

func (k streamKey) convert() record.Key {
	return record.Key{Place: record.Place(k.Scope.Site), Account: k.Scope.Account, Stream: k.Name}
}

func (id linkID) convert() record.LinkID {
	return record.LinkID{Kind: record.LinkKind(id.Kind), Origin: id.Origin, API: id.API, Filter: id.Filter}
}

func (s streamState) convert() record.State {
	return record.State{
		Messages: s.Messages, Bytes: s.Bytes,
		FirstSeq: s.FirstSeq, FirstTime: record.Stamp(s.FirstTime), LastSeq: s.LastSeq, LastTime: record.Stamp(s.LastTime),
	}
}

func (t transform) convert() record.Transform { return record.Transform(t) }

func (l linkConfig) convert() record.LinkSettings {
	return record.LinkSettings{
		LinkID: l.ID.convert(), Transforms: record.Each(l.Transforms, transform.convert),
		StartSeq: l.StartSeq, StartTime: record.Stamp(l.StartTime), Deliver: l.DeliverPrefix, Consumer: l.Consumer,
	}
}

func (c *config) convert() *record.Settings {
	if c == nil {
		return nil
	}
	is := &record.Settings{
		Subjects: c.Subjects, Links: record.Each(c.Links, linkConfig.convert), Retention: retentions[c.Retention],
		Replicas: c.Replicas, InMemory: c.InMemory, Sealed: c.Sealed,
		MaxMessages: c.MaxMessages, MaxBytes: c.MaxBytes, MaxAge: record.Duration(c.MaxAge),
		MaxMessageSize: c.MaxMessageSize, MaxPerSubject: c.MaxPerSubject,
		DiscardNew: c.DiscardNew, DiscardNewPerSubject: c.DiscardNewPerSubject, DuplicateWindow: record.Duration(c.DuplicateWindow),
		// Version 1 has one flag for rollups and for a limit on each subject.
		Rollups: c.Replaces && c.MaxPerSubject == 0, MessageTTLs: c.MessageTTLs, Counters: c.Counts,
		LagCritical: c.LagCritical.Value, SeenCritical: record.Duration(c.SeenCritical.Value), MinSources: c.MinSources, MaxSources: c.MaxSources,
	}
	if c.Rewrite != nil {
		is.Transform = new(c.Rewrite.convert())
	}
	return is
}
