// Package wire turns a server's replies into snapshot types. It makes no request, and reads no clock.
//
// Its types name only what the collector uses, so that new server fields and enum values cannot break decoding.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/words"
)

// DefaultReplyLimit is above what a server with 100,000 streams sends.
const DefaultReplyLimit = 256 << 20

// Decode parses one JSON reply. Its errors quote none of the reply, which may echo a secret.
func Decode[T any](data []byte, into *T) error {
	if err := checkEntries(data); err != nil {
		return err
	}
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	text := bytes.TrimSpace(data)
	var syntax *json.SyntaxError
	switch {
	case len(text) == 0:
		return errEmpty
	case text[0] == '<':
		return errWebPage
	case errors.As(json.Unmarshal(data, &struct{}{}), &syntax):
		return notJSON(syntax.Error(), syntax.Offset)
	default:
		return errWrongShape
	}
}

func notJSON(why string, offset int64) error {
	switch {
	case strings.Contains(why, "unexpected end"):
		return ErrCutOff
	case strings.Contains(why, "max depth"):
		return errors.New("the reply's JSON is nested too deeply")
	default:
		return fmt.Errorf("the reply is not valid JSON near byte %d", offset)
	}
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the reply is larger than max_reply_size (%d bytes)", limit)
}

// ErrCutOff is for a reply that ends too soon.
var ErrCutOff = errors.New("the reply is cut off")

var (
	errEmpty      = errors.New("the reply is empty")
	errWebPage    = errors.New("the reply is a web page, not JSON: is a login page or a proxy in the way?")
	errWrongShape = errors.New("the reply is JSON, but not in the shape that nats-server sends")
	errNoServerID = errors.New("the reply has no server_id, so it is not from a nats-server")
)

// ReadAll returns all of a reply, up to a limit.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	// Chunks, joined only at the end, keep an endless reply from costing twice the limit.
	const firstChunk, largestChunk = 4 << 10, 4 << 20
	var chunks [][]byte
	for total := int64(0); ; {
		chunk := make([]byte, min(max(total, firstChunk), largestChunk, limit+1-total))
		var filled int
		var err error
		for filled < len(chunk) && err == nil {
			var n int
			n, err = r.Read(chunk[filled:])
			filled += n
		}
		chunks, total = append(chunks, chunk[:filled]), total+int64(filled)
		switch {
		case total > limit:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF):
			return slices.Concat(chunks...), nil
		case err != nil:
			return nil, err
		}
	}
}

// Unwrap gives the page inside a reply to the system account.
func Unwrap(data []byte) ([]byte, error) {
	var envelope struct {
		Data  json.RawMessage `json:"data"`
		Error *api.ApiError   `json:"error"`
	}
	if err := Decode(data, &envelope); err != nil {
		return nil, err
	}
	if envelope.Error != nil {
		return nil, serverSays(envelope.Error)
	}
	return envelope.Data, nil
}

// apiError is an error reply, with the server's own words.
type apiError struct{ api.ApiError }

func (e *apiError) Error() string {
	return fmt.Sprintf("the server says %q (error %d)", words.Clip(e.Description, maxQuoteBytes), max(int(e.ErrCode), e.Code))
}

func serverSays(reply *api.ApiError) error { return &apiError{*reply} }

// JetStream error codes.
const (
	CodeUnavailable = 10008
	codeNoConsumer  = 10014
	codeNoMessage   = 10037
	CodeNoJetStream = 10039
)

// HasCode reports whether err is an error reply with that JetStream code.
func HasCode(err error, code uint16) bool {
	var reply *apiError
	return errors.As(err, &reply) && reply.ErrCode == code
}
