package drill_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	callTimeout = 5 * time.Second
	// clientPatience is how long an application tries, before the drill takes the stream for broken.
	clientPatience = 20 * time.Second
)

var errNotYet = errors.New("not yet")

// retry calls again for as long as the error is one that passes while a cluster settles.
func retry(patience time.Duration, call func(context.Context) error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(250 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		err := call(ctx)
		cancel()
		if !mayPass(err) || time.Now().After(deadline) {
			return err
		}
	}
}

func mayPass(err error) bool {
	const unavailable, noPeers = 10008, 10005
	if refusal, is := errors.AsType[*jetstream.APIError](err); is {
		return refusal.ErrorCode == unavailable || refusal.ErrorCode == noPeers
	}
	passing := []error{errNotYet, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse}
	return slices.ContainsFunc(passing, func(one error) bool { return errors.Is(err, one) })
}

// setUp is for a call that makes the estate. Its failure is the drill's, and not the failover's.
func (e *estate) setUp(what string, call func(context.Context) error) {
	if err := retry(testbed.Patience, call); err != nil {
		panic(brokenDrill{fmt.Errorf("%v: %s: %w", e, what, err)})
	}
}

// brokenDrill ends one estate's goroutine, which may not stop the test itself.
type brokenDrill struct{ error }

// request sends raw JSON to the JetStream API, and decodes the reply into reply, which may be nil.
func request(at *site, subject string, body []byte, reply any) error {
	message, err := at.Conn.Request(subject, body, callTimeout)
	if err != nil {
		return err
	}
	var refusal struct{ Error *jetstream.APIError }
	if err := json.Unmarshal(message.Data, &refusal); err != nil {
		return err
	}
	if refusal.Error != nil {
		return refusal.Error
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(message.Data, reply)
}

func infoOf(at *site, stream string) (info jetstream.StreamInfo, err error) {
	err = request(at, "$JS.API.STREAM.INFO."+stream, nil, &info)
	return info, err
}

// deleteStream goes by the result, since a dead stream may not answer.
func deleteStream(at *site, stream string) error {
	return retry(testbed.Patience, func(context.Context) error {
		refusal := request(at, "$JS.API.STREAM.DELETE."+stream, nil, nil)
		if _, err := infoOf(at, stream); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("%w: %v", errNotYet, refusal) //nolint:errorlint // Only the first decides whether to try again.
		}
		return nil
	})
}

// createMirror takes one that is there for made, as the script does, since an earlier try may only have timed out.
func createMirror(at *site, stream string, config []byte) error {
	refusal := request(at, "$JS.API.STREAM.CREATE."+stream, config, nil)
	if !errors.Is(refusal, jetstream.ErrStreamNameAlreadyInUse) {
		return refusal
	}
	info, err := infoOf(at, stream)
	if err == nil && info.Config.Mirror == nil {
		return refusal
	}
	return err
}

// contents gives the subject and payload of each message that a stream holds.
func contents(ctx context.Context, at *site, name string) (held []string, err error) {
	stream, err := at.JS.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	state := stream.CachedInfo().State
	for seq := max(state.FirstSeq, 1); seq <= state.LastSeq; seq++ {
		var reply struct {
			Message struct {
				Subject string
				Data    []byte
			}
		}
		err := request(at, "$JS.API.STREAM.MSG.GET."+name, fmt.Appendf(nil, `{"seq":%d}`, seq), &reply)
		if err == nil {
			held = append(held, reply.Message.Subject+" "+string(reply.Message.Data))
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, err
		}
	}
	return held, nil
}
