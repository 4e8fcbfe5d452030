package netdata

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	// lingerFor is how long something that was well keeps its charts while it may only be out of view.
	// It is shorter than the alarm on an unknown link, which a deleted stream must not raise.
	lingerFor = 10 * time.Minute
	// warmUp is how long a collector that has just started may know less than the last one did.
	// Its clocks start anew, and servers that restarted with it may not list their streams yet.
	warmUp = 2 * time.Minute
)

// detail is how many of its charts an item has.
type detail int

const (
	noCharts detail = iota
	alarmCharts
	allCharts
)

func (d detail) has(c *chart) bool {
	if d == alarmCharts {
		return c.alarmed
	}
	return d == allCharts
}

// item is one link, domain, stream, gateway, server or target.
type item struct {
	id    string
	kind  *kind
	point metrics.Point

	// severity is the last that the collector gave. It is OK for a kind that has none.
	severity verdict.Severity
	// inheritedAt is zero unless the severity is that of an earlier run.
	inheritedAt time.Time
	// present is true if the latest gather has the item.
	present          bool
	seenAt, unwellAt time.Time

	// wanted is what it should have, and defined what Netdata has been told.
	wanted, defined detail
}

// roster is every item, by id. It outlasts an assessment, because retiring a chart ends its alarms.
type roster map[string]*item

func (r roster) sorted() []*item {
	return slices.SortedFunc(maps.Values(r), func(a, b *item) int { return cmp.Compare(a.id, b.id) })
}

// update takes in a gather, and removes and returns the items that are gone.
func (r roster) update(result *verdict.Assessment) (gone []*item) {
	whole := !slices.ContainsFunc(result.Targets, func(t snapshot.Target) bool { return t.Err != nil || !t.Complete })
	for _, it := range r {
		it.present = false
	}
	metrics.Each(result, func(point *metrics.Point) {
		if at := slices.IndexFunc(pointKinds, func(k *kind) bool { return k.measurement == point.Measurement }); at >= 0 {
			r.find(pointKinds[at], point.Tags).see(point, result.Time, whole)
		}
	})
	for _, it := range r.sorted() {
		if it.severity != verdict.OK {
			it.unwellAt = result.Time
		}
		switch {
		case it.present:
		// Each gather lists every target, so one that is missing has left the config.
		case it.inFullView(whole, result.Time), it.kind == targets, it.severity == verdict.OK && result.Time.Sub(it.seenAt) >= lingerFor:
			delete(r, it.id)
			it.wanted, gone = noCharts, append(gone, it)
		default:
			it.point.Values = it.point.Values[:0]
			it.set(severityField, int64(max(it.severity, verdict.Unknown)))
			it.set(stateField, int64(verdict.Unobserved))
		}
	}
	return gone
}

func (r roster) find(k *kind, tags []metrics.Tag) *item {
	id := k.id(tags)
	if r[id] == nil {
		r[id] = &item{id: id, kind: k, point: metrics.Point{Measurement: k.measurement, Tags: slices.Clone(tags)}}
		if k != links && k != demands && k != domains {
			r[id].wanted = allCharts
		}
	}
	return r[id]
}

func (it *item) see(point *metrics.Point, now time.Time, wholeView bool) {
	code, _ := dimension{field: severityField}.read(point)
	severity := verdict.Severity(code)
	// Two servers can have one name.
	if it.present && severity <= it.severity {
		return
	}
	it.present, it.seenAt = true, now
	it.point.Values = append(it.point.Values[:0], point.Values...)
	state, _ := dimension{field: stateField}.read(point)
	blind := severity == verdict.Unknown && !it.inFullView(wholeView, now)
	early := verdict.State(state) != verdict.Fresh && it.warmingUp(now)
	// Within one run the collector itself keeps the severity of what it cannot see.
	inheritedIsWorse := !it.inheritedAt.IsZero() && it.severity > severity
	cannotTellYet := blind || early
	if inheritedIsWorse && cannotTellYet {
		it.set(severityField, int64(it.severity))
	} else {
		it.severity, it.inheritedAt = severity, time.Time{}
	}
}

// inFullView reports whether a gather's silence or doubt about the item is news, and not blindness.
func (it *item) inFullView(wholeView bool, now time.Time) bool {
	return wholeView && !it.warmingUp(now)
}

func (it *item) warmingUp(now time.Time) bool { return now.Sub(it.inheritedAt) < warmUp }

// set does nothing if the item's kind has no such field.
func (it *item) set(name string, value int64) {
	if field := it.kind.fieldOf(name); field != nil {
		it.point.Values = slices.DeleteFunc(it.point.Values, func(v metrics.Value) bool { return v.Name == name })
		it.point.Values = append(it.point.Values, metrics.Value{Field: field, Int: value})
	}
}
