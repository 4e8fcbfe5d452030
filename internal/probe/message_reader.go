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

// MessageReader reads one stream's messages, through an account user that need not cross a leaf for them.
type MessageReader struct {
	js      *transport.JetStream
	stream  *snapshot.Stream
	timeout time.Duration
	// source, if set, tells the messages that came through it.
	source func(wire.SourceHeader) bool
}

// Messages fails if no target can read the stream. With one of the stream's links, it tells the origin sequence
// of each message that came through it. Each request is given the timeout.
func (p *Prober) Messages(key snapshot.StreamKey, link *snapshot.LinkConfig, timeout time.Duration) (*MessageReader, error) {
	stream := p.snap.Streams[key]
	reader := &MessageReader{js: p.messageUserFor(stream), stream: stream, timeout: timeout}
	switch {
	case stream == nil:
		return nil, errors.New("it is out of view")
	case reader.js == nil:
		return nil, fmt.Errorf("add a user of account %s that connects to %s", cmp.Or(stream.AccountName, key.Account), key.Site.Name())
	case link != nil:
		reader.source = wire.CameThrough(link, stream.Config)
	}
	return reader, nil
}

// Next gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
func (r *MessageReader) Next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	message, err := r.js.Message(ctx, r.stream.Key.Name, api.JSApiMsgGetRequest{Seq: max(from, 1), NextFor: filter})
	stored := message.Stored()
	if r.source != nil {
		if header, parsed := message.Source(); parsed && r.source(header) {
			stored.OriginSeq = header.Seq
		}
	}
	return stored, err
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
		return nil, errors.New("it has no leader")
	}
	stream.Key = r.stream.Key
	return stream, nil
}

// Consumer reads a sync consumer that the user made.
func (r *MessageReader) Consumer(ctx context.Context, name string) (snapshot.SyncConsumer, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	info, _, err := r.js.Consumer(ctx, r.stream.Key.Name, name)
	if err == nil && info == nil {
		err = fmt.Errorf("it has no consumer %s", name)
	}
	if err != nil {
		return snapshot.SyncConsumer{}, err
	}
	return info.SyncConsumer(0, 0), nil
}

// LargestMessage is the most that the server takes.
func (r *MessageReader) LargestMessage() uint64 { return uint64(max(r.js.Conn.MaxPayload(), 1)) }
