package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// copied is a stream that has links.
type copied struct {
	accountName string
	created     snapshot.Stamp
	where       topology.Whereabouts
	// config is nil until it is read.
	config   *snapshot.Config
	links    []*link
	lastSeen snapshot.Instant

	// stream is this gather's reading, or nil.
	stream          *snapshot.Stream
	leaderElsewhere bool
}

// link is all that is kept about one link.
type link struct {
	key  snapshot.LinkKey
	copy *copied
	// config is the link's part of the copy's.
	config *snapshot.LinkConfig
	// origin is nil until it is found. searchedAt is when sync consumers were last read to find it.
	origin     *origin
	searchedAt snapshot.Instant
	// identified is true if its sync consumer was among the origin's when those were last read.
	identified bool

	reported bool
	override *Override
	mapping  *Mapping

	memory evidence.Memory
	alarm  alarm
	// cutAt is when a connection on its way was last seen to be down.
	cutAt snapshot.Instant

	// For the gather under way. listedIn is the last one whose snapshot named the link.
	listedIn int
	status   *snapshot.LinkStatus
	choice   *choice
	likely   *snapshot.Stream
	verdict  *verdict.Verdict
}

// matchLinks pairs the snapshot's links with their history, and forgets those that are gone.
func (g *gather) matchLinks() {
	seen, seenAsCopies, changed := 0, 0, false
	for key, c := range g.eachCopy {
		if stream := g.snap.Streams[*key]; stream != nil {
			if seen++; stream.IsCopy() {
				seenAsCopies++
			}
			changed = g.readCopy(c, stream) || changed
		}
	}
	if seen < len(g.copies) {
		changed = g.forgetGone() || changed
	}
	for _, stream := range g.newCopies(seenAsCopies) {
		g.copies[stream.Key], changed = &copied{accountName: stream.AccountName, created: stream.Created}, true
		g.readCopy(g.copies[stream.Key], stream)
	}
	if changed {
		g.changed = true
		g.listLinks()
	}
}

// eachCopy goes in the order of the links.
func (j *Judge) eachCopy(yield func(*snapshot.StreamKey, *copied) bool) {
	for i, l := range j.links {
		if (i == 0 || j.links[i-1].copy != l.copy) && !yield(&l.key.Copy, l.copy) {
			return
		}
	}
}

// newCopies searches only if there are more copies in view than the known ones. It sorts them, since
// links are judged in that order, which is quicker if they lie in memory so.
func (g *gather) newCopies(known int) (added []*snapshot.Stream) {
	for _, stream := range g.snap.Streams {
		if stream.IsCopy() {
			known--
		}
	}
	if known == 0 {
		return nil
	}
	for key, stream := range g.snap.Streams {
		if stream.IsCopy() && g.copies[key] == nil {
			added = append(added, stream)
		}
	}
	slices.SortFunc(added, func(a, b *snapshot.Stream) int { return a.Key.Compare(&b.Key) })
	return added
}

