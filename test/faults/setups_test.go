package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// hub takes leaf connections through a proxy.
type hub struct {
	*testbed.Server
	proxy *testbed.Proxy
}

// startHub names the server and its domain alike. remotes are its own leaf connections, if any.
func startHub(t *testing.T, spec testbed.Spec, remotes ...string) hub {
	t.Helper()
	port := testbed.FreePort(t)
	proxy := testbed.NewProxy(t, port)
	if !spec.NoJetStream {
		spec.Domain = spec.Name
	}
	spec.Config = fmt.Sprintf("leafnodes { listen: %q, advertise: %q, remotes: [%s] }", testbed.Loopback(port), testbed.Loopback(proxy.Port), strings.Join(remotes, ", "))
	return hub{testbed.Start(t, spec), proxy}
}

func (h hub) remote(user, account string) string {
	return fmt.Sprintf(`{url: "nats://%s:%s@%s", account: %s}`, user, testbed.Password, testbed.Loopback(h.proxy.Port), account)
}

func inDomain(domain, name string) *jetstream.StreamSource {
	return &jetstream.StreamSource{Name: name, External: &jetstream.ExternalStream{APIPrefix: "$JS." + domain + ".API"}}
}

func TestTenantsThatEachHaveAnOriginOfOneName(t *testing.T) {
	t.Parallel()
	auth := testbed.Accounts(testbed.Account("A", "A", "") + testbed.Account("B", "B", ""))
	center := startHub(t, testbed.Spec{Name: "hub", Auth: auth})
	edge := startHub(t, testbed.Spec{Name: "edge", Auth: auth}, center.remote("A", "A"), center.remote("B", "B"))
	var users []string
	for i, tenant := range []string{"A", "B"} {
		origin, copied := testbed.Connect(t, center.URL(tenant)), testbed.Connect(t, edge.URL(tenant))
		origin.Origin("ORDERS")
		origin.Publish(orders, 5+i)
		copied.Create(jetstream.StreamConfig{Name: "COPY", Sources: []*jetstream.StreamSource{inDomain("hub", "ORDERS")}})
		users = append(users, center.URL(tenant), edge.URL(tenant))
	}
	for _, ports := range [][]string{{center.MonitorURL(), edge.MonitorURL()}, nil} {
		w := watch.New(t, ports, watch.Probing(users...))
		w.Until("COPY", watch.Fresh)
		require.Len(t, w.Last.Links, 2)
	}
}

func TestImportsThatLiveOnTheHub(t *testing.T) {
	t.Parallel()
	center := startHub(t, testbed.Spec{Name: "hub", Auth: sharing("flow")})
	edge := startHub(t, testbed.Spec{Name: "edge"}, center.remote("backup", "APP"))
	s := newScene(t, &testbed.Estate{
		Primary:  &testbed.Site{Servers: []*testbed.Server{center.Server}, User: "shop"},
		DR:       &testbed.Site{Servers: []*testbed.Server{edge.Server}, User: "app"},
		External: &jetstream.ExternalStream{APIPrefix: "shop.API", DeliverPrefix: "deliver.backup"},
	})
	testbed.Connect(t, center.URL("decoy")).Origin("ORDERS")
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)

	s.primary.PublishSized(orders, 100, 64<<10)
	stalled := w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.ImportMissing })
	require.Contains(t, stalled.Reason, "Account BACKUP at hub has no valid service import of $JS.FC.>")
}

