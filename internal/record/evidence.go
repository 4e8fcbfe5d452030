package record

// Timeline is what an origin last held, and when it passed the sequences that some copy has yet to reach.
type Timeline struct {
	State   State    `json:"state"`
	Read    Clock    `json:"read"`
	Samples []Sample `json:"samples,omitempty"`
	// WentBackSince is set while its leader shows fewer sequences than State, and may only be out of date.
	WentBackSince Time `json:"went_back_since,omitzero"`
	// UndatedUpTo is the last sequence that may have been stamped before the leader's clock changed.
	UndatedUpTo uint64 `json:"undated_up_to,omitzero"`
	// TellsIdentity is true if its server tells sources which stream it is, as from 2.15.
	TellsIdentity bool `json:"tells_identity,omitzero"`
	// HeldUp is for an origin that is itself a copy. At each sequence it lacked a message from that time.
	HeldUp []Mark `json:"held_up,omitempty"`
}

// Sample says that the origin accepted LastSeq between After and By, and nothing more until Until.
type Sample struct {
	LastSeq  uint64 `json:"last_seq"`
	Messages uint64 `json:"messages"`
	After    Time   `json:"after,omitzero"`
	By       Time   `json:"by"`
	Until    Time   `json:"until"`
	// CompleteAt is the recovery point that an origin which is itself a copy had by then.
	CompleteAt Time `json:"complete_at,omitzero"`
}

// Evidence is what has been proven about a link.
type Evidence struct {
	Born         Time `json:"born,omitzero"`
	WatchedSince Time `json:"watched_since,omitzero"`
	Young        bool `json:"young,omitzero"`

	// The copy lacks nothing up to the origin sequence CompleteUpTo, nor anything accepted before RecoveryPoint.
	CompleteUpTo  uint64 `json:"complete_up_to,omitzero"`
	RecoveryPoint Time   `json:"recovery_point,omitzero"`
	// Shortfall is the least number of messages that the copy lacks.
	Shortfall uint64 `json:"shortfall,omitzero"`
	// Missing counts the holes in the copy whose messages the origin held.
	Missing *uint64 `json:"missing,omitzero"`
	// Waiting is a sequence up to which the origin has held nothing owed since its time.
	Waiting Mark `json:"waiting,omitzero"`

	Position     Position      `json:"position,omitzero"`
	Contact      Contact       `json:"contact,omitzero"`
	SyncConsumer *SyncConsumer `json:"sync_consumer,omitzero"`
	Backlog      Backlog       `json:"backlog,omitzero"`
	Ledger       Ledger        `json:"ledger,omitzero"`
	Identity     Identity      `json:"identity,omitzero"`
	Totals
}

// Mark is an origin sequence with a time.
type Mark struct {
	Seq uint64 `json:"seq"`
	At  Time   `json:"at,omitzero"`
}

// Bounds is a count that is not known exactly.
type Bounds struct {
	Least uint64 `json:"least"`
	Most  uint64 `json:"most"`
}

// Position is how far the copy had come in its origin's sequences, and its own state then.
type Position struct {
	Seq       uint64  `json:"seq"`
	Exact     bool    `json:"exact,omitzero"`
	AtMost    *uint64 `json:"at_most,omitzero"`
	WroteBy   Time    `json:"wrote_by,omitzero"`
	Uncounted uint64  `json:"uncounted,omitzero"`

	Read     Time   `json:"read,omitzero"`
	FirstSeq uint64 `json:"first_seq,omitzero"`
	LastSeq  uint64 `json:"last_seq,omitzero"`
	Messages uint64 `json:"messages,omitzero"`
	Lag      uint64 `json:"lag,omitzero"`
}

// Contact is whether the copy heard from its origin.
type Contact struct {
	Liveness       Liveness `json:"is,omitzero"`
	Relapses       int      `json:"relapses,omitzero"`
	SteadySince    Time     `json:"steady_since,omitzero"`
	SteadyReadings int      `json:"steady_readings,omitzero"`
	PathDown       bool     `json:"path_down,omitzero"`
	Heartbeat      Duration `json:"heartbeat,omitzero"`
}

// SyncConsumer is the last reading of the origin's end of a link.
type SyncConsumer struct {
	Name        string `json:"name"`
	Created     Stamp  `json:"created,omitzero"`
	StartSeq    uint64 `json:"start_seq,omitzero"`
	Unfiltered  bool   `json:"unfiltered,omitzero"`
	LeftOut     uint64 `json:"left_out,omitzero"`
	Sent        uint64 `json:"sent,omitzero"`
	SentBy      Time   `json:"sent_by,omitzero"`
	Reached     uint64 `json:"reached,omitzero"`
	Passed      uint64 `json:"passed,omitzero"`
	Drained     bool   `json:"drained,omitzero"`
	Owed        Bounds `json:"owed,omitzero"`
	StoredSince Bounds `json:"stored_since,omitzero"`
}

