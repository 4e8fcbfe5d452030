package failover_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

type verification struct{ Links []comparison }

type comparison struct {
	Stream, Origin, Error string
	Filter, Verdict       string
	Compared, Pending     int
	Undecided, Earlier    int
	MissingCount          int `json:"missing"`
	DuplicatedCount       int `json:"duplicated"`
	ToSeq                 int `json:"to_seq"`
	RemovedBy             map[string]struct {
		Count int
		Seqs  []int
	} `json:"removed_by"`
	Collided          []int `json:"collided_seqs"`
	RemovedKeys       []int `json:"removed_keys_seqs"`
	Missing           []int `json:"missing_seqs"`
	Different         []int `json:"different_seqs"`
	Extra             []int `json:"extra_seqs"`
	Duplicated        []int `json:"duplicated_seqs"`
	RemovedFromCopy   int   `json:"removed_from_copy"`
	RemovedFromOrigin int   `json:"removed_from_origin"`
}

func (v verification) of(stream string) comparison {
	return v.Links[slices.IndexFunc(v.Links, func(c comparison) bool { return c.Stream == stream })]
}

func (s *scene) verify(code int, more ...string) verification {
	s.t.Helper()
	return runJSON[verification](s.t, code, args("verify", "--rate", "0"), s.users(), more)
}

func (s *scene) source(origin string, c config) {
	s.t.Helper()
	c.Name, c.Sources = "S-"+origin, []*jetstream.StreamSource{s.Source(origin)}
	s.dr.Create(c)
}

func TestVerifyFindsADeletedAndADoubledMessage(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 0)
	const secret = "a-payload-that-is-never-shown"
	for i := range 300 {
		_, err := s.primary.JS.Publish(t.Context(), "orders.new", fmt.Append(nil, secret, i), jetstream.WithMsgID(fmt.Sprint(i)))
		require.NoError(t, err)
	}
	s.mirror("ORDERS", config{MaxMsgs: 1000})
	s.source("ORDERS", config{Duplicates: time.Minute})
	s.dr.WaitMessages("S-ORDERS", 300)
	for _, link := range s.verify(0).Links {
		assert.Equal(t, 300, link.Compared)
	}

	// A source that is given another filter starts afresh.
	s.origin(config{Name: "TWICE"}, 10)
	s.source("TWICE", config{})
	s.dr.WaitMessages("S-TWICE", 10)
	s.dr.Update("S-TWICE", func(c *config) { c.Sources[0].FilterSubject, c.Sources[0].OptStartSeq = "twice.new", 9 })
	s.dr.WaitMessages("S-TWICE", 12)
	assert.Equal(t, []int{9, 10}, s.verify(1).of("S-TWICE").Duplicated)
	s.dr.Delete("S-TWICE")

	for _, seq := range []uint64{1, 150, 299} {
		require.NoError(t, s.dr.Stream("M-ORDERS").DeleteMsg(t.Context(), seq))
		require.NoError(t, s.dr.Stream("S-ORDERS").DeleteMsg(t.Context(), seq))
	}
	require.NoError(t, s.primary.Stream("ORDERS").DeleteMsg(t.Context(), 77))
	for _, link := range s.verify(2).Links {
		assert.Equal(t, []int{1, 150, 299}, link.Missing, link.Stream)
		assert.Equal(t, []int{299, 1}, []int{link.Compared, link.RemovedFromOrigin}, link.Stream)
	}
	for _, link := range s.verify(2, "--last", "100").Links {
		assert.Equal(t, []int{299}, link.Missing, link.Stream)
		assert.Equal(t, 100, link.Compared, link.Stream)
	}
	text := run(t, args("verify", "--debug"), s.users())
	assert.Regexp(t, `^DIFFERS: 0 of 2 links(?s).*3 missing: 1 150 299`, text.Stdout)
	assert.NotContains(t, text.Stdout+text.Stderr, secret)
}

