//go:build chaos

package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

// fault is a span in which something was broken on purpose.
type fault struct {
	from, to time.Time
	// mayBeFrom is earlier than from if messages were slow by then.
	mayBeFrom time.Time
	// stream is empty unless the fault touches only that one.
	stream string
}

// schedule breaks the estate. Its choices come from the seed alone.
type schedule struct {
	t          *testing.T
	estate     *testbed.Estate
	streams    *streams
	collectors []*collector
	random     *rand.Rand
	began      time.Time
	faults     []fault
}

func pick[T any](s *schedule, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *schedule) say(format string, args ...any) {
	fmt.Printf("%6.1fs  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

// run deals the kinds of fault like cards, so that none is left out, and lets the links recover after each.
func (s *schedule) run(span time.Duration) {
	primary, dr := s.estate.Primary, s.estate.DR
	kill, stop := (*testbed.Server).Kill, (*testbed.Server).Stop
	deck := []func() (mend func()){
		func() func() { return s.breakWire("cut", (*testbed.Proxy).Cut) },
		func() func() { return s.breakWire("cut", (*testbed.Proxy).Cut) },
		func() func() { return s.breakWire("freeze", (*testbed.Proxy).Freeze) },
		func() func() { return s.breakWire("throttle", func(p *testbed.Proxy) { p.Throttle(8 << 10) }) },
		func() func() { return s.endServers("kill", kill, primary, 1) },
		func() func() { return s.endServers("kill", kill, dr, 1) },
		func() func() { return s.endServers("stop", stop, pick(s, primary, dr), 1) },
		func() func() { return s.endServers("kill", kill, primary, 2) },
		func() func() { return s.endServers("kill", kill, dr, 2) },
	}
	s.pass(20 * time.Second)
	for turn := 0; time.Since(s.began) < span; turn++ {
		if turn%len(deck) == 0 {
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		from := time.Now()
		mend := deck[turn%len(deck)]()
		s.pass(time.Duration(4+s.random.IntN(22)) * time.Second)
		mend()
		s.faults = append(s.faults, fault{from: from, to: time.Now()})
		s.say("mended")
		s.awaitContact()
		s.say("in contact")
		s.pass(20 * time.Second)
	}
}

func (s *schedule) breakWire(what string, apply func(*testbed.Proxy)) (mend func()) {
	s.say("%s", what)
	s.estate.Each(apply)
	return func() { s.estate.Each((*testbed.Proxy).Restore) }
}

func (s *schedule) endServers(what string, end func(*testbed.Server), site *testbed.Site, count int) (mend func()) {
	ended := s.random.Perm(len(site.Servers))[:count]
	for _, i := range ended {
		s.say("%s %s", what, site.Servers[i].Name)
		end(site.Servers[i])
	}
	return func() {
		for _, i := range ended {
			site.Servers[i].Start()
		}
	}
}

// pass lets time go by, with small events that can fall inside a fault.
func (s *schedule) pass(span time.Duration) {
	edited := s.streams.origins["EDITED"]
	for range span / time.Second {
		next := time.After(time.Second)
		switch s.random.IntN(40) {
		case 0, 1:
			s.stepDown()
		case 2, 3, 4:
			edited.deleteRecent(s.random.IntN(3))
		case 5:
			s.say("purge EDITED")
			edited.edit(func(ctx context.Context, stream jetstream.Stream) error {
				return stream.Purge(ctx, jetstream.WithPurgeKeep(3))
			})
		case 6:
			c := pick(s, s.collectors...)
			s.say("restart collector: %s", c.name)
			c.restart.Store(true)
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

func (o *origin) edit(change func(context.Context, jetstream.Stream) error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if stream, err := o.client.JS.Stream(ctx, o.Name); err == nil {
		_ = change(ctx, stream) // A fault may refuse it.
	}
}

// deleteRecent deletes the newest message, or one so many before it.
func (o *origin) deleteRecent(back int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if back < len(o.acked) {
		victim := o.acked[len(o.acked)-1-back]
		victim.deleted = true
		o.edit(func(ctx context.Context, stream jetstream.Stream) error { return stream.DeleteMsg(ctx, victim.seq) })
	}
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
