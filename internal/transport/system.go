package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/wire"
)

// System asks one server for its monitoring data, through the system account.
type System struct {
	conn       *Conn
	replyLimit int64
	// varz is the server's latest, and estateSize counts all servers.
	varz       *wire.Varz
	estateSize int
	// leafLimit is the largest reply that leaves open a leaf connection on its way. 0 means no leaf.
	leafLimit int64
	// counts is /jsz without its rows, once it has been read. It sizes each reply of one gather.
	counts *wire.Jsz
}

// NewSystem is for the server that gave varz. home is the varz of the connection's own server.
func NewSystem(conn *Conn, varz, home *wire.Varz, estateSize int, replyLimit int64) *System {
	s := &System{conn: conn, varz: varz, estateSize: estateSize, replyLimit: replyLimit}
	if serverBehindLeaf(varz, home) {
		s.leafLimit = min(home.MaxPayload, varz.MaxPayload)
	}
	return s
}

func serverSubject(id, request string) string { return "$SYS.REQ.SERVER." + id + "." + request }

func compressedRequest(subject string, body []byte, encoding string) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: body, Header: nats.Header{"Accept-Encoding": {encoding}}}
}

func (s *System) fetch(ctx context.Context, page Page, q Query) ([]byte, error) {
	reply, err := s.ask(ctx, page, q)
	if err != nil {
		return nil, err
	}
	return unwrap(reply, s.replyLimit)
}

func (s *System) open(ctx context.Context, page Page, q Query) (io.ReadCloser, error) {
	reply, err := s.ask(ctx, page, q)
	if err != nil {
		return nil, err
	}
	body, err := decompress(reply)
	return io.NopCloser(body), err
}

func (s *System) ask(ctx context.Context, page Page, q Query) (*nats.Msg, error) {
	subject := serverSubject(s.varz.ID, strings.ToUpper(string(page)))
	if page == Healthz && !s.conn.User.publish.Allows(subject) {
		return nil, ErrDenied
	}
	// Snappy costs the server less, but gzip is half the size.
	encoding := "snappy"
	if s.leafLimit > 0 {
		// Without details, /healthz gives only its first error.
		encoding, q.Details = "gzip", false
		if err := s.checkFitsLeaf(ctx, page, q); err != nil {
			return nil, err
		}
		if s.isSmall(page, q) {
			encoding = "identity"
		}
	}
	body, err := json.Marshal(jszRequest{Query: q, Accounts: q.Streams && q.Account == ""})
	if err != nil {
		return nil, err
	}
	return s.conn.request(ctx, compressedRequest(subject, body, encoding))
}

// jszRequest spells out `accounts`, which not every version infers from `streams`.
type jszRequest struct {
	Query
	Accounts bool `json:"accounts,omitempty"`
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
func unwrap(reply *nats.Msg, limit int64) ([]byte, error) {
	body, err := decompress(reply)
	if err != nil {
		return nil, err
	}
	data, err := wire.ReadAll(body, limit)
	if err != nil {
		return nil, err
	}
	return wire.Unwrap(data)
}

// ActiveServers is how many servers the connected one has lately heard of, with itself.
func (c *Conn) ActiveServers(ctx context.Context) (int, error) {
	reply, err := c.request(ctx, nats.NewMsg(serverSubject(c.Peer.ID, "STATSZ")))
	var statsz struct {
		Stats *struct {
			Active int `json:"active_servers"`
		} `json:"statsz"`
	}
	if err == nil {
		err = wire.Decode(reply.Data, &statsz)
	}
	if err == nil && statsz.Stats == nil {
		err = errors.New("the reply has no figures")
	}
	if err != nil {
		return 0, fmt.Errorf("statsz: %w", err)
	}
	return statsz.Stats.Active, nil
}

const (
	// discoveryPatience is the longest wait for a server that should answer.
	discoveryPatience = 2 * time.Second
	// discoveryQuiet is the wait for a server that nobody expects.
	discoveryQuiet = 50 * time.Millisecond
)

// Discover calls found with each server's varz and the connected server's, until so many have answered.
func (c *Conn) Discover(ctx context.Context, expected int, replyLimit int64, found func(varz, home *wire.Varz)) error {
	patience := discoveryPatience
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/2)
	}
	giveUp := time.Now().Add(patience)
	answered := map[string]*wire.Varz{}
	wait := func() time.Duration {
		if len(answered) >= expected && answered[c.Peer.ID] != nil {
			return discoveryQuiet
		}
		return time.Until(giveUp)
	}
	// Those that answer before the connected server have to wait for it.
	var waiting []*wire.Varz
	var unread error
	err := c.requestMany(ctx, compressedRequest(serverSubject("PING", "VARZ"), nil, "gzip"), wait, func(reply *nats.Msg) bool {
		varz := &wire.Varz{}
		data, err := unwrap(reply, replyLimit)
		unread = cmp.Or(unread, err)
		if err == nil && wire.Decode(data, varz) == nil && varz.Check() == nil && answered[varz.ID] == nil {
			answered[varz.ID], waiting = varz, append(waiting, varz)
		}
		if home := answered[c.Peer.ID]; home != nil {
			for _, one := range waiting {
				found(one, home)
			}
			waiting = nil
		}
		return true
	})
	if err == nil && answered[c.Peer.ID] == nil {
		return cmp.Or(unread, ErrNoReply)
	}
	return err
}
