package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func shopsAtRisk(away int) *verdict.Assessment {
	return shops(func(number int, shop *verdict.Domain, v *verdict.Verdict) {
		if number < away {
			putAway(shop, v, []verdict.Severity{verdict.Critical, verdict.OK}[number%2])
		}
		if v.Key.Kind == snapshot.Mirror {
			v.Risks = []verdict.Risk{{Cause: verdict.MaxPayloadDiffers, Reason: "It takes less.", Next: "Raise it.", Detail: "That is " + shop.Name + "."}}
		} else if number == 1 {
			v.Risks = []verdict.Risk{{Cause: verdict.StorageLow, Reason: "It is nearly full.", Next: "Make room.", Detail: "That is the hub."}}
		}
	})
}

func TestLinksWithOneRiskShareItsWords(t *testing.T) {
	a := shopsAtRisk(0)
	a.Domains = nil
	var text, json strings.Builder
	require.NoError(t, report.Write(&text, a, report.Style{}))
	require.Contains(t, text.String(), `
At risk:
  max_payload_differs: CONFIG -> CONFIG@shop00, CONFIG -> CONFIG@shop01, CONFIG -> CONFIG@shop02 and
    37 more. It takes less.
    Next: Raise it.
  storage_low: EVENTS@shop01 -> AGG. It is nearly full. That is the hub.
    Next: Make room.
`)
	require.NoError(t, report.WriteJSON(&json, a, false))
	require.Contains(t, json.String(), `"risks":[{"risk":"storage_low","evidence":"It is nearly full. That is the hub.","next":"Make room."}]`)
}

func TestAFleetsRisksTakeOneLine(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.Write(&out, shopsAtRisk(40), report.Style{}))
	require.Contains(t, out.String(), "\nAt risk: max_payload_differs on 40 links, and 1 other risk\n")
	require.LessOrEqual(t, strings.Count(out.String(), "\n"), 24)
}
