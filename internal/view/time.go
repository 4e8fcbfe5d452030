package view

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// timekeeping checks the time between two runs by the servers' clocks, since this host's may have been set back meanwhile.
type timekeeping struct {
	// clocks has each server's last reading.
	clocks map[snapshot.ServerKey]snapshot.Clock
	// unsureBefore is as in a Snapshot.
	unsureBefore snapshot.Instant
}

// next takes in the servers' clocks, and gives by how much they show the collector's to be behind.
func (t timekeeping) next(clocks map[snapshot.ServerKey]snapshot.Clock, now snapshot.Instant) (next timekeeping, behind time.Duration) {
	const drift = 100 * time.Millisecond
	next = timekeeping{map[snapshot.ServerKey]snapshot.Clock{}, t.unsureBefore}
	for server, is := range clocks {
		if was, known := t.clocks[server]; known && was.Answered < t.unsureBefore {
			next.unsureBefore = 0
			behind = max(behind, is.Now.Sub(was.Now)-is.Answered.Since(was.Asked))
		}
	}
	if behind <= drift {
		behind = 0
	}
	for server, was := range t.clocks {
		if now.Add(behind).Since(was.Answered) <= serverMemory {
			next.clocks[server] = was
		}
	}
	for server, is := range clocks {
		next.clocks[server] = is.Later(behind)
	}
	return next, behind
}

// serverClocks gives each that was read. An account user has them only from the streams that they lead.
func serverClocks(servers []shownServer, up []*target) map[snapshot.ServerKey]snapshot.Clock {
	clocks := map[snapshot.ServerKey]snapshot.Clock{}
	for _, server := range servers {
		if server.Clock.Now.Known() {
			clocks[server.key()] = server.Clock
		}
	}
	for _, by := range up {
		for _, account := range by.Accounts {
			for _, row := range account.Streams {
				if row.Clock.Now.Known() {
					clocks[snapshot.ServerKey{Site: row.Key.Site, Name: row.LeaderName}] = row.Clock
				}
			}
		}
	}
	return clocks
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
