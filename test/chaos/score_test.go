//go:build chaos

package chaos_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/natslag/natslag/internal/testbed/watch"
)

// finding is something that is counted for each point of a link.
type finding string

const (
	point finding = "point"
	// lacking is a point whose copy lacked a message older than two gathers.
	lacking    finding = "lacking"
	falseFresh finding = "false fresh"
	// silentLoss is an ok point for a link that lost a message while this collector watched.
	silentLoss  finding = "silent loss"
	understated finding = "RPO too low"
	falseAlarm  finding = "false alarm"
	// lingering is an alarm that outlasts a recovery by a moment, for a reader that cannot see messages arrive.
	lingering finding = "lingering alarm"
	lateAlarm finding = "late alarm"
	// healthy is a point whose link had been well for as long as the threshold.
	healthy        finding = "healthy"
	healthyUnknown finding = "healthy and unknown"
	// inDoubt is such a point after the origin dropped messages that were still on their way, and did arrive.
	inDoubt finding = "in doubt"
)

// The numbers of docs/freshness.md.
const (
	stateFresh, stateUnobserved          = 0, 8
	severityOK, severityUnknown, warning = 0, 1, 2
	lossWarning                          = 10 * time.Minute
	// heartbeat is how long before a fault the last contact can have been.
	heartbeat = time.Second
	// lossNoticed is the time that natslag has to count a loss, once the copy has passed it.
	lossNoticed = 5 * interval
)

const clockFormat = "15:04:05.000"

// check sets one point, of the last of the gathers, against the truth.
func check(run []gather, firstSeen time.Time, fields map[string]any, feeds []*feed) (found []finding, why string) {
	g, twoAgo := run[len(run)-1], run[0].began.Add(-2*interval)
	if len(run) > 2 {
		twoAgo = run[len(run)-3].began
	}
	note := func(f finding, is bool) {
		if is {
			found = append(found, f)
		}
	}
	state, severity := fields["state_code"].(int64), fields["severity"].(int64)
	oldest := g.began
	for _, f := range feeds {
		if m := f.oldestLacking(g); m != nil && m.acked.Before(oldest) {
			oldest, why = m.acked, fmt.Sprintf("lacks sequence %d for %s, lost %t", m.seq, g.began.Sub(m.acked).Round(time.Millisecond), m.lost)
		}
	}
	rpo, hasRPO := fields["rpo_seconds"].(float64)
	recentLoss := lostAny(feeds, func(m *owed) bool {
		return m.sent.Before(g.ended) && (m.passedBy.IsZero() || g.began.Sub(m.passedBy) < lossWarning+lossNoticed)
	})
	watchedLoss := lostAny(feeds, func(m *owed) bool {
		since := g.began.Sub(m.passedBy)
		return !m.deleted && m.sent.After(firstSeen) && !m.passedBy.IsZero() && since > lossNoticed && g.ended.Sub(m.sent) < lossWarning
	})
	// A link that cannot be read keeps the alarm that it had.
	alarmed := severity >= warning && state != stateUnobserved
	justified := alarmed && (severity == warning && recentLoss || worstTrouble(feeds, twoAgo, g.ended) >= threshold-heartbeat)
	well := len(run) > 2 && !recentLoss && worstTrouble(feeds, g.began.Add(-threshold), g.ended) == 0

	note(point, true)
	note(lacking, oldest.Before(twoAgo))
	note(falseFresh, state == stateFresh && oldest.Before(twoAgo))
	note(silentLoss, severity == severityOK && watchedLoss)
	note(understated, hasRPO && rpo < g.began.Sub(oldest).Seconds())
	note(falseAlarm, alarmed && !justified)
	note(lateAlarm, severity < warning && state != stateUnobserved && oldest.After(run[0].ended) && twoAgo.Sub(oldest) > threshold)
	note(healthy, well)
	note(healthyUnknown, well && severity == severityUnknown)
	return found, why
}

// score counts a collector's findings, and prints the first point of each run of bad ones.
func score(t *testing.T, c *collector, links map[linkName][]*feed, began time.Time) map[finding]int {
	t.Helper()
	type series struct {
		linkName
		finding
	}
	counts := map[finding]int{}
	for _, run := range c.runs {
		lastSeen, firstSeen := map[series]int{}, map[linkName]time.Time{}
		for i, g := range run {
			points := watch.ParseLines(t, g.lines)
			for _, p := range points.Named("link") {
				name := linkName{p.Tags["stream"], p.Tags["origin"]}
				// A collector that starts while the copy's server is down learns of the link only later.
				if firstSeen[name].IsZero() {
					firstSeen[name] = g.ended
				}
				found, why := check(run[:i+1], firstSeen[name], p.Fields, links[name])
				cause := func() string { return causeOf(points.Named("problem", "stream="+name.stream, "origin="+name.origin)) }
				for _, f := range found {
					if f == falseAlarm && !c.provesAll && worstTrouble(links[name], g.began.Add(-lossNoticed), g.ended) >= threshold {
						f = lingering
					}
					if f == healthyUnknown && cause() == "possibly_skipped" && outlivedOrigin(links[name], g.ended) {
						f = inDoubt
					}
					counts[f]++
					at, seen := lastSeen[series{name, f}]
					lastSeen[series{name, f}] = i
					expected := f == point || f == lacking || f == healthy || !c.provesAll && (f == healthyUnknown || f == lateAlarm)
					if !expected && (!seen || at < i-1) {
						fmt.Printf("%s: %s: %s of %s at %.1fs (%s, gather %d): state %v, severity %v, RPO %v, %s; %s\n", f, c.name, name.stream, name.origin,
							g.began.Sub(began).Seconds(), g.began.Format(clockFormat), i, p.Fields["state_code"], p.Fields["severity"], p.Fields["rpo_seconds"], cause(), why)
					}
				}
			}
		}
	}
	return counts
}

func causeOf(problems watch.Points) string {
	if len(problems) == 0 {
		return "no cause"
	}
	return problems[0].Tags["cause"]
}
