package record

import "github.com/go-json-experiment/json/jsontext"

// Key identifies a stream.
type Key struct {
	Place
	Account string `json:"account"`
	Stream  string `json:"stream"`
}

// Stream is what is remembered of any stream.
type Stream struct {
	Key
	AccountName string `json:"account_name,omitzero"`
	Created     Stamp  `json:"created,omitzero"`
	Seen        Time   `json:"seen,omitzero"`
	Reported    Time   `json:"reported,omitzero"`
	// Servers had a replica. ListedBy is a target whose account listed the stream.
	Servers  []Server  `json:"servers,omitempty"`
	ListedBy string    `json:"listed_by,omitzero"`
	Settings *Settings `json:"settings,omitzero"`
}

// Server is one that had a replica. Its ID changes at each restart.
type Server struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Settings is the part of a stream's config that bears on replication. A limit of 0 is none.
type Settings struct {
	Subjects             []string       `json:"subjects,omitempty"`
	Links                []LinkSettings `json:"links,omitempty"`
	Retention            Retention      `json:"retention"`
	Replicas             int            `json:"num_replicas,omitzero"`
	InMemory             bool           `json:"in_memory,omitzero"`
	Sealed               bool           `json:"sealed,omitzero"`
	MaxMessages          uint64         `json:"max_msgs,omitzero"`
	MaxBytes             uint64         `json:"max_bytes,omitzero"`
	MaxAge               Duration       `json:"max_age,omitzero"`
	MaxMessageSize       uint64         `json:"max_msg_size,omitzero"`
	MaxPerSubject        uint64         `json:"max_msgs_per_subject,omitzero"`
	DiscardNew           bool           `json:"discard_new,omitzero"`
	DiscardNewPerSubject bool           `json:"discard_new_per_subject,omitzero"`
	DuplicateWindow      Duration       `json:"duplicate_window,omitzero"`
	Rollups              bool           `json:"allow_rollup_hdrs,omitzero"`
	MessageTTLs          bool           `json:"allow_msg_ttl,omitzero"`
	Counters             bool           `json:"allow_msg_counter,omitzero"`
	Transform            *Transform     `json:"subject_transform,omitzero"`

	// These come from the io.nats.monitor.* metadata.
	LagCritical  uint64   `json:"lag_critical,omitzero"`
	SeenCritical Duration `json:"seen_critical,omitzero"`
	MinSources   int      `json:"min_sources,omitzero"`
	MaxSources   int      `json:"max_sources,omitzero"`
}

// LinkID tells apart the links of one copy, as the tags of its metrics do.
type LinkID struct {
	Kind   LinkKind `json:"kind"`
	Origin string   `json:"origin"`
	API    string   `json:"origin_api,omitzero"`
	Filter string   `json:"filter,omitzero"`
}

// LinkSettings is a mirror or a source as it is configured.
type LinkSettings struct {
	LinkID
	Transforms []Transform `json:"subject_transforms,omitempty"`
	StartSeq   uint64      `json:"opt_start_seq,omitzero"`
	StartTime  Stamp       `json:"opt_start_time,omitzero"`
	Deliver    string      `json:"deliver,omitzero"`
	Consumer   string      `json:"consumer,omitzero"`
}

// Transform selects subjects, and may rename them.
type Transform struct {
	Source      string `json:"src"`
	Destination string `json:"dest,omitzero"`
}

// State is what a stream held.
type State struct {
	Messages  uint64 `json:"messages"`
	Bytes     uint64 `json:"bytes"`
	FirstSeq  uint64 `json:"first_seq"`
	FirstTime Stamp  `json:"first_ts,omitzero"`
	LastSeq   uint64 `json:"last_seq"`
	LastTime  Stamp  `json:"last_ts,omitzero"`
}

// Origin is a stream that links pull from.
type Origin struct {
	Stream
	Timeline
	// Config is the server's own, without its description, metadata, mirror and sources.
	Config jsontext.Value `json:"config,omitzero"`
	// Consumers is left out if they were never read.
	Consumers *Consumers `json:"consumers,omitzero"`
}

