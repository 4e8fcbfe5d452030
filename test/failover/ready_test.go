package failover_test

import (
	"context"
	"fmt"
	"path/filepath"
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

type answer struct {
	Site, Verdict string
	Findings      []struct{ Check, Severity, Stream, Detail, Next string }
	Streams       []plan
	Notes         []string
}

type plan struct {
	Account, Stream, Copy string
	Subjects              []string
	RPO                   *float64 `json:"rpo_seconds"`
	BehindAtLeast         int      `json:"behind_at_least"`
	ConsumersAge          float64  `json:"consumers_age_seconds"`
	Consumers             []consumer
}

type consumer struct {
	Name    string
	Resume  *int `json:"resume_seq"`
	Problem string
}

// found spells each finding as "stream check severity".
func (a answer) found() (all []string) {
	for _, f := range a.Findings {
		all = append(all, strings.TrimSpace(f.Stream+" "+f.Check+" "+f.Severity))
	}
	return all
}

func (a answer) plan(stream string) plan {
	return a.Streams[slices.IndexFunc(a.Streams, func(p plan) bool { return p.Stream == stream })]
}

func (a answer) details(stream string) (text string) {
	for _, f := range a.Findings {
		if f.Stream == stream {
			text += f.Detail + "\n"
		}
	}
	return text
}

var (
	toDR = args("ready", "--to", "dr")
	// inACluster accepts the one warning that no clustered mirror can avoid.
	inACluster = args("--accept", "ids_not_copied")
)

func TestAWellBuiltEstateHasNoFinding(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3, DRSize: 3}))
	s.origin(config{Name: "ORDERS", Replicas: 3, MaxAge: time.Hour}, 20)
	s.mirror("ORDERS", config{Replicas: 3, MaxAge: 2 * time.Hour})
	consume(t, s.primary, "ORDERS", "billing", 7)
	consume(t, s.dr, "M-ORDERS", "billing", 7)
	// A filter that takes all, a copy at the primary and a stream of the DR site's own are no faults.
	s.origin(config{Name: "LOG"}, 5)
	whole := s.Source("LOG")
	whole.FilterSubject = "log.>"
	s.mirror("LOG", config{Mirror: whole})
	s.primary.Create(config{Name: "NEAR", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	s.dr.Origin("LOCAL")
	s.primary.Trickle("orders.new", 100, 16)

	for _, reader := range [][]string{s.ports(), watch.ServerFlags([]string{s.Primary.URL("sys"), s.DR.URL("sys")})} {
		a := runJSON[answer](t, 0, toDR, inACluster, reader)
		require.Equal(t, []string{"LOG ids_not_copied warning", "ORDERS ids_not_copied warning"}, a.found())
		require.Len(t, a.Streams, 2)
		orders := a.plan("ORDERS")
		assert.Equal(t, plan{"APP", "ORDERS", "M-ORDERS", []string{"orders.>"}, orders.RPO, 0, orders.ConsumersAge, []consumer{{"billing", new(8), ""}}}, orders)
		assert.Less(t, *orders.RPO, 2.0)
	}
	assert.Regexp(t, `^READY to fail over to dr: 2 streams(?s).*ORDERS \(APP at primary\) -> M-ORDERS.*subjects orders\.>\s+resume billing at sequence 8`, run(t, toDR, inACluster, s.ports()).Stdout)

	// Account users cannot see the meta group, and unchecked is never ready.
	a := runJSON[answer](t, 3, toDR, s.users(), args("--stream", "ORDERS"))
	assert.Equal(t, []string{"meta_quorum unknown", "ORDERS ids_not_copied warning"}, a.found())
	assert.Equal(t, []consumer{{"billing", new(8), ""}}, a.plan("ORDERS").Consumers)
	assert.Contains(t, a.Notes[0], "covers only APP at primary and BACKUP at dr")

	for wrong, says := range map[string]string{"--to=mars": "the known sites are dr, primary", "--for=0s": "with --to; the known sites", "--nonsense": "unknown flag", "--accept=no_copy": "only warnings"} {
		result := run(t, args("ready", wrong), s.ports())
		assert.Equal(t, 3, result.Code)
		assert.Contains(t, result.Stderr, says)
	}
	assert.Equal(t, []string{"no_copy unknown"}, runJSON[answer](t, 3, toDR, s.ports(), args("--stream", "M-ORDERS")).found())
	assert.Contains(t, runJSON[answer](t, 3, toDR, watch.ServerFlags(s.DR.MonitorURLs())).found(), "ORDERS weaker_copy unknown")
}

func TestEachCheckOfACopyFires(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3}))
	for _, name := range []string{"ALONE", "SHORT", "HOLED", "FILTERED", "TAKEN", "SOURCED", "RELAYED"} {
		s.origin(config{Name: name}, 25)
	}
	s.mirror("SHORT", config{Storage: jetstream.MemoryStorage, MaxMsgs: 10})
	s.mirror("HOLED", config{})
	require.NoError(t, s.dr.Stream("M-HOLED").DeleteMsg(t.Context(), 12))
	s.mirror("FILTERED", config{Mirror: &jetstream.StreamSource{Name: "FILTERED", External: s.External, FilterSubject: "filtered.new"}})
	s.mirror("TAKEN", config{})
	s.dr.Create(config{Name: "THIRD", Subjects: []string{"taken.audit"}})
	s.origin(config{Name: "TRIPLE", Replicas: 3}, 1)
	s.mirror("TRIPLE", config{})
	s.origin(config{Name: "JOBS", Retention: jetstream.WorkQueuePolicy}, 25)
	s.dr.Create(config{Name: "M-JOBS", Mirror: s.Source("JOBS"), Duplicates: defaultWindow})
	s.dr.WaitMessages("M-JOBS", 25)
	s.primary.WaitMessages("JOBS", 0)
	s.origin(config{Name: "COUNTS", AllowMsgCounter: true}, 0)
	s.mirror("COUNTS", config{})
	s.dr.Create(config{Name: "S-SOURCED", Sources: []*jetstream.StreamSource{s.Source("SOURCED")}})
	s.dr.WaitMessages("S-SOURCED", 25)
	consume(t, s.primary, "SOURCED", "reader", 3)
	s.primary.Create(config{Name: "RELAY", Mirror: &jetstream.StreamSource{Name: "RELAYED"}})
	s.primary.WaitMessages("RELAY", 25)
	s.mirror("RELAY", config{})
	consume(t, s.primary, "RELAYED", "billing", 4)
	s.primary.Do("a consumer of new messages", func(ctx context.Context) error {
		_, err := s.primary.JS.CreateConsumer(ctx, "RELAYED", jetstream.ConsumerConfig{Durable: "late", DeliverPolicy: jetstream.DeliverNewPolicy})
		return err
	})

	a := runJSON[answer](t, 2, toDR, s.ports())
	assert.Equal(t, []string{
		"ALONE no_copy critical", "COUNTS cannot_promote critical", "TAKEN cannot_promote critical", "FILTERED partial_copy warning",
		"HOLED not_fresh warning", "HOLED partial_copy warning", "JOBS retention_differs warning",
		"RELAYED consumer_missing warning", "RELAYED consumer_missing warning",
		"SHORT partial_copy warning", "SHORT weaker_copy warning", "SOURCED cannot_promote warning", "TRIPLE weaker_copy warning",
	}, a.found(), "%+v", a.Findings)
	assert.Regexp(t, `(?s)oldest 15 messages.*in memory.*max_msgs 10 against no limit`, a.details("SHORT"))
	assert.Contains(t, a.details("HOLED"), "at least 1 message between")
	assert.Contains(t, a.details("JOBS"), "has limits retention, and its origin work-queue retention")
	assert.Contains(t, a.details("TAKEN"), "THIRD")
	assert.Equal(t, []consumer{{"billing", new(5), ""}, {"late", new(26), ""}}, a.plan("RELAYED").Consumers)
	assert.Equal(t, "M-RELAY", a.plan("RELAYED").Copy)
	assert.Nil(t, a.plan("SOURCED").Consumers[0].Resume)
	for _, finding := range a.Findings {
		assert.NotEmpty(t, finding.Next, finding.Detail)
	}
	// The server agrees on what cannot be done.
	promote := func(stream string, c config) error {
		c.Name = stream
		_, err := s.dr.JS.UpdateStream(t.Context(), c)
		return err
	}
	assert.NotContains(t, runJSON[answer](t, 2, toDR, s.ports(), args("--require-copy", "SHORT")).found(), "ALONE no_copy critical")
	require.Error(t, promote("M-TAKEN", config{Subjects: []string{"taken.>"}}))
	require.NoError(t, promote("M-COUNTS", config{}))
	require.Error(t, promote("M-COUNTS", config{AllowMsgCounter: true}))
}

