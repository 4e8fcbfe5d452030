package faults_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func originMissing(v *verdict.Verdict) bool {
	return critical(verdict.Disconnected)(v) && v.Cause == verdict.OriginMissing
}

func TestOriginNeverExisted(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.both(link(func(l *jetstream.StreamSource) { l.Name = "MISSPELT" }))
	w := s.watch()
	w.Always(notFresh)
	require.Equal(t, 10059, w.Until("", func(v *verdict.Verdict) bool { return originMissing(v) && v.ErrorCode != 0 }).ErrorCode)
	w.Check(watch.CheckCritical)
}

func TestOriginDeleted(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)

	s.primary.Delete("ORDERS")
	w.Always(originMissing)
	w.For(watch.Threshold)
	require.Len(t, w.Last.Links, 2)
	w.Check(watch.CheckCritical)
}

func TestOriginLosesQuorum(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	w := s.watch(quick)
	w.Until("", watch.Fresh)

	survivor := s.dr.Info("MIRROR").Cluster.Leader
	for _, server := range s.Primary.Servers {
		if server.Name != survivor {
			server.Stop()
		}
	}
	blind := w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.OriginNoLeader })
	require.NotEqual(t, verdict.OK, blind.Severity)
	require.False(t, blind.Behind.Known)
}

func TestOriginRecreated(t *testing.T) {
	t.Parallel()
	for name, messages := range map[string]int{"empty": 0, "below": 5, "level": 20, "past": 50} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.primary.Publish(orders, 20)
			s.both()
			w := s.watch()
			w.Until("", watch.Fresh)

			s.primary.Delete("ORDERS")
			s.primary.Origin("ORDERS")
			s.primary.Publish(orders, messages)
			require.Equal(t, verdict.OriginRecreated, w.Until("", critical(verdict.Diverged)).Cause)
			cold := s.watch()
			cold.Until("MIRROR", critical(verdict.Diverged))
			// With no probe and no position, nothing asks after a source whose origin is empty.
			if messages > 0 || cold.ProbeMessages || testbed.AtLeast(t, 15) {
				cold.Until("SOURCE", critical(verdict.Diverged))
			}

			// Once the server has reconnected, all that it reports looks well.
			stillDiverged := w.Always(func(v *verdict.Verdict) bool { return v.Key.Copy.Name != "MIRROR" || critical(verdict.Diverged)(v) })
			s.primary.Publish(orders, 30)
			testbed.WaitFor(t, "the mirror to resume", func() bool {
				w.Assess()
				return s.dr.Info("MIRROR").State.LastSeq == uint64(messages+30)
			})
			w.Assess()
			s.watch().Until("MIRROR", critical(verdict.Diverged))
			w.Check(watch.CheckCritical, "--stream", "MIRROR")
			if testbed.AtLeast(t, 15) {
				w.Until("SOURCE", watch.Fresh)
			}

			stillDiverged()
			s.dr.Delete("MIRROR")
			s.mirror()
			w.Until("MIRROR", watch.Fresh)
		})
	}
}

func TestAMatchingNameIsNoProof(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.both()
	s.dr.WaitMessages("SOURCE", 10)
	// Another estate has the same domain, account, stream and sequence.
	other := testbed.Start(t, testbed.Spec{Name: "other", Domain: "primary"})
	decoy := testbed.Connect(t, other.URL("app"))
	decoy.Origin("ORDERS")
	decoy.Publish(orders, 10)

	w := watch.New(t, append(s.DR.MonitorURLs(), other.MonitorURL()))
	w.Always(notFresh)
	w.Until("", func(v *verdict.Verdict) bool {
		return v.State == verdict.Unverified && v.Cause == verdict.OriginAmbiguous
	})

	alone := watch.New(t, s.DR.MonitorURLs())
	alone.Always(notFresh)
	alone.Until("", func(v *verdict.Verdict) bool {
		return v.Cause == verdict.OriginNotVisible && v.Severity == verdict.Unknown
	})
	require.Contains(t, alone.Last.Links[0].Next, "domain primary")
	alone.Check(watch.CheckUnknown)
	alone.Check(watch.CheckOK, "--on-unverified", "ok")

	// With both in view, the leaf connection shows which is meant.
	decoy.Publish(orders, 5)
	watch.New(t, append(s.MonitorURLs(), other.MonitorURL())).Until("MIRROR", watch.Fresh)
}

func TestOriginsSeenOnlyByAccountUsers(t *testing.T) {
	t.Parallel()
	accounts := fmt.Sprintf("APP { jetstream: enabled, users: [%s, %s] }\n", testbed.User("app"), testbed.User("leaf")) + testbed.Account("DECOY", "decoy", "")
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimaryAuth: testbed.Accounts(accounts)}))
	s.primary.Publish(orders, 10)
	s.both()
	users := []string{s.Primary.URL("app"), s.DR.URL("app")}
	probing := watch.Probing()

	watch.New(t, users, probing).Until("", watch.Fresh)

	// With a second account in view, a shared message proves a mirror's origin, but a source has none.
	decoy := s.Primary.Servers[0].URL("decoy")
	testbed.Connect(t, decoy).Origin("ORDERS")
	w := watch.New(t, append(users, decoy), probing)
	w.Until("MIRROR", watch.Fresh)
	w.Until("SOURCE", func(v *verdict.Verdict) bool { return v.Cause == verdict.OriginAmbiguous })

	watch.New(t, append(users, decoy), probing, func(c *natslag.Collector) {
		c.Origins = []*natslag.Origin{{API: "$JS.primary.API", Domain: "primary", Account: "APP"}}
	}).Until("", watch.Fresh)

	// The copy's own user, asking through the link's prefix, goes where the link goes.
	watch.New(t, users[1:], func(c *natslag.Collector) {
		c.Sites = []*natslag.Site{{Servers: users[1:], JetStreamDomain: "primary"}}
	}).UntilAll("both origins", func(a *verdict.Assessment) bool {
		return len(a.Links) == 2 && a.Links[0].OriginRate.Known && a.Links[1].OriginRate.Known && watch.Fresh(&a.Links[0])
	})
}

func TestSourcesInACycle(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "solo"})
	client := testbed.Connect(t, server.URL("app"))
	names := []string{"A", "B", "C"}
	for i, name := range names {
		next := names[(i+1)%len(names)]
		client.Create(jetstream.StreamConfig{
			Name: name, Subjects: []string{testbed.Subject(name, ">")},
			Sources: []*jetstream.StreamSource{{Name: next, FilterSubject: testbed.Subject(next, ">")}},
		})
	}
	for _, name := range names {
		client.Publish(testbed.Subject(name, "x"), 3)
	}
	w := watch.New(t, []string{server.MonitorURL()}, watch.Probing(server.URL("app")))
	w.Until("", watch.Fresh)
	require.Len(t, w.Last.Links, len(names), fmt.Sprint(w))
}
