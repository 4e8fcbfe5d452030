package readiness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// Consumer is one of the origin's durable consumers.
type Consumer struct {
	Name string
	// Resume is a sequence of the copy. Where there is none, Problem says why.
	Resume  snapshot.Maybe[uint64]
	Problem string
	// Repeats is the most messages that it had finished with when it was read, and would get again.
	Repeats uint64
}

// atCopy gives nil if the copy has no consumer of that name.
func (p *pair) atCopy(name string) *snapshot.Durable {
	all := p.copy.Durables.Value
	if at, found := slices.BinarySearchFunc(all, name, func(d snapshot.Durable, name string) int { return cmp.Compare(d.Name, name) }); found {
		return &all[at]
	}
	return nil
}

func (p *pair) copyIsQueue() bool {
	return p.copy.Config != nil && p.copy.Config.Retention == snapshot.WorkQueue
}

// wrongQueue reports whether the copy would refuse the origin's consumers, or erase what they read.
func (p *pair) wrongQueue() bool {
	return p.copyIsQueue() && p.origin.Config != nil && p.origin.Config.Retention != snapshot.WorkQueue
}

func resume(p *pair, durable snapshot.Durable) Consumer {
	c, state := Consumer{Name: durable.Name}, p.copy.State.Value
	switch {
	case !p.mirrored():
		c.Problem = fmt.Sprintf("it is at the origin's sequence %d, and a source has sequences of its own", durable.Resume)
	case !p.sameHistory():
		c.Problem = "the origin may have been recreated, so its sequences may not be the copy's"
	case !p.copy.State.Known:
		c.Problem = fmt.Sprintf("it is at sequence %d, and the copy's end is not known", durable.Resume)
	case p.wrongQueue():
		c.Problem = "the copy is a work queue, and its origin is not"
	case durable.Resume > state.LastSeq+1:
		c.Problem = fmt.Sprintf("it is at sequence %d, past the copy's end at %d, so it starts with the next new message", durable.Resume, state.LastSeq)
	default:
		c.Resume, c.Repeats = snapshot.Known(durable.Resume), durable.Repeats
		start := durable.Resume
		if there := p.atCopy(durable.Name); there != nil && !there.Idle {
			start = there.Resume
		} else if p.copyIsQueue() && !p.mayPurge() {
			start = 1
		}
		c.Repeats += minus(durable.Resume, max(start, state.FirstSeq))
	}
	return c
}

func checkConsumers(e *estate, p *pair) (found findings) {
	const access = "Add the monitoring port of each replica, or allow an account user $JS.API.CONSUMER.NAMES.* and $JS.API.CONSUMER.INFO.*.*."
	unread := func(stream *verdict.Stream, next string) findings {
		found.add(ConsumerMissing, verdict.Unknown, next, "the durable consumers of %s could not be read", stream.Key.Name)
		return found
	}
	switch {
	case !p.origin.Durables.Known && !p.origin.State.Known:
		return unread(p.origin, "With consumer_interval, a collector keeps them in its state file.")
	case !p.origin.Durables.Known:
		return unread(p.origin, access)
	case len(p.origin.Durables.Value) > 0 && !p.copy.Durables.Known:
		return unread(p.copy, access)
	}
	for _, durable := range p.origin.Durables.Value {
		if there := p.atCopy(durable.Name); there != nil {
			found = append(found, consumerDiffers(p, durable, *there)...)
		} else {
			found = append(found, consumerMissing(p, durable)...)
		}
	}
	return append(found, consumersOfRelays(e, p)...)
}

func consumerMissing(p *pair, durable snapshot.Durable) (found findings) {
	c, config := resume(p, durable), settings.Parse(durable.Config)
	where := c.Problem
	if c.Resume.Known {
		where = fmt.Sprint("it should resume at sequence ", c.Resume.Value)
	}
	if config == nil {
		found.add(ConsumerMissing, verdict.Unknown, "Its config is not known, so create it by hand. A collector of this version keeps that in its state file.",
			"%s has no consumer %s; %s", p.copy.Key.Name, durable.Name, where)
		return found
	}
	found.warn(ConsumerMissing, "Consumers are not copied. The plan makes them.", "%s has no consumer %s; %s", p.copy.Key.Name, durable.Name, where)
	if unknown := settings.Differing(settings.Consumer, settings.Unknown, config, nil); len(unknown) > 0 {
		found.warn(SettingsDiffer, "Look it up in the server's documentation, or upgrade natslag. The plan copies it as it is.",
			"its consumer %s has %s, which natslag does not know", durable.Name, words.List(unknown))
	}
	return found
}

// consumerDiffers judges one that was made at the copy in advance. The plan leaves it alone, since it may be in use.
func consumerDiffers(p *pair, want, have snapshot.Durable) (found findings) {
	const next = "Delete it at the copy, and run `natslag ready` again. The new plan creates it with the origin's settings."
	name := fmt.Sprintf("the consumer %s of %s", have.Name, p.copy.Key.Name)
	switch {
	case !p.sameHistory():
	case have.Resume > want.Resume && !want.Idle:
		found.add(ConsumerDiffers, verdict.Critical, next, "%s would skip messages: it is at sequence %d, and the origin's at %d", name, have.Resume, want.Resume)
	case max(have.Resume, p.copy.State.Value.FirstSeq) < want.Resume && !have.Idle:
		found.warn(ConsumerDiffers, next, "%s would get finished messages again: it is at sequence %d, and the origin's at %d", name, have.Resume, want.Resume)
	}
	wanted, got := settings.Parse(want.Config), settings.Parse(have.Config)
	if wanted == nil || got == nil {
		found.add(ConsumerDiffers, verdict.Unknown, "Compare them by hand.", "the config of %s could not be compared with the origin's", name)
		return found
	}
	differing := slices.Concat(settings.Differing(settings.Consumer, settings.Carried, wanted, got), settings.Differing(settings.Consumer, settings.Unknown, wanted, got))
	if filters := filtersOf(got); len(filters) > 0 && !coverAll(filters, wantedSubjects(p, filtersOf(wanted))) {
		found.add(ConsumerDiffers, verdict.Critical, next, "%s would skip messages: it takes only %s", name, words.List(filters))
	} else if len(differing) > 0 {
		found.warn(ConsumerDiffers, next, "%s differs from the origin's in %s", name, words.List(differing))
	}
	return found
}

func filtersOf(consumer settings.Values) []string {
	return slices.Concat(consumer.Strings("filter_subject"), consumer.Strings("filter_subjects"))
}

// wantedSubjects gives patterns for all that a consumer with those filters gets from the origin.
func wantedSubjects(p *pair, filters []string) []string {
	if len(filters) > 0 {
		return filters
	}
	return storedSubjects(p)
}

// consumersOfRelays finds those that read from a mirror on the way, which is lost too.
func consumersOfRelays(e *estate, p *pair) (found findings) {
	for _, link := range p.chain[1:] {
		relay := e.Inventory.Streams[link.Key.Copy]
		if relay == nil || !e.lost[relay.Key.Site] {
			continue
		}
		for _, durable := range relay.Durables.Value {
			found.warn(DependentLink, "Make it by hand after a failover. The plan makes only the origin's own consumers.",
				"the consumer %s reads it through the mirror %s, and should resume at sequence %d", durable.Name, relay.Key.Name, durable.Resume)
		}
	}
	return found
}
