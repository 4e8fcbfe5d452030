package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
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
	p.digest, p.size = sha256.Sum256(text), len(text)/4*3
	return nil
}

// Place is where the message is in its stream.
func (m Message) Place() snapshot.Message {
	return snapshot.Message{Seq: m.Seq, Time: snapshot.StampOf(m.Time)}
}

// Stored leaves out of the digest the headers that a server adds or removes as it copies.
func (m Message) Stored() snapshot.Stored {
	s := snapshot.Stored{Message: m.Place(), Subject: m.Subject, Size: uint64(max(m.Payload.size+len(m.Headers), 0))}
	content := sha256.New()
	content.Write(m.Payload.digest[:])
	for line := range bytes.SplitSeq(m.Headers, []byte("\r\n")) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case len(line) == 0, string(line) == "NATS/1.0", string(name) == "Nats-Stream-Source",
			bytes.HasPrefix(name, []byte("Nats-Expected-")), bytes.HasPrefix(name, []byte("Nats-Batch-")):
			continue
		case string(name) == "Nats-Msg-Id":
			digest := sha256.Sum256(value)
			s.ID = binary.BigEndian.Uint64(digest[:]) | 1
		case string(name) == "Nats-TTL":
			s.Expires = string(value) != "never"
		case string(name) == "Nats-Rollup" && string(value) == "all":
			s.Rollup = snapshot.RollupAll
		case string(name) == "Nats-Rollup":
			s.Rollup = snapshot.RollupSubject
		}
		content.Write(line)
		content.Write([]byte{'\n'})
	}
	content.Sum(s.Content[:0])
	return s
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
