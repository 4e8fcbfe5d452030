package transport

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"
	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
)

// JetStream makes read-only requests to one account's JetStream, through one API prefix.
// Several can share a connection. It holds only for as long as the connection keeps its Peer.
type JetStream struct {
	Conn   *Conn
	Clock  *Clock
	Prefix string
	// Patience, if set, is the longest wait for one reply.
	Patience time.Duration
	// route is learnt from a stream's description, which took infoBytes.
	route     apiRoute
	infoBytes int
}

func (j *JetStream) subject(local string) string {
	return j.Prefix + strings.TrimPrefix(local, snapshot.LocalAPI)
}

func (j *JetStream) call(ctx context.Context, subject string, body []byte) ([]byte, snapshot.Window, error) {
	if j.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.Patience)
		defer cancel()
	}
	window := snapshot.Window{Asked: j.Clock.Now()}
	reply, err := j.Conn.request(ctx, &nats.Msg{Subject: j.subject(subject), Data: body})
	if err != nil {
		return nil, window, err
	}
	window.Answered = j.Clock.Now()
	return reply.Data, window, nil
}

// StreamInfo is a stream's description, and when it was read.
type StreamInfo struct {
	*wire.StreamInfo
	Window snapshot.Window
	bytes  int
}

// Info describes one stream.
func (j *JetStream) Info(ctx context.Context, name string) (StreamInfo, error) {
	data, window, err := j.call(ctx, fmt.Sprintf(api.JSApiStreamInfoT, name), nil)
	if err != nil {
		return StreamInfo{}, err
	}
	info, err := wire.DecodeStreamInfo(data)
	return StreamInfo{info, window, len(data)}, err
}

// Consumer reads one by name, and gives nil if there is none. The reply is small enough to cross a leaf.
func (j *JetStream) Consumer(ctx context.Context, stream, name string) (*wire.ConsumerInfo, snapshot.Clock, error) {
	subject := fmt.Sprintf(api.JSApiConsumerInfoT, stream, name)
	if !j.Conn.User.publish.Allows(j.subject(subject)) {
		return nil, snapshot.Clock{}, fmt.Errorf("%w: allow %s", ErrDenied, j.subject(fmt.Sprintf(api.JSApiConsumerInfoT, "*", "*")))
	}
	data, window, err := j.call(ctx, subject, nil)
	if err != nil {
		return nil, snapshot.Clock{}, err
	}
	info, err := wire.DecodeConsumerInfo(data)
	if info == nil {
		return nil, snapshot.Clock{}, err
	}
	return info, snapshot.Clock{Window: window, Now: snapshot.StampOf(info.Now)}, nil
}

// ConsumerNames lists a stream's consumers.
func (j *JetStream) ConsumerNames(ctx context.Context, stream string) ([]string, error) {
	subject := fmt.Sprintf(api.JSApiConsumerNamesT, stream)
	if !j.Conn.User.publish.Allows(j.subject(subject)) {
		return nil, fmt.Errorf("%w: allow %s", ErrDenied, j.subject(fmt.Sprintf(api.JSApiConsumerNamesT, "*")))
	}
	var names []string
	_, err := eachPage(ctx, j, subject, func(page *wire.Page[string], _ snapshot.Window) { names = append(names, page.Consumers...) })
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// Message asks the stream's leader; a direct get could be answered by a mirror. Seq is 0 for none.
func (j *JetStream) Message(ctx context.Context, stream string, request api.JSApiMsgGetRequest) (wire.Message, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return wire.Message{}, err
	}
	data, _, err := j.call(ctx, fmt.Sprintf(api.JSApiMsgGetT, stream), body)
	if err != nil {
		return wire.Message{}, err
	}
	return wire.DecodeMessage(data)
}
