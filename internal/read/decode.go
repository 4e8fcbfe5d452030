package read

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/goccy/go-json"
)

// DefaultReplyLimit is above what a server with 100,000 streams sends.
const DefaultReplyLimit = 256 << 20

// decode parses one JSON reply. Its errors quote none of the reply, which may echo a secret.
func decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	text := bytes.TrimSpace(data)
	var syntax *stdjson.SyntaxError
	switch {
	case len(text) == 0:
		return errors.New("the reply is empty")
	case text[0] == '<':
		return errors.New("the reply is a web page, not JSON: is a login page or a proxy in the way?")
	case !errors.As(stdjson.Unmarshal(data, &struct{}{}), &syntax):
		return errWrongShape
	case syntax.Error() == "unexpected end of JSON input":
		return fmt.Errorf("the reply's JSON is cut off after %d bytes", len(data))
	case bytes.Contains([]byte(syntax.Error()), []byte("max depth")):
		return errors.New("the reply's JSON is nested too deeply")
	default:
		return fmt.Errorf("the reply is not valid JSON at byte %d", syntax.Offset)
	}
}

var errWrongShape = errors.New("the reply is JSON, but not in the shape that nats-server sends")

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

// decodeJsz parses a page of /jsz so that one odd stream costs only itself.
func decodeJsz[Stream any](data []byte) (*wireJsz[Stream], error) {
	page := &wireJsz[Stream]{}
	err := decode(data, page)
	if errors.Is(err, errWrongShape) {
		var raw wireJsz[json.RawMessage]
		if err = decode(data, &raw); err == nil {
			page = &wireJsz[Stream]{
				ID: raw.ID, Now: raw.Now, Disabled: raw.Disabled, API: raw.API,
				Streams: raw.Streams, Consumers: raw.Consumers, Meta: raw.Meta,
			}
			for _, account := range raw.Accounts {
				page.Accounts = append(page.Accounts,
					wireAccount[Stream]{ID: account.ID, Name: account.Name, Streams: decodeRows[Stream](account.Streams)})
			}
		}
	}
	if err == nil && page.ID == "" {
		err = errNoServerID
	}
	return page, err
}

var errNoServerID = errors.New("the reply has no server_id, so it is not from a nats-server")

// replyBuffer reads replies of a bounded size, and keeps its memory from one to the next.
type replyBuffer struct {
	limit int64
	kept  []byte
}

// read returns all of r. The result is valid until the next call.
func (b *replyBuffer) read(r io.Reader) ([]byte, error) {
	// Chunks, joined only at the end, keep an endless reply from costing twice the limit.
	const firstChunk, largestChunk = 32 << 10, 4 << 20
	var full [][]byte
	var total int64
	chunk := b.kept[:0]
	for {
		if len(chunk) == cap(chunk) {
			full = append(full, chunk)
			chunk = make([]byte, 0, min(max(total, firstChunk), largestChunk))
		}
		n, err := r.Read(chunk[len(chunk):cap(chunk)])
		chunk = chunk[:len(chunk)+n]
		total += int64(n)
		switch {
		case total > b.limit:
			clear(full)
			debug.FreeOSMemory()
			return nil, fmt.Errorf("the reply is larger than max_reply_size (%d bytes)", b.limit)
		case errors.Is(err, io.EOF):
			if len(full) > 0 {
				joined := make([]byte, 0, total+total/16+1)
				for _, part := range full {
					joined = append(joined, part...)
				}
				chunk = append(joined, chunk...)
			}
			b.kept = chunk
			return chunk, nil
		case err != nil:
			return nil, err
		}
	}
}