// Nothing in the monitoring data shows this to a collector that starts afterwards.
func TestVerifyFindsAnOriginThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	remade := map[string]int{"LEVEL": 8, "SHORTER": 6}
	for name := range remade {
		s.origin(config{Name: name}, 8)
		s.mirror(name, config{})
		s.source(name, config{})
		s.dr.WaitMessages("S-"+name, 8)
	}
	s.Each((*testbed.Proxy).Cut)
	for name, again := range remade {
		s.primary.Delete(name)
		s.origin(config{Name: name}, again)
	}
	links, all := s.verify(2).Links, []int{1, 2, 3, 4, 5, 6, 7, 8}
	require.Len(t, links, 4)
	for _, link := range links {
		assert.Equal(t, all[:remade[link.Origin]], link.Different, link.Stream)
		assert.Equal(t, all[remade[link.Origin]:], link.Extra, link.Stream)
	}
}

// On 2.10 a mirror refuses a message that expects its origin, and stores the next under its sequence.
func TestVerifyFindsARenumberedMirror(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 3)
	s.mirror("ORDERS", config{})
	refused := s.PublishExpecting(t, "ORDERS", "M-ORDERS")
	require.Equal(t, !testbed.AtLeast(t, 11), refused)
	s.primary.Publish("orders.new", 8)
	if refused {
		s.dr.WaitSequence("M-ORDERS", 11)
		assert.Equal(t, []int{4, 5, 6, 7, 8, 9, 10, 11}, s.verify(2).Links[0].Different)
	} else {
		s.dr.WaitSequence("M-ORDERS", 12)
		assert.Equal(t, 12, s.verify(0).Links[0].Compared)
	}
}

func TestVerifyOfFiltersTransformsAndAggregatesWhileTheyAreBusy(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{DRSize: 3}))
	s.origin(config{Name: "BUSY"}, 0)
	s.origin(config{Name: "QUIET"}, 30)
	link := func(origin string, transforms ...string) *jetstream.StreamSource {
		source := s.Source(origin)
		for pair := range slices.Chunk(transforms, 2) {
			source.SubjectTransforms = append(source.SubjectTransforms, jetstream.SubjectTransformConfig{Source: pair[0], Destination: pair[1]})
		}
		return source
	}
	s.dr.Create(config{Name: "RARE", Mirror: link("BUSY", "busy.rare.*", "")})
	s.dr.Create(config{Name: "MOVED", Replicas: 3, Mirror: link("BUSY", "busy.rare.*", "r.{{wildcard(1)}}", "busy.often.*", "o.{{partition(3,1)}}.$1")})
	s.dr.Create(config{Name: "ALL", Replicas: 3, Subjects: []string{"own"}, Sources: []*jetstream.StreamSource{
		link("QUIET"), link("BUSY", "busy.rare.>", "in.>"), link("BUSY", "busy.often.>", ""),
	}})
	s.dr.Create(config{Name: "LATE", Mirror: &jetstream.StreamSource{Name: "QUIET", External: s.External, OptStartSeq: 21}})
	s.dr.Create(config{Name: "SMALL", MaxMsgs: 50, Sources: []*jetstream.StreamSource{link("BUSY")}})
	s.dr.Create(config{Name: "LIGHT", MaxBytes: 5000, Mirror: link("BUSY")})
	s.dr.Create(config{Name: "LAST", MaxMsgsPerSubject: 2, Mirror: link("BUSY")})
	s.dr.Create(config{Name: "BRIEF", MaxAge: time.Second, Mirror: link("BUSY")})
	for i := range 5 {
		s.primary.Publish(fmt.Sprint("busy.rare.", i), 1)
		s.primary.Publish("busy.often.x", 150)
		s.primary.Publish("busy.other", 50)
		s.dr.Publish("own", 3)
	}
	s.dr.WaitMessages("ALL", 30+5+750+15)
	s.dr.WaitMessages("LATE", 10)
	s.dr.WaitMessages("RARE", 5)
	// A rate that saturates a small machine feeds on itself: the slower verify goes, the more it has to read.
	stop := s.primary.Trickle("busy.often.y", 50, 16)
	clean := s.verify(0, "--all")
	s.verify(0, "--last", "70")
	stop()
	assert.Equal(t, []int{5, 10}, []int{clean.of("RARE").Compared, clean.of("LATE").Compared})
	assert.Greater(t, clean.of("SMALL").RemovedFromCopy, 900)

	// The quiet origin's messages are far back in the aggregate.
	first, err := s.dr.Stream("ALL").GetLastMsgForSubject(t.Context(), "quiet.new")
	require.NoError(t, err)
	require.NoError(t, s.dr.Stream("ALL").DeleteMsg(t.Context(), first.Sequence-1))
	damaged := s.verify(2, "--stream", "ALL", "--last", "5")
	assert.Equal(t, []any{"QUIET", 5, []int{29}}, []any{damaged.Links[0].Origin, damaged.Links[0].Compared, damaged.Links[0].Missing})
}

