package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// copied is a stream that has links.
type copied struct {
	topology.Remembered
	// dormant is true while no target is left for its site.
	dormant bool
	// links is sorted.
	links []*link
}

// copies is every one that is known, sorted by key.
type copies []*copied

// selected reports whether the config asks for any of its links.
func (c *copied) selected() bool {
	return slices.ContainsFunc(c.links, func(l *link) bool { return l.selected })
}

func (all copies) sort() {
	slices.SortFunc(all, func(a, b *copied) int { return a.Key.Compare(&b.Key) })
}

func (all copies) find(key snapshot.StreamKey) (at int, found bool) {
	return slices.BinarySearchFunc(all, &key, func(c *copied, key *snapshot.StreamKey) int { return c.Key.Compare(key) })
}

// follow brings the copies and their links up to date with a snapshot. It gives the links to judge, sorted.
func (all *copies) follow(snap *snapshot.Snapshot, finder *topology.Finder, policy *Policy, last lastGather) (links []*linkReading, changes linkChanges) {
	streams, arrived := all.match(snap)
	if len(arrived) > 0 {
		changes.any = true
		*all = all.admit(arrived, finder)
		streams, _ = all.match(snap)
	}
	kept := make(copies, 0, len(*all))
	readings := make([]linkReading, 0, len(*all))
	for i, c := range *all {
		stream := streams[i]
		fate := finder.Review(&c.Remembered, stream, c.selected())
		switch {
		case fate == topology.Gone:
			changes.forgetAll(c, "the copy was deleted, or has moved to servers that are not in view")
		case fate == topology.Expired:
			changes.forgetAll(c, "the copy has not been seen for a day")
		case fate == topology.Dormant && !c.dormant:
			changes.stopReporting(c)
		case stream != nil:
			c.update(stream, snap, policy, last, &changes)
		}
		c.dormant = fate == topology.Dormant
		if fate.Expected() {
			readings = c.appendReadings(readings, stream, snap.Began, last.began)
		}
		if !fate.Forgotten() && len(c.links) > 0 {
			kept = append(kept, c)
		}
	}
	*all = kept
	links = make([]*linkReading, len(readings))
	for i := range readings {
		links[i] = &readings[i]
	}
	return links, changes
}

// match gives the reading of each known copy, or nil, in their order. It also gives the copies that are in view under a new key.
func (all copies) match(snap *snapshot.Snapshot) (streams, arrived []*snapshot.Stream) {
	streams = make([]*snapshot.Stream, len(all))
	at := 0
	for _, stream := range snap.Streams {
		for at < len(all) && all[at].Key.Compare(&stream.Key) < 0 {
			at++
		}
		if at < len(all) && all[at].Key == stream.Key {
			streams[at] = stream
			at++
		} else if stream.IsCopy() {
			arrived = append(arrived, stream)
		}
	}
	return streams, arrived
}

func (all copies) admit(arrived []*snapshot.Stream, finder *topology.Finder) copies {
	taken := make(map[snapshot.StreamKey]bool, len(all))
	for _, c := range all {
		taken[c.Key] = true
	}
	// One that has only moved keeps its history, and leaves no twin behind.
	for _, c := range all {
		if to := finder.MovedTo(&c.Remembered); to != nil && !taken[to.Key] {
			c.Key, c.Where, taken[to.Key] = to.Key, topology.Whereabouts{}, true
		}
	}
	for _, stream := range arrived {
		if !taken[stream.Key] {
			all = append(all, &copied{Remembered: topology.Remember(stream)})
		}
	}
	all.sort()
	return all
}

// update takes in a reading of the copy. A follower's config may be out of date, so it only shows the
// links of a copy that is not known yet.
func (c *copied) update(stream *snapshot.Stream, snap *snapshot.Snapshot, policy *Policy, last lastGather, changes *linkChanges) {
	if stream.Role != snapshot.Leader && len(c.links) > 0 {
		return
	}
	life := newLife(stream, snap.Time, policy, last)
	recreated := !stream.CreatedAt(c.Created) && c.restartLinks(stream, life)
	sameConfig := stream.Config == nil || stream.Config == c.Config
	c.Created, c.Config = stream.Created, cmp.Or(stream.Config, c.Config)
	if sameConfig && c.hasJust(stream.Links) {
		return
	}

	if listed := listedLinks(stream); !slices.EqualFunc(c.links, listed, func(l *link, id snapshot.LinkID) bool { return l.id == id }) {
		changes.any = true
		for _, l := range c.relist(listed, life, policy) {
			changes.end(l, stream, recreated)
		}
	}
	c.shareConfig(stream.Config)
}

