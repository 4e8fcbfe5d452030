package chaos_test

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/natslag/natslag/internal/testbed/watch"
)

const clockFormat = "15:04:05.000"

// gather is the line protocol of one gather, with when it was asked for and when it ended.
type gather struct {
	period
	lines string
}

// linkName has the edge at either end, in a fleet.
type linkName struct{ stream, origin, edge string }

var edgeName = regexp.MustCompile(`edge-\d+`)

// edgeIn finds an edge's name in a domain or an API prefix.
func edgeIn(text string) string { return edgeName.FindString(text) }

func linkOf(p watch.Point) linkName {
	return linkName{p.Tags["stream"], p.Tags["origin"], edgeIn(p.Tags["domain"] + " " + p.Tags["origin_api"])}
}

// episode is one finding for one link, in gathers that follow each other.
type episode struct {
	finding finding
	link    linkName
	first   *moment
	gathers int
}

func (e *episode) String() string {
	m := e.first
	text := fmt.Sprintf("%s: %s of %s at %s, gather %d, for %d: state %d, severity %d, RPO %s, cause %q",
		e.finding, e.link.stream, path.Join(e.link.edge, e.link.origin), m.gather.from.Format(clockFormat), m.earlier, e.gathers, m.state, m.severity, m.rpo.Round(time.Millisecond), m.cause)
	if e.finding == miscounted {
		text += "; " + m.account.String()
	}
	oldest := m.oldestLacking()
	if oldest != nil {
		text += fmt.Sprintf("; lacks sequence %d for %s, lost %t", oldest.seq, m.gather.from.Sub(oldest.acked).Round(time.Millisecond), oldest.lost)
	}
	return text
}

// scorer follows one collector through the lives of its process.
type scorer struct {
	reader
	links map[linkName]truth
	// known has the links that the collector must report, whether or not it can read them.
	known map[linkName]bool
	// pasts has what was said of each link in this life.
	pasts map[linkName]past

	counts   map[finding]int
	episodes []*episode
}

// score counts a collector's findings, and lists the episodes that are worth a look.
func score(t *testing.T, r reader, runs [][]gather, links map[linkName]truth) (map[finding]int, []*episode) {
	t.Helper()
	s := &scorer{reader: r, links: links, known: map[linkName]bool{}, counts: map[finding]int{}}
	for _, run := range runs {
		s.pasts = map[linkName]past{}
		if !r.hasState {
			clear(s.known)
		}
		for i, g := range run {
			s.scoreGather(run[:i+1], watch.ParseLines(t, g.lines))
		}
	}
	return s.counts, s.episodes
}

// scoreGather scores the last of the gathers, which gave the points.
func (s *scorer) scoreGather(run []gather, points watch.Points) {
	reported := map[linkName]bool{}
	causes := map[linkName]string{}
	for _, p := range points.Named("problem") {
		causes[linkOf(p)] = p.Tags["cause"]
	}
	for _, p := range points.Named("link") {
		name := linkOf(p)
		m := s.momentOf(name, run)
		m.said = saidBy(p, causes[name])
		if reported[name] || m.truth == nil {
			s.count(stray, name, m)
			continue
		}
		m.account = m.nextAccount()
		reported[name], s.known[name], s.pasts[name] = true, true, m.next()
		for _, f := range m.findings() {
			s.count(f, name, m)
		}
	}
	for name := range s.links {
		if reported[name] {
			continue
		}
		// A collector that starts while the copy's server is down learns of the link only later.
		m := s.momentOf(name, run)
		// It has two gathers to find an edge.
		stillLooking := name.edge != "" && m.earlier < 2
		wellSince := m.twoAgo
		if m.onlyUsers {
			// Streams run again before there is a meta leader to list them.
			wellSince = wellSince.Add(-settled)
		}
		inPlainView := !stillLooking && m.truth.worstTrouble(wellSince, m.gather.to) == 0
		if s.known[name] || inPlainView {
			s.count(vanished, name, m)
		}
	}
}

func (s *scorer) momentOf(name linkName, run []gather) *moment {
	now := len(run) - 1
	m := &moment{reader: s.reader, truth: s.links[name], gather: run[now].period, earlier: now, past: s.pasts[name]}
	for upstream, was := range s.pasts {
		if upstream.stream == name.origin && upstream.edge == name.edge && was.unreadableAt.After(m.upstreamUnreadableAt) {
			m.upstreamUnreadableAt = was.unreadableAt
		}
	}
	m.firstSeen = cmp.Or(m.firstSeen, m.gather.to)
	// A new process is held to the gathers that it would have made.
	m.twoAgo = run[0].from.Add(time.Duration(now-2) * s.interval)
	if now >= 2 {
		m.twoAgo = run[now-2].from
	}
	return m
}

func saidBy(link watch.Point, cause string) said {
	seconds := func(field string) time.Duration {
		switch value := link.Fields[field].(type) {
		case float64:
			return time.Duration(value * float64(time.Second))
		case int64:
			return time.Duration(value) * time.Second
		default:
			return 0
		}
	}
	_, hasRPO := link.Fields["rpo_seconds"]
	_, hasBehind := link.Fields["behind"]
	return said{
		state: link.Fields["state_code"].(int64), severity: link.Fields["severity"].(int64), cause: cause,
		rpo: seconds("rpo_seconds"), hasRPO: hasRPO, hasBehind: hasBehind,
		counters: budgetTimes{over: seconds("over_budget_seconds"), unknown: seconds("unknown_seconds")},
	}
}

func (s *scorer) count(f finding, name linkName, m *moment) {
	s.counts[f]++
	unknownThoughProvable := f == healthyUnknown && s.provesAll
	if !isFailure(f) && f != lingering && !unknownThoughProvable {
		return
	}
	for _, e := range slices.Backward(s.episodes) {
		if e.finding == f && e.link == name && e.first.earlier+e.gathers == m.earlier {
			e.gathers++
			return
		}
	}
	s.episodes = append(s.episodes, &episode{finding: f, link: name, first: m, gathers: 1})
}
