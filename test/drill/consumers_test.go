package drill_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

// ledger is the truth: what the applications were told is stored, and what they have finished with.
type ledger struct {
	// Each message has a number for its payload, and one of the tokens for its subject.
	published []published
	lastOn    map[string]uint64
	readers   []*reader
	// held is what the origin had when it was last in use, and values what a store had.
	held   []string
	values map[string]string
	// rounds counts the spells of work, one before each failover.
	rounds int
}

type published struct {
	token string
	seq   uint64
}

var tokens = []string{"a", "b", "c"}

// reader is an application with a durable consumer.
type reader struct {
	config jetstream.ConsumerConfig
	tokens []string
	// owed has the numbers that it must still get.
	owed map[int]bool
}

func (e *estate) idOf(number int) string { return fmt.Sprint(e.name, "-", number) }

func (e *estate) publish(patience time.Duration, token string) error {
	number := len(e.published)
	return retry(patience, func(ctx context.Context) error {
		ack, err := e.home.JS.Publish(ctx, e.subject(token), []byte(strconv.Itoa(number)), jetstream.WithMsgID(e.idOf(number)))
		if err != nil {
			return err
		}
		if ack.Stream != e.streamName {
			return fmt.Errorf("it went to %s", ack.Stream)
		}
		e.published, e.lastOn[token] = append(e.published, published{token, ack.Sequence}), ack.Sequence
		for _, r := range e.readers {
			if slices.Contains(r.tokens, token) {
				r.owed[number] = true
			}
		}
		return nil
	})
}

// lastMessage is spelt as contents spells it.
func (e *estate) lastMessage() string {
	number := len(e.published) - 1
	return fmt.Sprint(e.subject(e.published[number].token), " ", number)
}

func (e *estate) publishSome(count int) {
	for i := range count {
		e.setUp("publishing", func(context.Context) error { return e.publish(0, tokens[i%len(tokens)]) })
	}
}

func (e *estate) makeReaders() {
	shares := pick(e, [][]string{tokens}, [][]string{{"a"}, {"b", "c"}})
	if e.kind != queue && e.chance(50) {
		shares = append(shares, tokens)
	}
	for i, share := range shares {
		r := &reader{tokens: share, owed: map[int]bool{}, config: jetstream.ConsumerConfig{
			Durable: fmt.Sprint("reader", i), AckWait: time.Hour, MaxDeliver: pick(e, -1, 7), MaxAckPending: pick(e, 100, 1000),
		}}
		switch {
		case len(share) == 1:
			r.config.FilterSubject = e.subject(share[0])
		case len(share) < len(tokens):
			r.config.FilterSubjects = []string{e.subject(share[0]), e.subject(share[1])}
		}
		firstSeq := uint64(1)
		if e.kind == plain {
			r.config.AckPolicy = pick(e, jetstream.AckExplicitPolicy, jetstream.AckExplicitPolicy, jetstream.AckNonePolicy)
			switch e.random.IntN(3) {
			case 0:
				r.config.DeliverPolicy, firstSeq = jetstream.DeliverNewPolicy, uint64(len(e.published)+1)
			case 1:
				r.config.DeliverPolicy, r.config.OptStartSeq, firstSeq = jetstream.DeliverByStartSequencePolicy, 3, 3
			}
		}
		for number, message := range e.published {
			if message.seq >= firstSeq && slices.Contains(share, message.token) {
				r.owed[number] = true
			}
		}
		e.setUp("making a consumer", func(ctx context.Context) error {
			consumer, err := e.home.JS.CreateOrUpdateConsumer(ctx, e.streamName, r.config)
			// On 2.12 the reply can come before the first leader, who decides where "new" begins.
			if err == nil && !e.isLed(consumer.CachedInfo()) {
				return errNotYet
			}
			return err
		})
		e.readers = append(e.readers, r)
	}
}

func (e *estate) isLed(info *jetstream.ConsumerInfo) bool {
	return e.config.Replicas <= 1 || info.Cluster != nil && info.Cluster.Leader != ""
}