// hasJust reports whether the copy's links are those that have a status, as at nearly every gather.
func (c *copied) hasJust(statuses []snapshot.LinkStatus) bool {
	for i := range statuses {
		if _, found := c.find(statuses[i].ID); !found {
			return false
		}
	}
	return len(statuses) > 0 && len(statuses) == len(c.links)
}

// listedLinks gives those in a stream's config or in its status, sorted.
func listedLinks(stream *snapshot.Stream) []snapshot.LinkID {
	var ids []snapshot.LinkID
	if stream.Config != nil {
		for i := range stream.Config.Links {
			ids = append(ids, stream.Config.Links[i].ID)
		}
	}
	for i := range stream.Links {
		if i >= len(ids) || ids[i] != stream.Links[i].ID {
			ids = append(ids, stream.Links[i].ID)
		}
	}
	slices.SortFunc(ids, compareIDs)
	return slices.Compact(ids)
}

func compareIDs(a, b snapshot.LinkID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.API, b.API), cmp.Compare(a.Filter, b.Filter))
}

func (c *copied) find(id snapshot.LinkID) (at int, found bool) {
	return slices.BinarySearchFunc(c.links, id, func(l *link, id snapshot.LinkID) int { return compareIDs(l.id, id) })
}

// relist makes the copy's links those that are listed, and gives the ones that have ended.
func (c *copied) relist(listed []snapshot.LinkID, life evidence.Life, policy *Policy) (ended []*link) {
	links := make([]*link, len(listed))
	for i, id := range listed {
		if at, found := c.find(id); found {
			links[i] = c.links[at]
		} else {
			links[i] = newLink(c, id, policy)
			links[i].memory.Life = life
		}
	}
	for _, l := range c.links {
		if _, found := slices.BinarySearchFunc(listed, l.id, compareIDs); !found {
			ended = append(ended, l)
		}
	}
	c.links = links
	return ended
}

func newLink(c *copied, id snapshot.LinkID, policy *Policy) *link {
	l := &link{id: id, copy: c}
	l.applyPolicy(policy)
	if at := slices.IndexFunc(policy.Mappings, func(m Mapping) bool { return m.covers(l) }); at >= 0 {
		l.mapping = &policy.Mappings[at]
	}
	return l
}

// shareConfig gives each link its part of a config, which may be nil.
func (c *copied) shareConfig(config *snapshot.Config) {
	if config == nil {
		return
	}
	for i := range config.Links {
		if at, found := c.find(config.Links[i].ID); found {
			c.links[at].config = &config.Links[i]
		}
	}
}

// restartLinks handles a copy whose `created` has changed, and reports whether it is a new stream. A
// server's restart can change that too, to another time in the past.
func (c *copied) restartLinks(stream *snapshot.Stream, life evidence.Life) (recreated bool) {
	for _, l := range c.links {
		if stream.By(stream.Created) > l.memory.Life.WatchedSince {
			recreated = true
			l.memory.Reset(evidence.CopyRecreated)
			l.memory.Life, l.alarm, l.origin = life, alarm{}, nil
		}
	}
	return recreated
}

// newLife is that of a link which is first seen in this reading of its copy.
func newLife(stream *snapshot.Stream, wall time.Time, policy *Policy, last lastGather) evidence.Life {
	now, born := stream.Clock.Answered, stream.By(stream.Created)
	if !stream.Clock.Now.Known() {
		// 2.9 does not tell an ordinary account the time, so this alone must trust the two clocks to agree.
		born = now.Add(-max(wall.Sub(stream.Created.Time()), 0))
	}
	// A source can be added to an old stream.
	if last.listedWhole(stream) {
		born = max(born, last.began)
	}
	bornLately := now.Since(born) < max(policy.WarningAfter, time.Minute)
	bornSinceLast := last.began.Known() && born >= last.began
	return evidence.Life{Born: born, WatchedSince: now, Young: bornLately || bornSinceLast}
}

// appendReadings adds one for each of the copy's links. stream may be nil.
func (c *copied) appendReadings(all []linkReading, stream *snapshot.Stream, began, lastGather snapshot.Instant) []linkReading {
	first, leads := len(all), stream != nil && stream.Role == snapshot.Leader
	// A leader outside the targets has its own collector, if it has any.
	leaderElsewhere := stream != nil && stream.LeaderElsewhere
	for _, l := range c.links {
		all = append(all, linkReading{link: l, copyStream: stream, leaderWasRead: leads, leaderElsewhere: leaderElsewhere, began: began, lastGather: lastGather})
	}
	if !leads {
		return all
	}
	for i := range stream.Links {
		at, _ := c.find(stream.Links[i].ID)
		all[first+at].status = &stream.Links[i]
	}
	return all
}
