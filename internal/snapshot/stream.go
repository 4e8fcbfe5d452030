package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// StreamKey identifies a stream.
type StreamKey struct {
	Scope
	Name string
}

// Compare orders streams by account and name, and then by site.
func (k *StreamKey) Compare(other *StreamKey) int {
	switch {
	case k.Account != other.Account:
		return strings.Compare(k.Account, other.Account)
	case k.Name != other.Name:
		return strings.Compare(k.Name, other.Name)
	default:
		return cmp.Or(strings.Compare(k.Domain, other.Domain), strings.Compare(k.Cluster, other.Cluster))
	}
}

// Streams is sorted by key, and has each key once.
type Streams []*Stream

// Find gives nil if no stream has the key.
func (s Streams) Find(key StreamKey) *Stream {
	at, found := slices.BinarySearchFunc(s, key, func(stream *Stream, key StreamKey) int { return stream.Key.Compare(&key) })
	if !found {
		return nil
	}
	return s[at]
}

// Sorted puts streams in order.
func Sorted(streams ...*Stream) Streams {
	slices.SortFunc(streams, func(a, b *Stream) int { return a.Key.Compare(&b.Key) })
	return streams
}

// AccountStream names a stream within one JetStream.
type AccountStream struct{ Account, Name string }

// InAccount leaves out the site.
func (k *StreamKey) InAccount() AccountStream { return AccountStream{k.Account, k.Name} }

// Role says whose word a Stream is.
type Role uint8

// Roles, from the least authority to the most.
const (
	// Leaderless is a replica that knows of no leader, or that calls itself one without its peers.
	Leaderless Role = iota
	// Follower is a replica whose leader gave no reading.
	Follower
	// Leader is the stream's leader, or its only replica.
	Leader
)

// Stream is the best reading of one stream.
type Stream struct {
	Key         StreamKey
	AccountName string
	Created     Stamp
	State       State
	// Config is nil when it has not been read.
	Config *Config
	// Links is the server's status of each link. Only a Leader's is current.
	Links []LinkStatus

	Role       Role
	Replicated bool
	// LeaderElsewhere is true for a Follower whose leader is outside the targets.
	LeaderElsewhere bool
	LeaderName      string
	// LeaderID changes when the leader's server restarts. It is empty where that cannot be seen.
	LeaderID    string
	LeaderSince Stamp
	RaftLag     Maybe[uint64]
	// Peers names the other replicas, as the server that answered lists them.
	Peers []string
	// LatePeers are those of them that a Leader does not call current, or has not just heard from.
	LatePeers []LatePeer
	// Followers are the other replicas' own readings, where monitoring data shows them.
	Followers []*Stream
	// AccountStorage is nil unless monitoring data shows it.
	AccountStorage *Storage

	// Clock is that of the server that answered. Its Now is zero if the server did not tell it.
	Clock Clock
	// PeerClocks are those of every replica, when all are known.
	PeerClocks []Clock
	// Holders are the servers whose monitoring data shows the stream, the one that answered first.
	Holders []*Server
	// ListedBy names a target whose account listing shows the stream.
	ListedBy string

	// Consumers are those through which copies pull from this stream, if they were asked for.
	// They are filed under the copy's name, or under "" if the user made them.
	Consumers map[string][]SyncConsumer
	// Of the consumers that users made and that were asked for, these are paused, or do not exist.
	PausedConsumers, MissingConsumers []string
	// Durables are its applications' consumers, if they were asked for and all could be read.
	Durables Maybe[[]Durable]
	// Probes has the results of reading single messages, for the links of this stream.
	Probes map[LinkID]Probe
}

// LatePeer is a leader's word on another replica.
type LatePeer struct {
	Name    string
	Offline bool
	// Lag is in Raft operations. Silent is 0 if the leader has never heard from it.
	Lag    uint64
	Silent time.Duration
}

// Durable is an application's consumer of a stream.
type Durable struct {
	Name string
	// Resume is the first sequence that it may not have finished with.
	Resume uint64
	// Repeats is the most messages from there on that it has finished with.
	Repeats uint64
	// Idle is true if it had finished with every message. The state file does not keep it.
	Idle   bool
	Config WholeConfig
}

// WholeConfig is a stream's or a consumer's config as the server spells it, without the settings that are off.
// Each part is a JSON object, or empty where it is not known.
type WholeConfig struct {
	// Saved may go into the state file.
	Saved string
	// Unsaved has the free text, where people may have put a secret, and the sources, which can be very many.
	Unsaved string
}

// State is what a stream holds.
type State struct {
	Messages, Bytes     uint64
	FirstSeq, LastSeq   uint64
	FirstTime, LastTime Stamp
}

// Deleted counts the sequences between the first and the last that hold no message.
func (s State) Deleted() uint64 {
	if s.Messages == 0 || s.LastSeq < s.FirstSeq || s.LastSeq-s.FirstSeq < s.Messages {
		return 0
	}
	return s.LastSeq - s.FirstSeq + 1 - s.Messages
}

// DroppedUpTo is the last sequence before those that the stream holds.
func (s State) DroppedUpTo() uint64 {
	if s.Messages == 0 {
		return s.LastSeq
	}
	return max(s.FirstSeq, 1) - 1
}

