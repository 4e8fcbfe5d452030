package read

import (
	"maps"
	"time"
)

// ghostLife is how long its peers go on counting a server that was killed.
const ghostLife = 4 * time.Minute

// ghosts are the earlier lives of servers that have restarted. `active_servers` counts them, since
// each life has its own id.
type ghosts struct {
	count int
	// lives has every id that answered lately.
	lives map[string]life
}

type life struct {
	label    string
	answered time.Time
}

// update explains as much as it can of the difference between the active servers and those that answered.
func (g *ghosts) update(servers []*serverReading, home *wireVarz, active int) {
	if g.lives == nil {
		g.lives = map[string]life{}
	}
	now := time.Now()
	for _, reading := range servers {
		g.lives[reading.server.ID] = life{reading.server.Label, now}
	}
	maps.DeleteFunc(g.lives, func(_ string, l life) bool { return now.Sub(l.answered) > ghostLife })
	lives := map[string]int{}
	for _, l := range g.lives {
		lives[l.label]++
	}
	possible := 0
	for _, reading := range servers {
		earlier := lives[reading.server.Label] - 1
		// The restart may have come before the first gather.
		if uptime := reading.server.Uptime; uptime.Known && uptime.Value < min(ghostLife, home.Now.Sub(home.Start)) {
			earlier = max(earlier, 1)
		}
		possible += earlier
	}
	g.count = min(max(active-len(servers), 0), possible)
}
