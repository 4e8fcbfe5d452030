package diagnose_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

func TestTheMostSpecificCauseWins(t *testing.T) {
	t.Parallel()
	skipped := func(c *diagnose.Case) { c.Loss, c.Totals.LastSkipped = evidence.Skipped, 50 }
	holes := func(c *diagnose.Case) { c.Missing = snapshot.Known[uint64](21) }
	for _, test := range []struct {
		why string
		// own is the severity of the state alone.
		state         verdict.State
		own, severity verdict.Severity
		facts         func(*diagnose.Case)
		cause         verdict.Cause
		says          string
	}{
		{"holes explain a warning on a link that runs well", verdict.Fresh, verdict.OK, verdict.Warning, holes, verdict.CopyHasHoles, "at least 21 messages"},
		{"a skip comes first, since it also leaves holes", verdict.Fresh, verdict.OK, verdict.Warning, func(c *diagnose.Case) { skipped(c); holes(c) },
			verdict.MessagesSkipped, "skipped 50 messages"},
		{"worse trouble takes the cause, and the loss stays in the evidence", verdict.NoLeader, verdict.Critical, verdict.Critical, skipped,
			verdict.CopyNoQuorum, "skipped 50 messages"},
		{"a missing origin comes before a full copy", verdict.Disconnected, verdict.Critical, verdict.Critical,
			func(c *diagnose.Case) { c.OriginMissing, c.Refusal = true, evidence.Full }, verdict.OriginMissing, "no stream of the origin's name"},
		{"a sealed copy explains a stall", verdict.Stalled, verdict.Critical, verdict.Critical,
			func(c *diagnose.Case) { c.Refusal = evidence.Sealed }, verdict.CopySealed, "sealed"},
		{"a first sync is not a slow link", verdict.FallingBehind, verdict.Warning, verdict.Warning,
			func(c *diagnose.Case) { c.FirstSync = true }, verdict.InitialSync, "when the link was made"},
		{"a gap that grows is", verdict.FallingBehind, verdict.Warning, verdict.Warning, func(*diagnose.Case) {}, verdict.SlowLink, "faster than they are copied"},
		{"a divergence says how it showed", verdict.Diverged, verdict.Critical, verdict.Critical,
			func(c *diagnose.Case) { c.Conflict = &evidence.Conflict{Kind: evidence.Ahead, Seq: 62, Head: 5} }, verdict.OriginRecreated, "at sequence 62 when the origin ended at 5"},
		{"a doubt about the history comes before one about a loss", verdict.Unverified, verdict.Unknown, verdict.Unknown,
			func(c *diagnose.Case) { c.History, c.Loss = evidence.Suspect, evidence.PossiblySkipped }, verdict.HistorySuspect, "do not fit in one order"},
		{"without the origin there is no proof", verdict.Unverified, verdict.Unknown, verdict.Unknown,
			func(c *diagnose.Case) { c.Origin = nil }, verdict.OriginNotVisible, "No target shows the origin"},
		{"deletes can explain a gap", verdict.Unverified, verdict.Unknown, verdict.Unknown,
			func(c *diagnose.Case) { c.Gap = evidence.Explainable }, verdict.OriginDeletes, "could explain the whole gap"},
		{"but messages that retention dropped are no deletes", verdict.Unverified, verdict.Unknown, verdict.Unknown,
			func(c *diagnose.Case) { c.Gap, c.Dropped = evidence.Explainable, snapshot.Known[uint64](7) }, verdict.PossiblySkipped, "7 messages"},
	} {
		snap := &snapshot.Snapshot{}
		view := &diagnose.View{Snapshot: snap, Finder: new(topology.Map).Learn(snap)}
		c := diagnose.Case{Facts: &evidence.Facts{}, Observation: &evidence.Observation{Copy: &snapshot.Stream{}, Origin: &snapshot.Stream{}}, OwnSeverity: test.own}
		test.facts(&c)
		v := &verdict.Verdict{State: test.state, Severity: test.severity}
		view.Paths = view.Finder.Paths(nil, nil)
		view.Explain(v, c)
		assert.Equal(t, test.cause, v.Cause, test.why)
		assert.Contains(t, strings.Join(v.Evidence, " "), test.says, test.why)
		assert.NotEmpty(t, v.Next, test.why)
	}
}

func TestAnUpstreamLinkTakesTheCauseOnlyIfItIsAsBad(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		why      string
		upstream verdict.Verdict
		want     verdict.Cause
	}{
		{"a stalled one makes the copy stale", verdict.Verdict{State: verdict.Stalled, Severity: verdict.Critical}, verdict.UpstreamStale},
		{"an unverified one only leaves it unproven", verdict.Verdict{State: verdict.Unverified, Severity: verdict.Warning}, verdict.UpstreamUnproven},
		{"the link's own trouble is worse", verdict.Verdict{State: verdict.Stalled, Severity: verdict.Unknown}, verdict.SlowLink},
	} {
		v := &verdict.Verdict{Severity: verdict.Warning, Cause: verdict.SlowLink}
		diagnose.Upstream(v, &test.upstream, false)
		assert.Equal(t, test.want, v.Cause, test.why)
		assert.Len(t, v.Evidence, 1, test.why)
	}
}
