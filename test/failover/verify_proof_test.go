package failover_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func needs(t *testing.T, minor int) {
	t.Helper()
	if !testbed.AtLeast(t, minor) {
		t.Skipf("it needs 2.%d", minor)
	}
}

// oneServerScene has the origins and the copies on one server.
func oneServerScene(t *testing.T) *scene {
	t.Helper()
	site := &testbed.Site{User: "app", Servers: []*testbed.Server{testbed.Start(t, testbed.Spec{Name: "solo"})}}
	return newScene(t, &testbed.Estate{Primary: site, DR: site})
}

// put publishes one message, with headers as pairs of a name and a value, and gives its sequence.
func put(t *testing.T, client *testbed.Client, subject, payload string, headers ...string) uint64 {
	t.Helper()
	message := nats.NewMsg(subject)
	message.Data = []byte(payload)
	for pair := range slices.Chunk(headers, 2) {
		message.Header.Set(pair[0], pair[1])
	}
	ack, err := client.JS.PublishMsg(t.Context(), message)
	require.NoError(t, err)
	return ack.Sequence
}

// requests is the server's own count of the messages that it has taken in.
func requests(t *testing.T, server *testbed.Server) int {
	t.Helper()
	var varz struct {
		In int `json:"in_msgs"`
	}
	require.NoError(t, server.Get("/varz", &varz))
	return varz.In
}

func TestVerifyDoesNotPassWhatItDidNotCompare(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	for name, copied := range map[string]int{"NONE": 0, "HALF": 5, "DRAINED": 5, "UNUSED": 0} {
		s.origin(config{Name: name}, copied)
		s.mirror(name, config{})
		s.source(name, config{})
		s.dr.WaitMessages("S-"+name, uint64(copied))
	}
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish("none.new", 5)
	s.primary.Publish("half.new", 5)
	require.NoError(t, s.primary.Stream("DRAINED").Purge(t.Context()))

	found := s.verify(3, "--timeout", "2s")
	require.Len(t, found.Links, 8)
	for _, kind := range []string{"M-", "S-"} {
		for name, compared := range map[string]int{"NONE": 0, "HALF": 5} {
			link := found.of(kind + name)
			assert.Equal(t, []any{"unknown", compared, 5}, []any{link.Verdict, link.Compared, link.Pending}, link.Stream)
		}
		assert.Contains(t, s.verify(3, "--stream", kind+"DRAINED").Links[0].Error, "nothing was compared")
		assert.Zero(t, s.verify(0, "--stream", kind+"UNUSED").Links[0].Compared, "two empty streams are the same")
	}
}

func TestVerifyTakesNoSettingForAnEvent(t *testing.T) {
	t.Parallel()
	needs(t, 11)
	s := oneServerScene(t)
	s.origin(config{Name: "TTL", AllowMsgTTL: true}, 0)
	for range 5 {
		put(t, s.primary, "ttl.new", "x", "Nats-TTL", "1h")
	}
	s.mirror("TTL", config{AllowMsgTTL: true})
	s.source("TTL", config{AllowMsgTTL: true})
	s.dr.WaitMessages("S-TTL", 5)
	require.NoError(t, s.dr.Stream("M-TTL").Purge(t.Context()))
	require.NoError(t, s.dr.Stream("S-TTL").DeleteMsg(t.Context(), 2))

	// The stream in the middle keeps the message, since it does not obey TTLs.
	s.origin(config{Name: "BRIEF", AllowMsgTTL: true}, 1)
	s.source("BRIEF", config{})
	s.dr.WaitMessages("S-BRIEF", 1)
	s.mirror("S-BRIEF", config{AllowMsgTTL: true})
	put(t, s.primary, "brief.new", "x", "Nats-TTL", "2s")
	s.dr.WaitSequence("M-S-BRIEF", 2)
	s.dr.WaitMessages("M-S-BRIEF", 1)

	s.origin(config{Name: "UNWANTED"}, 5)
	s.mirror("UNWANTED", config{Retention: jetstream.InterestPolicy})
	// A consumer that came later was sent none of them.
	consume(t, s.dr, "M-UNWANTED", "late", 0)

	s.origin(config{Name: "JOBS"}, 5)
	s.source("JOBS", config{Retention: jetstream.WorkQueuePolicy})
	s.dr.WaitMessages("S-JOBS", 5)
	consume(t, s.dr, "S-JOBS", "worker", 3)
	s.dr.WaitMessages("S-JOBS", 2)

	found := s.verify(2)
	all := []int{1, 2, 3, 4, 5}
	assert.Equal(t, all, found.of("M-TTL").Missing)
	assert.Equal(t, []int{2}, found.of("S-TTL").Missing)
	assert.Equal(t, []int{2}, found.of("M-S-BRIEF").RemovedBy["message_ttl"].Seqs)
	assert.Equal(t, all, found.of("M-UNWANTED").Missing)
	assert.Equal(t, "same", found.of("S-JOBS").Verdict)
	assert.Equal(t, []int{1, 2, 3}, found.of("S-JOBS").RemovedBy["consumed"].Seqs)
}

