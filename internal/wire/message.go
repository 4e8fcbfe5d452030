package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// Message keeps no payload, only its digest.
type Message struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
	Headers []byte    `json:"hdrs"`
	Payload payload   `json:"data"`
}

type payload struct {
	digest [sha256.Size]byte
	size   int
}

// UnmarshalJSON digests the base64 text as it is: each payload has only one.
func (p *payload) UnmarshalJSON(text []byte) error {
	p.digest, p.size = sha256.Sum256(text), len(bytes.Trim(text, `"=`))*3/4
	return nil
}

// Place is where the message is in its stream.
func (m Message) Place() snapshot.Message {
	return snapshot.Message{Seq: m.Seq, Time: snapshot.StampOf(m.Time)}
}

// Stored leaves out of the digest the headers that a server adds, removes or changes as it copies.
func (m Message) Stored() snapshot.Stored {
	s := snapshot.Stored{Message: m.Place(), Subject: m.Subject, Size: uint64(max(m.Payload.size+len(m.Headers), 0))}
	s.Payload = binary.BigEndian.Uint64(m.Payload.digest[:])
	content := sha256.New()
	content.Write(m.Payload.digest[:])
	for line := range bytes.SplitSeq(m.Headers, []byte("\r\n")) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case len(line) == 0, string(line) == "NATS/1.0", string(name) == "Nats-Stream-Source",
			bytes.HasPrefix(name, []byte("Nats-Expected-")), bytes.HasPrefix(name, []byte("Nats-Batch-")):
			continue
		case string(name) == "Nats-TTL":
			s.TTL = parseTTL(string(value))
			continue
		case string(name) == "Nats-Msg-Id":
			digest := sha256.Sum256(value)
			s.ID = binary.BigEndian.Uint64(digest[:]) | 1
		case string(name) == "Nats-Rollup" && string(value) == "all":
			s.Rollup = snapshot.RollupAll
		case string(name) == "Nats-Rollup" && string(value) == "sub":
			s.Rollup = snapshot.RollupSubject
		case string(name) == "KV-Operation", string(name) == "Nats-Marker-Reason":
			s.Tombstone = string(value) != "PUT"
		}
		content.Write(line)
		content.Write([]byte{'\n'})
	}
	content.Sum(s.Content[:0])
	return s
}

// parseTTL reads "never", a duration or a number of seconds. The server counts whole seconds.
func parseTTL(text string) time.Duration {
	if strings.EqualFold(text, "never") {
		return snapshot.NeverExpires
	}
	ttl, err := time.ParseDuration(text)
	if err != nil {
		// What is neither form gives 0, which is no TTL.
		ttl, _ = time.ParseDuration(text + "s")
	}
	return max(ttl.Truncate(time.Second), 0)
}

// Delivery says which messages the consumer takes, and how far it has come.
func (c *Consumer) Delivery() snapshot.Delivery {
	sync := c.SyncConsumer(0, 0)
	delivery := snapshot.Delivery{
		Name: c.Name, Created: sync.Created, Filters: sync.Filters, StartSeq: sync.StartSeq, StartTime: sync.StartTime,
		Sent: sync.Sent, Reached: sync.Reached,
	}
	switch c.Config.DeliverPolicy {
	case "new":
		delivery.Backlog = snapshot.TakesNone
	case "last":
		delivery.Backlog = snapshot.TakesLast
	case "last_per_subject":
		delivery.Backlog = snapshot.TakesLastPerSubject
	}
	return delivery
}

// DecodeMessage reads the reply to STREAM.MSG.GET. Seq is 0 if the server says that there is none.
func DecodeMessage(data []byte) (Message, error) {
	var reply struct {
		Message Message       `json:"message"`
		Error   *api.ApiError `json:"error"`
	}
	switch err := Decode(data, &reply); {
	case err != nil:
		return Message{}, err
	case reply.Error != nil && reply.Error.ErrCode != codeNoMessage:
		return Message{}, serverSays(reply.Error)
	case reply.Error == nil && reply.Message.Seq == 0:
		return Message{}, errWrongShape
	}
	return reply.Message, nil
}
