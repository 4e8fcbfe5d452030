package read

import (
	"time"

	"github.com/nats-io/jsm.go/api"
)

// wireStream is a row of /jsz, or the reply to STREAM.INFO, which has its name only in Config.
type wireStream struct {
	Name    string            `json:"name"`
	Created time.Time         `json:"created"`
	Cluster wireCluster       `json:"cluster"`
	State   wireState         `json:"state"`
	Config  *wireStreamConfig `json:"config"`
	Mirror  *wireLinkStatus   `json:"mirror"`
	Sources []wireLinkStatus  `json:"sources"`
}

type wireStreamInfo struct {
	wireStream
	Domain string        `json:"domain"`
	Now    time.Time     `json:"ts"`
	Error  *api.ApiError `json:"error"`
}

type wireCluster struct {
	Name        string    `json:"name"`
	Leader      string    `json:"leader"`
	RaftGroup   string    `json:"raft_group"`
	LeaderSince time.Time `json:"leader_since"`
	Replicas    []struct {
		Name    string        `json:"name"`
		Current bool          `json:"current"`
		Offline bool          `json:"offline"`
		Active  time.Duration `json:"active"`
		Lag     uint64        `json:"lag"`
	} `json:"replicas"`
}

type wireState struct {
	Messages  uint64    `json:"messages"`
	Bytes     uint64    `json:"bytes"`
	FirstSeq  uint64    `json:"first_seq"`
	FirstTime time.Time `json:"first_ts"`
	// LastSeq is a pointer so that a row without a state is not taken for an empty stream.
	LastSeq  *uint64   `json:"last_seq"`
	LastTime time.Time `json:"last_ts"`
}

// wireLink is what a link's config and its status have in common.
type wireLink struct {
	Name     string `json:"name"`
	External struct {
		API     string `json:"api"`
		Deliver string `json:"deliver"`
	} `json:"external"`
	Filter     string          `json:"filter_subject"`
	Transforms []wireTransform `json:"subject_transforms"`
}

type wireTransform struct {
	Source      string `json:"src"`
	Destination string `json:"dest"`
}

type wireLinkStatus struct {
	wireLink
	Lag    uint64        `json:"lag"`
	Active time.Duration `json:"active"`
	Seq    uint64        `json:"seq"`
	Error  *api.ApiError `json:"error"`
}

type wireLinkConfig struct {
	wireLink
	StartSeq  uint64    `json:"opt_start_seq"`
	StartTime time.Time `json:"opt_start_time"`
	Consumer  struct {
		Name string `json:"name"`
	} `json:"consumer"`
}

type wireStreamConfig struct {
	Name              string           `json:"name"`
	Subjects          []string         `json:"subjects"`
	Retention         string           `json:"retention"`
	Discard           string           `json:"discard"`
	MaxMessages       int64            `json:"max_msgs"`
	MaxBytes          int64            `json:"max_bytes"`
	MaxMessageSize    int64            `json:"max_msg_size"`
	MaxPerSubject     int64            `json:"max_msgs_per_subject"`
	MaxAge            time.Duration    `json:"max_age"`
	DuplicateWindow   time.Duration    `json:"duplicate_window"`
	DiscardPerSubject bool             `json:"discard_new_per_subject"`
	MessageTTLs       bool             `json:"allow_msg_ttl"`
	Replicas          int              `json:"num_replicas"`
	Sealed            bool             `json:"sealed"`
	Rollups           bool             `json:"allow_rollup_hdrs"`
	Transform         *wireTransform   `json:"subject_transform"`
	Storage           string           `json:"storage"`
	Counts            bool             `json:"allow_msg_counter"`
	Mirror            *wireLinkConfig  `json:"mirror"`
	Sources           []wireLinkConfig `json:"sources"`
	Metadata          struct {
		LagCritical  string `json:"io.nats.monitor.lag-critical"`
		MinSources   string `json:"io.nats.monitor.min-sources"`
		MaxSources   string `json:"io.nats.monitor.max-sources"`
		SeenCritical string `json:"io.nats.monitor.seen-critical"`
	} `json:"metadata"`
}

// wireStreamConsumers is a row of /jsz, read for its consumers alone.
type wireStreamConsumers struct {
	Name  string `json:"name"`
	State struct {
		FirstSeq uint64 `json:"first_seq"`
		LastSeq  uint64 `json:"last_seq"`
	} `json:"state"`
	Durable []wireConsumer `json:"consumer_detail"`
	Direct  []wireConsumer `json:"direct_consumer_detail"`
}

type wireConsumer struct {
	Name      string             `json:"name"`
	Created   time.Time          `json:"created"`
	Cluster   *wireCluster       `json:"cluster"`
	Config    wireConsumerConfig `json:"config"`
	Delivered struct {
		Sent     uint64    `json:"consumer_seq"`
		Reached  uint64    `json:"stream_seq"`
		LastSent time.Time `json:"last_active"`
	} `json:"delivered"`
	AckFloor struct {
		Reached uint64 `json:"stream_seq"`
	} `json:"ack_floor"`
	Pending uint64 `json:"num_pending"`
	Paused  bool   `json:"paused"`
	Bound   bool   `json:"push_bound"`
}

type wireConsumerConfig struct {
	Durable   string    `json:"durable_name"`
	AckPolicy string    `json:"ack_policy"`
	Filter    string    `json:"filter_subject"`
	Filters   []string  `json:"filter_subjects"`
	StartSeq  uint64    `json:"opt_start_seq"`
	StartTime time.Time `json:"opt_start_time"`
	Metadata  struct {
		MirrorDomain  string `json:"_nats.mirror.domain"`
		MirrorAccount string `json:"_nats.mirror.acc"`
		MirrorName    string `json:"_nats.mirror.stream"`
		SourceDomain  string `json:"_nats.src.domain"`
		SourceAccount string `json:"_nats.src.acc"`
		SourceName    string `json:"_nats.src.stream"`
	} `json:"metadata"`
}

type wireConsumerInfo struct {
	wireConsumer
	Now   time.Time     `json:"ts"`
	Error *api.ApiError `json:"error"`
}
