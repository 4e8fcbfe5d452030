package readers_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func newFleet(t *testing.T, spec testbed.FleetSpec) *testbed.Fleet {
	t.Helper()
	t.Parallel()
	if !testbed.AtLeast(t, 10) {
		t.Skip("2.9 tells a user neither its account nor its leafs")
	}
	return testbed.NewFleet(t, spec)
}

func following(domains ...string) watch.Option {
	return func(c *natslag.Collector) { c.FollowDomains = domains }
}

// overhear gives the subjects of the requests that reach a server's account, since it was last called.
func overhear(t *testing.T, client *testbed.Client, subject string) func() []string {
	t.Helper()
	heard := make(chan *nats.Msg, 1000)
	_, err := client.Conn.ChanSubscribe(subject, heard)
	require.NoError(t, err)
	require.NoError(t, client.Conn.Flush())
	return func() (subjects []string) {
		require.NoError(t, client.Conn.Flush())
		for len(heard) > 0 {
			subjects = append(subjects, (<-heard).Subject)
		}
		slices.Sort(subjects)
		return subjects
	}
}

func mirrorAt(a *verdict.Assessment, domain string) *verdict.Verdict {
	at := slices.IndexFunc(a.Links, func(v verdict.Verdict) bool { return v.Key.Copy.Domain == domain })
	if at < 0 {
		return nil
	}
	return &a.Links[at]
}

func domainsUp(a *verdict.Assessment) map[string]bool {
	up := map[string]bool{}
	for _, domain := range a.Domains {
		up[domain.Name] = domain.Up.Value
	}
	return up
}

// addCopiesOnly starts an edge that no link names.
func addCopiesOnly(fleet *testbed.Fleet, name string) {
	edge := fleet.StartEdge(name)
	edge.WaitConnected()
	edge.Client.Do("the hub", func(context.Context) error {
		_, err := edge.Client.Conn.Request("$JS.hub.API.INFO", nil, time.Second)
		return err
	})
	edge.MirrorBucket()
	edge.Client.WaitSequence(testbed.Bucket, fleet.Client.Info(testbed.Bucket).State.LastSeq)
}

// sleepKnown cuts an edge off, and waits until a standalone hub has let go of it.
func sleepKnown(t *testing.T, fleet *testbed.Fleet, edge *testbed.Edge) {
	t.Helper()
	edge.Sleep()
	testbed.WaitFor(t, "the hub to miss "+edge.Name, func() bool {
		_, silence := fleet.Client.Conn.Request(edge.API()+".INFO", nil, time.Second)
		count, err := fleet.Hub.Servers[0].LeafCount()
		return errors.Is(silence, nats.ErrNoResponders) && err == nil && count < len(fleet.Edges)
	})
}

func TestFleetWithLeastPermissions(t *testing.T) {
	user := func(name, reader string) string {
		return fmt.Sprintf("{user: %s, password: %q\n%s\n}", name, testbed.Password, documentedPermissions(t, reader))
	}
	users := []string{testbed.User("app"), testbed.User("leaf"), user("fleet", "Ordinary account with a fleet"), user("local", "Ordinary account")}
	fleet := newFleet(t, testbed.FleetSpec{
		Edges: 2, HubSize: 3, RTT: 100 * time.Millisecond, SystemAccount: true,
		HubAuth: testbed.Accounts("APP { jetstream: enabled, users: [" + strings.Join(users, ", ") + "] }"),
	})
	addCopiesOnly(fleet, "kiosk")

	w := watch.New(t, []string{fleet.Hub.URL("fleet")}, following("*"))
	cold := w.Assess()
	require.Len(t, cold.Links, 5, w)
	require.True(t, cold.Targets[0].Complete, w)
	w.Until(testbed.Bucket, watch.Fresh)
	require.Equal(t, map[string]bool{"hub": true, "edge-1": true, "edge-2": true, "kiosk": true}, domainsUp(w.Last))
	require.Empty(t, w.Logged.String())

	monitored := watch.New(t, append(fleet.Hub.MonitorURLs(), fleet.Edges[0].MonitorURL())).Assess()
	require.Equal(t, mirrorAt(monitored, "edge-1").Key, mirrorAt(cold, "edge-1").Key)

	some := watch.New(t, []string{fleet.Hub.URL("fleet")}, following("k*", "closed")).Assess()
	require.NotNil(t, mirrorAt(some, "kiosk"))
	require.Nil(t, mirrorAt(some, "edge-1"))
	require.Contains(t, domainsUp(some), "closed")
	require.False(t, domainsUp(some)["closed"])

	barred := watch.New(t, []string{fleet.Hub.URL("local")}, following("edge-1")).Assess()
	require.Equal(t, []string{
		`cannot follow domain "edge-1": missing permission: the server says: Permissions Violation for Publish to "$JS.edge-1.API.STREAM.NAMES"`,
	}, barred.Targets[0].Missed)
	require.True(t, domainsUp(barred)["edge-1"], "its link is alive")
}

