package verdict

import (
	"cmp"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// Merge joins the assessments of several judges. What two of them saw is kept once, at its worse.
func Merge(parts []*Assessment) *Assessment {
	if len(parts) == 1 {
		return parts[0]
	}
	all := &Assessment{SelectionInView: true}
	for _, part := range parts {
		if all.Time.IsZero() || part.Time.Before(all.Time) {
			all.Time = part.Time
		}
		all.SelectionInView = all.SelectionInView && part.SelectionInView
		all.Coverage, all.Promotions = append(all.Coverage, part.Coverage...), append(all.Promotions, part.Promotions...)
		if part.HistoryAge.Known && part.HistoryAge.Value >= all.HistoryAge.Value {
			all.HistoryAge = part.HistoryAge
		}
		all.Domains = append(all.Domains, part.Domains...)
		all.Inventory.add(&part.Inventory)
		all.Duration = max(all.Duration, part.Duration)
		all.Targets, all.Servers = append(all.Targets, part.Targets...), append(all.Servers, part.Servers...)
		all.Gateways, all.Leafs = append(all.Gateways, part.Gateways...), append(all.Leafs, part.Leafs...)
		all.Links, all.Notes = append(all.Links, part.Links...), append(all.Notes, part.Notes...)
	}
	all.Targets = distinct(all.Targets, func(t snapshot.Target) string { return t.Name },
		seesLess)
	all.Servers = distinct(all.Servers, func(s *snapshot.Server) string { return s.ID },
		func(_, _ *snapshot.Server) bool { return false })
	all.Gateways = distinct(all.Gateways, func(g Gateway) [2]string { return [2]string{g.Server.ID, g.Name} },
		func(a, b Gateway) bool { return a.Severity > b.Severity })
	all.Leafs = distinct(all.Leafs, func(l Leaf) [3]string { return [3]string{l.Server.ID, l.Account, l.Remote} },
		func(a, _ Leaf) bool { return !a.Connected })
	// One block may see the copy that another misses.
	all.Coverage = distinct(all.Coverage, func(c Coverage) snapshot.StreamKey { return c.Key },
		func(a, b Coverage) bool {
			return cmp.Or(cmp.Compare(a.Copies, b.Copies), cmp.Compare(a.Severity, b.Severity)) > 0
		})
	all.Promotions = distinct(all.Promotions, func(p Promotion) snapshot.StreamKey { return p.Key },
		func(a, b Promotion) bool { return a.Severity > b.Severity })
	all.Links = distinct(all.Links, func(v Verdict) snapshot.LinkKey { return v.Key },
		func(a, b Verdict) bool { return a.Severity > b.Severity })
	slices.SortFunc(all.Links, func(a, b Verdict) int { return a.Key.Compare(&b.Key) })
	all.Domains = SumUp(distinct(all.Domains, func(d Domain) string { return d.Name }, Domain.knowsBetter), all.Links)
	return all
}

func seesLess(a, b snapshot.Target) bool {
	if a.Err != nil {
		return true
	}
	return b.Complete && !a.Complete
}

func distinct[T any, K comparable](items []T, keyOf func(T) K, worse func(a, b T) bool) []T {
	index := make(map[K]int, len(items))
	kept := items[:0]
	for _, item := range items {
		if at, found := index[keyOf(item)]; !found {
			index[keyOf(item)], kept = len(kept), append(kept, item)
		} else if worse(item, kept[at]) {
			kept[at] = item
		}
	}
	return kept
}