func TestAServerBefore212CannotPromote(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 5)
	s.mirror("ORDERS", config{})
	code, want := 0, []string(nil)
	if !testbed.AtLeast(t, 12) {
		code, want = 2, []string{"ORDERS cannot_promote critical"}
	}
	assert.Equal(t, want, runJSON[answer](t, code, toDR, s.ports()).found())
	assert.Equal(t, want, runJSON[answer](t, code, toDR, s.users()).found())
	_, err := s.dr.JS.UpdateStream(t.Context(), config{Name: "M-ORDERS"})
	assert.Equal(t, code == 0, err == nil, "the server says: %v", err)
}

func TestMetaQuorumForetellsWhatASuperclusterDoes(t *testing.T) {
	t.Parallel()
	for _, primarySize := range []int{3, 2} {
		t.Run(fmt.Sprint(primarySize, "+3"), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, testbed.NewSupercluster(t, primarySize, 3, testbed.Spec{}))
			s.origin(config{Name: "ORDERS"}, 5)
			s.mirror("ORDERS", config{Replicas: 3})
			doomed := primarySize == 3
			found := runJSON[answer](t, map[bool]int{true: 2, false: 1}[doomed], toDR, s.ports()).found()
			assert.Equal(t, doomed, slices.Contains(found, "meta_quorum critical"), found)

			for _, server := range s.Primary.Servers {
				server.Kill()
			}
			if !doomed {
				s.dr.Update("M-ORDERS", func(c *config) { c.Mirror = nil })
				return
			}
			testbed.WaitFor(t, "the meta leader to go", func() bool {
				return strings.Contains(run(t, toDR, s.ports(), args("--for", "0s")).Stdout, "dr has no meta leader")
			})
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			_, err := s.dr.JS.UpdateStream(ctx, config{Name: "M-ORDERS", Replicas: 3})
			require.Error(t, err)
		})
	}
}