func TestOnlyALeafOnTheLinksOwnWayIsItsCause(t *testing.T) {
	t.Parallel()
	far, other := startHub(t, testbed.Spec{Name: "far"}), startHub(t, testbed.Spec{Name: "other"})
	relay := startHub(t, testbed.Spec{Name: "relay", NoJetStream: true, Auth: testbed.Accounts(fmt.Sprintf("APP { users: [%s] }", testbed.User("app")))}, far.remote("app", "APP"))
	edge := startHub(t, testbed.Spec{Name: "edge"}, relay.remote("app", "APP"), other.remote("app", "APP"))
	origin, copies := testbed.Connect(t, far.URL("app")), testbed.Connect(t, edge.URL("app"))
	origin.Origin("ORDERS")
	copies.Create(jetstream.StreamConfig{Name: "MIRROR", Mirror: inDomain("far", "ORDERS")})
	w := watch.New(t, []string{far.MonitorURL(), other.MonitorURL(), relay.MonitorURL(), edge.MonitorURL()})
	w.Until("", watch.Fresh)

	other.proxy.Cut()
	far.proxy.Freeze()
	require.Equal(t, verdict.CauseUnknown, w.Until("", critical(verdict.Disconnected)).Cause)

	far.proxy.Cut()
	// One gather may see the cut at the far end only, and names it from there.
	require.NotContains(t, w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.LeafDown }).Reason, "other")
	w.Until("", func(v *verdict.Verdict) bool { return strings.Contains(v.Reason, "between relay and far at ") })

	// Only a retry that happens to come at once could keep this from showing.
	far.proxy.Restore()
	w.Until("", func(v *verdict.Verdict) bool { return v.Cause != verdict.LeafDown })
	require.Equal(t, verdict.Reconnecting, w.Links("")[0].Cause)
}

func TestALinksOwnConsumer(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror(s.ownConsumer("MIRROR"))
	s.source(s.ownConsumer("SOURCE"))
	s.primary.Publish(orders, 3)
	readers := []*watch.Watch{s.watch(), watch.New(t, []string{s.Primary.URL("app"), s.DR.URL("app")})}
	for _, w := range readers {
		w.Until("", watch.Fresh)
	}

	s.pause("MIRROR")
	s.ask("CONSUMER.DELETE.ORDERS.SOURCE", "")
	s.primary.Publish(orders, 3)
	for _, w := range readers {
		w.Until("MIRROR", func(v *verdict.Verdict) bool { return v.Cause == verdict.SyncConsumerPaused })
		missing := w.Until("SOURCE", func(v *verdict.Verdict) bool { return v.Cause == verdict.SyncConsumerMissing })
		require.Contains(t, missing.Evidence, "It is SOURCE, on ORDERS.")
	}
}

func TestACopyThatRefusesIsSentToItsOwnLimits(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t, func(c *jetstream.StreamConfig) { c.MaxMsgSize = 300 })
	w.Until("", foretold(verdict.MaxPayloadDiffers))
	s.primary.PublishSized(orders, 1, 600)
	refusing := w.Until("SOURCE", func(v *verdict.Verdict) bool { return v.Cause == verdict.CopyRefuses })
	require.Contains(t, refusing.Evidence, "It has max_msg_size 300.")
	require.Empty(t, refusing.Risks)
}

func TestAdviceLeavesOutWhatIsSet(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror(filtered)
	s.primary.Publish(orders, 1)
	s.primary.Publish("orders.other", 1)
	users := []string{s.Primary.URL("app"), s.DR.URL("app")}
	unproven := func(v *verdict.Verdict) bool { return v.Cause == verdict.PositionUnknown }
	require.Equal(t, "To prove it, set probe_messages.", watch.New(t, users).Until("", unproven).Next)
	watch.New(t, nil, watch.Probing(users...)).Until("", watch.Fresh)
}

func TestASourcesOwnPositionIsGivenWhenItsOriginIsGone(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	estate.Primary.Stop()
	w := watch.New(t, estate.DR.MonitorURLs(), watch.Probing(estate.DR.URL("app")))
	w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Disconnected })
	var told []string
	for _, link := range w.Links("ALL-ORDERS") {
		told = append(told, slices.DeleteFunc(link.Evidence, func(said string) bool { return !strings.Contains(said, "sequence") })...)
	}
	// Before 2.15 a probe finds only the positions that the copy's last few messages show.
	require.True(t, len(told) == len(testbed.Regions) || !testbed.AtLeast(t, 15), told)
	require.Equal(t, []string{"It has copied its origin up to sequence 10."}, slices.Compact(told))
}
