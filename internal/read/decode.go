package read

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// DefaultReplyLimit is above what a server with 100,000 streams sends.
const DefaultReplyLimit = 256 << 20

// decode parses one JSON reply. Its errors quote none of the reply, which may echo a secret.
func decode[T any](data []byte, into *T) error {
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
		return errCutOff
	case strings.Contains(why, "max depth"):
		return errors.New("the reply's JSON is nested too deeply")
	default:
		return fmt.Errorf("the reply is not valid JSON near byte %d", offset)
	}
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the reply is larger than max_reply_size (%d bytes)", limit)
}

var (
	errEmpty      = errors.New("the reply is empty")
	errCutOff     = errors.New("the reply is cut off")
	errWebPage    = errors.New("the reply is a web page, not JSON: is a login page or a proxy in the way?")
	errWrongShape = errors.New("the reply is JSON, but not in the shape that nats-server sends")
	errNoServerID = errors.New("the reply has no server_id, so it is not from a nats-server")
)

// decodeRows parses each row by itself. A row that does not fit is left as a zero T.
func decodeRows[T any](raw []json.RawMessage) []T {
	rows := make([]T, len(raw))
	for i := range raw {
		var row T
		if decode(raw[i], &row) == nil {
			rows[i] = row
		}
	}
	return rows
}

// readReply returns all of a reply, up to a limit.
func readReply(r io.Reader, limit int64) ([]byte, error) {
	// Chunks, joined only at the end, keep an endless reply from costing twice the limit.
	const firstChunk, largestChunk = 4 << 10, 4 << 20
	var chunks [][]byte
	for total := int64(0); total <= limit; {
		chunk := make([]byte, min(max(total, firstChunk), largestChunk, limit+1-total))
		var filled int
		var err error
		for filled < len(chunk) && err == nil {
			var n int
			n, err = r.Read(chunk[filled:])
			filled += n
		}
		chunks, total = append(chunks, chunk[:filled]), total+int64(filled)
		if errors.Is(err, io.EOF) && total <= limit {
			return slices.Concat(chunks...), nil
		} else if err != nil && total <= limit {
			return nil, err
		}
	}
	clear(chunks)
	debug.FreeOSMemory()
	return nil, tooLarge(limit)
}
