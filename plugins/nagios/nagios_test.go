package nagios_test

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/nagios"
)

// The exit codes of the Monitoring Plugins guidelines.
const ok, warning, critical, unknown = 0, 1, 2, 3

type links = []verdict.Verdict

func link(name string, state verdict.State, severity verdict.Severity, lacks snapshot.Maybe[bool]) verdict.Verdict {
	v := verdict.Verdict{State: state, Severity: severity, Lacks: lacks, Cause: verdict.CauseUnknown}
	v.Key.Copy.Name, v.Key.Origin, v.Key.Kind = name, "ORDERS", snapshot.Mirror
	return v
}

var (
	fresh    = link("FRESH", verdict.Fresh, verdict.OK, snapshot.Known(false))
	busy     = link("BUSY", verdict.Fresh, verdict.OK, snapshot.Known(true))
	unproven = link("UNPROVEN", verdict.Unverified, verdict.Unknown, snapshot.Maybe[bool]{})
	letOff   = link("LET-OFF", verdict.Unverified, verdict.OK, snapshot.Maybe[bool]{})
	justCut  = link("JUST-CUT", verdict.Disconnected, verdict.Unknown, snapshot.Maybe[bool]{})
	slow     = link("SLOW", verdict.FallingBehind, verdict.Warning, snapshot.Known(true))
	stuck    = link("STUCK", verdict.Stalled, verdict.Critical, snapshot.Known(true))

	down     = []snapshot.Target{{Name: "dr", Err: errors.New("refused")}}
	uncopied = []verdict.Coverage{{Key: snapshot.StreamKey{Name: "BILLS"}, Severity: verdict.Critical, Problem: "has no copy"}}
)

type row struct {
	why   string
	found verdict.Assessment
	code  int
	// says is how the status line starts.
	says string
}

func run(t *testing.T, write func(io.Writer, *verdict.Assessment) int, rows []row) {
	t.Helper()
	for _, row := range rows {
		var out strings.Builder
		assert.Equal(t, row.code, write(&out, &row.found), row.why)
		assert.Regexp(t, "^NATSLAG "+regexp.QuoteMeta(row.says), out.String(), row.why)
	}
}

func TestCheckGivesTheWorstNews(t *testing.T) {
	type found = verdict.Assessment
	run(t, nagios.Write, []row{
		{"all is proven", found{Links: links{fresh, busy}}, ok, "OK - 2 of 2 copies proven fresh"},
		{"no link is no proof", found{}, unknown, "UNKNOWN - no mirror or source found"},
		{"nor is a link without one", found{Links: links{fresh, unproven}}, unknown, "UNKNOWN - UNPROVEN is unverified"},
		{"a warning outranks unknown, though its code is lower", found{Links: links{unproven, slow}}, warning, "WARNING - SLOW"},
		{"the worst link leads, in plain words", found{Links: links{slow, stuck}}, critical, "CRITICAL - STUCK is stalled (cause not found), and 1 other link is not ok"},
		{"a target that is down may hide a link", found{Links: links{fresh}, Targets: down}, unknown, "UNKNOWN - dr is down: refused"},
		{"unless all that was asked for is in view", found{Links: links{fresh}, Targets: down, SelectionInView: true}, ok, "OK"},
		{"it explains a lack of proof", found{Links: links{unproven}, Targets: down}, unknown, "UNKNOWN - dr is down"},
		{"but a broken link says more", found{Links: links{justCut}, Targets: down}, unknown, "UNKNOWN - JUST-CUT is disconnected"},
		{"a misspelt name must not pass", found{Links: links{fresh}, Unmatched: []string{"the stream ODRERS"}}, unknown, "UNKNOWN - no mirror or source matches the stream ODRERS"},
		{"a stream with no copy has no link to fail", found{Links: links{fresh}, Coverage: uncopied}, critical, "CRITICAL - BILLS has no copy"},
	})
}

func TestAWaitPassesOnlyOnProof(t *testing.T) {
	type found = verdict.Assessment
	run(t, nagios.WriteLoss, []row{
		{"nothing is lacking", found{Links: links{fresh}}, ok, "OK - 1 link is proven to lack nothing"},
		{"a fresh link can have a message on its way", found{Links: links{fresh, busy}}, critical, "CRITICAL - BUSY, mirroring ORDERS still lacks messages"},
		{"on_unverified = ok proves nothing", found{Links: links{letOff}}, unknown, "UNKNOWN - nothing proves that LET-OFF"},
		{"a proven loss outranks a doubt", found{Links: links{unproven, slow}}, critical, "CRITICAL - SLOW"},
		{"a link may be out of view", found{Links: links{fresh}, Targets: down}, unknown, "UNKNOWN - dr is down"},
		{"a stream with no copy would be lost whole", found{Links: links{fresh}, Coverage: uncopied}, critical, "CRITICAL - BILLS has no copy"},
		{"no link is no proof", found{}, unknown, "UNKNOWN - no mirror or source found"},
	})
}

func TestPerformanceDataIsUnknownUnlessEveryLinkHasAFigure(t *testing.T) {
	measured := func(behind uint64, rpo time.Duration) verdict.Verdict {
		v := slow
		v.Behind, v.RPO = snapshot.Known(behind), snapshot.Known(rpo)
		return v
	}
	for _, row := range []struct {
		why   string
		links links
		want  string
	}{
		{"each figure is the worst of any link", links{measured(7, time.Second), measured(2, time.Minute)}, "warning=2;;;0 critical=0;;;0 unknown=0;;;0 rpo=60.000s;;;0 behind=7;;;0"},
		{"a link with no figure may be the worst", links{measured(7, time.Second), unproven}, "warning=1;;;0 critical=0;;;0 unknown=1;;;0 rpo=U;;;0 behind=U;;;0"},
	} {
		var out strings.Builder
		nagios.Write(&out, &verdict.Assessment{Links: row.links})
		assert.Contains(t, out.String(), " | links=2;;;0 fresh=0;;;0 "+row.want+"\n", row.why)
	}
}