func TestVerifyTellsADuplicateFromACollidingID(t *testing.T) {
	t.Parallel()
	s := oneServerScene(t)
	for _, name := range []string{"A", "TWIN", "OTHER"} {
		s.origin(config{Name: name}, 0)
	}
	for _, name := range []string{"TWIN", "OTHER"} {
		// The transform gives each origin's messages the same subject in the copy.
		var sources []*jetstream.StreamSource
		for _, origin := range []string{"A", name} {
			sources = append(sources, &jetstream.StreamSource{Name: origin, SubjectTransforms: []jetstream.SubjectTransformConfig{
				{Source: testbed.Subject(origin, ">"), Destination: "all.>"},
			}})
		}
		s.dr.Create(config{Name: "WITH-" + name, Duplicates: time.Minute, Sources: sources})
	}
	publish := func(origin, payload string, ids ...int) {
		for _, id := range ids {
			put(t, s.primary, testbed.Subject(origin, "new"), fmt.Sprint(payload, id), "Nats-Msg-Id", fmt.Sprint(id))
		}
	}
	publish("A", "same", 1, 2, 3)
	s.dr.WaitMessages("WITH-TWIN", 3)
	s.dr.WaitMessages("WITH-OTHER", 3)
	// The last is dropped too, so the link's position stays short of it.
	publish("TWIN", "same", 1, 2, 9, 3)
	publish("OTHER", "other", 1, 2, 9, 3)
	s.dr.WaitMessages("WITH-TWIN", 4)
	s.dr.WaitMessages("WITH-OTHER", 4)

	twin := s.verify(0, "--stream", "WITH-TWIN").Links[1]
	assert.Equal(t, []int{1, 2, 4}, twin.RemovedBy["duplicate_window"].Seqs)
	other := s.verify(2, "--stream", "WITH-OTHER", "--timeout", "2s").Links[0]
	assert.Equal(t, [][]int{{1, 2, 4}, {1, 2, 4}}, [][]int{other.Missing, other.Collided})
	assert.Contains(t, run(t, args("verify", "--stream", "WITH-TWIN"), s.users()).Stdout, "the copy's duplicate_window removed 3 messages: 1 2 4")
}

func TestVerifyFindsAKeyThatOnlyTheCopyServes(t *testing.T) {
	t.Parallel()
	s := oneServerScene(t)
	bucket, err := s.primary.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "b"})
	require.NoError(t, err)
	_, err = s.dr.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "mirror", History: 5, Mirror: s.Source("b")})
	require.NoError(t, err)
	_, err = s.dr.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "source", Sources: []*jetstream.StreamSource{s.Source("b")}})
	require.NoError(t, err)
	level := func(seq uint64) {
		s.dr.WaitSequence("KV_mirror", seq)
		s.dr.WaitSequence("KV_source", seq)
	}
	for _, key := range []string{"kept", "revoked", "deleted", "kept"} {
		seq, err := bucket.PutString(t.Context(), key, "value")
		require.NoError(t, err)
		level(seq)
	}
	require.NoError(t, bucket.Delete(t.Context(), "deleted"))
	level(5)
	// Neither an old value nor a marker that only the copy has is served to a reader.
	require.NoError(t, bucket.PurgeDeletes(t.Context(), jetstream.DeleteMarkersOlderThan(-1)))
	s.verify(0)

	// The copy hears as little of this as of a marker that expired during a cut.
	require.NoError(t, s.primary.Stream("KV_b").Purge(t.Context(), jetstream.WithPurgeSubject("$KV.b.revoked")))
	found := s.verify(2)
	assert.Equal(t, [][]int{{2}, {2}}, [][]int{found.of("KV_mirror").RemovedKeys, found.of("KV_source").RemovedKeys})
}

