package nagios

import (
	"fmt"
	"io"
	"slices"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

func mayLack(v *verdict.Verdict) bool { return v.Lacks != snapshot.Known(false) }

// Loss is OK if a failover is proven to lose nothing, and Critical if it is proven to lose something. The text says why.
func Loss(a *verdict.Assessment) (verdict.Severity, string) {
	links, notes := slices.DeleteFunc(report.WorstFirst(a), func(v *verdict.Verdict) bool { return !mayLack(v) }), report.StreamNotes(a)
	switch lacking := slices.IndexFunc(links, func(v *verdict.Verdict) bool { return v.Lacks.Value }); {
	case lacking >= 0:
		return verdict.Critical, report.LinkName(links[lacking]) + " still lacks messages"
	case len(notes) > 0 && notes[0].Severity > verdict.OK:
		return notes[0].Severity, notes[0].Text
	case a.HistoryMissing != "":
		return verdict.Unknown, a.HistoryMissing
	case len(links) > 0:
		return verdict.Unknown, "nothing proves that " + report.LinkName(links[0]) + " has every message"
	case report.Summarise(a).MayLackLinks:
		return verdict.Unknown, whatIsUnseen(a)[0]
	case len(a.Links) == 0:
		return verdict.Unknown, "no mirror or source found. " + report.NoLinksHint
	default:
		return verdict.OK, words.Count(len(a.Links), "link is", "links are") + " proven to lack nothing"
	}
}

// WriteLoss is Write for the end of a wait.
func WriteLoss(out io.Writer, a *verdict.Assessment) int {
	severity, text := Loss(a)
	fmt.Fprintln(out, resultLine(a, severity, text), "|", performanceData(a, report.Summarise(a)))
	writeDetails(out, a, mayLack)
	return exitCodes[severity]
}
