package evidence

import (
	"cmp"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// mayOwn goes by the name of a consumer that the user made, and by the metadata of any other.
func (o *Observation) mayOwn(c *snapshot.SyncConsumer, filters []string) bool {
	if o.hasOwnConsumer() {
		return c.Name == o.Link.Consumer
	}
	copied := &o.Copy.Key
	return c.CopyName == copied.Name && c.CopyAccount == copied.Account && c.CopyDomain == copied.Domain && slices.Equal(c.Filters, filters)
}

// syncConsumer finds the link's consumer, and gives the number of links that could own it. Sources
// that differ only in their destination have consumers that look alike, so each is held to the worst.
func (o *Observation) syncConsumer() (found snapshot.SyncConsumer, twins int) {
	if o.Link == nil || o.Origin == nil || len(o.Origin.Consumers) == 0 {
		return found, 0
	}
	filters := o.Link.Filters()
	var matching []*snapshot.SyncConsumer
	for _, name := range [...]string{o.Copy.Key.Name, ""} {
		all := o.Origin.Consumers[name]
		for i := range all {
			if o.mayOwn(&all[i], filters) {
				matching = append(matching, &all[i])
			}
		}
	}
	for i := range o.Config.Links {
		other := &o.Config.Links[i]
		if other.ID.Origin == o.ID.Origin && other.ID.API == o.ID.API && other.Consumer == o.Link.Consumer && slices.Equal(other.Filters(), filters) {
			twins++
		}
	}
	// Abandoned consumers linger.
	slices.SortFunc(matching, func(a, b *snapshot.SyncConsumer) int {
		return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(a.Name, b.Name))
	})
	if twins == 0 || len(matching) < twins {
		return found, 0
	}
	found = *matching[0]
	for _, twin := range matching[1:twins] {
		found.Sent, found.Reached, found.Pending = max(found.Sent, twin.Sent), min(found.Reached, twin.Reached), max(found.Pending, twin.Pending)
		found.StartSeq, found.Head = min(found.StartSeq, twin.StartSeq), min(found.Head, twin.Head)
	}
	return found, twins
}