func TestReadyAfterThePrimaryIsLost(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 20)
	s.origin(config{Name: "ALONE"}, 1)
	s.mirror("ORDERS", config{})
	path := filepath.Join(t.TempDir(), "state")
	conf := args("--config", testbed.WriteFile(t, "natslag.conf", fmt.Sprintf(
		"[[inputs.nats_replication]]\nservers = [%q, %q]\nstate_file = %q\nconsumer_interval = \"1m\"\nrequire_copy = [\"*\"]\ncritical_after = \"1s\"\n",
		s.MonitorURLs()[0], s.MonitorURLs()[1], path)))
	require.Zero(t, run(t, args("once"), conf).Code)
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish("orders.new", 10)
	consume(t, s.primary, "ORDERS", "slow", 6)
	consume(t, s.primary, "ORDERS", "quick", 27)
	require.Zero(t, run(t, args("once"), conf).Code)
	saved := time.Now()
	s.Primary.Servers[0].Kill()

	a := runJSON[answer](t, 2, toDR, watch.ServerFlags(s.DR.MonitorURLs()), args("--state-file", path, "--require-copy", "*", "--critical-after", "1s"))
	assert.Subset(t, a.found(), []string{"ALONE no_copy critical", "ORDERS not_fresh critical", "ORDERS consumer_missing warning", "no_copy unknown"})
	assert.NotContains(t, a.found(), "ORDERS settings_differ unknown")
	orders := a.plan("ORDERS")
	assert.Equal(t, []string{"orders.>"}, orders.Subjects)
	assert.Equal(t, 10, orders.BehindAtLeast)
	assert.InDelta(t, time.Since(saved).Seconds(), orders.ConsumersAge, 2)
	assert.Equal(t, []consumer{{"quick", nil, orders.Consumers[0].Problem}, {"slow", new(7), ""}}, orders.Consumers)
	assert.Contains(t, orders.Consumers[0].Problem, "sequence 28, past the copy's end at 20")
	assert.Regexp(t, `^NOT READY(?s).*would lose at least 10 messages.*resume slow at sequence 7, as of \d`, run(t, toDR, conf).Stdout)
}

func TestWaitEndsOnlyAtZeroLoss(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.origin(config{Name: "ORDERS"}, 20)
	s.mirror("ORDERS", config{})
	s.Each((*testbed.Proxy).Freeze)
	s.primary.Publish("orders.new", 5)
	wait := func(span string, targets []string) watch.Result {
		return run(t, args("check", "--wait", span), targets)
	}
	assert.Equal(t, watch.CheckCritical, wait("1s", s.ports()).Code)
	assert.Equal(t, watch.CheckUnknown, wait("1s", watch.ServerFlags(s.DR.MonitorURLs())).Code)

	waiting := testbed.Run(t, watch.Command(t, slices.Concat(args("check", "--wait", "1h"), s.ports())...))
	s.Each((*testbed.Proxy).Restore)
	<-waiting.Ended
	assert.EqualValues(t, 25, s.dr.Info("M-ORDERS").State.Msgs)
	assert.Zero(t, waiting.ProcessState.ExitCode(), waiting.Output.String())

	// A cut loses nothing of a copy that has everything, but a link out of view may.
	s.Each((*testbed.Proxy).Cut)
	assert.Equal(t, watch.CheckOK, wait("5s", s.ports()).Code)
	assert.Equal(t, watch.CheckUnknown, wait("0s", append(s.ports(), "-s", "http://"+testbed.Loopback(testbed.FreePort(t)))).Code)
}
