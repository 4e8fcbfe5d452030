//go:build chaos

package chaos_test

import (
	"cmp"
	"context"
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
	fmt.Printf("%s %6.1fs  %s\n", time.Now().Format(clockFormat), time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

// card is one kind of fault.
type card struct {
	name  string
	apply func() (mend func())
	// severs is true if nothing at all passes between the sites.
	severs bool
}

func (s *schedule) deck() []card {
	primary, dr := s.estate.Primary, s.estate.DR
	kill, stop := (*testbed.Server).Kill, (*testbed.Server).Stop
	cut := card{name: "cut", apply: func() func() { return s.breakWire((*testbed.Proxy).Cut) }, severs: true}
	return []card{
		cut,
		cut,
		{name: "freeze", apply: func() func() { return s.breakWire((*testbed.Proxy).Freeze) }, severs: true},
		{name: "throttle", apply: func() func() { return s.breakWire(func(p *testbed.Proxy) { p.Throttle(8 << 10) }) }},
		{name: "kill-primary", apply: func() func() { return s.endServers(kill, primary, 1) }},
		{name: "kill-dr", apply: func() func() { return s.endServers(kill, dr, 1) }},
		{name: "stop", apply: func() func() { return s.endServers(stop, pick(s, primary, dr), 1) }},
		{name: "primary-quorum", apply: func() func() { return s.endServers(kill, primary, 2) }},
		{name: "dr-quorum", apply: func() func() { return s.endServers(kill, dr, 2) }},
		{name: "recreate", apply: s.recreateOrigin},
	}
}

// run deals the kinds of fault like cards, so that none is left out, and lets the links recover after each.
// If only names any kinds, it deals just those.
func (s *schedule) run(span time.Duration, only []string) {
	deck := slices.DeleteFunc(s.deck(), func(c card) bool { return len(only) > 0 && !slices.Contains(only, c.name) })
	require.NotEmpty(s.t, deck, "-faults names no kind of fault")
	s.pass(20 * time.Second)
	for turn := 0; turn < len(deck) || time.Since(s.began) < span; turn++ {
		if turn%len(deck) == 0 {
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		dealt, from := deck[turn%len(deck)], time.Now()
		s.say("%s", dealt.name)
		mend := dealt.apply()
		s.pass(time.Duration(4+s.random.IntN(22)) * time.Second)
		mend()
		s.faults = append(s.faults, fault{from: from, to: time.Now(), severs: dealt.severs})
		s.say("mended")
		s.awaitContact()
		s.say("in contact")
		s.pass(20 * time.Second)
	}
}

// recreateOrigin deletes a stream and makes it again. Half of the time its copies are cut off while it refills.
func (s *schedule) recreateOrigin() (mend func()) {
	o := s.streams.origins["RECREATED"]
	o.client.Delete(o.Name)
	o.client.Create(o.StreamConfig)
	if pick(s, true, false) {
		s.say("cut")
		return s.breakWire((*testbed.Proxy).Cut)
	}
	return func() {}
}

func (s *schedule) breakWire(apply func(*testbed.Proxy)) (mend func()) {
	s.estate.Each(apply)
	return func() { s.estate.Each((*testbed.Proxy).Restore) }
}

func (s *schedule) endServers(end func(*testbed.Server), site *testbed.Site, count int) (mend func()) {
	ended := s.random.Perm(len(site.Servers))[:count]
	for _, i := range ended {
		s.say("end %s", site.Servers[i].Name)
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
			edited.purge()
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

// purge removes all but the newest few messages.
func (o *origin) purge() {
	const keep = 3
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.acked[:max(0, len(o.acked)-keep)] {
		p.droppedAt = cmp.Or(p.droppedAt, time.Now())
	}
	o.edit(func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeKeep(keep))
	})
}

// deleteRecent deletes the newest message, or one so many before it.
func (o *origin) deleteRecent(back int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if back < len(o.acked) {
		victim := o.acked[len(o.acked)-1-back]
		victim.deleted, victim.droppedAt = true, cmp.Or(victim.droppedAt, time.Now())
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
