package failover_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// history is one copy with its origins, and all that was done to them. Each payload is unique.
type history struct {
	*scene
	random  *rand.Rand
	copy    config
	origins []*randomOrigin
	// published has every message by its payload.
	published map[string]*publication
	// stored counts the messages that the copy was sent.
	stored uint64
	// removedByHand has the payloads that were deleted or purged from the copy.
	removedByHand []string
}

type randomOrigin struct {
	config
	// The link takes only the subjects that end in "a" or "b" if narrow, and stores them under "all" if merged.
	narrow, merged bool
	life           int
}

type publication struct {
	origin *randomOrigin
	life   int
	seq    int
	// storedAs is empty if the link does not take it. order is its place among all that the copy was sent.
	storedAs string
	order    uint64
	rollup   string
	expires  bool
}

const (
	copyName = "COPY"
	// No history reaches these limits.
	neverFullBytes, neverFullMessages = 1 << 20, 5000
)

func oneOf[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func newHistory(t *testing.T, seed uint64) *history {
	t.Helper()
	h := &history{scene: oneServerScene(t), random: rand.New(rand.NewPCG(seed, 21)), published: map[string]*publication{}}
	storage := func() jetstream.StorageType { return oneOf(h, jetstream.FileStorage, jetstream.MemoryStorage) }
	h.copy = config{Name: copyName, Storage: storage()}
	switch h.random.IntN(8) {
	case 0:
		h.copy.MaxAge = time.Second
	case 1:
		h.copy.MaxBytes = oneOf[int64](h, 3000, 9000, neverFullBytes)
	default:
		h.copy.MaxMsgs = oneOf[int64](h, 0, 0, 12, 40, neverFullMessages)
		h.copy.MaxMsgsPerSubject = oneOf[int64](h, 0, 0, 1, 3)
		h.copy.AllowRollup, h.copy.AllowMsgTTL = h.oneIn(2), h.oneIn(2)
	}
	sources := h.random.IntN(4)
	for i := range max(sources, 1) {
		o := &randomOrigin{narrow: h.oneIn(3), merged: h.oneIn(3), config: config{
			Name: fmt.Sprint("O", i), Storage: storage(), AllowRollup: true, AllowMsgTTL: true,
			MaxMsgs: oneOf[int64](h, 0, 0, 30), MaxMsgsPerSubject: oneOf[int64](h, 0, 0, 4),
		}}
		h.origins = append(h.origins, o)
		h.origin(o.config, 0)
		if sources == 0 {
			h.copy.Mirror = o.link()
		} else {
			h.copy.Sources = append(h.copy.Sources, o.link())
		}
	}
	h.dr.Create(h.copy)
	return h
}

func (o *randomOrigin) link() *jetstream.StreamSource {
	link, keys := &jetstream.StreamSource{Name: o.Name}, []string{">"}
	if o.narrow {
		keys = []string{"a", "b"}
	}
	for _, key := range keys {
		if o.narrow || o.merged {
			link.SubjectTransforms = append(link.SubjectTransforms, jetstream.SubjectTransformConfig{Source: testbed.Subject(o.Name, key), Destination: o.storedAs(key)})
		}
	}
	return link
}

func (o *randomOrigin) storedAs(key string) string {
	switch {
	case o.narrow && key != "a" && key != "b":
		return ""
	case o.merged:
		return "all." + key
	default:
		return testbed.Subject(o.Name, key)
	}
}

// publish waits for the copy to store the message, so that the copy's order is that of the history.
func (h *history) publish(o *randomOrigin, key string, headers ...string) {
	// The padding keeps the largest message under twice the size of the smallest.
	payload := fmt.Sprint(len(h.published), strings.Repeat(".", 200+h.random.IntN(40)))
	p := &publication{origin: o, life: o.life, storedAs: o.storedAs(key), expires: slices.Contains(headers, "1s")}
	if at := slices.Index(headers, "Nats-Rollup"); at >= 0 {
		p.rollup = headers[at+1]
	}
	p.seq = int(put(h.t, h.primary, testbed.Subject(o.Name, key), payload, headers...))
	h.published[payload] = p
	if p.storedAs == "" {
		return
	}
	h.stored++
	if p.order = h.stored; h.copy.Mirror != nil {
		p.order = uint64(p.seq)
	}
	for deadline := time.Now().Add(testbed.Patience); h.dr.Info(copyName).State.LastSeq < p.order; time.Sleep(time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "the copy never stored %+v", p)
	}
}

