package metrics_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func TestWhatIsNotKnownIsLeftOut(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		why   string
		link  verdict.Verdict
		field string
		// want is nil for a field that is left out.
		want any
	}{
		{"a count that is not known is not 0", verdict.Verdict{}, "missing", nil},
		{"one that is proven to be 0 is written", verdict.Verdict{Missing: snapshot.Known[uint64](0)}, "missing", int64(0)},
		{"one that no integer field can hold would turn negative", verdict.Verdict{Behind: snapshot.Known[uint64](math.MaxUint64)}, "behind", nil},
		{"line protocol has no infinity", verdict.Verdict{SyncRate: snapshot.Known(math.Inf(1))}, "sync_rate", nil},
		{"a duration is in seconds", verdict.Verdict{RPO: snapshot.Known(1500 * time.Millisecond)}, "rpo_seconds", 1.5},
		{"no error is 0 if the leader answered", verdict.Verdict{Reported: true}, "error_code", int64(0)},
		{"and not known if it did not", verdict.Verdict{}, "error_code", nil},
		{"an `active` of -1 has a field of its own", verdict.Verdict{Reported: true}, "active_unknown", int64(1)},
	} {
		var have any
		for _, value := range metrics.LinkPoint(&test.link).Values {
			if value.Name == test.field {
				have = value.Boxed()
			}
		}
		assert.Equal(t, test.want, have, test.why)
	}
}

func TestOnlyALinkInTroubleHasAProblemPoint(t *testing.T) {
	t.Parallel()
	for severity, want := range map[verdict.Severity][]*metrics.Measurement{
		verdict.OK:      {metrics.Link, metrics.Gather},
		verdict.Unknown: {metrics.Link, metrics.Problem, metrics.Gather},
	} {
		var have []*metrics.Measurement
		metrics.Each(&verdict.Assessment{Links: []verdict.Verdict{{Severity: severity}}}, func(point *metrics.Point) { have = append(have, point.Measurement) })
		assert.Equal(t, want, have, severity.String())
	}
}

func TestTagValuesAreSafeAndStayDistinct(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ why, name, want string }{
		{"an ordinary name is kept", "ORDERS größe, 100%", "ORDERS größe, 100%"},
		{"a line break would start a new point", "a\nb", "a%0Ab"},
		{"a name that looks encoded must not become another", "a%0Ab", "a%250Ab"},
		{"a backslash at the end would swallow the separator", `a\`, "a%5C"},
		{"a terminal would obey an escape", "\x1b[2J", "%1B[2J"},
		{"Prometheus refuses invalid UTF-8", "a\xff", "a%FF"},
	} {
		assert.Equal(t, test.want, metrics.TagValue(test.name), test.why)
	}
}

func TestEveryFieldHasHelp(t *testing.T) {
	t.Parallel()
	for _, measurement := range metrics.Catalogue() {
		for _, field := range measurement.Fields {
			assert.NotEmpty(t, field.Help, "%s %s", measurement.Name, field.Name)
		}
	}
}
