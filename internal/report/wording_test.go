package report_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
)

func TestWhatIsSaidToBeAtRisk(t *testing.T) {
	counted := func(is verdict.Bound, count uint64) verdict.Verdict {
		v := cut("A", count, time.Minute)
		v.BehindIs = is
		return v
	}
	unseen := func(atLeast uint64) verdict.Verdict {
		v := cut("A", 0, 0)
		v.Behind, v.RPO, v.BehindAtLeast = snapshot.Maybe[uint64]{}, snapshot.Maybe[time.Duration]{}, snapshot.Known(atLeast)
		return v
	}
	for _, row := range []struct {
		why  string
		a, b verdict.Verdict
		want string
	}{
		{"exact counts add up", counted(verdict.Exactly, 2), counted(verdict.Exactly, 3), "At risk: 5 messages, from at most 1m00s of writes."},
		{"one bound makes the sum a bound", counted(verdict.Exactly, 2), counted(verdict.AtMost, 3), "At risk: at most 5 messages"},
		{"opposite bounds make it none", counted(verdict.AtLeast, 2), counted(verdict.AtMost, 3), "At risk: about 5 messages"},
		{"an origin out of view leaves what was last seen", unseen(2), unseen(3), "At risk: at least 5 messages, and an unknown amount on 2 links."},
		{"at least nothing says nothing", unseen(0), unseen(0), "What a failover would lose is not known."},
	} {
		assert.Contains(t, text(t, &verdict.Assessment{Links: []verdict.Verdict{row.a, row.b}}, report.Style{}), row.want, row.why)
	}
}

func TestAnUnknownCauseIsNoSecondSeverity(t *testing.T) {
	v := link("A", verdict.Disconnected, verdict.Unknown)
	v.Cause = verdict.CauseUnknown
	assert.Contains(t, text(t, &verdict.Assessment{Links: []verdict.Verdict{v}}, report.Style{}), "\nUNKNOWN cause not found: A,")
}

func TestAComparisonInOneWord(t *testing.T) {
	one := verify.Tally{Count: 1, First: []uint64{7}}
	for _, row := range []struct {
		why        string
		result     verify.Result
		text, json string
	}{
		{"nothing was found", verify.Result{}, "SAME", "same"},
		{"a message came twice", verify.Result{Duplicated: one}, "DUPLICATES", "has_more"},
		{"a copy that is past its origin has no duplicate", verify.Result{Extra: one}, "EXTRA MESSAGES", "has_more"},
		{"what was not read may be worse than a duplicate", verify.Result{Duplicated: one, Err: errors.New("denied")}, "UNKNOWN", "unknown"},
		{"a missing message is proof, whatever was not read", verify.Result{Missing: one, Err: errors.New("denied")}, "DIFFERS", "differs"},
	} {
		a := &verdict.Assessment{Links: []verdict.Verdict{link("A", verdict.Fresh, verdict.OK)}}
		row.result.Link, row.result.Alike = &a.Links[0], 10
		found := report.Verification{Assessment: a, Results: []*verify.Result{&row.result}}
		var text, json strings.Builder
		require.NoError(t, found.Write(&text, report.Style{}))
		require.NoError(t, found.WriteJSON(&json))
		assert.Regexp(t, "^"+row.text+": .*\n\n"+row.text+" A,", text.String(), row.why)
		assert.Contains(t, json.String(), `"verdict": "`+row.json+`"`, row.why)
	}
}
