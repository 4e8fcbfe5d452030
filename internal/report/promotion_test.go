package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/nagios"
)

func TestAPromotionThatLeftMessagesBehindDoesNotReadAsOK(t *testing.T) {
	fresh := link("A", verdict.Fresh, verdict.OK)
	fresh.Lacks = snapshot.Known(false)
	for _, row := range []struct {
		why           string
		least, most   uint64
		links         []verdict.Verdict
		report, check string
		code          int
	}{
		{"some were left", 40, 40, []verdict.Verdict{fresh}, `; 1 promotion left messages behind\n\nNOTICE ORDERS was promoted`, `^NATSLAG NOTICE - ORDERS .* left at least 40 messages`, 0},
		{"some may have been", 0, 7, []verdict.Verdict{fresh}, `; 1 promotion may have left messages behind\n\nNOTICE ORDERS`, `^NATSLAG NOTICE - ORDERS .* may have left up to 7`, 0},
		{"it was the only mirror", 40, 40, nil, `\nNOTICE ORDERS`, `^NATSLAG UNKNOWN - .* left at least 40 messages`, 3},
		{"none was left", 0, 0, []verdict.Verdict{fresh}, `\nOK ORDERS was promoted`, `^NATSLAG OK - 1 `, 0},
	} {
		a := &verdict.Assessment{Links: row.links, Promotions: []verdict.Promotion{{
			Key: snapshot.StreamKey{Name: "ORDERS"}, Origin: "OLD", OriginInView: true, LeftBehind: snapshot.Known(row.least), LeftBehindAtMost: snapshot.Known(row.most),
		}}}
		assert.Regexp(t, row.report, text(t, a, report.Style{}), row.why)
		var checked, waited strings.Builder
		assert.Equal(t, row.code, nagios.Write(&checked, a), row.why)
		assert.Equal(t, row.code, nagios.WriteLoss(&waited, a), row.why)
		assert.Regexp(t, row.check, checked.String(), row.why)
		assert.Regexp(t, row.check, waited.String(), row.why)
	}
}
