//go:build chaos

package chaos_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// schedule breaks the estate. Its choices come from the seed alone.
type schedule struct {
	t      *testing.T
	random *rand.Rand
	began  time.Time
	faults []fault

	// The estate gives the rest. eachSecond, if set, adds small events of its own.
	about      string
	streams    *streams
	collectors []*collector
	deck       []card
	eachSecond func()
}

func pick[T any](s *schedule, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *schedule) say(format string, args ...any) {
	fmt.Printf("%s %6.1fs  %s\n", time.Now().Format(clockFormat), time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

// card is one kind of fault.
type card struct {
	name string
	// apply may narrow the fault to some edges.
	apply func(*fault) (mend func())
	// severs is true if nothing at all passes between the sites, and slows if all does, but slowly.
	severs, slows bool
	// longer is added to the 4 to 25 seconds that it lasts.
	longer time.Duration
}

// run deals the kinds of fault like cards, so that none is left out, and lets the links recover after each.
// If only names any kinds, it deals just those.
func (s *schedule) run(span time.Duration, only []string) {
	deck := slices.DeleteFunc(s.deck, func(c card) bool { return len(only) > 0 && !slices.Contains(only, c.name) })
	require.NotEmpty(s.t, deck, "-faults names no kind of fault")
	s.pass(20 * time.Second)
	for turn := 0; turn < len(deck) || time.Since(s.began) < span; turn++ {
		if turn%len(deck) == 0 {
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		dealt := deck[turn%len(deck)]
		s.say("%s", dealt.name)
		one := fault{from: time.Now(), severs: dealt.severs, slows: dealt.slows}
		mend := dealt.apply(&one)
		s.pass(dealt.longer + time.Duration(4+s.random.IntN(22))*time.Second)
		mend()
		one.to = time.Now()
		s.faults = append(s.faults, one)
		s.say("mended")
		s.awaitContact()
		s.say("in contact")
		s.pass(20 * time.Second)
	}
}

// pass lets time go by, with small events that can fall inside a fault.
func (s *schedule) pass(span time.Duration) {
	for range span / time.Second {
		next := time.After(time.Second)
		switch s.random.IntN(40) {
		case 0, 1:
			s.stepDown()
		case 2:
			c := pick(s, s.collectors...)
			s.say("restart collector: %s", c.name)
			c.restart.Store(true)
		}
		if s.eachSecond != nil {
			s.eachSecond()
		}
		<-next
	}
}

func (s *schedule) stepDown() {
	replicated := map[string]*testbed.Client{}
	for name, o := range s.streams.origins {
		if o.Replicas > 1 {
			replicated[name] = o.client
		}
	}
	for name, c := range s.streams.copies {
		if c.Replicas > 1 {
			replicated[name] = c.client
		}
	}
	name, from := pick(s, slices.Sorted(maps.Keys(replicated))...), time.Now()
	s.say("step down %s", name)
	// It fails when another fault has taken the leader already.
	_, _ = replicated[name].Conn.Request("$JS.API.STREAM.LEADER.STEPDOWN."+name, nil, time.Second)
	s.faults = append(s.faults, fault{from: from, to: time.Now().Add(prompt), stream: name})
}

// awaitContact paces the schedule by the servers' own word, which no score rests on. Then it gives
// each link a message, whose arrival shows that even an idle link is well again.
func (s *schedule) awaitContact() {
	const longestBackOff = 90 * time.Second
	giveUp := time.Now().Add(longestBackOff)
	for _, c := range s.streams.copies {
		for !c.inContact() && time.Now().Before(giveUp) {
			time.Sleep(200 * time.Millisecond)
		}
	}
	time.Sleep(prompt)
	for _, o := range s.streams.origins {
		o.publish("a")
	}
}

func (c *copied) inContact() bool {
	info, err := c.info()
	if err != nil {
		return false
	}
	links := slices.DeleteFunc(append(info.Sources, info.Mirror), func(l *jetstream.StreamSourceInfo) bool {
		return l == nil || l.Active < 0 || l.Active > 2*time.Second
	})
	return len(links) == len(c.links())
}
