package verify_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
)

type (
	config  = snapshot.Config
	message = snapshot.Stored
)

func compare(t *testing.T, verifier *verify.Verifier, from, copied *stream) *verify.Result {
	t.Helper()
	link := &verdict.Verdict{Key: snapshot.LinkKey{LinkID: copied.config.Links[0].ID}}
	return verifier.Compare(t.Context(), copied, []verify.Link{{Verdict: link, Origin: from}})[0]
}

// summary gives the outcome, and all that is counted apart from the messages that are alike.
func summary(r *verify.Result) string {
	tallies := map[string]verify.Tally{
		"missing": r.Missing, "different": r.Different, "extra": r.Extra, "duplicated": r.Duplicated, "collided": r.Collided, "keys": r.RemovedKeys,
	}
	for rule, tally := range r.RemovedFromCopy {
		tallies[string(rule)] = tally
	}
	for rule, tally := range r.Undecided {
		tallies[string(rule)+"?"] = tally
	}
	parts := []string{r.Outcome().String()}
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		if tallies[name].Count > 0 {
			parts = append(parts, fmt.Sprint(name, tallies[name].First))
		}
	}
	for i, count := range []uint64{r.RemovedFromOrigin, r.Earlier, r.Pending} {
		if count > 0 {
			parts = append(parts, fmt.Sprint([]string{"archived=", "earlier=", "pending="}[i], count))
		}
	}
	return strings.Join(parts, " ")
}

// row's origin holds the sequences 1 to 5 unless it is given.
type row struct {
	why          string
	origin, copy *stream
	want         string
}

func check(t *testing.T, options verify.Options, rows []row) {
	t.Helper()
	for _, row := range rows {
		from := cmp.Or(row.origin, origin(1, 2, 3, 4, 5))
		assert.Equal(t, row.want, summary(compare(t, verify.New(options), from, row.copy)), row.why)
	}
}

func otherPayload(m *message) { m.Content[1] = 1 }

func TestWhatAComparisonFinds(t *testing.T) {
	check(t, verify.Options{}, []row{
		{"a mirror with every message", nil, mirror(1, 2, 3, 4, 5), "same"},
		{"a delete at the origin is not copied", origin(1, 2, 4), mirror(1, 2, 3, 4), "same archived=1"},
		{"a hole behind the position", nil, mirror(1, 3, 4, 5), "differs missing[2]"},
		{"the last message was passed, and is gone", nil, source(1, 2, 3, 4, 5).without(5), "differs missing[5]"},
		{"another payload under one sequence", nil, mirror(1, 2, 3, 4, 5).edit(otherPayload, 4), "differs different[4]"},
		{"a mirror keeps timestamps too", nil, mirror(1, 2, 3, 4, 5).edit(func(m *message) { m.Time++ }, 1), "differs different[1]"},
		{"and TTLs", nil, mirror(1, 2, 3, 4, 5).edit(func(m *message) { m.TTL = time.Hour }, 1), "differs different[1]"},
		{"a mirror past its origin's end", nil, mirror(1, 2, 3, 4, 5, 6), "has_more extra[6]"},
		{"a source among another writer's messages", nil, source(1, 0, 2, 3, 4, 0, 5), "same"},
		{"those do not make up for one that it lacks", nil, source(1, 0, 3, 4, 5), "differs missing[2]"},
		{"what has not arrived was not compared", nil, mirror(1, 2), "unknown pending=3"},
		{"nor is a copy that has nothing the same", nil, source(), "unknown pending=5"},
		{"two empty streams are", origin(), mirror(), "same"},
		{"what the filter leaves out is not pending", origin(1, 2, 4), source(1).set(func(c *config) {
			c.Links[0].Transforms = []snapshot.Transform{{Source: "o.a"}}
		}), "same"},
	})
}

