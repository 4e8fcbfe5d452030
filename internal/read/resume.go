package read

import (
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Timekeeping gives what a later run needs to go on with this one's clock.
func (r *Reader) Timekeeping() snapshot.Timekeeping {
	return snapshot.Timekeeping{Wall: time.Now(), Now: r.options.clock.now(), Servers: r.serverClocks}
}

// Resume goes on from an earlier run. It must come before the first Read. The streams are asked
// for by name if JetStream cannot list them.
func (r *Reader) Resume(earlier snapshot.Timekeeping, streams []string) {
	r.options.clock.startAt(earlier.Now.Add(max(time.Since(earlier.Wall), 0)))
	r.savedAt, r.unsureBefore = earlier.Now, r.options.clock.now()
	maps.Copy(r.serverClocks, earlier.Servers)
	for server := range earlier.Servers {
		r.seen[siteServer{server.Site, server.Name}] = time.Now()
	}
	for _, source := range r.sources {
		if client, is := source.(*clientReader); is {
			client.account.likely = slices.Concat(client.account.likely, streams)
		}
	}
}

// clocksIn gives each server's clock. An account user has them only from the streams that they lead.
func clocksIn(view *View) map[snapshot.ServerKey]snapshot.Clock {
	clocks := map[snapshot.ServerKey]snapshot.Clock{}
	for server, clock := range view.clocks {
		if clock.Now.Known() {
			clocks[snapshot.ServerKey{Site: server.site, Name: server.name}] = clock
		}
	}
	for _, account := range view.accounts {
		for _, row := range account.streams {
			if row.Clock.Now.Known() {
				clocks[snapshot.ServerKey{Site: row.Key.Site, Name: row.LeaderName}] = row.Clock
			}
		}
	}
	return clocks
}

// keepTime notes the servers' clocks. After a restart it sets the time between the runs by them, since
// this host's may have been set back meanwhile.
func (r *Reader) keepTime(view *View) {
	const drift = 100 * time.Millisecond
	var lost time.Duration
	clocks := clocksIn(view)
	if r.unsureBefore.Known() {
		for server, is := range clocks {
			if was, known := r.serverClocks[server]; known && was.Answered < r.unsureBefore {
				lost, view.UnsureBefore = max(lost, is.Now.Sub(was.Now)-is.Answered.Since(was.Asked)), 0
			}
		}
		r.unsureBefore = view.UnsureBefore
	}
	if lost > drift {
		r.options.clock.skip(lost)
		moveLater(view.Snapshot, lost)
		for server, clock := range clocks {
			clocks[server] = clock.Later(lost)
		}
	}
	maps.Copy(r.serverClocks, clocks)
	maps.DeleteFunc(r.serverClocks, func(_ snapshot.ServerKey, c snapshot.Clock) bool { return view.Began.Since(c.Answered) > serverMemory })
}

// moveLater corrects the times of readings that were made while the collector's clock was behind.
func moveLater(snap *snapshot.Snapshot, by time.Duration) {
	snap.Began = snap.Began.Add(by)
	for _, stream := range snap.Streams {
		stream.Clock = stream.Clock.Later(by)
		for i, clock := range stream.PeerClocks {
			stream.PeerClocks[i] = clock.Later(by)
		}
	}
}
