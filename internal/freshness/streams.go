package freshness

import (
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// mostNamed keeps the deletion of a whole account from flooding the log.
const mostNamed = 20

// forget says that a link ends, and why.
func (g *gather) forget(l *link, why string) {
	g.changed = true
	if !l.reported {
		return
	}
	if g.forgotten++; g.forgotten <= mostNamed {
		key := &l.key
		g.events = append(g.events, fmt.Sprintf("forgetting the link from %s to %s (%s at %s): %s", key.Origin, key.Copy.Name, key.Copy.Account, key.Copy.Site.Name(), why))
	}
}

// endLink is for one that its copy's leader has ceased to list. Only a promotion does that to a mirror.
func (g *gather) endLink(l *link, stream *snapshot.Stream, recreated bool) {
	switch {
	case recreated:
		g.forget(l, "the copy was made again without it")
	case l.key.Kind == snapshot.Source || stream.IsMirror():
		g.forget(l, "it was removed from the copy's config")
	default:
		g.forget(l, "the mirror was promoted")
		if l.reported {
			g.promotions = append(g.promotions, g.promotionOf(l, stream))
		}
	}
}

func (g *gather) promotionOf(l *link, stream *snapshot.Stream) *coverage.Promotion {
	m := &l.memory
	p := &coverage.Promotion{
		AccountName: l.copy.accountName, OriginName: l.key.Origin, At: stream.Clock.Answered,
		Promoted: coverage.Side{Key: stream.Key, Created: stream.Created, Config: &snapshot.Config{}},
		Was: coverage.Mirror{
			Position: m.Position.Seq, Covered: m.Cover.UpTo, Lacked: m.Shortfall.Left(&m.Position),
			Cut: l.alarm.State == verdict.Disconnected, Filtered: l.config == nil || l.config.Filtered(),
		},
	}
	if o := l.origin; o != nil {
		p.Origin = &coverage.Side{Key: o.key, Created: o.timeline.Created, Config: o.config}
		p.Origin.Where.ListedBy, p.Origin.Where.Holders = o.where.ListedBy, slices.Clone(o.where.Holders)
		p.Was.OriginState = o.timeline.Latest.State
	}
	return p
}

// judgeStreams adds the verdicts that belong to no link.
func (g *gather) judgeStreams(result *verdict.Assessment) {
	g.demands.Follow(g.snap, g.finder, &g.policy.Coverage)
	result.Coverage = g.demands.Judge(g.snap, &g.policy.Coverage, g.linksToStreams)

	g.promotions = slices.DeleteFunc(g.promotions, func(p *coverage.Promotion) bool {
		before := p.SplitBrain
		matters := p.Follow(g.snap, g.finder)
		g.changed = g.changed || !matters || p.SplitBrain != before
		return !matters
	})
	for _, p := range g.promotions {
		result.Promotions = append(result.Promotions, p.Verdict(g.snap))
	}
	if more := g.forgotten - mostNamed; more > 0 {
		g.events = append(g.events, fmt.Sprintf("forgetting %d more links", more))
	}
	result.Events, result.Changed = g.events, g.changed
}

func (g *gather) linksToStreams() coverage.Links {
	links := coverage.Links{FromElsewhere: map[snapshot.StreamKey]int{}, Untraced: map[string]bool{}}
	for _, l := range g.links {
		if l.origin == nil {
			links.Untraced[l.key.Origin] = true
		} else if l.origin.key.Site != l.key.Copy.Site {
			links.FromElsewhere[l.origin.key]++
		}
	}
	return links
}
