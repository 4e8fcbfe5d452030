package verify_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// stream is some messages in memory. test/failover compares real ones.
type stream struct {
	mu           sync.Mutex
	config       snapshot.Config
	messages     []snapshot.Stored
	lastSeq      uint64
	position     uint64
	created      snapshot.Stamp
	consumers    []snapshot.Delivery
	consumersErr error
	// fail, if set, may fail a request for a message. onStream is called with the number of each reading.
	fail               func(request int) error
	onStream           func(reading int)
	requests, readings int
}

// Every stream's clock shows now. The origin's message with the sequence n is 100-n minutes old.
const now = snapshot.Stamp(1000 * time.Hour)

func stampOf(seq uint64) snapshot.Stamp {
	return now - snapshot.Stamp(100*time.Minute) + snapshot.Stamp(time.Duration(seq)*time.Minute)
}

var (
	errDenied   = errors.New("denied")
	errNoLeader = errors.New("no leader")
)

func (s *stream) Next(_ context.Context, from uint64, filter string) (snapshot.Stored, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests++; s.fail != nil {
		if err := s.fail(s.requests); err != nil {
			return snapshot.Stored{}, err
		}
	}
	for _, message := range s.messages {
		if message.Seq >= from && snapshot.Covers(filter, message.Subject) {
			return message, nil
		}
	}
	return snapshot.Stored{}, nil
}

// messageBytes is what each message counts towards max_bytes.
const messageBytes = 34 + uint64(len("o.a")) + 63

func (s *stream) Stream(context.Context) (*snapshot.Stream, error) {
	if s.readings++; s.onStream != nil {
		s.onStream(s.readings)
	}
	count := uint64(len(s.messages))
	state := snapshot.State{Messages: count, Bytes: count * messageBytes, FirstSeq: s.lastSeq + 1, LastSeq: s.lastSeq}
	if count > 0 {
		state.FirstSeq, state.FirstTime = s.messages[0].Seq, s.messages[0].Time
	}
	reading := &snapshot.Stream{Config: &s.config, State: state, Created: s.created, Clock: snapshot.Clock{Now: now}}
	for _, link := range s.config.Links {
		reading.Links = append(reading.Links, snapshot.LinkStatus{ID: link.ID, Seq: snapshot.Known(s.position)})
	}
	return reading, nil
}

func (s *stream) Consumer(_ context.Context, name string) (snapshot.Delivery, error) {
	return s.consumers[slices.IndexFunc(s.consumers, func(c snapshot.Delivery) bool { return c.Name == name })], nil
}

func (s *stream) ConsumerNames(context.Context) (names []string, err error) {
	for _, c := range s.consumers {
		names = append(names, c.Name)
	}
	return names, s.consumersErr
}

func (*stream) Identity(snapshot.Stamp) string { return "new" }
func (*stream) LargestMessage() uint64         { return 1 << 20 }
func (*stream) MayRecover(err error) bool      { return errors.Is(err, errNoLeader) }

// published is the origin's message of that sequence. Odd ones are on o.a, and even ones on o.b.
func published(seq uint64) snapshot.Stored {
	return snapshot.Stored{
		Message: snapshot.Message{Seq: seq, Time: stampOf(seq)},
		Subject: []string{"o.b", "o.a"}[seq%2], Size: 63, Content: [32]byte{byte(seq)}, Payload: seq,
	}
}

func origin(seqs ...uint64) *stream {
	s := &stream{}
	for _, seq := range seqs {
		s.messages, s.lastSeq = append(s.messages, published(seq)), seq
	}
	return s
}

func mirror(seqs ...uint64) *stream {
	s := origin(seqs...)
	s.config.Links = []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: "O"}}}
	return s
}

// source numbers the origin's messages anew. 0 stands for a message of another writer.
func source(originSeqs ...uint64) *stream {
	s := &stream{config: snapshot.Config{Links: []snapshot.LinkConfig{{ID: snapshot.LinkID{Kind: snapshot.Source, Origin: "O"}}}}}
	for _, seq := range originSeqs {
		message := published(seq)
		if seq > 0 {
			message.From, s.position = &snapshot.Provenance{Link: &s.config.Links[0].ID, OriginSeq: seq}, seq
		} else {
			message.Subject, message.Time = "own", stampOf(s.position)
		}
		s.lastSeq++
		message.Seq = s.lastSeq
		s.messages = append(s.messages, message)
	}
	return s
}

func (s *stream) with(change func(*stream)) *stream {
	change(s)
	return s
}

func (s *stream) set(change func(*snapshot.Config)) *stream {
	change(&s.config)
	return s
}

// edit changes the messages with those sequences of the stream's own.
func (s *stream) edit(change func(*snapshot.Stored), seqs ...uint64) *stream {
	for i := range s.messages {
		if slices.Contains(seqs, s.messages[i].Seq) {
			change(&s.messages[i])
		}
	}
	return s
}

func (s *stream) without(seqs ...uint64) *stream {
	s.messages = slices.DeleteFunc(s.messages, func(m snapshot.Stored) bool { return slices.Contains(seqs, m.Seq) })
	return s
}
