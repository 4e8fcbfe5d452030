package statefile

import (
	"slices"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
)

// Continuation is what a reader needs from an earlier run, before it knows which sites it will see.
type Continuation struct {
	Clock snapshot.Timekeeping
	// Streams has the names to ask for, if JetStream cannot list them.
	Streams []string
}

// Continue goes by the sites that these targets have shown. With other targets, any site may be among theirs.
func Continue(histories []*record.History, targets []string) Continuation {
	likely := slices.DeleteFunc(slices.Clone(histories), func(h *record.History) bool { return !slices.ContainsFunc(targets, h.ShownBy) })
	if len(likely) == 0 {
		likely = histories
	}
	c := Continuation{Clock: snapshot.Timekeeping{Servers: map[snapshot.ServerKey]snapshot.Clock{}}}
	for _, h := range histories {
		c.Clock.Now = max(c.Clock.Now, h.Site.Saved.Live())
	}
	// A file has the host's times, so the two clocks start level.
	c.Clock.Wall = snapshot.Stamp(c.Clock.Now).Time()
	for _, h := range likely {
		for _, stream := range h.Streams() {
			c.Streams = append(c.Streams, stream.Stream)
		}
		for _, line := range h.Lines {
			if line.Clock != nil {
				c.Clock.Servers[snapshot.ServerKey{Site: h.Site.Live(), Name: line.Clock.Server}] = line.Clock.Live()
			}
		}
	}
	return c
}