func TestASourceThatStartsAgain(t *testing.T) {
	history := func(id string) func(*message) { return func(m *message) { m.From.OriginID = id } }
	narrower := func(m *message) { m.From.EarlierFilter = true }
	check(t, verify.Options{}, []row{
		{"it took a message twice", nil, source(1, 2, 2, 3, 4, 5), "has_more duplicated[2]"},
		{"a second run brings what a narrower filter left out", nil, source(1, 3, 5, 1, 2, 3, 4, 5).edit(narrower, 1, 2, 3), "has_more duplicated[1 3 5]"},
		{"the two runs together hold each message once", nil, source(1, 3, 5, 2, 4).edit(narrower, 1, 2, 3), "same"},
		{"a link to the same origin that was removed left its messages in between", origin(1, 2, 3, 4, 5),
			source(3, 2, 5, 4).edit(narrower, 2, 4).set(func(c *config) {
				c.Links[0].Transforms = []snapshot.Transform{{Source: "o.a"}, {Source: "o.c"}}
			}), "differs missing[1] earlier=2"},
		{"neither run holds one", nil, source(1, 3, 1, 2, 3, 5).edit(narrower, 1, 2), "differs duplicated[1 3] missing[4]"},
		{"an earlier origin's messages are not this one's", origin(1, 2),
			source(1, 2, 3, 1, 2).edit(otherPayload, 1, 2, 3).edit(history("old"), 1, 2, 3).edit(history("new"), 4, 5), "same earlier=3"},
		{"nor do they make up for this one's, however alike", origin(1, 2, 3),
			source(1, 2, 1, 3).edit(history("old"), 1, 2).edit(history("new"), 3, 4), "differs missing[2] earlier=2"},
		{"only the earlier origin's messages are left", origin(1, 2),
			source(1, 2, 3, 1, 2).edit(otherPayload, 1, 2, 3).edit(history("old"), 1, 2, 3).without(4, 5), "differs missing[1 2] earlier=3"},
		{"the source has yet to notice", origin(1, 2),
			source(1, 2, 3).edit(otherPayload, 1, 2, 3).edit(history("old"), 1, 2, 3), "differs different[1 2] extra[3]"},
		{"replicas disagree on the identity", nil, source(1, 2, 3, 4, 5).edit(history("other"), 1, 2, 3, 4).without(5), "differs missing[5]"},
		{"an identity that appears with an upgrade is no new origin", nil, source(1, 2, 3, 4, 5).edit(history("new"), 4, 5), "same"},
		{"a source that went on into another history", nil, source(1, 2, 3, 4, 5).edit(otherPayload, 1, 2), "differs different[1 2]"},
	})
}

