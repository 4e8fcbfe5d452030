package snapshot

import "time"

// StreamKey identifies a stream.
type StreamKey struct {
	Scope
	Name string
}

// Role says whose word a Stream is.
type Role int

// Roles, from the least authority to the most.
const (
	// Leaderless is a replica that knows of no leader.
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
	Created     time.Time
	State       State
	// Config is nil when it has not been read.
	Config *Config
	// Links is the server's status of each link. Only a Leader's is current.
	Links []LinkStatus

	Role       Role
	LeaderName string
	// LeaderElsewhere is true for a Follower whose leader is outside the targets.
	LeaderElsewhere bool
	LeaderSince     time.Time
	Replicated      bool
	RaftLag         Maybe[uint64]

	// Clock is that of the server that answered. Its Now is zero if the server did not tell it.
	Clock Clock
	// PeerClocks are those of every replica, when all are known.
	PeerClocks []Clock
	// Holders are the servers whose monitoring data shows the stream, the one that answered first.
	Holders []*Server
	// ListedBy names a target whose account listing shows the stream.
	ListedBy string

	// Consumers are those through which copies pull from this stream, if they were asked for.
	Consumers []SyncConsumer
	// Probes has the results of reading single messages, for the links of this stream.
	Probes map[LinkID]Probe
}

// State is what a stream holds.
type State struct {
	Messages, Bytes     uint64
	FirstSeq, LastSeq   uint64
	FirstTime, LastTime time.Time
}

// Deleted counts the sequences between the first and the last that hold no message.
func (s State) Deleted() uint64 {
	if s.Messages == 0 || s.LastSeq < s.FirstSeq || s.LastSeq-s.FirstSeq < s.Messages {
		return 0
	}
	return s.LastSeq - s.FirstSeq + 1 - s.Messages
}

// Config is the part of a stream's configuration that bears on replication.
type Config struct {
	Links    []LinkConfig
	Subjects []string
	Sealed   bool
	// DiscardNew is true when the stream refuses messages at a limit. A limit of 0 is none.
	DiscardNew                            bool
	MaxMessages, MaxBytes, MaxMessageSize uint64
	// Replaces is true when a new message can remove an older one, as in a KV bucket.
	Replaces bool
	// Consumed is true when acknowledging a message removes it.
	Consumed bool
	// Rewrites is true when the stream transforms the subject of all that it stores.
	Rewrites bool

	// From the io.nats.monitor.* metadata.
	LagCritical  Maybe[uint64]
	SeenCritical Maybe[time.Duration]
}

// Local gives the span, on the collector's clock, in which the stream stamped a message with stamp.
// Any replica may have been the leader then, so the span covers all their clocks.
func (s *Stream) Local(stamp time.Time) (earliest, latest time.Time, known bool) {
	if stamp.IsZero() || stamp.Unix() <= 0 || s.Clock.Now.IsZero() {
		return earliest, latest, false
	}
	earliest, latest = s.Clock.Local(stamp)
	if len(s.PeerClocks) == 0 {
		return earliest, latest, !s.Replicated || s.stampedByLeader(stamp)
	}
	for _, clock := range s.PeerClocks {
		from, to := clock.Local(stamp)
		if from.Before(earliest) {
			earliest = from
		}
		if to.After(latest) {
			latest = to
		}
	}
	return earliest, latest, true
}

// stampedByLeader needs a margin, since an earlier leader whose clock is ahead stamps into this one's term.
func (s *Stream) stampedByLeader(stamp time.Time) bool {
	const firstElection, margin = 10 * time.Second, 5 * time.Minute
	return !s.LeaderSince.IsZero() && (s.LeaderSince.Sub(s.Created).Abs() < firstElection || stamp.Sub(s.LeaderSince) > margin)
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
