package snapshot

// Wants lists the costly evidence that the links need in this gather.
type Wants struct {
	Consumers []ConsumerRequest
	Probes    []ProbeRequest
	Durables  []*Stream
}

// ConsumerRequest asks for an origin's sync consumers.
type ConsumerRequest struct {
	Origin *Stream
	// Own names those of them that users made.
	Own []string
	// Identified is true if each link that asks found its consumer when it last asked.
	Identified bool
}

// ProbeRequest asks for single messages of one link's streams.
type ProbeRequest struct {
	// Origin is nil when its leader is out of view.
	Copy, Origin *Stream
	Link         *LinkConfig
	// FindPosition asks for the link's last message in the copy. OriginSubjects, where known, match
	// all that the origin holds.
	FindPosition   bool
	OriginSubjects []string
	// FindOldest asks for the link's first message in the copy too. It needs FindPosition.
	FindOldest bool
	// FindNext asks for the origin's first matching message past both After and the position.
	FindNext bool
	After    uint64
	// Compare is an origin sequence whose timestamps are wanted, or 0.
	Compare uint64
}

// Probe is what reading single messages showed about one link. A request that failed shows nothing.
type Probe struct {
	// Answered is when the probe ended, which is after the copy was read.
	Answered Instant
	// These are true where no account user could be asked.
	NoUserAtCopy, NoUserAtOrigin bool

	// Position is an origin sequence that the copy has stored, as Stored. It is the last one when Exact.
	Position uint64
	Exact    bool
	Stored   Message
	// OriginID is that message's, as for Sourced.
	OriginID string

	// SearchedOldest is true when the copy was searched for Oldest, whose Seq is 0 if none was found.
	SearchedOldest bool
	Oldest         Sourced

	// Searched is true when the origin was searched for Next, whose Seq is 0 if it holds none.
	Searched bool
	Next     Message
	// Overtaken is true if the origin may have dropped one of the messages searched since its state was read.
	Overtaken bool

	// Compared is the sequence whose timestamps were read. One is not known where that stream lacks
	// the message, and only a mirror is asked.
	Compared         uint64
	InOrigin, InCopy Stamp
}

// Message is a stored message's place in its stream.
type Message struct {
	Seq  uint64
	Time Stamp
}

// Sourced is a message that came into a copy through a source.
type Sourced struct {
	Message
	OriginSeq uint64
	// OriginID changes when the origin is made again. It is empty unless both ends ran 2.15 or later.
	OriginID string
}
