package netdata

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// host turns each assessment into what Netdata has yet to be told.
type host struct {
	interval time.Duration
	roster   roster
	// limit is on links, and streamLimit on the streams of nats_replication_coverage.
	limit, streamLimit, domainLimit limit
	state                           stateFile
	script                          script
	started                         bool
}

func newHost(options Options) *host {
	interval := max(options.Interval+time.Second-1, time.Second).Truncate(time.Second)
	return &host{
		interval:    interval,
		roster:      roster{},
		limit:       limit{most: options.MaxLinks, noun: "links", log: options.Log},
		streamLimit: limit{most: options.MaxLinks, noun: "streams", log: options.Log},
		domainLimit: limit{most: options.MaxLinks, noun: "domains", log: options.Log},
		state:       stateFile{path: options.StateFile, log: options.Log},
		script:      script{seconds: int(interval / time.Second)},
	}
}

// render gives lines that are valid until the next call.
func (h *host) render(result *verdict.Assessment) []byte {
	h.script.Reset()
	if !h.started {
		h.script.WriteString(declareFunction)
		// Netdata may still have an earlier run's charts, which only this run can retire.
		h.state.load(h.roster, result.Time)
		for _, it := range h.roster.sorted() {
			h.reconcile(it)
		}
	}
	gone := h.roster.update(result)
	items := h.roster.sorted()
	everyLink, everyDomain := ofKind(links, items), ofKind(domains, items)
	uncharted := h.limit.apply(everyLink, result.Time)
	streams := h.streamLimit.apply(ofKind(demands, items), result.Time)
	h.domainLimit.apply(everyDomain, result.Time)
	h.state.save(items)

	for _, it := range gone {
		h.reconcile(it)
	}
	h.total(allLinks, pointsOf(everyLink))
	h.total(allRisks, risksOf(result))
	h.total(allDomains, pointsOf(everyDomain))
	h.total(unchartedLinks, pointsOf(uncharted))
	h.total(unchartedStreams, pointsOf(streams))
	for _, it := range items {
		h.reconcile(it)
		for i := range it.kind.charts {
			if c := &it.kind.charts[i]; it.defined.has(c) {
				h.script.update(it.id, c, &it.point)
			}
		}
	}
	fmt.Fprintf(&h.script, "VARIABLE HOST natslag_silent_at = %d\n", result.Time.Add(h.silentAfter()).Unix())
	h.started = true
	return h.script.Bytes()
}

// silentAfter is how long a gather counts as current.
func (h *host) silentAfter() time.Duration { return max(2*time.Minute, 3*h.interval) }

// reconcile defines the charts that an item lacks, and retires those that it should not have.
func (h *host) reconcile(it *item) {
	for i := range it.kind.charts {
		switch want, have := it.wanted.has(&it.kind.charts[i]), it.defined.has(&it.kind.charts[i]); {
		case want && !have:
			h.script.define(it.kind, it.id, i, it.point.Tags)
		case have && !want:
			h.script.retire(it.kind, it.id, i)
		}
	}
	it.defined = it.wanted
}

func ofKind(k *kind, items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.kind != k })
}

func pointsOf(items []*item) []*metrics.Point {
	points := make([]*metrics.Point, len(items))
	for i, it := range items {
		points[i] = &it.point
	}
	return points
}

// risksOf gives points that are only counted. One fault can put every link at risk, and a chart for each would pass the cap.
func risksOf(result *verdict.Assessment) (points []*metrics.Point) {
	for i := range result.Links {
		for _, risk := range result.Links[i].Risks {
			point := &metrics.Point{Tags: []metrics.Tag{{Name: "risk", Value: string(risk.Cause)}}}
			point.Values = []metrics.Value{{Field: allRisks.fieldOf(severityField), Int: int64(verdict.Warning)}}
			points = append(points, point)
		}
	}
	return points
}

func (h *host) total(k *kind, points []*metrics.Point) {
	for i := range k.charts {
		if !h.started {
			h.script.define(k, k.name, i, nil)
		}
		h.script.update(k.name, &k.charts[i], points...)
	}
}
