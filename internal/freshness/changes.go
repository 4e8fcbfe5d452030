package freshness

import (
	"cmp"
	"fmt"

	"github.com/natslag/natslag/internal/snapshot"
)

// maxLogged keeps the deletion of a whole account from flooding the log.
const maxLogged = 20

// linkChanges is how one gather changed the set of links.
type linkChanges struct {
	any      bool
	promoted []promotedMirror
	// log has a line for each reported link that has ended.
	log []string
}

// promotedMirror is a link that has ended, and the stream that its copy has become.
type promotedMirror struct {
	*link
	stream *snapshot.Stream
}

func (c *linkChanges) note(what string, l *link, why string) {
	c.any = true
	if key := &l.copy.Key; l.selected {
		c.log = append(c.log, fmt.Sprintf("%s the link from %s to %s (%s at %s): %s", what, l.id.Origin, key.Name, cmp.Or(l.copy.AccountName, key.Account), key.Site.Name(), why))
	}
}

func (c *linkChanges) forgetAll(copied *copied, why string) {
	for _, l := range copied.links {
		c.note("forgetting", l, why)
	}
}

func (c *linkChanges) stopReporting(copied *copied) {
	for _, l := range copied.links {
		c.note("no longer reporting", l, "no target is left that showed its site")
	}
}

// end is for a link that its copy's leader has ceased to list. Only a promotion does that to a mirror.
func (c *linkChanges) end(l *link, stream *snapshot.Stream, recreated bool) {
	switch {
	case recreated:
		c.note("forgetting", l, "the copy was made again without it")
	case l.id.Kind == snapshot.Source || stream.IsMirror():
		c.note("forgetting", l, "it was removed from the copy's config")
	default:
		c.note("forgetting", l, "the mirror was promoted")
		c.promoted = append(c.promoted, promotedMirror{l, stream})
	}
}

func (c *linkChanges) events() []string {
	if len(c.log) <= maxLogged {
		return c.log
	}
	return append(c.log[:maxLogged:maxLogged], fmt.Sprintf("forgetting %d more links", len(c.log)-maxLogged))
}
