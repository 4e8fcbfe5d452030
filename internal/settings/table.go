// Package settings says what a failover does with each setting of a stream and of a consumer.
// The settings have the names that the server's API gives them.
package settings

// Treatment is what a failover does with one setting.
type Treatment int

// The treatments.
const (
	// Unknown is that of a setting which no table has.
	Unknown Treatment = iota
	// Carried is set to the origin's value.
	Carried
	// CarriedLate is Carried, for a setting that a mirror may not have, or that would alter what it stores.
	CarriedLate
	// WhileMirroring acts on each message as it is stored, so the copy must have had it all along. It is carried too.
	WhileMirroring
	// Sticky is Carried, but cannot be turned off if only the copy has it.
	Sticky
	// Fixed cannot be changed, so it must already match. Each has a check of its own.
	Fixed
	// Limit stays as the copy has it, since a tighter one would erase messages. It must be no tighter than the origin's.
	// A bucket's is carried: its clients see it as the bucket's history and TTL.
	Limit
	// Own stays as the copy has it. Clients do not notice a difference.
	Own
	// Replaced is set by the plan itself, or left out.
	Replaced
)

// Stream has every setting of a stream.
var Stream = map[string]Treatment{
	"description":             Carried,
	"metadata":                Carried,
	"discard":                 Carried,
	"discard_new_per_subject": Carried,
	"max_msg_size":            Carried,
	"no_ack":                  Carried,
	"allow_direct":            Carried,
	"consumer_limits":         Carried,

	"subjects":                  CarriedLate,
	"subject_transform":         CarriedLate,
	"republish":                 CarriedLate,
	"subject_delete_marker_ttl": CarriedLate,
	"allow_atomic":              CarriedLate,
	"allow_batched":             CarriedLate,
	"allow_msg_schedules":       CarriedLate,
	"sealed":                    CarriedLate,

	"allow_msg_ttl":     WhileMirroring,
	"allow_rollup_hdrs": WhileMirroring,
	"duplicate_window":  WhileMirroring,

	"deny_delete": Sticky,
	"deny_purge":  Sticky,

	// Interest retention is the one change that the server allows, and the plan makes it last.
	"retention":         Fixed,
	"storage":           Fixed,
	"persist_mode":      Fixed,
	"allow_msg_counter": Fixed,

	"max_age":              Limit,
	"max_msgs":             Limit,
	"max_bytes":            Limit,
	"max_msgs_per_subject": Limit,

	// Fewer replicas or consumers than the origin has make a weaker copy.
	"num_replicas":  Own,
	"max_consumers": Own,
	"name":          Own,
	"placement":     Own,
	"compression":   Own,

	"mirror":        Replaced,
	"mirror_direct": Replaced,
	"sources":       Replaced,
	"first_seq":     Replaced,
}

// Consumer has every setting of a consumer. The plan makes a new one, so nearly all are carried.
var Consumer = map[string]Treatment{
	"durable_name":       Carried,
	"ack_policy":         Carried,
	"ack_wait":           Carried,
	"max_deliver":        Carried,
	"backoff":            Carried,
	"filter_subject":     Carried,
	"filter_subjects":    Carried,
	"replay_policy":      Carried,
	"rate_limit_bps":     Carried,
	"sample_freq":        Carried,
	"max_waiting":        Carried,
	"max_ack_pending":    Carried,
	"flow_control":       Carried,
	"headers_only":       Carried,
	"max_batch":          Carried,
	"max_expires":        Carried,
	"max_bytes":          Carried,
	"deliver_subject":    Carried,
	"deliver_group":      Carried,
	"idle_heartbeat":     Carried,
	"inactive_threshold": Carried,
	"pause_until":        Carried,
	"priority_groups":    Carried,
	"priority_policy":    Carried,
	"priority_timeout":   Carried,

	// A new consumer gets the origin's, and one that the copy already has may differ in them.
	"name":         Own,
	"description":  Own,
	"metadata":     Own,
	"mem_storage":  Own,
	"num_replicas": Own,

	"deliver_policy": Replaced,
	"opt_start_seq":  Replaced,
	"opt_start_time": Replaced,
	"direct":         Replaced,
	"sourcing":       Replaced,
}
