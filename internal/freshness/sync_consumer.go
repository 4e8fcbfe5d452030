package freshness

import (
	"cmp"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

func (l *link) isNamedBy(c *snapshot.SyncConsumer) bool {
	key := &l.key.Copy
	return c.CopyName == key.Name && c.CopyAccount == key.Account && c.CopyDomain == key.Domain
}

func sourceFilters(entry *snapshot.LinkConfig) []string {
	var filters []string
	if entry.Filtered() {
		for _, transform := range entry.Transforms {
			filters = append(filters, transform.Source)
		}
	}
	slices.Sort(filters)
	return filters
}

// syncConsumer finds the link's consumer. Sources that differ only in their destination have
// consumers that look alike, so each of those links is held to the worst of them.
func (l *link) syncConsumer() (found snapshot.SyncConsumer, twins int) {
	if l.entry == nil {
		return found, 0
	}
	filters := sourceFilters(l.entry)
	var matching []*snapshot.SyncConsumer
	all := l.origin.stream.Consumers
	for i := range all {
		c := &all[i]
		if l.entry.Consumer != "" && c.Name == l.entry.Consumer || l.entry.Consumer == "" && l.isNamedBy(c) && slices.Equal(c.Filters, filters) {
			matching = append(matching, c)
		}
	}
	for i := range l.config.Links {
		other := &l.config.Links[i]
		if other.ID.Origin == l.key.Origin && other.ID.API == l.key.API && other.Consumer == l.entry.Consumer &&
			slices.Equal(sourceFilters(other), filters) {
			twins++
		}
	}
	// Abandoned consumers linger.
	slices.SortFunc(matching, func(a, b *snapshot.SyncConsumer) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Sent, a.Sent))
	})
	// Each replica lists a durable one.
	matching = slices.CompactFunc(matching, func(a, b *snapshot.SyncConsumer) bool { return a.Name == b.Name })
	if len(matching) < twins {
		return found, 0
	}
	found = *matching[0]
	for _, twin := range matching[1:twins] {
		found.Sent, found.Reached, found.Pending = max(found.Sent, twin.Sent), min(found.Reached, twin.Reached), max(found.Pending, twin.Pending)
		found.StartSeq, found.Head = min(found.StartSeq, twin.StartSeq), min(found.Head, twin.Head)
	}
	return found, twins
}