func (h *history) step() {
	o, key := oneOf(h, h.origins...), oneOf(h, "a", "a", "b", "c", "d")
	switch roll := h.random.IntN(100); {
	case roll < 3:
		h.publish(o, key, "Nats-Rollup", "sub")
	case roll < 4:
		h.publish(o, key, "Nats-Rollup", "all")
	case roll < 14:
		h.publish(o, key, "Nats-TTL", oneOf(h, "1h", "1h", "1s"))
	case roll < 19:
		h.remove(o.Name, 1)
	default:
		h.publish(o, key)
	}
}

// remove deletes so many of a stream's messages, or purges some. It gives the payloads that are gone.
func (h *history) remove(name string, count int) (gone []string) {
	before, stream := h.holdings(name), h.primary.Stream(name)
	if len(before) == 0 {
		return nil
	}
	switch some := oneOf(h, before...); h.random.IntN(6) {
	case 0:
		require.NoError(h.t, stream.Purge(h.t.Context(), jetstream.WithPurgeSubject(some.Subject)))
	case 1:
		require.NoError(h.t, stream.Purge(h.t.Context(), jetstream.WithPurgeSequence(some.Sequence+1)))
	}
	left := h.holdings(name)
	for _, i := range h.random.Perm(len(left))[:min(count, len(left))] {
		// It may have expired since.
		_ = stream.DeleteMsg(h.t.Context(), left[i].Sequence)
	}
	after := payloadsOf(h.holdings(name))
	return slices.DeleteFunc(payloadsOf(before), func(payload string) bool { return slices.Contains(after, payload) })
}

// remake deletes an origin and makes it again. Its source takes some seconds to notice.
func (h *history) remake(o *randomOrigin) {
	h.primary.Delete(o.Name)
	o.life++
	h.origin(o.config, 0)
	h.publish(o, "a")
}

// holdings reads a stream, one sequence at a time.
func (h *history) holdings(name string) (all []*jetstream.RawStreamMsg) {
	stream := h.primary.Stream(name)
	for seq := max(stream.CachedInfo().State.FirstSeq, 1); seq <= stream.CachedInfo().State.LastSeq; seq++ {
		message, err := stream.GetMsg(h.t.Context(), seq)
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			require.NoError(h.t, err)
			all = append(all, message)
		}
	}
	return all
}

func payloadsOf(messages []*jetstream.RawStreamMsg) (payloads []string) {
	for _, message := range messages {
		payloads = append(payloads, string(message.Data))
	}
	return payloads
}

// settle waits until nothing is left that is about to expire.
func (h *history) settle() {
	expiring := func(name string) bool {
		return slices.ContainsFunc(payloadsOf(h.holdings(name)), func(payload string) bool { return h.published[payload].expires })
	}
	for _, o := range h.origins {
		testbed.WaitFor(h.t, "TTLs at the origin", func() bool { return !expiring(o.Name) })
	}
	if h.copy.AllowMsgTTL {
		testbed.WaitFor(h.t, "TTLs at the copy", func() bool { return !expiring(copyName) })
	}
	if h.copy.MaxAge > 0 {
		h.dr.WaitMessages(copyName, 0)
	}
}

// while publishes for as long as do runs, up to a bound.
func (h *history) while(do func()) {
	done := make(chan struct{})
	var other sync.WaitGroup
	other.Go(func() {
		defer close(done)
		do()
	})
	defer other.Wait()
	for range 300 {
		select {
		case <-done:
			return
		default:
			h.publish(oneOf(h, h.origins...), oneOf(h, "a", "b", "c"))
		}
	}
}
