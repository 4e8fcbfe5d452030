package netdata

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/telegraf"
)

const (
	// alarmMemory is the longest that an alarm on a link looks back.
	alarmMemory = 15 * time.Minute
	// remindAfter keeps a changing set of links from filling the log.
	remindAfter = 10 * time.Minute
	namedInLog  = 5
)

// limit is the cap on charted links.
type limit struct {
	most int
	noun string
	log  telegraf.Logger

	loggedCount int
	loggedAt    time.Time
}

// apply gives charts to the worst links, and returns those that have none, worst first.
func (l *limit) apply(all []*item, now time.Time) (uncharted []*item) {
	// Among equals those that have charts keep them, so that charts do not come and go.
	slices.SortStableFunc(all, func(a, b *item) int {
		return cmp.Or(cmp.Compare(b.severity, a.severity), cmp.Compare(b.wanted, a.wanted))
	})
	for rank, link := range all {
		switch {
		case rank < l.most:
			link.wanted = allCharts
		case link.wanted != noCharts && now.Sub(link.unwellAt) < alarmMemory:
			link.wanted = alarmCharts
		default:
			link.wanted, uncharted = noCharts, append(uncharted, link)
		}
	}
	l.report(all[min(l.most, len(all)):], now)
	return uncharted
}

func (l *limit) report(dropped []*item, now time.Time) {
	if len(dropped) == 0 || len(dropped) == l.loggedCount || now.Sub(l.loggedAt) < remindAfter {
		return
	}
	l.loggedCount, l.loggedAt = len(dropped), now
	var names []string
	for _, link := range dropped[:min(len(dropped), namedInLog)] {
		tags := link.point.Tags
		name := tagValue(tags, link.kind.titleTags[0])
		if link.kind == links {
			name += " from " + tagValue(tags, "origin")
		}
		names = append(names, fmt.Sprintf("%s (%s)", name, link.severity))
	}
	if more := len(dropped) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	l.log.Warnf("netdata_max_links is %d, which leaves %d of %d %s without their charts: %s",
		l.most, len(dropped), l.most+len(dropped), l.noun, strings.Join(names, ", "))
}
