package netdata

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/netdata/netdatatest"
)

const ok, unknown, warning, critical = verdict.OK, verdict.Unknown, verdict.Warning, verdict.Critical

// severities maps each link that has a status chart to what it shows.
type severities = map[string]verdict.Severity

var (
	whole   = snapshot.Target{Name: "http://dr:8222", Complete: true}
	partial = snapshot.Target{Name: whole.Name}
	down    = snapshot.Target{Name: whole.Name, Err: errors.New("refused")}
)

// rig is a host, the agent that reads it, and a clock.
type rig struct {
	*netdatatest.Agent
	t       *testing.T
	options Options
	host    *host
	log     strings.Builder
	now     time.Time
}

func newRig(t *testing.T, maxLinks int) *rig {
	r := &rig{Agent: netdatatest.NewAgent(), t: t, now: time.Unix(1e9, 0)}
	r.options = Options{MaxLinks: maxLinks, StateFile: filepath.Join(t.TempDir(), "natslag", "state.json"), Log: logging.New(&r.log)}
	r.restart()
	return r
}

func (r *rig) restart() { r.host = newHost(r.options) }

func (r *rig) wait(d time.Duration) { r.now = r.now.Add(d) }

func (r *rig) show(result verdict.Assessment) {
	r.t.Helper()
	r.wait(5 * time.Second)
	result.Time = r.now
	require.NoError(r.t, r.Feed(string(r.host.render(&result))))
}

// gather shows the links, and gives what the status charts then say.
func (r *rig) gather(target snapshot.Target, links severities) severities {
	r.t.Helper()
	result := verdict.Assessment{Targets: []snapshot.Target{target}}
	for name, severity := range links {
		result.Links = append(result.Links, judged(name, severity))
	}
	r.show(result)
	shown := severities{}
	for _, chart := range r.Live("link_status") {
		require.Len(r.t, chart.Values, len(chart.Dimensions), "the status chart is always set")
		severity := verdict.Severity(chart.Values["severity"])
		require.EqualValues(r.t, 1, chart.Values[severity.String()])
		shown[chart.Labels["stream"]] = severity
	}
	return shown
}

func (r *rig) only(context string) *netdatatest.Chart {
	r.t.Helper()
	require.Len(r.t, r.Live(context), 1, context)
	return r.Live(context)[0]
}

func judged(stream string, severity verdict.Severity) verdict.Verdict {
	v := verdict.Verdict{Severity: severity, Behind: snapshot.Known[uint64](7)}
	if severity != ok {
		v.State = verdict.Disconnected
	}
	v.Key.Copy.Account, v.Key.Copy.Name, v.Key.Kind, v.Key.Origin = "APP", stream, snapshot.Mirror, "ORDERS"
	return v
}

func TestChartsNameOnlyWhatTheCatalogueHas(t *testing.T) {
	for _, k := range append(slices.Clone(pointKinds), allLinks, allRisks, allDomains, unchartedLinks) {
		assert.Subset(t, k.measurement.Tags, k.titleTags)
		for _, c := range k.charts {
			for _, d := range c.dimensions {
				assert.NotNil(t, k.fieldOf(d.field), "%s_%s shows %s, which %s lacks", k.name, c.name, d.field, k.measurement.Name)
			}
		}
	}
}

func TestDocsListEveryChartAndAlarm(t *testing.T) {
	docs, err := os.ReadFile("../../docs/netdata.md")
	require.NoError(t, err)
	alarms, err := os.ReadFile("../../deploy/netdata/health.d/natslag.conf")
	require.NoError(t, err)
	var names []string
	for _, k := range append(slices.Clone(pointKinds), allLinks, allRisks, allDomains, unchartedLinks, unchartedStreams) {
		for _, c := range k.charts {
			names = append(names, k.name+"_"+c.name)
		}
	}
	for line := range strings.Lines(string(alarms)) {
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "template: "); found {
			names = append(names, name)
		}
	}
	for _, name := range names {
		assert.Contains(t, string(docs), "`"+name+"`")
	}
}

func TestValuesAreScaledAndUnknownIsNeverZero(t *testing.T) {
	r, link := newRig(t, 10), judged("A", warning)
	link.State, link.RPO, link.OriginRate = verdict.FallingBehind, snapshot.Known(1500*time.Millisecond), snapshot.Known(1e300)
	r.show(verdict.Assessment{Links: []verdict.Verdict{link}})

	assert.Equal(t, map[string]string{"account": "APP", "kind": "mirror", "origin": "ORDERS", "stream": "A", "where": "at any site"}, r.only("link_rpo").Labels)
	assert.Equal(t, map[string]int64{"rpo": 1_500_000}, r.only("link_rpo").Values)
	assert.Equal(t, "absolute 1 1000000", r.only("link_rpo").Dimensions["rpo"])
	assert.Equal(t, "incremental 1 1", r.only("link_events").Dimensions["skipped"])
	assert.Equal(t, map[string]int64{"behind": 7}, r.only("link_behind").Values)
	assert.Empty(t, r.only("link_active").Values)
	assert.Empty(t, r.only("link_rate").Values, "too large to send")
	assert.Equal(t, map[string]int64{"ok": 0, "unknown": 0, "warning": 1, "critical": 0}, r.only("links_status").Values)
	assert.EqualValues(t, 1, r.only("links_state").Values["falling_behind"])
}

