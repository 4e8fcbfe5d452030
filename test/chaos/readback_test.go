//go:build chaos

package chaos_test

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// readBack reads every message of every copy, and gives the truth about each link.
func (s *streams) readBack(t *testing.T, faults []fault) map[linkName]truth {
	t.Helper()
	for _, o := range s.origins {
		o.applyLimits()
	}
	links := map[linkName]truth{}
	for _, c := range s.copies {
		held := c.holdings(t)
		if c.Mirror != nil && c.edge == "" {
			held = c.beforeOverwriting(s.origins[c.Mirror.Name], held)
		}
		for _, link := range c.links() {
			last := hop{c, link}
			for _, way := range s.waysTo(last) {
				links[last.name()] = append(links[last.name()], s.newFeed(way, held, faults))
			}
		}
	}
	backdateFaults(links, links[s.busiest])
	return links
}

// beforeOverwriting is for a mirror on 2.10, which goes back and writes a wiped origin's new history over the old.
// What it has then cannot be read back, so it is taken to have stopped there, and is owed all that follows.
func (c *copied) beforeOverwriting(o *origin, held map[string]uint64) map[string]uint64 {
	if o == nil || len(o.wipes()) == 0 {
		return held
	}
	wipedAt, reached, wentBack := o.wipes()[0].from, uint64(0), false
	for _, one := range c.polls {
		if one.answered.After(wipedAt) && one.lastSeq < reached {
			wentBack = true
			break
		}
		reached = one.lastSeq
	}
	if !wentBack {
		return held
	}
	var stopped bool
	for i := range c.polls {
		stopped = stopped || c.polls[i].lastSeq == reached
		if stopped {
			c.polls[i].lastSeq = reached
		}
	}
	held = map[string]uint64{}
	for _, p := range o.acked {
		if !p.acked.After(wipedAt) && p.seq <= reached {
			held[p.id] = p.seq
		}
	}
	return held
}

// hop is one link, with its copy.
type hop struct {
	copy *copied
	link *jetstream.StreamSource
}

func (h hop) originEdge() string {
	if h.link.External == nil {
		return ""
	}
	return edgeIn(h.link.External.APIPrefix)
}

// originKey is what the link's origin is filed under.
func (h hop) originKey() string { return path.Join(h.originEdge(), h.link.Name) }

func (h hop) name() linkName {
	return linkName{h.copy.Name, h.link.Name, cmp.Or(h.copy.edge, h.originEdge())}
}

// waysTo gives each chain of links that ends with this one and starts at an origin, last link first.
func (s *streams) waysTo(last hop) (ways [][]hop) {
	upstream := s.copies[last.originKey()]
	if upstream == nil {
		return [][]hop{{last}}
	}
	for _, link := range upstream.links() {
		for _, way := range s.waysTo(hop{upstream, link}) {
			ways = append(ways, append([]hop{last}, way...))
		}
	}
	return ways
}

func (s *streams) newFeed(way []hop, held map[string]uint64, faults []fault) *feed {
	c, first := way[0].copy, way[len(way)-1]
	o, edge := s.origins[first.originKey()], way[0].name().edge
	f := &feed{polls: c.polls, allowance: s.allowances[edge], replicated: o.Replicas > 1}
	touched := []string{"", o.Name}
	for _, h := range way {
		touched = append(touched, h.copy.Name)
		f.elections = append(f.elections, h.copy.elections()...)
		f.source = f.source || h.copy.Mirror == nil
		f.filtered = f.filtered || h.link.FilterSubject != ""
		f.shared = f.shared || len(h.copy.Sources) > 1
	}
	f.faults = slices.DeleteFunc(slices.Clone(faults), func(one fault) bool {
		elsewhere := one.edges != nil && !slices.Contains(one.edges, edge)
		return elsewhere || !slices.Contains(touched, one.stream)
	})
	for _, wipe := range o.wipes() {
		f.wipes, f.faults = append(f.wipes, wipe.from), append(f.faults, fault{from: wipe.from, to: wipe.to})
	}

	keepsSequences := c.Mirror != nil && len(way) == 1 && len(f.wipes) == 0
	f.messages = owedBy(o, first.link.FilterSubject, held, keepsSequences)
	for i := range f.messages {
		m := &f.messages[i]
		at := sort.Search(len(c.polls), func(i int) bool { return c.polls[i].lastSeq >= m.passedAt })
		if at < len(c.polls) {
			m.passedBy = c.polls[at].answered
		}
		if m.lost {
			f.lost = append(f.lost, m)
		}
	}
	removes := slices.ContainsFunc(o.acked, func(p *publish) bool { return !p.droppedAt.IsZero() })
	f.keepsAll = !removes && o.MaxMsgsPerSubject == 0 && len(f.wipes) == 0
	if len(f.lost) > 0 {
		fmt.Printf("%s never held %d of %s's %d messages, the first sent at %s\n",
			c.Name, len(f.lost), first.originKey(), len(f.messages), f.lost[0].sent.Format(clockFormat))
	}
	if held != nil && !f.filtered && len(f.wipes) == 0 {
		unacknowledged := f.lostUnacknowledged(held)
		for _, m := range unacknowledged {
			fmt.Printf("%s never held sequences that %s gave to unacknowledged publishes, before %s\n", c.Name, first.originKey(), m.acked.Format(clockFormat))
		}
		f.lost = append(f.lost, unacknowledged...)
	}
	return f
}