func TestVerifyOfBucketsAndLargeMessages(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	bucket, err := s.primary.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "flags", History: 2})
	require.NoError(t, err)
	_, err = s.dr.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "copy", Mirror: s.Source("flags")})
	require.NoError(t, err)
	_, err = s.dr.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "merged", Sources: []*jetstream.StreamSource{s.Source("flags")}})
	require.NoError(t, err)
	for i := range 40 {
		_, err := bucket.PutString(t.Context(), fmt.Sprint("key", i%7), fmt.Sprint(i))
		require.NoError(t, err)
	}
	require.NoError(t, bucket.Delete(t.Context(), "key1"))
	require.NoError(t, bucket.Purge(t.Context(), "key2"))
	store, err := s.primary.JS.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "files"})
	require.NoError(t, err)
	s.mirror("OBJ_files", config{AllowRollup: true})
	// A reply with one of these chunks is above max_payload, and would close a leaf connection.
	for range 2 {
		_, err = store.Put(t.Context(), jetstream.ObjectMeta{Name: "big", Opts: &jetstream.ObjectMetaOptions{ChunkSize: 1_000_000}}, bytes.NewReader(make([]byte, 20_000_000)))
		require.NoError(t, err)
	}
	s.dr.WaitSequence("M-OBJ_files", 42)
	s.dr.WaitSequence("KV_copy", 42)
	watch.New(t, s.MonitorURLs(), watch.Probing(s.Primary.URL("app"), s.DR.URL("app"))).Until("", watch.Fresh)

	clean := s.verify(0)
	assert.Equal(t, []int{21, 13, 13}, []int{clean.of("M-OBJ_files").Compared, clean.of("KV_copy").Compared, clean.of("KV_merged").Compared})

	// With a user at the copy's site alone, the origin's messages could only come over the leaf.
	through := testbed.WriteFile(t, "natslag.conf", fmt.Sprintf("[[inputs.nats_replication]]\nservers = [%q, %q]\n[[inputs.nats_replication.site]]\nservers = [%[1]q]\njetstream_domain = \"primary\"\n",
		s.DR.URL("app"), s.Primary.MonitorURLs()[0]))
	assert.Equal(t, "cannot read the origin: add a user of account APP that connects to primary", runJSON[verification](t, 3, args("verify", "--config", through)).Links[0].Error)
	assert.Regexp(t, `origin: add a user of account APP.*\n.*copy: add a user of account BACKUP that connects to dr`, run(t, args("verify"), s.ports()).Stdout)
}

func TestAnInterruptGivesTheResultSoFar(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 3000)
	s.mirror("ORDERS", config{})
	require.NoError(t, s.dr.Stream("M-ORDERS").DeleteMsg(t.Context(), 2))
	before := requests(t, s.Primary.Servers[0])
	process := testbed.Run(t, watch.Command(t, slices.Concat(args("verify", "--rate", "50"), s.users())...))
	testbed.WaitFor(t, "some messages to be read", func() bool { return requests(t, s.Primary.Servers[0]) > before+80 })
	require.NoError(t, process.Process.Signal(os.Interrupt))
	<-process.Ended
	assert.Equal(t, 2, process.ProcessState.ExitCode())
	assert.Regexp(t, `compared \d{1,3} messages.* 1 missing: 2 interrupted`, strings.Join(strings.Fields(process.Output.String()), " "))
}
