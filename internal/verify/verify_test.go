package verify_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
)

// stream is some messages in memory, all on one subject. test/failover compares real ones.
type stream struct {
	config   snapshot.Config
	messages []snapshot.Stored
	err      error
}

func (s *stream) Next(_ context.Context, from uint64, _ string) (snapshot.Stored, error) {
	for _, message := range s.messages {
		if message.Seq >= from {
			return message, s.err
		}
	}
	return snapshot.Stored{}, s.err
}

func (s *stream) Stream(context.Context) (*snapshot.Stream, error) {
	state := snapshot.State{Messages: uint64(len(s.messages)), FirstSeq: s.messages[0].Seq, LastSeq: s.messages[len(s.messages)-1].Seq}
	return &snapshot.Stream{Config: &s.config, State: state}, nil
}

func (*stream) Consumer(context.Context, string) (snapshot.SyncConsumer, error) {
	return snapshot.SyncConsumer{}, errors.ErrUnsupported
}

func (*stream) LargestMessage() uint64 { return 1 << 20 }

// holding gives a stream with the origin's messages of those sequences. A source numbers them anew, and 0 is another writer's.
func holding(kind snapshot.Kind, originSeqs ...uint64) *stream {
	s := &stream{config: snapshot.Config{Links: []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: kind}}}}}
	for i, seq := range originSeqs {
		message := snapshot.Stored{Message: snapshot.Message{Seq: seq, Time: snapshot.Stamp(seq)}, Subject: "orders", Content: [32]byte{byte(seq)}}
		if kind == snapshot.Source {
			message.Seq, message.OriginSeq = uint64(i+1), seq
		}
		s.messages = append(s.messages, message)
	}
	return s
}

func (s *stream) with(change func(*stream)) *stream {
	change(s)
	return s
}

// The origin holds the sequences 1, 2, 4 and 5. A user deleted 3.
func TestWhatAComparisonFinds(t *testing.T) {
	const mirror, source = snapshot.Mirror, snapshot.Source
	for _, row := range []struct {
		why  string
		copy *stream
		want verify.Outcome
		// at has the origin sequences that are named as wrong.
		at []uint64
	}{
		{"a mirror with every message", holding(mirror, 1, 2, 4, 5), verify.Same, nil},
		{"a delete at the origin is not copied", holding(mirror, 1, 2, 3, 4, 5), verify.Same, nil},
		{"a hole behind the position", holding(mirror, 1, 4, 5), verify.Differs, []uint64{2}},
		{"another payload under one sequence", holding(mirror, 1, 2, 4, 5).with(func(s *stream) { s.messages[2].Content[1] = 1 }), verify.Differs, []uint64{4}},
		{"a mirror keeps timestamps too", holding(mirror, 1, 2, 4, 5).with(func(s *stream) { s.messages[0].Time++ }), verify.Differs, []uint64{1}},
		{"a limit that binds explains the oldest", holding(mirror, 4, 5).with(func(s *stream) { s.config.MaxMessages = 2 }), verify.Same, nil},
		{"one that does not bind explains nothing", holding(mirror, 4, 5).with(func(s *stream) { s.config.MaxMessages = 9 }), verify.Differs, []uint64{1, 2}},
		{"a mirror past its origin's end", holding(mirror, 1, 2, 4, 5, 6), verify.HasMore, []uint64{6}},
		{"a source among another writer's messages", holding(source, 1, 0, 2, 4, 0, 5), verify.Same, nil},
		{"those do not make up for one that it lacks", holding(source, 1, 0, 4, 5), verify.Differs, []uint64{2}},
		{"a source that took a message twice", holding(source, 1, 2, 2, 4, 5), verify.HasMore, []uint64{2}},
		{"a copy that cannot be read is not the same", holding(mirror, 1, 2, 4, 5).with(func(s *stream) { s.err = errors.New("denied") }), verify.CouldNotTell, nil},
	} {
		link := &verdict.Verdict{Key: snapshot.LinkKey{LinkID: row.copy.config.Links[0].ID}}
		r := verify.Compare(t.Context(), link, holding(mirror, 1, 2, 4, 5), row.copy, verify.Options{})
		assert.Equal(t, row.want, r.Outcome(), row.why)
		assert.ElementsMatch(t, row.at, slices.Concat(r.Missing.First, r.Different.First, r.Extra.First, r.Duplicated.First), row.why)
	}
}
