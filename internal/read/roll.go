package read

import (
	"context"
	"time"

	"github.com/natslag/natslag/internal/transport"
)

const (
	// rollLife ends a roll call that the hub's count has not outdated. That count misses a leaf of a leaf.
	rollLife = 10 * time.Minute
	// mostCalls bounds the roll calls for one new connection. The first may come before the leaf has subscribed.
	mostCalls = 3
)

// roll finds the domains of the leafs that are connected. It calls on them only when the hub has a connection
// more than the domains that are followed explain.
type roll struct {
	leafs    *transport.Leafs
	calledAt time.Time
	// justCalled is true from a call until the end of the read that takes its answers.
	justCalled bool
	// unexplained is how many connections are known to lead to no domain that is followed. calls counts the calls since.
	unexplained, calls int
}

// read passes on the domains as they answer. It waits for them only while a call is younger than patience.
func (r *roll) read(ctx context.Context, patience time.Duration, found func(domains []string)) error {
	if r.calledAt.IsZero() {
		if err := r.call(); err != nil {
			return err
		}
	}
	counting, cancelCount := context.WithTimeout(ctx, patience)
	defer cancelCount()
	r.leafs.Count(counting)

	waiting, cancel := context.WithDeadline(ctx, r.calledAt.Add(patience))
	defer cancel()
	for more := true; ; more = r.leafs.Await(waiting) {
		whole := r.allAnswered()
		domains, _ := r.leafs.Roll()
		found(domains)
		if whole || !more {
			return nil
		}
	}
}

func (r *roll) allAnswered() bool {
	connections, counted := r.leafs.Counted()
	_, answers := r.leafs.Roll()
	return counted && answers >= connections
}

func (r *roll) call() error {
	err := r.leafs.CallRoll()
	if err == nil {
		r.calledAt, r.justCalled, r.calls = time.Now(), true, r.calls+1
	}
	return err
}

// next ends a read in which so many followed domains were connected. A call that it makes is answered between two gathers.
// It gives the number of new leafs that were called on in vain.
func (r *roll) next(connected int) (unknown int) {
	connections, counted := r.leafs.Counted()
	// A frozen domain passes for connected until a gather after it has left.
	unexplained := max(0, connections-connected)
	answered := r.justCalled && r.allAnswered()
	grown := counted && unexplained > r.unexplained && !answered
	if grown && r.justCalled {
		_, answers := r.leafs.Roll()
		unknown = min(unexplained-r.unexplained, connections-answers)
	}
	r.justCalled = false
	callAgain := grown && r.calls < mostCalls
	if counted && !callAgain {
		r.unexplained, r.calls = unexplained, 0
	}
	if callAgain || time.Since(r.calledAt) > rollLife {
		_ = r.call() // The next read finds a connection that is lost, and has told of a missing permission.
	}
	return unknown
}
