package read

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/nats-io/jsm.go/api"
	"github.com/nats-io/nats.go"
)

// systemEndpoint asks one server for its monitoring data, through the system account.
type systemEndpoint struct {
	conn       *connection
	id         string
	replyLimit int64
	// leafLimit is the largest reply that leaves open a leaf connection on its way. 0 means no leaf.
	leafLimit int64
}

// Sizes of a stream or a consumer in a gzipped /jsz, with a margin over real replies.
const (
	standaloneRowBytes = 80
	clusteredRowBytes  = 128
)

func serverSubject(id, request string) string { return "$SYS.REQ.SERVER." + id + "." + request }

func (e *systemEndpoint) message(id, request string, body []byte) *nats.Msg {
	// Snappy costs the server less, but gzip is half the size.
	encoding := "snappy"
	if e.leafLimit > 0 {
		encoding = "gzip"
	}
	return &nats.Msg{Subject: serverSubject(id, request), Data: body, Header: nats.Header{"Accept-Encoding": {encoding}}}
}

func (e *systemEndpoint) fetch(ctx context.Context, page page, q query) ([]byte, error) {
	reply, err := e.ask(ctx, page, q)
	if err != nil {
		return nil, err
	}
	return e.unwrap(reply)
}

func (e *systemEndpoint) open(ctx context.Context, page page, q query) (io.ReadCloser, error) {
	reply, err := e.ask(ctx, page, q)
	if err != nil {
		return nil, err
	}
	body, err := decompress(reply)
	return io.NopCloser(body), err
}

func (e *systemEndpoint) ask(ctx context.Context, page page, q query) (*nats.Msg, error) {
	if e.leafLimit > 0 && q.Streams && q.Offset == 0 {
		if err := e.checkFitsLeaf(ctx, q); err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(jszRequest{query: q, Accounts: q.Streams && q.Account == ""})
	if err != nil {
		return nil, err
	}
	return e.conn.request(ctx, e.message(e.id, strings.ToUpper(string(page)), body))
}

// jszRequest spells out `accounts`, which not every version infers from `streams`.
type jszRequest struct {
	query
	Accounts bool `json:"accounts,omitempty"`
}

// estimate gives the most bytes that a reply with streams is likely to have.
func (e *systemEndpoint) estimate(ctx context.Context, q query) (int, error) {
	var counts wireJsz
	if err := fetchInto(ctx, e, jszPage, query{}, &counts); err != nil {
		return 0, errors.Unwrap(err)
	}
	rows := counts.Streams
	if q.Consumers {
		// Sync consumers are not counted, so allow one for each stream.
		rows += counts.Streams + counts.Consumers
	}
	if counts.Meta != nil {
		return rows * clusteredRowBytes, nil
	}
	return rows * standaloneRowBytes, nil
}

// checkFitsLeaf refuses a request whose reply could close a leaf connection, and with it the links.
func (e *systemEndpoint) checkFitsLeaf(ctx context.Context, q query) error {
	size, err := e.estimate(ctx, q)
	if err != nil {
		return err
	}
	if int64(size) > e.leafLimit {
		return fmt.Errorf("not asked, because a reply above max_payload (%d bytes) would close the leaf connection "+
			"on its way; add this server's monitoring port, or connect to it directly", e.leafLimit)
	}
	return nil
}

func (e *systemEndpoint) activeServers(ctx context.Context) (int, error) {
	reply, err := e.conn.request(ctx, nats.NewMsg(serverSubject(e.id, "STATSZ")))
	var statsz struct {
		Stats struct {
			Active int `json:"active_servers"`
		} `json:"statsz"`
	}
	if err == nil {
		err = decode(reply.Data, &statsz)
	}
	if err != nil {
		return 0, fmt.Errorf("statsz: %w", err)
	}
	return statsz.Stats.Active, nil
}

func decompress(reply *nats.Msg) (io.Reader, error) {
	body := bytes.NewReader(reply.Data)
	switch reply.Header.Get("Content-Encoding") {
	case "snappy":
		// The reader would otherwise start with room for the largest block.
		return s2.NewReader(body, s2.ReaderAllocBlock(4<<10)), nil
	case "gzip":
		return gzip.NewReader(body)
	default:
		return body, nil
	}
}

// unwrap gives the page inside a system reply.
func (e *systemEndpoint) unwrap(reply *nats.Msg) ([]byte, error) {
	body, err := decompress(reply)
	if err != nil {
		return nil, err
	}
	data, err := readReply(body, e.replyLimit)
	if err != nil {
		return nil, err
	}
	var envelope struct {
		Data  json.RawMessage `json:"data"`
		Error *api.ApiError   `json:"error"`
	}
	if err := decode(data, &envelope); err != nil {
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
	return fmt.Sprintf("the server says %q (error %d)", e.Description, max(int(e.ErrCode), e.Code))
}

func serverSays(reply *api.ApiError) error { return &apiError{*reply} }

// JetStream error codes.
const (
	codeUnavailable = 10008
	codeNoMessage   = 10037
)

func hasCode(err error, code uint16) bool {
	var reply *apiError
	return errors.As(err, &reply) && reply.ErrCode == code
}