func TestDomainsAreCountedAndTheWorstAreCharted(t *testing.T) {
	r := newRig(t, 1)
	uplink := judged("AGG", critical)
	uplink.Key.Copy.Domain, uplink.Key.API = "hub", "$JS.shop1.API"
	r.show(verdict.Assessment{Links: []verdict.Verdict{uplink}, Domains: []verdict.Domain{
		{Name: "hub", Up: snapshot.Known(true)},
		{Name: "shop1", Up: snapshot.Known(false), Offline: time.Minute, Severity: critical},
		{Name: "shop2", Up: snapshot.Known(false)},
		{Name: "unseen"},
	}})
	assert.Equal(t, map[string]int64{"up": 1, "away": 2}, r.only("domains_state").Values)
	assert.Equal(t, map[string]int64{"ok": 3, "unknown": 0, "warning": 0, "critical": 1}, r.only("domains_status").Values)
	assert.Equal(t, map[string]string{"domain": "shop1"}, r.only("domain_times").Labels)
	assert.Equal(t, map[string]int64{"away": 60_000_000}, r.only("domain_times").Values)
	assert.Equal(t, "between shop1 and hub", r.only("link_status").Labels["where"])
}

func TestRisksAreCountedBeyondTheCap(t *testing.T) {
	r, a, b := newRig(t, 1), judged("A", ok), judged("B", ok)
	a.Risks = []verdict.Risk{{Cause: verdict.StorageLow}}
	b.Risks = []verdict.Risk{{Cause: verdict.StorageLow}, {Cause: verdict.LossyOrigin}}
	r.show(verdict.Assessment{Links: []verdict.Verdict{a, b}})
	assert.Subset(t, r.only("risks_links").Values, map[string]int64{"storage_low": 2, "lossy_origin": 1, "import_missing": 0, "all": 3})
	r.gather(whole, severities{"A": ok})
	assert.Subset(t, r.only("risks_links").Values, map[string]int64{"storage_low": 0, "all": 0})
}

func TestChartsComeAndGoWithTheirLinks(t *testing.T) {
	r := newRig(t, 10)
	assert.Equal(t, severities{"A": ok, "B": critical}, r.gather(whole, severities{"A": ok, "B": critical}))
	assert.Equal(t, severities{"A": ok}, r.gather(whole, severities{"A": ok}))
	r.only("link_rpo")
	assert.Equal(t, severities{"A": ok, "B": ok}, r.gather(whole, severities{"A": ok, "B": ok}))
}

func TestALinkOutOfViewKeepsItsAlarm(t *testing.T) {
	for name, blind := range map[string]snapshot.Target{"down": down, "incomplete": partial} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 10)
			r.gather(whole, severities{"A": ok, "B": unknown, "C": warning, "D": critical})
			assert.Equal(t, severities{"A": unknown, "B": unknown, "C": warning, "D": critical}, r.gather(blind, nil))
			assert.Empty(t, r.Live("link_behind")[0].Values, "an old value is not repeated")
			assert.EqualValues(t, 4, r.only("links_state").Values["unobserved"])

			r.wait(30 * 24 * time.Hour)
			assert.Equal(t, severities{"B": unknown, "C": warning, "D": critical}, r.gather(blind, nil))
			assert.Empty(t, r.gather(whole, nil))
		})
	}
}

func TestAGatewayOutOfViewKeepsItsAlarm(t *testing.T) {
	r := newRig(t, 10)
	gateway := verdict.Gateway{Server: &snapshot.Server{Label: "dr-1"}, Gateway: snapshot.Gateway{Name: "east"}, Severity: critical}
	twin := gateway
	twin.Severity = ok
	r.show(verdict.Assessment{Targets: []snapshot.Target{whole}, Gateways: []verdict.Gateway{twin, gateway, twin}})
	r.wait(time.Hour)
	r.gather(down, nil)
	assert.EqualValues(t, critical, r.only("gateway_status").Values["severity"])
	assert.Empty(t, r.only("gateway_connections").Values)
}

