package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// savedAgo writes the collector's history to a file, as if that had been so long ago.
func savedAgo(t *testing.T, w *watch.Watch, ago time.Duration) string {
	t.Helper()
	histories, err := statefile.Decode(w.GetState().([]byte))
	require.NoError(t, err)
	content := statefile.NewContent(time.Now().Add(-ago))
	for _, h := range histories {
		content.Add(h.All, -ago)
	}
	data, err := content.Bytes()
	require.NoError(t, err)
	return testbed.WriteFile(t, "state", string(data))
}

func from(stateFile string) watch.Option {
	return func(c *natslag.Collector) { c.StateFile = stateFile }
}

func TestAnAlarmEndsWhenItsSiteLeavesTheConfig(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeast(t, 12) {
		t.Skip("a mirror can be promoted from 2.12")
	}
	s := leafScene(t)
	s.primary.Origin("ALONE")
	s.mirror()
	requiring := func(c *natslag.Collector) { c.RequireCopy = natslag.Strings{"AL*"} }
	w := s.watch(requiring)
	w.Until("", watch.Fresh)
	s.promote()
	w.Assess()
	s.primary.Publish(orders, 3)
	w.UntilAll("a split brain", func(a *verdict.Assessment) bool { return len(a.Promotions) == 1 && a.Promotions[0].SplitBrain })
	s.Primary.Stop()
	w.Assess()

	const month = 30 * 24 * time.Hour
	stillThere := watch.New(t, s.MonitorURLs(), requiring, from(savedAgo(t, w, month))).Assess()
	require.Equal(t, verdict.Critical, stillThere.Promotions[0].Severity, "the old site may come back")
	require.Len(t, stillThere.Coverage, 1)

	takenOut := watch.New(t, s.DR.MonitorURLs(), requiring, from(savedAgo(t, w, 0))).Assess()
	require.Equal(t, verdict.OK, takenOut.Promotions[0].Severity)
	require.Empty(t, takenOut.Coverage)

	path := savedAgo(t, w, month)
	later := watch.New(t, s.DR.MonitorURLs(), requiring, from(path))
	require.Empty(t, later.Assess().Promotions)
	later.Stop()
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotContains(t, string(saved), "ALONE")
	require.NotContains(t, string(saved), "promotion")
}

func TestARenamedServerKeepsItsLinksAndLeavesNoTwin(t *testing.T) {
	t.Parallel()
	s, running := freshLinks(t)
	s.Each((*testbed.Proxy).Cut)
	running.Until("", critical(verdict.Disconnected))
	path := savedAgo(t, running, 0)
	server := s.DR.Servers[0]
	server.Stop()
	server.Name = "dr-renamed"
	server.Start()
	s.Each((*testbed.Proxy).Restore)

	for _, w := range []*watch.Watch{running, s.watch(from(path))} {
		w.Until("", watch.Fresh)
		require.Len(t, w.Last.Links, 2)
		require.Equal(t, "dr-renamed", w.Links("MIRROR")[0].Key.Copy.Cluster)
		require.Positive(t, w.Links("MIRROR")[0].ContactLosses)
	}
}

func TestABlocksPlaceInTheConfigSaysNothingOfItsHistory(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 7)
	w.Until("", critical(verdict.Disconnected))
	path := savedAgo(t, w, 0)
	s.Primary.Stop()

	block := func(urls ...string) string {
		return fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\nstate_file = %q\n", strings.Join(urls, `", "`), path)
	}
	once := func(config string) watch.Points {
		return watch.ParseLines(t, watch.Finish(t, watch.Command(t, "once", "--config", testbed.WriteFile(t, "natslag.conf", config))).Stdout)
	}
	ours, other := block(s.MonitorURLs()...), block(testbed.Start(t, testbed.Spec{Name: "other"}).MonitorURL())
	require.Empty(t, once(other).Named("link"))
	for _, config := range []string{other + ours, ours + other, ours + ours, ours} {
		require.Equal(t, int64(7), once(config).One(t, "link").Fields["behind_at_least"], config)
	}
	require.NoFileExists(t, path+".2")
}

func TestAnotherEstatesHistoryIsNotTaken(t *testing.T) {
	t.Parallel()
	production := leafScene(t)
	production.primary.Publish(orders, 4)
	production.both()
	_, staging := freshLinks(t)

	w := production.watch(from(savedAgo(t, staging, 0)))
	w.Always(watch.Quiet)
	w.Until("", watch.Fresh)
	require.False(t, w.Last.HistoryAge.Known)
	require.Contains(t, w.Check(watch.CheckUnknown, "--state-file", savedAgo(t, staging, 0)).Stdout, "has no history of the sites")
}

func TestACommandThatOnlyReadsNeedsTheHistoryThatWasAskedFor(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror(func(c *jetstream.StreamConfig) { c.Duplicates = 2 * time.Minute })
	w := s.watchAsUsers()
	w.Until("", watch.Fresh)
	good, absent := savedAgo(t, w, 0), filepath.Join(t.TempDir(), "state")
	run := func(command []string, more ...string) watch.Result {
		return watch.Finish(t, watch.Command(t, append(command, more...)...))
	}
	servers := watch.ServerFlags(w.Servers)
	inConfig := func(path string) string {
		return testbed.WriteFile(t, "natslag.conf", fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\nstate_file = %q\n", strings.Join(w.Servers, `", "`), path))
	}

	for _, command := range [][]string{{"check", "--for", "0s"}, {"check", "--wait", "0s"}, {"verify"}} {
		require.Zero(t, run(command, append(servers, "--state-file", good)...).Code, command)
		require.Zero(t, run(command, "--config", inConfig(absent)).Code, "%s: no collector has written it yet", command)
		for _, bad := range []string{absent, t.TempDir(), testbed.WriteFile(t, "state", "damaged")} {
			result := run(command, append(servers, "--state-file", bad)...)
			require.Equal(t, watch.CheckUnknown, result.Code, "%s %s", command, bad)
			require.Contains(t, result.Stdout, "cannot read the state file", command)
		}
		require.Equal(t, watch.CheckUnknown, run(command, "--config", inConfig(t.TempDir())).Code, command)
	}
	ready := run([]string{"ready", "--to", "dr", "--for", "0s", "--json"}, append(servers, "--state-file", absent)...)
	require.Contains(t, ready.Stdout, `"no_history"`)
	require.GreaterOrEqual(t, ready.Code, 2)
}

// Only the origin's sync consumer, which the cut leaves behind, shows that the mirror copied none of the seven.
func TestAMirrorThatIsCutPromotedAndWrittenToBetweenTwoGathers(t *testing.T) {
	t.Parallel()
	s, w := promotableScene(t)
	s.Each((*testbed.Proxy).Cut)
	testbed.WaitFor(t, "the origin to lose its leaf", func() bool {
		var leafz struct{ Leafnodes int }
		return s.Primary.Servers[0].Get("/leafz", &leafz) == nil && leafz.Leafnodes == 0
	})
	s.primary.Publish(orders, 7)
	s.promote()
	s.dr.Publish(orders, 3)
	promotion := w.UntilAll("the promotion", func(a *verdict.Assessment) bool { return len(a.Promotions) == 1 }).Promotions[0]
	require.EqualValues(t, 7, promotion.LeftBehindAtMost.Value)
	if testbed.AtLeast(t, 14) {
		require.EqualValues(t, 7, promotion.LeftBehind.Value)
	}
	require.Equal(t, verdict.OK, promotion.Severity)

	s.primary.Publish(orders, 1)
	require.True(t, w.Assess().Promotions[0].SplitBrain)
}
