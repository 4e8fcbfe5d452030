package snapshot

import "time"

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
	StartTime     time.Time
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

// SyncConsumer is the origin's end of a link.
type SyncConsumer struct {
	Name    string
	Created time.Time
	// The copy, as the consumer's metadata names it. Empty for one that the user made.
	CopyDomain, CopyAccount, CopyName string
	// Filters is sorted, and empty for a consumer of everything.
	Filters  []string
	StartSeq uint64
	// Sent counts the messages sent, Reached is the origin sequence passed, and Pending counts
	// the matching messages after it.
	Sent, Reached, Pending uint64
	LastSent               time.Time

	// A consumer stays on its replica after an election. These are that replica's clock and last sequence.
	Clock Clock
	Head  uint64
}

// Probe is what reading single messages showed about one link.
type Probe struct {
	// Position is an origin sequence that the copy has stored. It is the last one when Exact.
	Position Maybe[uint64]
	Exact    bool
	// Stored is when the copy stored it, on the copy's clock.
	Stored time.Time
	// Answered is when the probe ended, which is after the copy was read.
	Answered time.Time
	// Searched is true when the origin was searched for the first message past the position.
	// NextSeq is 0 if there is none.
	Searched bool
	NextSeq  uint64
	NextTime time.Time
}

// Wants lists the costly evidence that the links need in this gather.
type Wants struct {
	// Consumers are origins whose sync consumers are needed.
	Consumers []*Stream
	Probes    []ProbeRequest
}

// ProbeRequest asks for the first message that a link's copy lacks.
type ProbeRequest struct {
	Copy, Origin *Stream
	Link         *LinkConfig
	// FindPosition asks to look for the link's last message in the copy first.
	FindPosition bool
	// After is the origin sequence up to which nothing is known to be lacking.
	After uint64
}