func TestVerifyOfABusyLastValueSource(t *testing.T) {
	t.Parallel()
	s := oneServerScene(t)
	s.origin(config{Name: "K", Storage: jetstream.MemoryStorage}, 0)
	s.source("K", config{Storage: jetstream.MemoryStorage, MaxMsgsPerSubject: 1})
	s.primary.Trickle("k.hot", 500, 1)
	for key := range 20 {
		s.primary.Trickle(fmt.Sprint("k.", key), 1+key%3, 1)
	}
	s.dr.WaitMessages("S-K", 21)
	for range 5 {
		link := s.verify(0, "--last", "300").Links[0]
		assert.Positive(t, link.RemovedBy["max_msgs_per_subject"].Count)
	}
}

func TestVerifyOfASourceThatStartedAgain(t *testing.T) {
	t.Parallel()
	needs(t, 15)
	s := oneServerScene(t)
	s.origin(config{Name: "WIDER"}, 0)
	s.dr.Create(config{Name: "S-WIDER", Sources: []*jetstream.StreamSource{{Name: "WIDER", FilterSubject: "wider.a"}}})
	for range 3 {
		s.primary.Publish("wider.a", 1)
		s.primary.Publish("wider.b", 1)
	}
	s.dr.WaitMessages("S-WIDER", 3)
	s.dr.Update("S-WIDER", func(c *config) { c.Sources[0].FilterSubject = "wider.*" })
	s.dr.WaitMessages("S-WIDER", 9)

	s.origin(config{Name: "REMADE"}, 10)
	s.source("REMADE", config{})
	s.dr.WaitMessages("S-REMADE", 10)
	s.primary.Delete("REMADE")
	s.origin(config{Name: "REMADE"}, 4)
	s.dr.WaitMessages("S-REMADE", 14)

	found := s.verify(1)
	wider, remade := found.of("S-WIDER"), found.of("S-REMADE")
	assert.Equal(t, []any{6, []int{1, 3, 5}}, []any{wider.Compared, wider.Duplicated})
	assert.Equal(t, []any{"same", 4, 10}, []any{remade.Verdict, remade.Compared, remade.Earlier})

	// Now only the header's identity, set against the origin's creation time, shows that the rest are older.
	for seq := uint64(11); seq <= 14; seq++ {
		require.NoError(t, s.dr.Stream("S-REMADE").DeleteMsg(t.Context(), seq))
	}
	remade = s.verify(2).of("S-REMADE")
	assert.Equal(t, []any{[]int{1, 2, 3, 4}, 10}, []any{remade.Missing, remade.Earlier})
}

func TestVerifyAllowsForARaisedTTL(t *testing.T) {
	t.Parallel()
	needs(t, 11)
	s := oneServerScene(t)
	s.origin(config{Name: "O", AllowMsgTTL: true}, 0)
	s.source("O", config{AllowMsgTTL: true, AllowRollup: true, SubjectDeleteMarkerTTL: time.Hour})
	for _, ttl := range []string{"10m", "2h", "never", "600"} {
		put(t, s.primary, "o.new", "x", "Nats-TTL", ttl)
	}
	s.dr.WaitMessages("S-O", 4)
	assert.Equal(t, 4, s.verify(0).Links[0].Compared)
}

func TestVerifyOwesNothingFromBeforeAnOwnConsumer(t *testing.T) {
	t.Parallel()
	needs(t, 14)
	s := oneServerScene(t)
	s.origin(config{Name: "O"}, 0)
	for i := range 9 {
		s.primary.Publish(fmt.Sprint("o.", i%3), 1)
	}
	request := func(subject, body string) {
		reply, err := s.primary.Conn.Request("$JS.API."+subject, []byte(body), testbed.Patience)
		require.NoError(t, err)
		require.NotContains(t, string(reply.Data), `"error"`)
	}
	backlog := map[string]int{"new": 0, "last": 1, "last_per_subject": 3}
	for policy, count := range backlog {
		request("CONSUMER.CREATE.O."+policy, fmt.Sprintf(`{"stream_name": "O", "config": {"durable_name": %q, "deliver_subject": "to.%[1]s", "deliver_policy": %[1]q,
			"filter_subject": "o.*", "ack_policy": "flow_control", "flow_control": true, "idle_heartbeat": 1000000000}}`, policy))
		request("STREAM.CREATE."+policy, fmt.Sprintf(`{"name": %q, "sources": [{"name": "O", "consumer": {"name": %[1]q, "deliver_subject": "to.%[1]s"}}]}`, policy))
		s.dr.WaitMessages(policy, uint64(count))
	}
	s.primary.Publish("o.0", 2)
	for policy, count := range backlog {
		s.dr.WaitMessages(policy, uint64(count+2))
	}
	for _, link := range s.verify(0).Links {
		assert.Equal(t, backlog[link.Stream]+2, link.Compared, link.Stream)
	}
	require.NoError(t, s.dr.Stream("last_per_subject").DeleteMsg(t.Context(), 2))
	assert.Equal(t, []int{8}, s.verify(2).of("last_per_subject").Missing, "what it did take is still owed")
}

