package snapshot

import (
	"cmp"
	"slices"
	"time"
)

// Kind is how a copy pulls from its origin.
type Kind string

// The kinds of link.
const (
	Mirror Kind = "mirror"
	Source Kind = "source"
)

// LinkID tells apart the links of one copy.
type LinkID struct {
	Kind   Kind
	Origin string
	// API is the external API prefix, if any.
	API string
	// Filter is the filter or the transforms, in one stable spelling.
	Filter string
}

// LinkKey identifies a link.
type LinkKey struct {
	Copy StreamKey
	LinkID
}

// Compare orders links by account and copy, and then by what tells them apart.
func (k *LinkKey) Compare(other *LinkKey) int {
	if order := k.Copy.Compare(&other.Copy); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Origin, other.Origin), cmp.Compare(k.API, other.API), cmp.Compare(k.Filter, other.Filter))
}

// Transform selects the origin's subjects that match Source. An empty Destination keeps them.
type Transform struct {
	Source      string
	Destination string
}

// LinkConfig is one link as it is configured.
type LinkConfig struct {
	ID LinkID
	// Transforms holds the filter too. It is empty for a link with neither.
	Transforms    []Transform
	StartSeq      uint64
	StartTime     Stamp
	DeliverPrefix string
	// Consumer names a consumer that the user made for the link. It may have a filter of its own.
	Consumer string
}

// Filtered reports whether the link may leave out some of the origin's messages.
func (c *LinkConfig) Filtered() bool {
	if c.Consumer != "" {
		return true
	}
	for _, transform := range c.Transforms {
		if transform.Source == ">" {
			return false
		}
	}
	return len(c.Transforms) > 0
}

// Filters gives the subjects that the link takes, sorted. It is empty for a link that takes all.
func (c *LinkConfig) Filters() []string {
	if !c.Filtered() {
		return nil
	}
	filters := make([]string, len(c.Transforms))
	for i, transform := range c.Transforms {
		filters[i] = transform.Source
	}
	slices.Sort(filters)
	return filters
}

// LinkStatus is what the copy's leader says about one link.
type LinkStatus struct {
	ID  LinkID
	Lag Maybe[uint64]
	// Active is unknown when there has been no contact since this leader took over.
	Active    Maybe[time.Duration]
	ErrorCode int
	ErrorText string
	// Seq is a source's last stored origin sequence. Servers tell it from 2.15.
	Seq Maybe[uint64]
}

// JetStream error codes that a link can show.
const (
	CodeStreamNotFound = 10059
	CodeFlowControl    = 10228
)

// SyncConsumer is the origin's end of a link.
type SyncConsumer struct {
	Name    string
	Created Stamp
	// The copy, as the consumer's metadata names it. Empty for one that the user made.
	CopyDomain, CopyAccount, CopyName string
	// Filters is sorted, and empty for a consumer of everything.
	Filters   []string
	StartSeq  uint64
	StartTime Stamp
	// Durable is true for one that outlives a cut, and keeps its origin from dropping what it has not copied.
	Durable bool
	// Heartbeat is how often it makes contact when it has nothing to send, or 0 if that is not known.
	Heartbeat time.Duration
	// Sent counts the messages sent, Reached is the origin sequence passed, and Pending counts
	// the matching messages after it.
	Sent, Reached, Pending uint64
	LastSent               Stamp

	// A consumer stays on its replica after an election. These are that replica's clock, and its first and last sequence.
	Clock       Clock
	First, Head uint64
}
