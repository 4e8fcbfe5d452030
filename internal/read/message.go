package read

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// storedMessage keeps no payload, only its digest.
type storedMessage struct {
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

func (m storedMessage) place() snapshot.Message {
	return snapshot.Message{Seq: m.Seq, Time: snapshot.StampOf(m.Time)}
}

// stored leaves out of the digest the headers that a server adds or removes as it copies.
func (m storedMessage) stored() snapshot.Stored {
	s := snapshot.Stored{Message: m.place(), Subject: m.Subject, Size: uint64(max(m.Payload.size+len(m.Headers), 0))}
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

// message asks the stream's leader; a direct get could be answered by a mirror. Seq is 0 for none.
func (j *jetStreamAPI) message(ctx context.Context, stream *snapshot.Stream, request api.JSApiMsgGetRequest) (storedMessage, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return storedMessage{}, err
	}
	data, _, err := j.call(ctx, fmt.Sprintf(api.JSApiMsgGetT, stream.Key.Name), body)
	if err != nil {
		return storedMessage{}, err
	}
	var reply struct {
		Message storedMessage `json:"message"`
		Error   *api.ApiError `json:"error"`
	}
	switch err := decode(data, &reply); {
	case err != nil:
		return storedMessage{}, err
	case reply.Error != nil && reply.Error.ErrCode != codeNoMessage:
		return storedMessage{}, serverSays(reply.Error)
	case reply.Error == nil && reply.Message.Seq == 0:
		return storedMessage{}, errWrongShape
	}
	return reply.Message, nil
}
