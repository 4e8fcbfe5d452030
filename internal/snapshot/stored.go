package snapshot

import (
	"math"
	"slices"
	"time"
)

// Stored is what is compared of a message. It has no payload.
type Stored struct {
	Message
	Subject string
	// Size is that of the headers and the payload.
	Size uint64
	// Content is a digest of the payload, and of the headers that copying leaves as they are.
	Content [32]byte
	// Payload is a short digest of the payload alone, and ID one of Nats-Msg-Id, or 0.
	Payload, ID uint64
	// TTL is 0 for a message that has none.
	TTL    time.Duration
	Rollup Rollup
	// Tombstone is true for the marker of a key that was deleted, was purged or has expired.
	Tombstone bool
	// From is nil unless the message came through one of the stream's sources.
	From *Provenance
}

// NeverExpires is the TTL of a message that not even the stream's max_age removes.
const NeverExpires = time.Duration(math.MaxInt64)

// Provenance is where a sourced message came from.
type Provenance struct {
	Link      *LinkID
	OriginSeq uint64
	// OriginID changes when the origin is made again. It is empty unless both ends ran 2.15 or later.
	OriginID string
	// EarlierFilter is true if the link had another filter or transform then.
	EarlierFilter bool
}

// Rollup is what a message removes when it is stored.
type Rollup int

// The rollups.
const (
	NoRollup Rollup = iota
	RollupSubject
	RollupAll
)

// Delivery is which of a stream's messages a consumer takes, and how far it has come.
type Delivery struct {
	Name    string
	Created Stamp
	// Filters is empty for a consumer of everything.
	Filters   []string
	StartSeq  uint64
	StartTime Stamp
	Backlog   Backlog
	// Sent counts the messages sent, and Reached is the last sequence passed.
	Sent, Reached uint64
}

// Backlog is which of the messages from before its creation a consumer takes.
type Backlog int

// The backlogs.
const (
	TakesAll Backlog = iota
	TakesNone
	TakesLast
	TakesLastPerSubject
)

// Takes reports whether the consumer's filters let a subject through.
func (d *Delivery) Takes(subject string) bool {
	return len(d.Filters) == 0 || slices.ContainsFunc(d.Filters, func(filter string) bool { return Covers(filter, subject) })
}