func TestTheCapKeepsTheWorstAndSaysWhatItDropped(t *testing.T) {
	r := newRig(t, 2)
	links := severities{"A": ok, "B": critical, "C": unknown, "D": warning}
	for range 3 {
		assert.Equal(t, severities{"B": critical, "D": warning}, r.gather(whole, links))
	}
	assert.Equal(t, map[string]int64{"ok": 1, "unknown": 1, "warning": 0, "critical": 0}, r.only("uncharted_status").Values)
	assert.Equal(t, map[string]int64{"ok": 1, "unknown": 1, "warning": 1, "critical": 1}, r.only("links_status").Values)
	assert.Equal(t, "W! netdata_max_links is 2, which leaves 2 of 4 links without their charts: C from ORDERS (unknown), A from ORDERS (ok)\n", r.log.String())

	r.gather(down, nil)
	assert.EqualValues(t, 2, r.only("uncharted_status").Values["unknown"], "uncharted links are not lost from sight either")
}

func TestTheCapEndsNoAlarm(t *testing.T) {
	r := newRig(t, 1)
	assert.Equal(t, severities{"Z": ok}, r.gather(whole, severities{"Z": ok}))
	assert.Equal(t, severities{"Z": ok}, r.gather(whole, severities{"A": ok, "Z": ok}), "an equal displaces nothing")
	assert.Equal(t, severities{"A": warning}, r.gather(whole, severities{"A": warning, "Z": ok}))

	r.wait(time.Hour)
	assert.Equal(t, severities{"A": warning, "Z": critical}, r.gather(whole, severities{"A": warning, "Z": critical}))
	assert.Equal(t, "Z", r.only("link_rpo").Labels["stream"])
	assert.Len(t, r.Live("link_events"), 2)
	assert.Equal(t, severities{"A": ok, "Z": critical}, r.gather(whole, severities{"A": ok, "Z": critical}), "its alarm must get to clear")
	r.wait(alarmMemory)
	assert.Equal(t, severities{"Z": critical}, r.gather(whole, severities{"A": ok, "Z": critical}))
}

func TestAlarmsOutlastARestart(t *testing.T) {
	before := severities{"A": critical, "B": warning}
	restarted := func(t *testing.T) *rig {
		r := newRig(t, 10)
		r.gather(whole, before)
		r.restart()
		return r
	}
	t.Run("of Netdata too, twice, while NATS is down", func(t *testing.T) {
		r := restarted(t)
		for range 2 {
			r.Agent = netdatatest.NewAgent()
			assert.Equal(t, before, r.gather(down, nil))
			r.wait(time.Hour)
			assert.Equal(t, before, r.gather(down, nil))
			r.restart()
		}
	})
	t.Run("until there is a verdict", func(t *testing.T) {
		r := restarted(t)
		assert.Equal(t, severities{"A": critical, "B": ok}, r.gather(whole, severities{"A": unknown, "B": ok}))
		r.wait(warmUp)
		assert.Equal(t, severities{"A": critical, "B": unknown}, r.gather(partial, severities{"A": unknown, "B": unknown}))
		assert.Equal(t, severities{"A": unknown, "B": ok}, r.gather(whole, severities{"A": unknown, "B": ok}))
	})
	t.Run("while the collector's clocks catch up", func(t *testing.T) {
		r, link := restarted(t), judged("A", ok)
		link.State = verdict.CatchingUp
		for _, want := range []verdict.Severity{critical, ok} {
			r.show(verdict.Assessment{Targets: []snapshot.Target{whole}, Links: []verdict.Verdict{link}})
			assert.EqualValues(t, want, r.Live("link_status")[0].Values["severity"])
			r.wait(warmUp)
		}
	})
	t.Run("but not the link's deletion, nor a target's", func(t *testing.T) {
		r, other := restarted(t), snapshot.Target{Name: "other", Complete: true}
		assert.Equal(t, before, r.gather(other, nil))
		assert.Equal(t, "other", r.only("target_status").Labels["target"])
		r.wait(warmUp)
		assert.Empty(t, r.gather(other, nil))
	})
}

// Users have such files. Never write this one again: add another for a new version.
func TestAStateFileOfVersion1Loads(t *testing.T) {
	r := newRig(t, 10)
	require.NoError(t, os.CopyFS(filepath.Dir(r.options.StateFile), os.DirFS("testdata/version1")))
	r.restart()
	assert.Equal(t, severities{"A": critical, "B": warning}, r.gather(down, nil))
	assert.Len(t, r.Live("link_rpo"), 2, "the links keep all their charts")
	assert.Empty(t, r.log.String())
}

func TestABadStateFileCostsOneLogLine(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"garbage":    func(path string) error { return os.WriteFile(path, []byte("[{"), 0o600) },
		"newer":      func(path string) error { return os.WriteFile(path, []byte(`{"version":2}`), 0o600) },
		"unwritable": func(path string) error { return os.Mkdir(path+".new", 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 10)
			require.NoError(t, os.MkdirAll(filepath.Dir(r.options.StateFile), 0o700))
			require.NoError(t, spoil(r.options.StateFile))
			for _, severity := range []verdict.Severity{ok, warning, critical} {
				assert.Equal(t, severities{"A": severity}, r.gather(whole, severities{"A": severity}))
			}
			assert.Regexp(t, `^W! .*state\.json.*\n$`, r.log.String())
		})
	}
}
