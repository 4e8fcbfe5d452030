package freshness

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// Save yields the judge's memory and the servers' clocks, site by site. It must end before the next gather begins.
func (j *Judge) Save(clock snapshot.Timekeeping) iter.Seq[record.Line] {
	return func(yield func(record.Line) bool) {
		sites := j.fileBySite(clock)
		for _, site := range slices.SortedFunc(maps.Keys(sites), topology.CompareSites) {
			filed := sites[site]
			filed.Site.Place, filed.Site.Saved = record.PlaceOf(site), record.Time(clock.Now)
			for line := range filed.All {
				if !yield(line) {
					return
				}
			}
			// These are the bulk, so each copy's are made only when their turn comes.
			originsSaved := map[*origin]bool{}
			for _, c := range filed.copies {
				for _, line := range j.saveCopy(c, originsSaved) {
					if !yield(line) {
						return
					}
				}
			}
		}
	}
}

type filedSite struct {
	record.History
	copies []*copied
}

func (j *Judge) fileBySite(clock snapshot.Timekeeping) map[snapshot.Site]*filedSite {
	sites := map[snapshot.Site]*filedSite{}
	at := func(site snapshot.Site) *filedSite {
		if sites[site] == nil {
			sites[site] = &filedSite{}
		}
		return sites[site]
	}
	add := func(site snapshot.Site, line record.Line) { at(site).Lines = append(at(site).Lines, line) }

	for site, targets := range j.topology.SaveTargets() {
		at(site).Site.Targets = targets
	}
	for _, server := range slices.SortedFunc(maps.Keys(clock.Servers), func(a, b snapshot.ServerKey) int { return cmp.Compare(a.Name, b.Name) }) {
		add(server.Site, record.Line{Clock: &record.ServerClock{Server: server.Name, Clock: record.ClockOf(clock.Servers[server])}})
	}
	for site, servers := range j.connections.Save() {
		for _, server := range servers {
			add(site, record.Line{Connections: &server})
		}
	}
	for site, joins := range j.topology.SaveJoins() {
		for _, join := range joins {
			add(site, record.Line{Join: &join})
		}
	}
	for _, stream := range slices.SortedFunc(maps.Values(j.demands), func(a, b *topology.Remembered) int { return a.Key.Compare(&b.Key) }) {
		add(stream.Key.Site, record.Line{Required: new(stream.Save())})
	}
	for _, p := range j.promotions {
		add(p.Promoted.Key.Site, record.Line{Promotion: p.Save()})
	}
	for _, c := range j.copies {
		at(c.Key.Site).copies = append(at(c.Key.Site).copies, c)
	}
	for site, filed := range sites {
		filed.Lines = append(filed.Lines, j.domains.save(site, filed.copies)...)
	}
	return sites
}

// save gives a site's own domain, and those that its links pull from.
func (all domains) save(site snapshot.Site, copies []*copied) (lines []record.Line) {
	names := map[string]bool{site.Domain: true}
	for _, c := range copies {
		for _, l := range c.links {
			names[l.originDomain()] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if d, known := all[name]; known {
			lines = append(lines, record.Line{Domain: &record.Domain{
				Name: name, Seen: record.Time(d.inViewAt), Missed: record.Time(d.missedAt),
				Up: record.Time(d.upAt), AwaySince: record.Time(d.awaySince), RetriedBy: record.Time(d.retriedBy),
			}})
		}
	}
	return lines
}

// saveCopy gives the copy, its links, and those of their origins that are not saved yet.
func (j *Judge) saveCopy(c *copied, originsSaved map[*origin]bool) []record.Line {
	lines := []record.Line{{Copy: new(c.Save())}}
	for _, l := range c.links {
		saved := &record.Link{Key: record.KeyOf(c.Key), LinkID: record.LinkIDOf(l.id), Alarm: l.alarm.save(), Evidence: l.memory.Save()}
		saved.LastCut, saved.Budget = record.Time(l.cutAt), l.account.save()
		if l.origin != nil {
			saved.OriginKey = new(record.KeyOf(l.origin.Key))
		}
		if l.origin != nil && !originsSaved[l.origin] {
			originsSaved[l.origin] = true
			lines = append(lines, record.Line{Origin: l.origin.save(j.durables.of[l.origin.Key])})
		}
		lines = append(lines, record.Line{Link: saved})
	}
	return lines
}

// save takes the origin's durable consumers, or nil.
func (o *origin) save(durables *durableList) *record.Origin {
	saved := &record.Origin{Stream: o.Save(), Timeline: o.timeline.Save()}
	if o.Config != nil {
		saved.Config = record.ConfigOf(o.Config.Whole)
	}
	if durables != nil {
		saved.Consumers = &record.Consumers{
			Read: record.Time(durables.readAt),
			List: record.Each(durables.list, record.ConsumerOf),
		}
	}
	return saved
}

func restoreDurables(saved *record.Consumers) *durableList {
	return &durableList{
		readAt: saved.Read.Live(),
		list:   record.Each(saved.List, record.Consumer.Live),
	}
}

var (
	states = record.Words[verdict.State, record.LinkState]{
		verdict.Fresh: record.Fresh, verdict.CatchingUp: record.CatchingUp, verdict.FallingBehind: record.FallingBehind,
		verdict.Stalled: record.Stalled, verdict.Disconnected: record.Disconnected, verdict.Diverged: record.Diverged,
		verdict.NoLeader: record.NoLeader, verdict.Unverified: record.Unverified, verdict.Unobserved: record.Unobserved,
	}
	severities = record.Words[verdict.Severity, record.Severity]{
		verdict.OK: record.OK, verdict.Unknown: record.Unknown, verdict.Warning: record.Warning, verdict.Critical: record.Critical,
	}
)

func (a *alarm) save() record.Alarm {
	saved := record.Alarm{
		State: states[a.State], Severity: severities[a.Severity],
		TroubleSince: record.Time(a.TroubleSince), UnprovenSince: record.Time(a.UnprovenSince), LastWell: record.Time(a.WellAt),
		EverFresh: a.EverFresh, FirstSyncOver: a.Synced, MovedInTrouble: a.MovedInTrouble,
		Excused: a.Excused, ClockFrom: record.Time(a.ClockFrom),
	}
	if t := a.Trend; t != (trend{}) {
		size := func(m mark) record.GapSize { return record.GapSize{At: record.Time(m.At), Messages: m.Size} }
		saved.Trend = &record.Trend{Anchor: size(t.Anchor), Next: size(t.Next), Peak: size(t.Peak), Last: size(t.Last), ByLag: t.ByLag}
	}
	return saved
}

func restoreAlarm(saved *record.Alarm) alarm {
	a := alarm{
		State: states.Value(saved.State), Severity: severities.Value(saved.Severity),
		TroubleSince: saved.TroubleSince.Live(), UnprovenSince: saved.UnprovenSince.Live(), WellAt: saved.LastWell.Live(),
		EverFresh: saved.EverFresh, Synced: saved.FirstSyncOver, MovedInTrouble: saved.MovedInTrouble,
		Excused: saved.Excused, ClockFrom: saved.ClockFrom.Live(),
	}
	if t := saved.Trend; t != nil {
		size := func(s record.GapSize) mark { return mark{At: s.At.Live(), Size: s.Messages} }
		a.Trend = trend{Anchor: size(t.Anchor), Next: size(t.Next), Peak: size(t.Peak), Last: size(t.Last), ByLag: t.ByLag}
	}
	return a
}