// Consumers are the durable consumers of a stream's applications.
type Consumers struct {
	Read Time       `json:"read"`
	List []Consumer `json:"list"`
}

// Consumer is one of them.
type Consumer struct {
	Name string `json:"name"`
	// ResumeAt is the first sequence that it may not have finished with.
	ResumeAt uint64 `json:"resume_at"`
	// MayRepeat is the most messages from there on that it had finished with.
	MayRepeat uint64 `json:"may_repeat,omitzero"`
	// Config is the server's own, without its description and metadata.
	Config jsontext.Value `json:"config,omitzero"`
}

// Link is one mirror or source. Its Key is the copy's.
type Link struct {
	Key
	LinkID
	// OriginKey is left out until the origin is found.
	OriginKey *Key `json:"found_at,omitzero"`
	Alarm
	Budget Budget `json:"budget,omitzero"`
	Evidence
}

// Budget is a link's account of its RPO budget, as of the gather At, which came Interval after the one before.
type Budget struct {
	Over     Duration `json:"over,omitzero"`
	Unknown  Duration `json:"unknown,omitzero"`
	At       Time     `json:"at,omitzero"`
	Interval Duration `json:"interval,omitzero"`
	MetUntil Time     `json:"met_until,omitzero"`
}

// Alarm is a link's last verdict, and its trouble clock.
type Alarm struct {
	State         LinkState `json:"state"`
	Severity      Severity  `json:"severity"`
	TroubleSince  Time      `json:"trouble_since,omitzero"`
	UnprovenSince Time      `json:"unproven_since,omitzero"`
	LastWell      Time      `json:"last_well,omitzero"`
	// LastCut is when a connection on the link's way was last seen to be down.
	LastCut        Time `json:"last_cut,omitzero"`
	EverFresh      bool `json:"ever_fresh,omitzero"`
	FirstSyncOver  bool `json:"first_sync_over,omitzero"`
	MovedInTrouble bool `json:"moved_in_trouble,omitzero"`
	// Excused is true while its domain is away within offline_for. Trouble before ClockFrom was excused so.
	Excused   bool   `json:"excused,omitzero"`
	ClockFrom Time   `json:"clock_from,omitzero"`
	Trend     *Trend `json:"trend,omitzero"`
}

// Trend has some earlier sizes of a link's gap.
type Trend struct {
	Anchor GapSize `json:"anchor"`
	Next   GapSize `json:"next"`
	Peak   GapSize `json:"peak"`
	Last   GapSize `json:"last"`
	// ByLag is true if the sizes are the server's own lag.
	ByLag bool `json:"by_lag,omitzero"`
}

// GapSize is how many messages a copy lacked at one time.
type GapSize struct {
	At       Time   `json:"at"`
	Messages uint64 `json:"messages"`
}

// Promotion is a mirror that became a stream of its own.
type Promotion struct {
	// At is when it was first seen promoted. It had happened by By.
	At       Time `json:"at"`
	By       Time `json:"by"`
	Promoted Side `json:"promoted"`
	// Origin is left out if it was never found.
	OriginName string `json:"origin_name"`
	Origin     *Side  `json:"origin,omitzero"`
	Was        Mirror `json:"was"`
	SplitBrain bool   `json:"split_brain,omitzero"`
}

// Side is one of the two streams of a promotion.
type Side struct {
	Stream
	// Base is its last sequence when it was first read after the promotion. Wrote is true once it has stored more.
	Base     *uint64 `json:"base_seq,omitzero"`
	BaseTime Stamp   `json:"base_ts,omitzero"`
	Wrote    bool    `json:"wrote,omitzero"`
}

// Mirror is how far a promoted stream came as a mirror.
type Mirror struct {
	// The last sequence that it copied is between these.
	CopiedAtLeast uint64 `json:"copied_at_least"`
	CopiedAtMost  uint64 `json:"copied_at_most"`
	CompleteUpTo  uint64 `json:"complete_up_to"`
	Lacked        uint64 `json:"lacked,omitzero"`
	Filtered      bool   `json:"filtered,omitzero"`
	OriginState   State  `json:"origin_state"`
}