func TestFleetIsAskedLittleAndANewEdgeIsFound(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 2, RTT: 50 * time.Millisecond})
	edge := fleet.Edges[0]
	edge.Client.Origin("LOCAL")
	edge.Client.Origin("AUDIT")
	// The edge takes its domain out of the subject.
	asked, called := overhear(t, edge.Client, "$JS.API.STREAM.>"), overhear(t, edge.Client, "$SYS.REQ.USER.INFO")
	w := watch.New(t, []string{fleet.Hub.URL("app")}, following("*"), func(c *natslag.Collector) { c.RequireCopy = natslag.Strings{"AUD*"} })
	w.Assess()
	require.Contains(t, asked(), "$JS.API.STREAM.INFO.LOCAL")
	require.NotEmpty(t, called())

	// A gather that counts a leaf, and then finds it gone, takes it for a new one.
	sleepKnown(t, fleet, fleet.Edges[1])
	w.UntilAll("edge-2 to be away", func(a *verdict.Assessment) bool { return !domainsUp(a)["edge-2"] })
	require.True(t, w.Last.Targets[0].Complete)
	asked()
	w.Assess()
	info := "$JS.API.STREAM.INFO."
	require.Equal(t, []string{info + "AUDIT", info + testbed.Events, info + testbed.Bucket}, asked())
	require.Empty(t, called())

	addCopiesOnly(fleet, "kiosk")
	w.Assess()
	require.NotNil(t, mirrorAt(w.Assess(), "kiosk"), w)
	require.Len(t, called(), 1)

	edge.Client.Publish(testbed.Subject("LOCAL", "a"), 1)
	fleet.Client.Create(jetstream.StreamConfig{Name: "LATE", Mirror: &jetstream.StreamSource{Name: "LOCAL", External: &jetstream.ExternalStream{APIPrefix: edge.API()}}})
	w.Until("LATE", watch.Fresh)

	edge.Client.Delete(testbed.Bucket)
	w.UntilAll("the mirror to be forgotten", func(a *verdict.Assessment) bool { return mirrorAt(a, edge.Name) == nil })
	edge.MirrorBucket()
	require.NotNil(t, mirrorAt(w.Assess(), edge.Name), w)
	require.Empty(t, called())
}

func TestFleetIsFoundFromAnotherTarget(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 1})
	// The user lists nothing by itself once monitoring data shows its streams.
	w := watch.New(t, append(fleet.Hub.MonitorURLs(), fleet.Hub.URL("app")), following("*"))
	w.Until(testbed.Bucket, watch.Fresh)
	asked := overhear(t, fleet.Edges[0].Client, "$JS.API.STREAM.INFO."+testbed.Events)
	fleet.AddEdge("edge-2")
	asked()
	require.NotNil(t, mirrorAt(w.Assess(), "edge-2"), w)
	require.Len(t, asked(), 1)
}

func TestAFrozenEdgeIsWaitedForOnce(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 2})
	const timeout = 8 * time.Second
	w := watch.New(t, []string{fleet.Hub.URL("app")}, following("*"), func(c *natslag.Collector) { c.Timeout = config.Duration(timeout) })
	w.Until(testbed.Bucket, watch.Fresh)
	w.Always(func(v *verdict.Verdict) bool { return v.Key.Copy.Domain != "edge-2" || watch.Fresh(v) })

	fleet.Edges[0].Freeze()
	const wait = timeout / 4
	require.GreaterOrEqual(t, w.Assess().Duration, wait-100*time.Millisecond)
	require.Less(t, w.Assess().Duration, wait-100*time.Millisecond)
	w.UntilAll("edge-1 to be away", func(a *verdict.Assessment) bool { return !domainsUp(a)["edge-1"] })
	require.True(t, w.Last.Targets[0].Complete)
	require.Equal(t, verdict.DomainOffline, mirrorAt(w.Last, "edge-1").Cause)

	fleet.Edges[0].Wake()
	w.Until(testbed.Bucket, watch.Fresh)
	require.Empty(t, w.Last.Notes)
}