func TestOnlyARuleThatRemovedAMessageExcusesIt(t *testing.T) {
	ttl := func(d time.Duration) func(*message) { return func(m *message) { m.TTL = d } }
	withTTL := func(d time.Duration) *stream { return origin(1, 2).edit(ttl(d), 1) }
	ttls := func(c *config) { c.MessageTTLs = true }
	maxAge := func(c *config) { c.MaxAge = 98*time.Minute - time.Second }
	maxMessages := func(n uint64) func(*config) { return func(c *config) { c.MaxMessages = n } }
	maxBytes := func(n uint64) func(*config) { return func(c *config) { c.MaxBytes = n * messageBytes } }
	perSubject := func(n uint64) func(*config) { return func(c *config) { c.Replaces, c.MaxPerSubject = true, n } }
	rollups := func(c *config) { c.Replaces, c.Rollups = true, true }
	rollup := func(kind snapshot.Rollup) func(*message) { return func(m *message) { m.Rollup = kind } }
	consumed := func(consumers ...snapshot.Delivery) func(*stream) {
		return func(s *stream) { s.config.Retention, s.consumers = snapshot.Interest, consumers }
	}
	check(t, verify.Options{}, []row{
		{"a TTL that has run out", withTTL(time.Hour), mirror(2).set(ttls), "same message_ttl[1]"},
		{"one that has not", withTTL(2 * time.Hour), mirror(2).set(ttls), "differs missing[1]"},
		{"one that the copy does not obey", withTTL(time.Hour), mirror(2), "differs missing[1]"},
		{"one that the copy raised", withTTL(time.Hour), source(2).set(ttls).set(func(c *config) { c.MarkerTTL = 2 * time.Hour }), "differs missing[1]"},
		{"max_age takes only what is old enough", nil, mirror(4, 5).set(maxAge), "differs max_age[1 2] missing[3]"},
		{"and not what never expires", withTTL(snapshot.NeverExpires), mirror(2).set(maxAge), "differs missing[1]"},
		{"a source counts age from when it stored a message", nil,
			source(1, 2, 3, 4, 5).without(1).set(maxAge).with(func(s *stream) { s.created = stampOf(50) }), "differs missing[1]"},
		{"a copy that is at max_msgs", nil, mirror(4, 5).set(maxMessages(2)), "same max_msgs[1 2 3]"},
		{"it takes nothing from the middle", nil, mirror(2, 4, 5).set(maxMessages(3)), "differs max_msgs[1] missing[3]"},
		{"a limit that never bound", nil, mirror(4, 5).set(maxMessages(9)), "differs missing[1 2 3]"},
		{"a purge took the last three, and the limit may have taken the rest", nil,
			source(1, 2, 3, 4, 5).without(1, 2, 3, 4, 5).set(maxMessages(3)), "differs max_msgs?[1 2] missing[3 4 5]"},
		{"a stream that discards new messages drops no old one", nil,
			mirror(4, 5).set(maxMessages(2)).set(func(c *config) { c.DiscardNew = true }), "differs missing[1 2 3]"},
		{"a copy that is at max_bytes", nil, mirror(4, 5).set(maxBytes(2)), "same max_bytes[1 2 3]"},
		{"one that has room again", nil, mirror(4, 5).set(maxBytes(3)), "unknown max_bytes?[1 2 3]"},
		{"one that always had", nil, mirror(4, 5).set(maxBytes(6)), "differs missing[1 2 3]"},
		{"a large message took the small ones before it along", origin(1, 2, 3).edit(func(m *message) { m.Size = 500 }, 2),
			mirror(3).set(maxBytes(6)), "same max_bytes[1 2]"},
		{"a message above max_msg_size", origin(1, 2).edit(func(m *message) { m.Size = 500 }, 1),
			mirror(2).set(func(c *config) { c.MaxMessageSize = 499 }), "same max_msg_size[1]"},
		{"later values of a subject", nil, source(1, 2, 3, 4, 5).without(1, 2, 3).set(perSubject(1)), "same max_msgs_per_subject[1 2 3]"},
		{"too few of them", nil, mirror(3, 4, 5).set(perSubject(2)), "differs max_msgs_per_subject[1] missing[2]"},
		{"an older one is still there", origin(1, 3, 5, 7), mirror(1, 5, 7).set(perSubject(3)), "differs missing[3]"},
		{"a rollup of one subject", origin(1, 2, 3).edit(rollup(snapshot.RollupSubject), 3),
			mirror(3).edit(rollup(snapshot.RollupSubject), 3).set(rollups), "differs missing[2] rollup[1]"},
		{"a rollup of all", nil, mirror(4, 5).edit(rollup(snapshot.RollupAll), 4).set(rollups), "same rollup[1 2 3]"},
		{"a rollup that the copy does not obey", nil, mirror(4, 5).edit(rollup(snapshot.RollupAll), 4).set(perSubject(9)), "differs missing[1 2 3]"},
		{"rollups that are only allowed", nil, mirror(4, 5).set(rollups), "differs missing[1 2 3]"},
		{"a consumer was sent them", nil, mirror(3, 4, 5).with(consumed(snapshot.Delivery{Name: "c", Sent: 2, Reached: 2})), "same consumed[1 2]"},
		{"it passed them, and was sent none", nil, mirror(3, 4, 5).with(consumed(snapshot.Delivery{Name: "c", Reached: 2})), "differs missing[1 2]"},
		{"it takes another subject", nil, mirror(3, 4, 5).with(consumed(snapshot.Delivery{Name: "c", Filters: []string{"o.b"}, Sent: 2, Reached: 4})),
			"differs consumed[2] missing[1]"},
		{"the user may not see consumers", nil, mirror(3, 4, 5).with(consumed()).with(func(s *stream) { s.consumersErr = errDenied }), "unknown consumed?[1 2]"},
		{"there is no consumer", nil, mirror(3, 4, 5).with(consumed()), "differs missing[1 2]"},
	})
}

