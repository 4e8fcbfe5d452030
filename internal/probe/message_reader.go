package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
)

// MessageReader reads one stream's messages, through an account user whose replies are no risk to a leaf connection.
type MessageReader struct {
	js      *transport.JetStream
	stream  *snapshot.Stream
	timeout time.Duration
	// sources are those of the first reading by Stream.
	sources wire.Sources
}

// Messages fails if no target can read the stream. Each request is given the timeout.
func (p *Prober) Messages(key snapshot.StreamKey, timeout time.Duration) (*MessageReader, error) {
	stream := p.snap.Streams.Find(key)
	reader := &MessageReader{js: p.messageUserFor(stream), stream: stream, timeout: timeout}
	switch {
	case stream == nil:
		return nil, errors.New("it is out of view")
	case reader.js == nil:
		return nil, fmt.Errorf("add a user of account %s that connects to %s", cmp.Or(stream.AccountName, key.Account), key.Site.Name())
	}
	return reader, nil
}

// Next gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
// Once Stream has been called, it tells which source a message came through.
func (r *MessageReader) Next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error) {
	if !r.stillAtItsSite() {
		return snapshot.Stored{}, errors.New("the connection to its site was lost")
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	message, err := r.js.Message(ctx, r.stream.Key.Name, api.JSApiMsgGetRequest{Seq: max(from, 1), NextFor: filter})
	stored := message.Stored()
	if len(r.sources) > 0 {
		stored.From = r.sources.Trace(message)
	}
	return stored, err
}

// stillAtItsSite is false once the client has reconnected to a server that may be across a leaf from the stream.
func (r *MessageReader) stillAtItsSite() bool {
	conn := r.js.Conn
	if conn.Peer.Cluster != "" {
		return conn.ConnectedClusterName() == conn.Peer.Cluster
	}
	return conn.ConnectedServerName() == conn.Peer.Name
}

// MayRecover reports whether a request that failed so could work after an election or a restart.
func (*MessageReader) MayRecover(err error) bool {
	return !errors.Is(err, transport.ErrDenied) && !wire.HasCode(err, snapshot.CodeStreamNotFound)
}

// Stream reads the stream's state and config anew.
func (r *MessageReader) Stream(ctx context.Context) (*snapshot.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	info, err := r.js.Info(ctx, r.stream.Key.Name)
	if err == nil {
		err = info.Check()
	}
	if err != nil {
		return nil, err
	}
	stream := info.Stream(info.Window, &findings.List{})
	if stream.Role != snapshot.Leader {
		return nil, errors.New("it has no leader that is in contact with its replicas")
	}
	stream.Key = r.stream.Key
	if r.sources == nil {
		r.sources = wire.SourcesOf(stream.Config)
	}
	return stream, nil
}

// Consumer reads one of the stream's consumers. Its Name is empty if there is no such consumer.
func (r *MessageReader) Consumer(ctx context.Context, name string) (snapshot.Delivery, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	info, _, err := r.js.Consumer(ctx, r.stream.Key.Name, name)
	if info == nil {
		return snapshot.Delivery{}, err
	}
	return info.Delivery(), nil
}

// ConsumerNames lists the stream's consumers.
func (r *MessageReader) ConsumerNames(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.js.ConsumerNames(ctx, r.stream.Key.Name)
}

// LargestMessage is the most that the server takes.
func (r *MessageReader) LargestMessage() uint64 { return uint64(max(r.js.Conn.MaxPayload(), 1)) }

// Identity is what a source's messages call a stream that was created then.
func (*MessageReader) Identity(created snapshot.Stamp) string { return wire.OriginID(created) }