func TestAFrozenEdgeThatLeavesIsNoNewOne(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 2})
	called := overhear(t, fleet.Edges[0].Client, "$SYS.REQ.USER.INFO")
	w := watch.New(t, []string{fleet.Hub.URL("app")}, following("*"))
	w.Until(testbed.Bucket, watch.Fresh)
	require.NotEmpty(t, called())

	fleet.Edges[1].Freeze()
	w.UntilAll("edge-2 to be away", func(a *verdict.Assessment) bool { return !domainsUp(a)["edge-2"] })
	sleepKnown(t, fleet, fleet.Edges[1])
	for range 5 {
		w.Assess()
	}
	require.Empty(t, called())
}

func TestADomainTargetThatSleeps(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 2})
	called := overhear(t, fleet.Edges[1].Client, "$SYS.REQ.USER.INFO")
	inDomain := func(name string) *watch.Watch {
		return watch.New(t, []string{fleet.Hub.URL("app")}, func(c *natslag.Collector) { c.JetStreamDomain = name })
	}
	w := inDomain("edge-1")
	require.NoError(t, w.Assess().Targets[0].Err)
	testbed.WaitFor(t, "the login to reach the other edge", func() bool { return len(called()) > 0 })
	fleet.Edges[0].Sleep()
	w.UntilAll("edge-1 to be away", func(a *verdict.Assessment) bool { return !domainsUp(a)["edge-1"] })
	w.For(time.Second)
	require.ErrorContains(t, w.Last.Targets[0].Err, "domain edge-1 answered before, and is not connected now")
	require.Empty(t, called())
	require.ErrorContains(t, inDomain("typo").Assess().Targets[0].Err, "check jetstream_domain")
}

func TestFollowDomainsWhereItMakesNoSense(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 1})
	for want, site := range map[string]*natslag.Site{
		"follow_domains needs an ordinary user beside it": {Servers: fleet.Hub.MonitorURLs(), FollowDomains: natslag.Strings{"*"}},
		"follow_domains takes names of domains":           {Servers: natslag.Strings{fleet.Hub.URL("app")}, FollowDomains: natslag.Strings{"$JS.edge-1.API"}},
		"follow_domains: bad glob":                        {Servers: natslag.Strings{fleet.Hub.URL("app")}, FollowDomains: natslag.Strings{"edge-["}},
	} {
		collector := natslag.New()
		collector.Sites = []*natslag.Site{site}
		require.ErrorContains(t, collector.Init(), "site 1: "+want)
	}
	alone := watch.New(t, []string{fleet.Hub.URL("sys")}, following("*")).Assess()
	require.Contains(t, strings.Join(alone.Targets[0].Missed, ""), "follow_domains needs an ordinary user")
	both := watch.New(t, []string{fleet.Hub.URL("sys"), fleet.Hub.URL("app")}, following("*")).Assess()
	require.False(t, slices.ContainsFunc(both.Targets, func(target snapshot.Target) bool { return !target.Complete }))
	require.Len(t, both.Links, 2)
}

func TestMessagesCrossALeafOnlyWhereLimitsProveThatTheyFit(t *testing.T) {
	fleet := newFleet(t, testbed.FleetSpec{Edges: 3})
	bounded, unbounded, lowered := fleet.Edges[0], fleet.Edges[1], fleet.Edges[2]
	gets := map[*testbed.Edge]func() []string{}
	for _, edge := range fleet.Edges {
		edge.Client.Origin("MIXED")
		edge.Client.Publish("mixed.kept", 2)
		if edge != bounded {
			edge.Client.PublishSized("mixed.kept", 1, 900_000)
		}
		edge.Client.Publish("mixed.other", 1)
		if edge != unbounded {
			edge.Client.Update("MIXED", func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1024 })
		}
		fleet.Client.Create(jetstream.StreamConfig{Name: "KEPT-" + edge.Name, Mirror: &jetstream.StreamSource{
			Name: "MIXED", FilterSubject: "mixed.kept", External: &jetstream.ExternalStream{APIPrefix: edge.API()},
		}})
		gets[edge] = overhear(t, edge.Client, "$JS.API.STREAM.MSG.GET.*")
	}
	w := watch.New(t, nil, watch.Probing(fleet.Hub.URL("app")), following("*"))
	w.Until("KEPT-"+bounded.Name, watch.Fresh)
	w.Assess()
	require.NotEmpty(t, gets[bounded]())
	require.Empty(t, gets[unbounded]())
	require.Empty(t, gets[lowered]())

	verified := watch.Finish(t, watch.Command(t, "verify", "-s", fleet.Hub.URL("app"), "--follow-domains", "*", "--stream", "KEPT-"+bounded.Name))
	require.Zero(t, verified.Code, verified)
}
