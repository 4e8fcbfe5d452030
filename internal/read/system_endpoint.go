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

	"github.com/natslag/natslag/internal/words"
)

// systemEndpoint asks one server for its monitoring data, through the system account.
type systemEndpoint struct {
	conn       *connection
	user       *user
	id         string
	replyLimit int64
	// leafLimit is the largest reply that leaves open a leaf connection on its way. 0 means no leaf.
	leafLimit int64
	// varz is the server's latest, and estateSize counts all servers.
	varz       *wireVarz
	estateSize int
}

const everyServer = "PING"

func serverSubject(id, request string) string { return "$SYS.REQ.SERVER." + id + "." + request }

func (e *systemEndpoint) message(id, request string, body []byte) *nats.Msg {
	// Snappy costs the server less, but gzip is half the size.
	encoding := "snappy"
	if e.leafLimit > 0 || id == everyServer {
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
	request := strings.ToUpper(string(page))
	if page == healthzPage && !e.user.publish.allow(serverSubject(e.id, request)) {
		return nil, errDenied
	}
	if e.leafLimit > 0 {
		// Without details, /healthz gives only its first error.
		q.Details = false
		if err := e.checkFitsLeaf(ctx, page, q); err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(jszRequest{query: q, Accounts: q.Streams && q.Account == ""})
	if err != nil {
		return nil, err
	}
	return e.conn.request(ctx, e.message(e.id, request, body))
}

// jszRequest spells out `accounts`, which not every version infers from `streams`.
type jszRequest struct {
	query
	Accounts bool `json:"accounts,omitempty"`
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
	return fmt.Sprintf("the server says %q (error %d)", words.Clip(e.Description, longestQuote), max(int(e.ErrCode), e.Code))
}

func serverSays(reply *api.ApiError) error { return &apiError{*reply} }

// JetStream error codes.
const (
	codeUnavailable = 10008
	codeNoConsumer  = 10014
	codeNoMessage   = 10037
)

func hasCode(err error, code uint16) bool {
	var reply *apiError
	return errors.As(err, &reply) && reply.ErrCode == code
}