func TestADuplicateWindow(t *testing.T) {
	oneID := func(m *message) { m.ID = 7 }
	resent := func(m *message) { m.Payload = published(1).Payload }
	window := func(d time.Duration) func(*config) { return func(c *config) { c.DuplicateWindow = d } }
	check(t, verify.Options{}, []row{
		{"the same message came again", origin(1, 2, 3, 4).edit(oneID, 1, 3).edit(resent, 3),
			source(1, 2, 4).edit(oneID, 1).set(window(time.Hour)), "same duplicate_window[3]"},
		{"as the origin's last, it leaves the position short", origin(1, 2, 3).edit(oneID, 1, 3).edit(resent, 3),
			source(1, 2).edit(oneID, 1).set(window(time.Hour)), "same duplicate_window[3]"},
		{"the window had passed", origin(1, 2, 3, 4).edit(oneID, 1, 3).edit(resent, 3),
			source(1, 2, 4).edit(oneID, 1).set(window(time.Minute)), "differs missing[3]"},
		{"another message had the id, so this one is lost", origin(1, 2, 3, 4).edit(oneID, 1, 3),
			source(1, 2, 4).edit(oneID, 1).set(window(time.Hour)), "differs collided[3] missing[3]"},
		{"no other had it", origin(1, 2, 3).edit(oneID, 2), source(1, 3).set(window(time.Hour)), "differs missing[2]"},
	})
}

func TestAKeyThatTheOriginRemoved(t *testing.T) {
	bucket := func(s *stream) {
		for i := range s.messages {
			s.messages[i].Subject = "$KV." + s.messages[i].Subject
		}
		for i := range s.config.Links {
			s.config.Links[i].ID.Origin = "KV_o"
		}
	}
	check(t, verify.Options{}, []row{
		{"the copy serves it", origin(2).with(bucket), mirror(1, 2).with(bucket), "differs keys[1]"},
		{"an archive may keep it", origin(2), mirror(1, 2), "same archived=1"},
		{"an old value is not served", origin(2, 3).with(bucket), mirror(1, 2, 3).with(bucket), "same archived=1"},
		{"a new value is on its way", origin(2, 3).with(bucket), mirror(1, 2).with(bucket), "unknown archived=1 pending=1"},
		{"a marker says that it is gone", origin(2).with(bucket), mirror(1, 2).with(bucket).edit(func(m *message) { m.Tombstone = true }, 1), "same archived=1"},
		{"the copy is about to expire it too", origin(2).with(bucket),
			mirror(1, 2).with(bucket).set(func(c *config) { c.MaxAge = 99*time.Minute + time.Second }), "same archived=1"},
	})
}

func TestOnlyTheLastFew(t *testing.T) {
	var long []uint64
	for seq := range uint64(90) {
		long = append(long, seq+1)
	}
	untold := func(s *stream) { s.position = 0 }
	check(t, verify.Options{Last: 2}, []row{
		{"an older hole is out of range", nil, mirror(1, 2, 5), "differs missing[4]"},
		{"so it is for a source", origin(long...), source(long...).without(88, 89), "differs missing[89]"},
		{"they count back from the position", nil, mirror(1, 3), "differs missing[2] pending=2"},
		{"before 2.15 the last message tells that", origin(long...), source(long[:80]...).without(78, 79).with(untold), "differs missing[79] pending=10"},
		{"the range holds nothing to compare", origin(1, 5).without(5), mirror(1, 5), "unknown archived=1"},
	})
}

