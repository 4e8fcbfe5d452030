package failover_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed/watch"
)

var (
	histories = flag.Uint64("histories", 6, "how many random histories verify is given")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first history")
)

// truth is a plain comparison of what one origin and the copy hold, by payload.
type truth struct {
	owed, archived, earlier int
	// Of what the copy lacks, excused have a witness in the copy, and the others have none.
	excused, unexplained []int
}

func (h *history) truth(o *randomOrigin) (found truth) {
	held, atOrigin := payloadsOf(h.holdings(copyName)), payloadsOf(h.holdings(o.Name))
	for _, payload := range held {
		switch p := h.published[payload]; {
		case p.origin != o:
		case p.life < o.life:
			found.earlier++
		case !slices.Contains(atOrigin, payload):
			found.archived++
		}
	}
	for _, payload := range atOrigin {
		p := h.published[payload]
		if p.storedAs == "" {
			continue
		}
		found.owed++
		if slices.Contains(held, payload) {
			continue
		}
		if h.hasWitness(p, held) {
			found.excused = append(found.excused, p.seq)
		} else {
			found.unexplained = append(found.unexplained, p.seq)
		}
	}
	return found
}

// hasWitness reports whether what the copy holds leaves no room for the message. It knows the true order, which verify does not.
func (h *history) hasWitness(p *publication, held []string) bool {
	var later, laterOfSubject int64
	for _, payload := range held {
		other := h.published[payload]
		if other.order < p.order {
			continue
		}
		later++
		rollsUp := other.rollup == "all"
		if other.storedAs == p.storedAs {
			laterOfSubject++
			rollsUp = other.rollup != ""
		}
		if rollsUp && h.copy.AllowRollup {
			return true
		}
	}
	reaches := func(count, limit int64) bool { return limit > 0 && count >= limit }
	// The test leaves a copy with max_bytes either as the limit left it, or with room for more than any one message.
	full := h.copy.MaxBytes > 0 && int64(len(held)) == later && h.removedByHand == nil
	return h.copy.MaxAge > 0 || full || reaches(later, h.copy.MaxMsgs) || reaches(laterOfSubject, h.copy.MaxMsgsPerSubject)
}

func (h *history) verifyAll() map[string]comparison {
	out, _ := watch.Command(h.t, slices.Concat(args("verify", "--all", "--rate", "0", "--json"), h.users())...).Output()
	var found verification
	assert.NoError(h.t, json.Unmarshal(out, &found))
	byOrigin := map[string]comparison{}
	for _, link := range found.Links {
		byOrigin[link.Origin] = link
	}
	return byOrigin
}

func TestVerifyMatchesAPlainComparisonOfRandomHistories(t *testing.T) {
	t.Parallel()
	needs(t, 15)
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			steps, remakeAt := 40+h.random.IntN(120), -1
			if h.copy.Mirror == nil && h.oneIn(4) {
				remakeAt = h.random.IntN(steps)
			}
			for step := range steps {
				if h.step(); step == remakeAt {
					h.remake(oneOf(h, h.origins...))
				}
			}
			h.settle()
			h.checkAtRest("as the rules left it")
			h.checkWhileBusy()
			h.settle()
			h.removedByHand = h.remove(copyName, 3)
			h.checkAtRest("after deletes at the copy")
		})
	}
}

func (h *history) checkAtRest(when string) {
	found := h.verifyAll()
	require.Len(h.t, found, len(h.origins))
	nothingCompared := !slices.ContainsFunc(h.origins, func(o *randomOrigin) bool { return h.truth(o).owed > 0 })
	for _, o := range h.origins {
		want, link := h.truth(o), found[o.Name]
		about := fmt.Sprintf("%s, %s\nwant %+v\nhave %+v\ncopy %s", when, o.Name, want, link, h.describe())
		assert.Equal(h.t,
			[]int{want.owed, want.archived, want.earlier, len(want.excused), len(want.unexplained)},
			[]int{link.Compared, link.RemovedFromOrigin, link.Earlier, link.RemovedFromCopy, link.MissingCount + link.Undecided}, about)
		assert.Subset(h.t, want.unexplained, link.Missing, about)
		assert.Zero(h.t, len(link.Different)+len(link.Extra)+len(link.Duplicated)+link.Pending, about)
		for _, payload := range h.removedByHand {
			if p := h.published[payload]; p.origin == o && p.life == o.life {
				assert.NotContains(h.t, want.excused, p.seq, "the truth itself excuses a deleted message: %s", about)
			}
		}

		// Only a limit on the whole copy can leave in doubt why a message is gone.
		binds := func(limit, never int64) bool { return limit > 0 && limit < never }
		mayBeInDoubt := binds(h.copy.MaxBytes, neverFullBytes) || binds(h.copy.MaxMsgs, neverFullMessages)
		verdicts := []string{"same"}
		switch {
		case len(want.unexplained) > 0 && mayBeInDoubt:
			verdicts = []string{"differs", "unknown"}
		case len(want.unexplained) > 0:
			verdicts = []string{"differs"}
			assert.Zero(h.t, link.Undecided, about)
		case nothingCompared && want.archived+want.earlier > 0:
			verdicts = []string{"unknown"}
		}
		assert.Contains(h.t, verdicts, link.Verdict, about)
	}
}

// checkWhileBusy publishes only plain messages, which can give a lacking message a witness but take none away.
func (h *history) checkWhileBusy() {
	before := map[string]truth{}
	for _, o := range h.origins {
		before[o.Name] = h.truth(o)
	}
	var found map[string]comparison
	h.while(func() { found = h.verifyAll() })
	for _, o := range h.origins {
		link := found[o.Name]
		about := fmt.Sprintf("while busy, %s\nbefore %+v\nhave %+v\ncopy %s", o.Name, before[o.Name], link, h.describe())
		assert.LessOrEqual(h.t, link.MissingCount+link.Undecided, len(before[o.Name].unexplained), about)
		assert.Zero(h.t, len(link.Different)+len(link.Extra)+len(link.Duplicated)+link.Pending, about)
		if o.MaxMsgs+o.MaxMsgsPerSubject == 0 {
			// This origin has removed nothing since, so all that it held up to to_seq is still there to count.
			notOwed := func(payload string) bool {
				return h.published[payload].storedAs == "" || h.published[payload].seq > link.ToSeq
			}
			assert.Len(h.t, slices.DeleteFunc(payloadsOf(h.holdings(o.Name)), notOwed), link.Compared, about)
			assert.GreaterOrEqual(h.t, link.Compared, before[o.Name].owed, about)
		}
		if len(before[o.Name].unexplained) == 0 && link.Compared > 0 {
			assert.Equal(h.t, "same", link.Verdict, about)
		}
	}
}

func (h *history) describe() []byte {
	info := h.dr.Info(copyName)
	text, err := json.Marshal([]any{h.copy, info.State})
	require.NoError(h.t, err)
	return text
}
