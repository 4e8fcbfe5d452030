package testbed

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// PublishExpecting publishes with Nats-Expected-Stream, and waits until the mirror has stored or refused the message.
// Nothing may follow sooner: 2.10 drops whatever arrives with a message that it refuses, and then never moves again.
func (e *Estate) PublishExpecting(t T, origin, mirror string) (refused bool) {
	t.Helper()
	primary, dr := e.Primary.Connect(t), e.DR.Connect(t)
	var ack *jetstream.PubAck
	primary.Do("a publish to "+origin, func(ctx context.Context) (err error) {
		ack, err = primary.JS.Publish(ctx, Subject(origin, "new"), nil, jetstream.WithExpectStream(origin))
		return err
	})
	WaitFor(t, mirror+" to store or refuse the message", func() bool {
		// Only the log shows a refusal. The embedded server keeps none, and is too new to refuse.
		refused = slices.ContainsFunc(e.DR.Servers, func(s *Server) bool {
			return s.process != nil && strings.Contains(s.process.Output.String(), "'"+mirror+"': expected stream does not match")
		})
		return refused || dr.Info(mirror).State.LastSeq >= ack.Sequence
	})
	return refused
}
