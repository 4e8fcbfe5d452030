package view

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// staleIDLife is how long its peers go on counting a server that was killed.
const staleIDLife = 4 * time.Minute

// serverIDs finds the stale ones. A server has a new id after each restart, and `active_servers` counts both for a while.
type serverIDs struct {
	// answered has when each id last answered a system user.
	answered map[serverID]snapshot.Instant
	// stale has the count for each system user.
	stale map[string]int
}

type serverID struct{ target, label, id string }

func (s serverIDs) next(up []*target, now snapshot.Instant) serverIDs {
	next := serverIDs{answered: seenWithin(s.answered, staleIDLife, now), stale: map[string]int{}}
	for _, user := range up {
		if user.Kind != System {
			continue
		}
		// The connected server can have heard only of the lives that ended since it started.
		counted := staleIDLife
		for _, server := range user.Servers {
			next.answered[serverID{user.Target, server.Label, server.ID}] = now
			if server.DialledAt != "" {
				counted = min(counted, server.Uptime.Value)
			}
		}
		lives := map[string]int{}
		for one := range next.answered {
			if one.target == user.Target {
				lives[one.label]++
			}
		}
		possible := 0
		for _, server := range user.Servers {
			earlier := lives[server.Label] - 1
			// The restart may have come before the first gather, or with a new name.
			if server.Uptime.Known && server.Uptime.Value < counted {
				earlier = max(earlier, 1)
			}
			possible += earlier
		}
		next.stale[user.Target] = min(max(user.ActiveServers-len(user.Servers), 0), possible)
	}
	return next
}