// take fetches at most so many messages, and finishes those that finish picks. It gives the numbers that it was not owed.
func (e *estate) take(r *reader, most int, finish func() bool) (again []int, err error) {
	err = retry(testbed.Patience, func(ctx context.Context) error {
		consumer, err := e.home.JS.Consumer(ctx, e.streamName, r.config.Durable)
		if err != nil {
			return err
		}
		// A consumer in a cluster has no counts until it has a leader.
		info := consumer.CachedInfo()
		if !e.isLed(info) {
			return errNotYet
		}
		count := min(int(info.NumPending), most)
		if count == 0 {
			return nil
		}
		batch, err := consumer.Fetch(count, jetstream.FetchMaxWait(clientPatience))
		if err != nil {
			return err
		}
		for message := range batch.Messages() {
			most--
			if r.config.AckPolicy != jetstream.AckNonePolicy {
				if !finish() {
					continue
				}
				// To give up on the batch would leave the rest of it in hand for an hour.
				if err := retry(testbed.Patience, func(ctx context.Context) error {
					_, err := e.home.Conn.RequestWithContext(ctx, message.Reply(), nil)
					return err
				}); err != nil {
					return err
				}
			}
			if number, err := strconv.Atoi(string(message.Data())); err == nil && r.owed[number] {
				delete(r.owed, number)
			} else if err == nil {
				again = append(again, number)
			}
		}
		return errors.Join(batch.Error(), errNotYet)
	})
	return again, err
}

func always() bool { return true }

// readSome leaves each reader partway, with some messages in hand and some finished out of order.
func (e *estate) readSome() {
	for _, r := range e.readers {
		finished, inHand := e.random.IntN(3), e.random.IntN(3)
		e.setUp("consuming", func(context.Context) error {
			_, errFinished := e.take(r, finished, always)
			_, errInHand := e.take(r, inHand, func() bool { return e.chance(40) })
			return errors.Join(errFinished, errInHand)
		})
	}
}

var errStillOwed = fmt.Errorf("%w: messages are still owed", errNotYet)

// checkReader takes all that is left. mayRepeat is nil if natslag gave no figure.
func (e *estate) checkReader(r *reader, mayRepeat *int) {
	name, firstOwed := r.config.Durable, slices.Min(slices.Collect(maps.Keys(r.owed)))
	var got jetstream.ConsumerConfig
	err := retry(clientPatience, func(ctx context.Context) error {
		consumer, err := e.home.JS.Consumer(ctx, e.streamName, name)
		if err == nil {
			got = consumer.CachedInfo().Config
		}
		return err
	})
	var again []int
	if err == nil {
		// A consumer hears of a new message a moment after its publisher does.
		err = retry(2*time.Second, func(context.Context) error {
			more, err := e.take(r, 1000, always)
			again = append(again, more...)
			if err == nil && len(r.owed) > 0 {
				return errStillOwed
			}
			return err
		})
	}
	if err != nil && !errors.Is(err, errStillOwed) {
		e.fail(fmt.Sprintf("%s cannot consume: %v", name, err))
		return
	}
	if got.MaxDeliver != r.config.MaxDeliver || got.MaxAckPending != r.config.MaxAckPending || got.AckPolicy != r.config.AckPolicy {
		e.fail(name+" has other settings", finding{Check: "consumer_differs", Detail: name})
	}
	if len(r.owed) > 0 {
		// A consumer that skips must be critical, so only a copy that lacks messages can be a warning for it.
		e.fail(fmt.Sprintf("%s skipped %v", name, slices.Sorted(maps.Keys(r.owed))), lacksMessages...)
	}
	if mayRepeat == nil {
		// The released manual promises only that nothing comes again from before the first unfinished message.
		again, mayRepeat = slices.DeleteFunc(again, func(number int) bool { return number > firstOwed }), new(0)
	}
	if len(again) > *mayRepeat {
		e.fail(fmt.Sprintf("%s got %v again, against at most %d", name, again, *mayRepeat), finding{Check: "retention_differs"})
	}
}