// lostUnacknowledged finds where the origin stored more publishes without an answer than the copy holds.
// Like a deleted message, they may be reported as skipped, and need not be.
func (f *feed) lostUnacknowledged(held map[string]uint64) (lost []*owed) {
	for i := 1; i < len(f.messages); i++ {
		before, after := f.messages[i-1], f.messages[i]
		missing := int(after.seq-before.seq) - 1
		for _, id := range after.unanswered {
			if held[id] > 0 {
				missing--
			}
		}
		if missing > 0 {
			lost = append(lost, &owed{publish: &publish{sent: before.acked, acked: after.acked, deleted: true}, lost: true, passedBy: after.passedBy})
		}
	}
	return lost
}

// owedBy lists the origin's messages that pass the filter, each with its place in a copy that holds held.
func owedBy(o *origin, filter string, held map[string]uint64, keepsSequences bool) (messages []owed) {
	next := uint64(math.MaxUint64)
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
		}
		m := owed{publish: p, lost: !found, passedAt: next}
		if keepsSequences {
			// A mirror can skip a sequence before it has a later message.
			m.passedAt = p.seq
		}
		messages = append(messages, m)
	}
	slices.Reverse(messages)
	return messages
}

// wipes gives the times between two publishes in which the origin's sequences started again.
func (o *origin) wipes() (found []period) {
	for i := 1; i < len(o.acked); i++ {
		if o.acked[i].seq <= o.acked[i-1].seq {
			found = append(found, period{o.acked[i-1].acked, o.acked[i].acked})
		}
	}
	return found
}

// applyLimits works out from the origin's config when it can have dropped each message.
func (o *origin) applyLimits() {
	for i, p := range o.acked {
		switch {
		case o.Retention != jetstream.LimitsPolicy:
			p.droppedAt = p.sent
		case o.MaxAge > 0:
			p.droppedAt = p.sent.Add(o.MaxAge)
		case o.MaxMsgs > 0 && i+int(o.MaxMsgs) < len(o.acked):
			p.droppedAt = o.acked[i+int(o.MaxMsgs)].sent
		}
	}
}

// elections gives the times between two polls in which the copy changed its leader, or had none.
func (c *copied) elections() (found []period) {
	for i := 1; i < len(c.polls); i++ {
		before, after := c.polls[i-1], c.polls[i]
		if before.leader != after.leader || after.asked.Sub(before.answered) > prompt {
			found = append(found, period{before.asked, after.answered})
		}
	}
	return found
}

// backdateFaults lets an idle feed share what the busy ones show: on 2.10 the wire can stall by itself before a fault.
func backdateFaults(links map[linkName]truth, busiest truth) {
	began := map[time.Time]time.Time{}
	for _, busy := range busiest {
		for _, one := range busy.faults {
			sent := sort.Search(len(busy.messages), func(i int) bool { return busy.messages[i].sent.After(one.from) })
			for _, m := range slices.Backward(busy.messages[:sent]) {
				if m.cameAtOnce() {
					break
				}
				began[one.from] = m.sent
			}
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
