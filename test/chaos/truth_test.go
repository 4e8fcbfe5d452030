//go:build chaos

package chaos_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// prompt is the longest that a message takes on a link that is well.
const prompt = time.Second

// feed is the truth about one origin's messages in one copy, however many links lie between.
type feed struct {
	copy     *copied
	messages []owed
	// faults are those that can touch it.
	faults []fault
	// keeps is the origin's max_age.
	keeps time.Duration
}

// owed is a publish that a copy should come to hold.
type owed struct {
	*publish
	// lost is true if the copy never held it.
	lost bool
	// passedAt is the copy's sequence at which it held the message, or the next one that it did.
	passedAt uint64
	// passedBy is when a poll first showed that. It is zero for never.
	passedBy time.Time
}

func (m *owed) cameAtOnce() bool { return !m.passedBy.IsZero() && m.passedBy.Sub(m.sent) <= prompt }

type linkName struct{ stream, origin string }

// readBack reads every message of every copy, and gives each link's feeds.
func (s *streams) readBack(t *testing.T, faults []fault) map[linkName][]*feed {
	t.Helper()
	links := map[linkName][]*feed{}
	for name, c := range s.copies {
		held := c.holdings(t)
		var follow func(link *jetstream.StreamSource, path []string) []*feed
		follow = func(link *jetstream.StreamSource, path []string) (feeds []*feed) {
			path = append(slices.Clone(path), link.Name)
			if o := s.origins[link.Name]; o != nil {
				touching := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.stream != "" && !slices.Contains(path, f.stream) })
				return []*feed{newFeed(o, link.FilterSubject, c, held, touching)}
			}
			for _, upstream := range s.copies[link.Name].links() {
				feeds = append(feeds, follow(upstream, path)...)
			}
			return feeds
		}
		for _, link := range c.links() {
			links[linkName{name, link.Name}] = follow(link, []string{name})
		}
	}
	backdateFaults(links)
	return links
}

// backdateFaults lets an idle feed share what the busy ones show: the wire can stall by itself just before a fault.
func backdateFaults(links map[linkName][]*feed) {
	began := map[time.Time]time.Time{}
	busy := links[linkName{"M_ONE", "ONE"}][0]
	for _, one := range busy.faults {
		began[one.from] = one.from
		sent := sort.Search(len(busy.messages), func(i int) bool { return busy.messages[i].sent.After(one.from) })
		for _, m := range slices.Backward(busy.messages[:sent]) {
			if m.cameAtOnce() || one.from.Sub(m.sent) > 2*heartbeat {
				break
			}
			began[one.from] = m.sent
		}
	}
	for _, feeds := range links {
		for _, f := range feeds {
			for i, one := range f.faults {
				f.faults[i].mayBeFrom = cmp.Or(began[one.from], one.from)
			}
		}
	}
}

func newFeed(o *origin, filter string, c *copied, held map[string]uint64, faults []fault) *feed {
	f := &feed{copy: c, faults: faults, keeps: o.MaxAge}
	next, lost := uint64(math.MaxUint64), 0
	for _, p := range slices.Backward(o.acked) {
		if filter != "" && p.subject != filter {
			continue
		}
		seq, found := held[p.id]
		if o.MaxMsgsPerSubject > 0 {
			// A bucket's mirror replaces values too, and keeps the origin's sequences.
			seq, found = p.seq, true
		}
		if found {
			next = min(next, seq)
		} else {
			lost++
		}
		m := owed{publish: p, lost: !found, passedAt: next}
		if c.Mirror != nil && c.Mirror.Name == o.Name {
			// A mirror can skip a sequence before it has a later message.
			m.passedAt = p.seq
		}
		if at := sort.Search(len(c.polls), func(i int) bool { return c.polls[i].lastSeq >= m.passedAt }); at < len(c.polls) {
			m.passedBy = c.polls[at].answered
		}
		f.messages = append(f.messages, m)
	}
	slices.Reverse(f.messages)
	if lost > 0 {
		fmt.Printf("%s never held %d of %s's %d messages\n", c.Name, lost, o.Name, len(f.messages))
	}
	return f
}

// oldestLacking is the first message that was acknowledged before a gather, and not passed after it.
// One that was lost counts until the copy passes it, or is in contact with nothing left to copy.
func (f *feed) oldestLacking(g gather) *owed {
	polls := f.copy.polls
	at := sort.Search(len(polls), func(i int) bool { return !polls[i].asked.Before(g.ended) })
	if at == len(polls) {
		return nil
	}
	first := sort.Search(len(f.messages), func(i int) bool { return f.messages[i].passedAt > polls[at].lastSeq })
	broken := slices.ContainsFunc(f.faults, func(one fault) bool { return one.from.Before(g.began) && one.to.After(g.ended) })
	for i := first; i < len(f.messages) && f.messages[i].acked.Before(g.began); i++ {
		if m := &f.messages[i]; !m.lost || broken && !m.deleted {
			return &f.messages[first]
		}
	}
	return nil
}

// trouble is the longest that the feed can have been unwell: since the last message that came at once
// if a slow one followed it, or else since the first fault after it.
func (f *feed) trouble(at time.Time) time.Duration {
	var well, since time.Time
	sent := sort.Search(len(f.messages), func(i int) bool { return f.messages[i].sent.After(at) })
	for _, m := range slices.Backward(f.messages[:sent]) {
		if !m.lost && m.cameAtOnce() {
			if well = m.sent; !since.IsZero() {
				since = well
			}
			break
		}
		since = m.sent
	}
	for _, one := range f.faults {
		if one.to.After(well) && one.from.Before(at) && (since.IsZero() || one.mayBeFrom.Before(since)) {
			since = one.mayBeFrom
		}
	}
	switch {
	case since.IsZero():
		return 0
	case since.Before(well):
		return at.Sub(well)
	default:
		return at.Sub(since)
	}
}

// worstTrouble is the most that any of the feeds had in a span.
func worstTrouble(feeds []*feed, from, to time.Time) (worst time.Duration) {
	for _, f := range feeds {
		for at := to; !at.Before(from); at = at.Add(-100 * time.Millisecond) {
			worst = max(worst, f.trouble(at))
		}
	}
	return worst
}

// lostAny reports whether any of the feeds lost a message for which counts is true.
func lostAny(feeds []*feed, counts func(*owed) bool) bool {
	for _, f := range feeds {
		for i := range f.messages {
			if m := &f.messages[i]; m.lost && counts(m) {
				return true
			}
		}
	}
	return false
}

// outlivedOrigin reports whether a message has lately been on its way for about as long as its origin kept it.
func outlivedOrigin(feeds []*feed, at time.Time) bool {
	return slices.ContainsFunc(feeds, func(f *feed) bool {
		return f.keeps > 0 && slices.ContainsFunc(f.messages, func(m owed) bool {
			return m.passedBy.Sub(m.sent) >= f.keeps-interval && m.passedBy.Before(at) && at.Sub(m.passedBy) < lossWarning
		})
	})
}
