package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// Log reads one stream's messages, through an account user that need not cross a leaf for them.
type Log struct {
	js      *jetStreamAPI
	stream  *snapshot.Stream
	timeout time.Duration
	// source, if set, tells the messages that came through it.
	source func(sourceHeader) bool
}

// Log fails if no target can read the stream. With one of the stream's links, it tells the origin sequence
// of each message that came through it. Each request is given the timeout.
func (v *View) Log(key snapshot.StreamKey, link *snapshot.LinkConfig, timeout time.Duration) (*Log, error) {
	stream := v.Streams[key]
	log := &Log{js: v.userFor(stream), stream: stream, timeout: timeout}
	switch {
	case stream == nil:
		return nil, errors.New("it is out of view")
	case log.js == nil:
		return nil, fmt.Errorf("add a user of account %s that connects to %s", cmp.Or(stream.AccountName, key.Account), key.Site.Name())
	case link != nil:
		log.source = cameThrough(link, stream.Config)
	}
	return log, nil
}

func cameThrough(link *snapshot.LinkConfig, config *snapshot.Config) func(sourceHeader) bool {
	name := headerName(link)
	// A source's filter may have changed, and 2.9 does not record it. It is needed only to tell two apart.
	hasTwin := config == nil || slices.ContainsFunc(config.Links, func(other snapshot.LinkConfig) bool {
		return other.ID != link.ID && headerName(&other) == name
	})
	return func(h sourceHeader) bool {
		return h.isFrom(link) || !hasTwin && (h.origin == name || h.filters == "" && h.origin == link.ID.Origin)
	}
}

// Next gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
func (l *Log) Next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	message, err := l.js.message(ctx, l.stream, api.JSApiMsgGetRequest{Seq: max(from, 1), NextFor: filter})
	stored := message.stored()
	if l.source != nil {
		if header, parsed := parseSourceHeader(message.Headers); parsed && l.source(header) {
			stored.OriginSeq = header.seq
		}
	}
	return stored, err
}

// Stream reads the stream's state and config anew.
func (l *Log) Stream(ctx context.Context) (*snapshot.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	info, err := l.js.info(ctx, l.stream.Key.Name)
	if err == nil {
		err = info.check()
	}
	if err != nil {
		return nil, err
	}
	if info.Cluster.Name != "" && info.Cluster.Leader == "" {
		return nil, errors.New("it has no leader")
	}
	notes := &findings{}
	stream := &snapshot.Stream{
		Key: l.stream.Key, Role: snapshot.Leader, Config: info.Config.config(notes),
		Clock: snapshot.Clock{Window: info.window, Now: snapshot.StampOf(info.Now)},
	}
	info.fill(stream, notes)
	alignLinks(stream)
	return stream, nil
}

// Consumer reads a sync consumer that the user made.
func (l *Log) Consumer(ctx context.Context, name string) (snapshot.SyncConsumer, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	info, _, err := l.js.consumer(ctx, l.stream.Key.Name, name)
	if err == nil && info == nil {
		err = fmt.Errorf("it has no consumer %s", name)
	}
	if err != nil {
		return snapshot.SyncConsumer{}, err
	}
	return info.syncConsumer(0, 0), nil
}

// LargestMessage is the most that the server takes.
func (l *Log) LargestMessage() uint64 { return uint64(max(l.js.conn.MaxPayload(), 1)) }