// Retention is what removes a stream's messages, besides its limits.
type Retention int

// The retention policies.
const (
	Limits Retention = iota
	Interest
	WorkQueue
)

// Config is the part of a stream's configuration that bears on replication.
type Config struct {
	Links     []LinkConfig
	Subjects  []string
	Replicas  int
	Retention Retention
	Sealed    bool
	InMemory  bool
	// Counts is true for a stream of counters.
	Counts bool
	// DiscardNew is true when the stream refuses messages at a limit, and DiscardNewPerSubject when
	// it does so at the limit for one subject too. A limit of 0 is none.
	DiscardNew, DiscardNewPerSubject      bool
	MaxMessages, MaxBytes, MaxMessageSize uint64
	MaxPerSubject                         uint64
	MaxAge                                time.Duration
	// Replaces is true when a new message can remove an older one, as in a KV bucket.
	Replaces bool
	// MessageTTLs is true when a message can expire before older ones do.
	MessageTTLs bool
	// Rollups is true when the stream obeys Nats-Rollup.
	Rollups bool
	// MarkerTTL is how long the marker stays that the stream leaves for an emptied subject, or 0 if it leaves none.
	MarkerTTL time.Duration
	// DuplicateWindow is how long the stream drops a message whose id it has seen.
	DuplicateWindow time.Duration
	// TellsIdentity is as for Server, where the config shows which API level its server has.
	TellsIdentity bool
	// DropsWhenSent is true where the JetStream API shows a server before 2.14, which does not wait for a copy to acknowledge a message.
	DropsWhenSent bool
	// MirrorDirect is true for a mirror that answers direct gets for its origin.
	MirrorDirect bool
	// Rewrite, if set, transforms the subject of all that the stream stores.
	Rewrite *Transform

	// From the io.nats.monitor.* metadata.
	LagCritical  Maybe[uint64]
	SeenCritical Maybe[time.Duration]
	// MinSources and MaxSources are 0 for no bound.
	MinSources, MaxSources int
	// Each of these is 0 for no bound. ExpectedPeers counts the leader too.
	ExpectedPeers, PeerLagCritical uint64
	PeerSeenCritical               time.Duration

	// Whole is read only where a failover may need it.
	Whole WholeConfig
}

// HasLimit reports whether the stream is bounded by age, count or size.
func (c *Config) HasLimit() bool { return c.MaxAge > 0 || c.MaxMessages > 0 || c.MaxBytes > 0 }

// BoundsSources reports whether its metadata says how many sources it must have.
func (c *Config) BoundsSources() bool { return c.MinSources > 0 || c.MaxSources > 0 }

// OnlyCopies reports whether all that the stream holds comes from other streams.
func (c *Config) OnlyCopies() bool { return len(c.Links) > 0 && len(c.Subjects) == 0 }

// Consumed reports whether acknowledging a message removes it.
func (c *Config) Consumed() bool { return c.Retention != Limits }

// Local gives the span, on the collector's clock, in which the stream stamped a message with stamp.
// Any replica may have been the leader then, so the span covers all their clocks.
func (s *Stream) Local(stamp Stamp) Span {
	if s.Replicated && len(s.PeerClocks) == 0 && !s.stampedByLeader(stamp) {
		return Span{}
	}
	span := s.Clock.Local(stamp)
	for _, clock := range s.PeerClocks {
		peer := clock.Local(stamp)
		span = Span{Earlier(span.Earliest, peer.Earliest), max(span.Latest, peer.Latest)}
	}
	return span
}

// stampedByLeader needs a margin, since an earlier leader whose clock is ahead stamps into this one's term.
func (s *Stream) stampedByLeader(stamp Stamp) bool {
	const firstElection, margin = 10 * time.Second, 5 * time.Minute
	return s.LeaderSince.Known() && (s.LeaderSince.Sub(s.Created).Abs() < firstElection || stamp.Sub(s.LeaderSince) > margin)
}

// By gives the latest that the answering server's clock can have shown stamp.
func (s *Stream) By(stamp Stamp) Instant {
	return Earlier(s.Clock.Local(stamp).Latest, s.Clock.Answered)
}

// CreatedAt reports whether this is the stream that was created then. Replicas do not all agree on
// that to the nanosecond.
func (s *Stream) CreatedAt(created Stamp) bool {
	return s.Created == created || s.Replicated && s.Created.Sub(created).Abs() <= time.Second
}

// Host is the server that answered, if monitoring data shows it.
func (s *Stream) Host() *Server {
	if len(s.Holders) == 0 {
		return nil
	}
	return s.Holders[0]
}

// IsMirror reports whether the stream's messages keep another stream's sequences and timestamps.
func (s *Stream) IsMirror() bool {
	if s.Config != nil {
		return len(s.Config.Links) == 1 && s.Config.Links[0].ID.Kind == Mirror
	}
	return len(s.Links) == 1 && s.Links[0].ID.Kind == Mirror
}

// IsCopy reports whether the stream is known to have a link.
func (s *Stream) IsCopy() bool {
	return len(s.Links) > 0 || s.Config != nil && len(s.Config.Links) > 0
}
