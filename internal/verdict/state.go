package verdict

// State is a link's condition. Its numbers are the `state_code` field.
type State int

// The states of a link.
const (
	Fresh State = iota
	CatchingUp
	FallingBehind
	Stalled
	Disconnected
	Diverged
	NoLeader
	Unverified
	Unobserved
)

var stateNames = [...]string{
	"fresh", "catching_up", "falling_behind", "stalled", "disconnected", "diverged", "no_leader", "unverified", "unobserved",
}

func (s State) String() string { return stateNames[s] }

// States lists every state, in the order of their codes.
func States() []State {
	all := make([]State, len(stateNames))
	for i := range all {
		all[i] = State(i)
	}
	return all
}

// Behind is true for the states in which messages arrive, but too slowly.
func (s State) Behind() bool { return s == CatchingUp || s == FallingBehind }

// Broken is true for the states in which nothing useful is being copied.
func (s State) Broken() bool { return s >= Stalled && s <= NoLeader }

// Severity orders conditions so that the worst is the greatest.
type Severity int

// The severities.
const (
	OK Severity = iota
	Unknown
	Warning
	Critical
)

func (s Severity) String() string { return [...]string{"ok", "unknown", "warning", "critical"}[s] }

// Cause is the most specific thing that the evidence shows. A link that is well has none.
type Cause string

// The causes. Each has a section in the runbook.
const (
	CauseUnknown        Cause = "unknown"
	GatewayDown         Cause = "gateway_down"
	LeafDown            Cause = "leaf_down"
	DomainOffline       Cause = "domain_offline"
	OriginMissing       Cause = "origin_missing"
	OriginRecreated     Cause = "origin_recreated"
	OriginNotVisible    Cause = "origin_not_visible"
	OriginAmbiguous     Cause = "origin_ambiguous"
	OriginOverloaded    Cause = "origin_overloaded"
	OriginNoLeader      Cause = "origin_no_leader"
	OriginDeletes       Cause = "origin_deletes"
	PositionUnknown     Cause = "position_unknown"
	ImportMissing       Cause = "import_missing"
	FlowControl         Cause = "flow_control"
	SlowLink            Cause = "slow_link"
	CopyFull            Cause = "copy_full"
	CopySealed          Cause = "copy_sealed"
	CopyNoQuorum        Cause = "copy_no_quorum"
	CopyNotVisible      Cause = "copy_not_visible"
	UpstreamStale       Cause = "upstream_stale"
	UpstreamUnproven    Cause = "upstream_unproven"
	InitialSync         Cause = "initial_sync"
	MessagesSkipped     Cause = "messages_skipped"
	PossiblySkipped     Cause = "possibly_skipped"
	CopyHasHoles        Cause = "copy_has_holes"
	HistorySuspect      Cause = "history_suspect"
	Reconnecting        Cause = "reconnecting"
	CopyRefuses         Cause = "copy_refuses"
	CopyNotRecovered    Cause = "copy_not_recovered"
	SyncConsumerPaused  Cause = "sync_consumer_paused"
	SyncConsumerMissing Cause = "sync_consumer_missing"
	LossyOrigin         Cause = "lossy_origin"
	MaxPayloadDiffers   Cause = "max_payload_differs"
	StorageLow          Cause = "storage_low"
	ReplicaUnhealthy    Cause = "replica_unhealthy"
	LeafFlapping        Cause = "leaf_flapping"
	OriginMoved         Cause = "origin_moved"
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{
		GatewayDown, LeafDown, DomainOffline, OriginMissing, OriginRecreated, OriginNotVisible, OriginAmbiguous, OriginOverloaded,
		OriginNoLeader, OriginDeletes, PositionUnknown, ImportMissing, FlowControl, SlowLink, CopyFull, CopySealed,
		CopyNoQuorum, CopyNotVisible, UpstreamStale, UpstreamUnproven, InitialSync, MessagesSkipped, PossiblySkipped,
		CopyHasHoles, HistorySuspect, Reconnecting, CopyRefuses, CopyNotRecovered, SyncConsumerPaused, SyncConsumerMissing,
		LossyOrigin, MaxPayloadDiffers, StorageLow, ReplicaUnhealthy, LeafFlapping, OriginMoved, CauseUnknown,
	}
}