// Backlog is the oldest message that the copy is known to lack.
type Backlog struct {
	Oldest              Mark   `json:"oldest,omitzero"`
	Probed              uint64 `json:"probed,omitzero"`
	StillSince          Time   `json:"still_since,omitzero"`
	Growths             int    `json:"growths,omitzero"`
	PossiblyDeletedUpTo uint64 `json:"possibly_deleted_up_to,omitzero"`
	OriginLastSeq       uint64 `json:"origin_last_seq,omitzero"`
}

// UnconfirmedLoss is what each of the last two readings showed, and is not counted yet.
type UnconfirmedLoss struct {
	Last       uint64 `json:"last"`
	BeforeLast uint64 `json:"before_last"`
}

// Ledger sets the sequences that the link has passed against the messages that it has stored.
type Ledger struct {
	Started         bool            `json:"started,omitzero"`
	Open            bool            `json:"open,omitzero"`
	Settled         uint64          `json:"settled,omitzero"`
	Credit          uint64          `json:"credit,omitzero"`
	NotOwedUpTo     uint64          `json:"not_owed_up_to,omitzero"`
	Unconfirmed     UnconfirmedLoss `json:"unconfirmed_loss,omitzero"`
	Unexplained     uint64          `json:"unexplained,omitzero"`
	UnexplainedFrom uint64          `json:"unexplained_from,omitzero"`
	Interrupted     bool            `json:"interrupted,omitzero"`
	Cut             Mark            `json:"cut,omitzero"`
	UncountedAt     Time            `json:"uncounted_at,omitzero"`
}

// Identity is whether the copy and its origin hold one history.
type Identity struct {
	Conflict          *Conflict `json:"conflict,omitzero"`
	SameStampOtherSeq bool      `json:"same_stamp_other_seq,omitzero"`
	AheadSince        Time      `json:"ahead_since,omitzero"`
	Recent            Mark      `json:"recent,omitzero"`
	Routine           Mark      `json:"routine,omitzero"`
	Compared          Time      `json:"compared,omitzero"`
	OldestChecked     bool      `json:"oldest_checked,omitzero"`
}

// Conflict is a proof that they do not.
type Conflict struct {
	Kind          ConflictKind `json:"kind"`
	CompleteAt    Time         `json:"complete_at,omitzero"`
	Seq           uint64       `json:"seq"`
	OriginLastSeq uint64       `json:"origin_last_seq,omitzero"`
	InCopy        Stamp        `json:"in_copy,omitzero"`
	InOrigin      Stamp        `json:"in_origin,omitzero"`
	UpTo          uint64       `json:"up_to,omitzero"`
	CopyLastSeq   uint64       `json:"copy_last_seq,omitzero"`
	NewIdentity   bool         `json:"new_identity,omitzero"`
	OriginID      string       `json:"origin_id,omitzero"`
}

// Totals are the link's counters, and its latest run of losses.
type Totals struct {
	Skipped           uint64 `json:"skipped,omitzero"`
	ContactLosses     uint64 `json:"contact_losses,omitzero"`
	LastSkipped       uint64 `json:"last_skipped,omitzero"`
	SkippedAt         Time   `json:"skipped_at,omitzero"`
	PossiblySkippedAt Time   `json:"possibly_skipped_at,omitzero"`
}

// Liveness is a word for a link's contact. It is left out before the first reading.
type Liveness string

// The words for contact.
const (
	Silent    Liveness = "silent"
	Retrying  Liveness = "retrying"
	Returning Liveness = "returning"
	Alive     Liveness = "alive"
	Steady    Liveness = "steady"
)

// UnmarshalText refuses any other word.
func (w *Liveness) UnmarshalText(text []byte) error {
	return oneOf(w, text, Silent, Retrying, Returning, Alive, Steady)
}

// ConflictKind is a word for how a Conflict showed.
type ConflictKind string

// The words for conflicts.
const (
	NewHistory      ConflictKind = "new_history"
	TwoTimestamps   ConflictKind = "two_timestamps"
	Ahead           ConflictKind = "ahead"
	OlderThanOrigin ConflictKind = "older_than_origin"
	TooFewMessages  ConflictKind = "too_few_messages"
)

// UnmarshalText refuses any other word.
func (w *ConflictKind) UnmarshalText(text []byte) error {
	return oneOf(w, text, NewHistory, TwoTimestamps, Ahead, OlderThanOrigin, TooFewMessages)
}