func TestVerifyReadsAnAggregateOnce(t *testing.T) {
	t.Parallel()
	const sources, each = 10, 100
	s := leafScene(t)
	var links []*jetstream.StreamSource
	for i := range sources {
		name := fmt.Sprint("O", i)
		s.origin(config{Name: name, Storage: jetstream.MemoryStorage}, 0)
		links = append(links, s.Source(name))
	}
	s.dr.Create(config{Name: "ALL", Storage: jetstream.MemoryStorage, Sources: links})
	// Sources deliver in bursts, so a short stretch of the copy shows only a few of them.
	for i := range sources * each {
		s.primary.Publish(fmt.Sprintf("o%d.new", i/10%sources), 1)
		if i%100 == 99 {
			s.dr.WaitMessages("ALL", uint64(i+1))
		}
	}
	for last, most := range map[int]int{each: 1200, each / 5: 600} {
		before := requests(t, s.DR.Servers[0])
		for _, link := range s.verify(0, "--last", fmt.Sprint(last)).Links {
			assert.Equal(t, last, link.Compared, link.Origin)
		}
		assert.Less(t, requests(t, s.DR.Servers[0])-before, most, "requests at the copy for the last %d of each", last)
	}
}

// startVerify returns once verify is reading messages from the site.
func (s *scene) startVerify(site *testbed.Site, more ...string) *testbed.Process {
	s.t.Helper()
	taken := func() (sum int) {
		for _, server := range site.Servers {
			var connz struct {
				Connections []struct {
					Name string
					In   int `json:"in_msgs"`
				}
			}
			require.NoError(s.t, server.Get("/connz", &connz))
			for _, connection := range connz.Connections {
				if connection.Name != "" {
					sum += connection.In
				}
			}
		}
		return sum
	}
	process := testbed.Run(s.t, watch.Command(s.t, slices.Concat(args("verify", "--all"), s.users(), more)...))
	testbed.WaitFor(s.t, "some messages to be read", func() bool { return taken() > 50 })
	return process
}

func TestVerifyGoesOnThroughAnElection(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3}))
	s.origin(config{Name: "ORDERS", Replicas: 3}, 400)
	s.mirror("ORDERS", config{})
	process := s.startVerify(s.Primary, "--rate", "100")
	s.Primary.Named(s.primary.Info("ORDERS").Cluster.Leader).Stop()
	<-process.Ended
	assert.Regexp(t, `^SAME: 1 of 1 link is the same, in 400 messages compared`, process.Output.String())
}

// A leader goes on answering for some seconds after it has lost its peers, which may have elected another.
func TestVerifyTakesNoWordFromALeaderWithoutPeers(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3}))
	s.origin(config{Name: "ORDERS", Replicas: 3}, 200)
	s.mirror("ORDERS", config{})
	leader := s.Primary.Named(s.primary.Info("ORDERS").Cluster.Leader)
	// The meta group's leader goes on as long as the stream's does.
	s.primary.Do("one leader of both", func(context.Context) error {
		if testbed.MetaLeader(t, s.Primary.Servers...) == leader.Name {
			return nil
		}
		s.primary.Elect("ORDERS")
		leader = s.Primary.Named(s.primary.Info("ORDERS").Cluster.Leader)
		return context.DeadlineExceeded
	})
	peers := slices.DeleteFunc(slices.Clone(s.Primary.Servers), func(server *testbed.Server) bool { return server == leader })
	s.Primary.Servers = []*testbed.Server{leader}
	// What is left takes six seconds at this rate, which is longer than peers wait before they elect.
	process := s.startVerify(s.Primary, "--rate", "25", "--timeout", "2s")
	for _, peer := range peers {
		peer.Stop()
	}
	<-process.Ended
	assert.Equal(t, 3, process.ProcessState.ExitCode(), process.Output.String())
	assert.Contains(t, process.Output.String(), "cannot read the origin")
}