// readCopy reports whether the copy's links have changed. A follower's config may be out of date, so
// it only shows the links of a copy that is not known yet.
func (g *gather) readCopy(c *copied, stream *snapshot.Stream) (changed bool) {
	c.stream, c.leaderElsewhere, c.lastSeen = stream, stream.LeaderElsewhere, stream.Clock.Answered
	c.where.Note(stream)
	leads := stream.Role == snapshot.Leader
	if !leads && len(c.links) > 0 {
		return false
	}
	recreated := !stream.CreatedAt(c.created) && g.restart(c, stream)

	var byID map[snapshot.LinkID]*link
	find := func(at int, id snapshot.LinkID) *link {
		// Links mostly come in the order of the gather before.
		if at < len(c.links) && c.links[at].key.LinkID == id {
			c.links[at].listedIn = g.gathers
			return c.links[at]
		}
		if byID == nil {
			byID = make(map[snapshot.LinkID]*link, len(c.links))
			for _, l := range c.links {
				byID[l.key.LinkID] = l
			}
		}
		if byID[id] == nil {
			byID[id], changed = g.addLink(c, snapshot.LinkKey{Copy: stream.Key, LinkID: id}), true
			byID[id].memory.Life = g.newLife(stream)
		}
		byID[id].listedIn = g.gathers
		return byID[id]
	}
	if stream.Config != nil {
		c.config = stream.Config
		for i := range c.config.Links {
			find(i, c.config.Links[i].ID).config = &c.config.Links[i]
		}
	}
	for i := range stream.Links {
		if l := find(i, stream.Links[i].ID); leads {
			l.status = &stream.Links[i]
		}
	}
	before := len(c.links)
	c.links = slices.DeleteFunc(c.links, func(l *link) bool {
		if l.listedIn != g.gathers {
			g.endLink(l, stream, recreated)
		}
		return l.listedIn != g.gathers
	})
	return changed || len(c.links) != before
}

// restart handles a copy whose `created` has changed, and reports whether it is a new stream. A server's
// restart can change that too, to another time in the past.
func (g *gather) restart(c *copied, stream *snapshot.Stream) (recreated bool) {
	for _, l := range c.links {
		if stream.By(stream.Created) > l.memory.Life.WatchedSince {
			recreated = true
			l.memory.Reset(evidence.CopyRecreated)
			l.memory.Life, l.alarm, l.origin = g.newLife(stream), alarm{}, nil
		}
	}
	c.created = stream.Created
	return recreated
}

func (j *Judge) addLink(c *copied, key snapshot.LinkKey) *link {
	l := &link{key: key, copy: c}
	l.reported, l.override = j.policy.Reported.picks(l), j.policy.overrideFor(l)
	if at := slices.IndexFunc(j.policy.Mappings, func(m Mapping) bool { return m.covers(l) }); at >= 0 {
		l.mapping = &j.policy.Mappings[at]
	}
	c.links = append(c.links, l)
	return l
}

func (g *gather) newLife(stream *snapshot.Stream) evidence.Life {
	now, born := stream.Clock.Answered, stream.By(stream.Created)
	if !stream.Clock.Now.Known() {
		// 2.9 does not tell an ordinary account the time, so this alone must trust the two clocks to agree.
		born = now.Add(-max(g.snap.Time.Sub(stream.Created.Time()), 0))
	}
	// A source can be added to an old stream.
	if host := stream.Host(); host != nil && g.last.servers[host.ID] || g.last.targets[stream.ListedBy] {
		born = max(born, g.last.began)
	}
	young := now.Since(born) < max(g.policy.WarningAfter, time.Minute) || g.last.began.Known() && born >= g.last.began
	return evidence.Life{Born: born, WatchedSince: now, Young: young}
}

// forgetGone reports whether it forgot any copy.
func (g *gather) forgetGone() bool {
	before := len(g.copies)
	for key, c := range g.copies {
		if c.stream == nil && g.finder.Left(&c.where, key) {
			g.forgetCopy(key, c, "the copy was deleted, or has moved to servers that are not in view")
		} else if c.stream == nil && g.snap.Began.Since(c.lastSeen) > topology.ForgetAfter {
			g.forgetCopy(key, c, "the copy has not been seen for a day")
		}
	}
	return len(g.copies) < before
}

func (g *gather) forgetCopy(key snapshot.StreamKey, c *copied, why string) {
	for _, l := range c.links {
		g.forget(l, why)
	}
	delete(g.copies, key)
}

func (j *Judge) listLinks() {
	clear(j.links)
	j.links = j.links[:0]
	for key, c := range j.copies {
		if j.links = append(j.links, c.links...); len(c.links) == 0 {
			delete(j.copies, key)
		}
	}
	slices.SortFunc(j.links, func(a, b *link) int { return a.key.Compare(&b.key) })
}
