package faults_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// sharing makes BACKUP able to copy from SHOP, but for one subject. DECOY has an ORDERS too.
func sharing(without string) string {
	var exports, imports []string
	for name, subject := range map[string][3]string{
		"api":      {"service", "$JS.API.CONSUMER.>", "shop.API.CONSUMER.>"},
		"delivery": {"stream", "deliver.backup.>", "deliver.backup.>"},
		"flow":     {"service", "$JS.FC.>", "$JS.FC.>"},
	} {
		if name != without {
			exports = append(exports, fmt.Sprintf("{%s: %q}", subject[0], subject[1]))
			entry := fmt.Sprintf("{%s: {account: SHOP, subject: %q}", subject[0], subject[1])
			if subject[1] != subject[2] {
				entry += fmt.Sprintf(", to: %q", subject[2])
			}
			imports = append(imports, entry+"}")
		}
	}
	return testbed.Accounts(
		testbed.Account("SHOP", "shop", "exports: ["+strings.Join(exports, ", ")+"]") +
			testbed.Account("BACKUP", "backup", "imports: ["+strings.Join(imports, ", ")+"]") +
			testbed.Account("DECOY", "decoy", ""))
}

func importScene(t *testing.T, without string) (*scene, *watch.Watch) {
	t.Helper()
	servers := []*testbed.Server{testbed.Start(t, testbed.Spec{Name: "solo", Auth: sharing(without)})}
	testbed.Connect(t, servers[0].URL("decoy")).Origin("ORDERS")
	s := newScene(t, &testbed.Estate{
		Primary:  &testbed.Site{Servers: servers, User: "shop"},
		DR:       &testbed.Site{Servers: servers, User: "backup"},
		External: &jetstream.ExternalStream{APIPrefix: "shop.API", DeliverPrefix: "deliver.backup"},
	})
	s.primary.Publish(orders, 10)
	s.both()
	return s, s.watch()
}

func TestImportMissing(t *testing.T) {
	t.Parallel()
	for without, test := range map[string]struct {
		states  []verdict.State
		subject string
	}{
		"api":      {[]verdict.State{verdict.Disconnected}, "service import of shop.API.CONSUMER.>"},
		"delivery": {[]verdict.State{verdict.Stalled, verdict.Disconnected}, "stream import of deliver.backup.>"},
	} {
		t.Run(without, func(t *testing.T) {
			t.Parallel()
			_, w := importScene(t, without)
			w.Always(notFresh)
			broken := w.Until("", critical(test.states...))
			require.Equal(t, verdict.ImportMissing, broken.Cause)
			require.Contains(t, strings.Join(broken.Evidence, " "), test.subject)

			// A retry resets `active`, and must not clear the alarm.
			w.Always(critical(test.states...))
			w.For(4 * watch.Threshold)
			w.Check(watch.CheckCritical)
		})
	}
}

func TestFlowControlImportMissing(t *testing.T) {
	t.Parallel()
	s, w := importScene(t, "flow")
	require.Contains(t, w.Until("", foretold(verdict.ImportMissing)).Risks[0].Reason, "service import of $JS.FC.>")

	s.primary.PublishSized(orders, 100, 64<<10)
	stalled := w.Until("", critical(verdict.Stalled, verdict.Disconnected))
	require.Equal(t, verdict.ImportMissing, stalled.Cause)
	require.Empty(t, stalled.Risks)
	require.Contains(t, strings.Join(stalled.Evidence, " "), "service import of $JS.FC.>")
	require.Equal(t, 110-s.dr.Info("MIRROR").State.Msgs, stalled.Behind.Value)
	w.Check(watch.CheckCritical)
}

func TestLeafDeniesFlowControl(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimaryAuth: testbed.PrimaryAuth(`permissions: {publish: {deny: ["$JS.FC.>"]}}`)}))
	s.both()
	w := s.watch()
	w.Until("", watch.Fresh)

	s.primary.PublishSized(orders, 100, 64<<10)
	w.Until("", critical(verdict.Stalled, verdict.Disconnected))
	if testbed.AtLeast(t, 14) {
		w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.FlowControl })
	}
}

func TestExportRevokedByAReload(t *testing.T) {
	t.Parallel()
	s, w := importScene(t, "")
	w.Until("", freshAndSafe)
	w.Check(watch.CheckOK)

	s.Primary.Servers[0].Auth = sharing("delivery")
	s.Primary.Servers[0].Reload()
	s.primary.Publish(orders, 5)
	require.Equal(t, verdict.ImportMissing, w.Until("", critical(verdict.Stalled, verdict.Disconnected)).Cause)
	w.Check(watch.CheckCritical)
}

func TestLeafPermissionRevokedByAReload(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)

	s.Primary.Servers[0].Auth = testbed.PrimaryAuth(`permissions: {subscribe: {deny: ["$JS.M.>", "$JS.S.>"]}}`)
	s.Primary.Servers[0].Reload()
	// A live leaf connection keeps its old permissions, and goes on copying.
	s.Each((*testbed.Proxy).Cut)
	s.Each((*testbed.Proxy).Restore)
	s.primary.Publish(orders, 5)
	w.Until("", critical(verdict.Stalled, verdict.Disconnected))
	w.Check(watch.CheckCritical)
}