func TestACopyThatCatchesUpMeanwhile(t *testing.T) {
	arriving := func(from *stream, seqs ...uint64) *stream {
		return mirror(1, 2).with(func(s *stream) {
			s.onStream = func(reading int) {
				if reading == 3 {
					later := mirror(append([]uint64{1, 2}, seqs...)...)
					s.messages, s.lastSeq = later.messages, later.lastSeq
					from.without(3)
				}
			}
		})
	}
	first, second := origin(1, 2, 4), origin(1, 2, 3, 4)
	check(t, verify.Options{Wait: time.Minute}, []row{
		{"what was published after the start is not extra", first, arriving(first, 4, 5), "same"},
		{"the origin removed a message before it was sent", second, arriving(second, 4), "same"},
	})
}

func TestAFailedRequest(t *testing.T) {
	failing := func(err error, times int) *stream {
		return origin(1, 2).with(func(s *stream) {
			s.fail = func(request int) error {
				if request <= times {
					return err
				}
				return nil
			}
		})
	}
	remade := origin(1, 2).with(func(s *stream) { s.onStream = func(reading int) { s.created = snapshot.Stamp(reading) } })
	check(t, verify.Options{Retry: time.Minute}, []row{
		{"an election is waited for", failing(errNoLeader, 2), mirror(1, 2), "same"},
		{"a denial is not", failing(errDenied, 1), mirror(1, 2), "unknown"},
		{"an origin that was made again meanwhile vouches for nothing", remade, mirror(1, 2), "unknown"},
	})

	verifier := verify.New(verify.Options{Retry: time.Millisecond})
	dead, alsoDead := failing(errNoLeader, 100), failing(errNoLeader, 100)
	require.ErrorIs(t, compare(t, verifier, dead, mirror(1, 2)).Err, errNoLeader)
	require.ErrorIs(t, compare(t, verifier, alsoDead, mirror(1, 2)).Err, errNoLeader)
	assert.Equal(t, []int{2, 1}, []int{dead.requests, alsoDead.requests}, "a dead site is waited for only once")
}

func TestOneOriginsFailureCostsOnlyItsLink(t *testing.T) {
	copied := source(1, 2)
	copied.config.Links = append(copied.config.Links, snapshot.LinkConfig{ID: snapshot.LinkID{Kind: snapshot.Source, Origin: "DENIED"}})
	denied := origin(1).with(func(s *stream) { s.fail = func(int) error { return errDenied } })
	var links []verify.Link
	for i, from := range []*stream{origin(1, 2), denied} {
		links = append(links, verify.Link{Verdict: &verdict.Verdict{Key: snapshot.LinkKey{LinkID: copied.config.Links[i].ID}}, Origin: from})
	}
	results := verify.New(verify.Options{}).Compare(t.Context(), copied, links)
	assert.Equal(t, []string{"same", "unknown"}, []string{summary(results[0]), summary(results[1])})
}

func TestARemovedLinksMessagesDoNotSendTheComparisonBack(t *testing.T) {
	var seqs, swapped, evenPlaces []uint64
	for seq := uint64(1); seq < 80; seq += 2 {
		seqs, swapped, evenPlaces = append(seqs, seq+1, seq+2), append(swapped, seq+2, seq+1), append(evenPlaces, seq+1)
	}
	from := origin(seqs...)
	copied := source(swapped...).edit(func(m *message) { m.From.EarlierFilter = true }, evenPlaces...).set(func(c *config) {
		c.Links[0].Transforms = []snapshot.Transform{{Source: "o.a"}, {Source: "o.c"}}
	})
	assert.Equal(t, "same earlier=40", summary(compare(t, verify.New(verify.Options{}), from, copied)))
	assert.LessOrEqual(t, from.requests, len(seqs))
}
