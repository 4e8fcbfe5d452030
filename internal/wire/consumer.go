package wire

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// Consumer is one replica's word on a consumer.
type Consumer struct {
	Name      string         `json:"name"`
	Created   time.Time      `json:"created"`
	Cluster   *raftGroup     `json:"cluster"`
	Config    ConsumerConfig `json:"config"`
	Delivered struct {
		Sent     uint64    `json:"consumer_seq"`
		Reached  uint64    `json:"stream_seq"`
		LastSent time.Time `json:"last_active"`
	} `json:"delivered"`
	AckFloor struct {
		Sent    uint64 `json:"consumer_seq"`
		Reached uint64 `json:"stream_seq"`
	} `json:"ack_floor"`
	Pending    uint64 `json:"num_pending"`
	AckPending uint64 `json:"num_ack_pending"`
	Paused     bool   `json:"paused"`
	Bound      bool   `json:"push_bound"`
}

// ConsumerConfig is empty in a list that was asked for without configs.
type ConsumerConfig struct {
	Durable       string        `json:"durable_name"`
	AckPolicy     string        `json:"ack_policy"`
	DeliverPolicy string        `json:"deliver_policy"`
	Filter        string        `json:"filter_subject"`
	Filters       []string      `json:"filter_subjects"`
	StartSeq      uint64        `json:"opt_start_seq"`
	StartTime     time.Time     `json:"opt_start_time"`
	Heartbeat     time.Duration `json:"idle_heartbeat"`
	Metadata      struct {
		MirrorDomain  string `json:"_nats.mirror.domain"`
		MirrorAccount string `json:"_nats.mirror.acc"`
		MirrorName    string `json:"_nats.mirror.stream"`
		SourceDomain  string `json:"_nats.src.domain"`
		SourceAccount string `json:"_nats.src.acc"`
		SourceName    string `json:"_nats.src.stream"`
	} `json:"metadata"`

	whole snapshot.WholeConfig
}

// ConsumerInfo is the reply to CONSUMER.INFO.
type ConsumerInfo struct {
	Consumer
	Now   time.Time     `json:"ts"`
	Error *api.ApiError `json:"error"`
}

const flowControlAcks = "flow_control"

// SyncConsumer takes the first and last sequence of the replica that shows it.
func (c *Consumer) SyncConsumer(first, head uint64) snapshot.SyncConsumer {
	names := &c.Config.Metadata
	filters := slices.Sorted(slices.Values(append(c.Config.Filters, c.Config.Filter)))
	return snapshot.SyncConsumer{
		Name: c.Name, Created: snapshot.StampOf(c.Created),
		CopyDomain:  cmp.Or(names.MirrorDomain, names.SourceDomain),
		CopyAccount: cmp.Or(names.MirrorAccount, names.SourceAccount),
		CopyName:    cmp.Or(names.MirrorName, names.SourceName),
		Filters:     slices.DeleteFunc(filters, func(f string) bool { return f == "" || f == ">" }),
		StartSeq:    c.Config.StartSeq, StartTime: snapshot.StampOf(c.Config.StartTime),
		Durable: c.Config.AckPolicy == flowControlAcks, Heartbeat: max(c.Config.Heartbeat, 0),
		Sent: c.Delivered.Sent, Reached: c.Delivered.Reached, Pending: c.Pending, LastSent: snapshot.StampOf(c.Delivered.LastSent),
		First: first, Head: head,
	}
}

// ServesACopy reports whether a link could pull through it.
func (c *Consumer) ServesACopy() bool {
	names := &c.Config.Metadata
	forALink := names.MirrorName != "" || names.SourceName != "" || c.Config.AckPolicy == flowControlAcks
	return forALink && c.Pending < plausible
}

// LedBy reports whether that server's word on the consumer counts as its leader's.
func (c *Consumer) LedBy(server string) bool {
	return c.Cluster == nil || c.Cluster.claimBy(server, true).role(0) == snapshot.Leader
}

// FromLeader reports whether the reply counts as the leader's. Only a server that takes itself for that answers.
func (c *ConsumerInfo) FromLeader() bool { return c.Cluster == nil || c.LedBy(c.Cluster.Leader) }

// DecodeConsumerInfo gives nil if the server says that there is no such consumer.
func DecodeConsumerInfo(data []byte) (*ConsumerInfo, error) {
	info := &ConsumerInfo{}
	switch err := Decode(data, info); {
	case err != nil:
		return nil, err
	case info.Error != nil && info.Error.ErrCode == codeNoConsumer:
		return nil, nil //nolint:nilnil // That there is none is an answer.
	case info.Error != nil:
		return nil, serverSays(info.Error)
	case info.Name == "":
		return nil, errWrongShape
	}
	return info, nil
}

// StreamConsumers is a row of /jsz, read for its consumers alone.
type StreamConsumers struct {
	Name  string `json:"name"`
	State struct {
		FirstSeq uint64 `json:"first_seq"`
		LastSeq  uint64 `json:"last_seq"`
	} `json:"state"`
	Durable []Consumer `json:"consumer_detail"`
	Direct  []Consumer `json:"direct_consumer_detail"`
}

// ReadConsumers decodes /jsz as it arrives, and keeps the rows of the streams with those names.
func ReadConsumers(body io.Reader, limit int64, names map[string]bool) (*Jsz, map[snapshot.AccountStream]StreamConsumers, error) {
	rows := &consumerVisitor{names: names, found: map[snapshot.AccountStream]StreamConsumers{}}
	jsz, err := walkJsz(body, limit, rows)
	return jsz, rows.found, err
}

type consumerVisitor struct {
	names map[string]bool
	found map[snapshot.AccountStream]StreamConsumers
	// unowned has the streams of the account under way.
	unowned []StreamConsumers
}

func (v *consumerVisitor) stream(data []byte) {
	// Most rows are of other streams. A name that is escaped or clipped shows only when it is decoded.
	name := nameIn(data)
	plain := name != "" && len(name) < maxQuoteBytes && !strings.Contains(name, `\`)
	if plain && !v.names[name] {
		return
	}
	var row StreamConsumers
	if Decode(data, &row) == nil {
		v.unowned = append(v.unowned, row)
	}
}

func (v *consumerVisitor) account(id, _ string, _ snapshot.Storage) {
	for _, row := range v.unowned {
		v.found[snapshot.AccountStream{Account: id, Name: row.Name}] = row
	}
	v.unowned = nil
}
