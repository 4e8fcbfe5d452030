package verify

import (
	"context"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// absence is a message that the copy has passed and does not hold.
type absence struct {
	snapshot.Stored
	// storedAs is a pattern for the subject that it would have in the copy.
	storedAs string
	link     snapshot.LinkID
	originID string
	// It would lie between the copy's sequences after and before, and no lower than place.
	after, place, before uint64
	// age is the longest that it can have been in the copy.
	age time.Duration
}

// proof is how surely a rule accounts for an absence.
type proof int

const (
	none proof = iota
	// possible is for a rule that may have removed the message, though nothing that is left shows it.
	possible
	// deferred is for a message that max_bytes may have removed. That is judged once all sizes are known.
	deferred
	// collision is for a message that was dropped because another had taken its id.
	collision
	shown
)

type finding struct {
	proof proof
	rule  Rule
}

// rules finds which of a copy's own rules removed a message. What it learns of the copy serves all links.
type rules struct {
	copy *side
	// start is the copy's first sequence that the comparison reads.
	start uint64
	// latest has what was asked of the copy since its last batch of messages was read.
	latest *latest

	largestHeld, largestLacking, addedBySource uint64
	replacedBefore                             map[string]replacement
	ids                                        *recentIDs
	// consumed counts the messages that were put down to each consumer.
	consumed map[string]uint64
}

// latest is dropped with each batch, since what is older than an absence cannot explain it.
type latest struct {
	reads int
	// front is the copy's first message.
	front     *snapshot.Stored
	consumers *snapshot.Maybe[[]snapshot.Delivery]
	// unreplaced has, for a subject, the sequence from which too few messages follow.
	unreplaced map[string]uint64
}

func newRules(copied *side) *rules {
	return &rules{copy: copied, replacedBefore: map[string]replacement{}, consumed: map[string]uint64{}}
}

func (r *rules) config() *snapshot.Config { return r.copy.stream.Config }

// explain gives the best proof that any rule has.
func (r *rules) explain(ctx context.Context, a absence) (finding, error) {
	config := r.config()
	if r.isTooLarge(a.Stored) {
		return finding{shown, MaxMessageSize}, nil
	}
	if rule := expired(config, a.TTL, a.age); rule != "" {
		return finding{shown, rule}, nil
	}
	var best finding
	for _, rule := range []func(context.Context, absence) (finding, error){r.droppedAtFront, r.replaced, r.acknowledged, r.duplicate} {
		found, err := rule(ctx, a)
		if err != nil || found.proof == shown {
			return found, err
		}
		if found.proof > best.proof {
			best = found
		}
	}
	return best, nil
}

func (r *rules) isTooLarge(message snapshot.Stored) bool {
	limit := r.config().MaxMessageSize
	return limit > 0 && message.Size > limit
}

// mayHaveRefused reports whether the message may never have been given a sequence in the copy.
func (r *rules) mayHaveRefused(message snapshot.Stored) bool {
	mayBeDuplicate := message.ID != 0 && r.config().DuplicateWindow > 0
	return mayBeDuplicate || r.isTooLarge(message)
}

// expired names the rule by which a message of that age is gone, if any.
func expired(config *snapshot.Config, ttl, age time.Duration) Rule {
	switch {
	case ttl == snapshot.NeverExpires:
		return ""
	case config.MessageTTLs && ttl > 0 && age >= storedTTL(config, ttl):
		return MessageTTL
	case config.MaxAge > 0 && age >= config.MaxAge:
		return MaxAge
	default:
		return ""
	}
}

// storedTTL allows for a stream that leaves markers. It raises a shorter TTL to theirs, unless it keeps only last values.
func storedTTL(config *snapshot.Config, ttl time.Duration) time.Duration {
	if ttl > 0 && config.MaxPerSubject != 1 {
		return max(ttl, config.MarkerTTL.Truncate(time.Second))
	}
	return ttl
}

// current reads the copy's state again if messages were read since.
func (r *rules) current(ctx context.Context) (*latest, error) {
	if r.latest != nil && r.latest.reads == r.copy.reads {
		return r.latest, nil
	}
	if err := r.copy.refresh(ctx); err != nil {
		return nil, err
	}
	r.latest = &latest{reads: r.copy.reads, unreplaced: map[string]uint64{}}
	return r.latest, nil
}

// acknowledged needs a consumer that was sent the message. An interest stream with none stores nothing.
func (r *rules) acknowledged(ctx context.Context, a absence) (finding, error) {
	if !r.config().Consumed() {
		return finding{}, nil
	}
	now, err := r.current(ctx)
	if err != nil {
		return finding{}, err
	}
	if now.consumers == nil {
		consumers, err := r.readConsumers(ctx)
		if err != nil && r.copy.MayRecover(err) {
			return finding{}, err
		}
		now.consumers = &snapshot.Maybe[[]snapshot.Delivery]{Value: consumers, Known: err == nil}
	}
	if !now.consumers.Known {
		// The least permissions that verify needs do not show consumers.
		return finding{possible, Consumed}, nil
	}
	for _, c := range now.consumers.Value {
		// A consumer passes the sequences that were never stored too, so it accounts for no more than it was sent.
		if c.Takes(a.storedAs) && a.place <= c.Reached && r.consumed[c.Name] < c.Sent {
			r.consumed[c.Name]++
			return finding{shown, Consumed}, nil
		}
	}
	return finding{}, nil
}

func (r *rules) readConsumers(ctx context.Context) (consumers []snapshot.Delivery, err error) {
	err = r.copy.ask(ctx, func() error {
		names, err := r.copy.ConsumerNames(ctx)
		consumers = make([]snapshot.Delivery, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			consumers[i], err = r.copy.Consumer(ctx, names[i])
		}
		return err
	})
	return consumers, err
}
