// Package nagios renders an assessment as the Monitoring Plugins guidelines ask.
package nagios

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// These keep the output near the 4 KiB or so that schedulers store.
const (
	maxDetails    = 10
	maxLineLength = 1000
)

// exitCodes is by severity. Nagios puts UNKNOWN last, though a warning outranks it here.
var exitCodes = [...]int{verdict.OK: 0, verdict.Unknown: 3, verdict.Warning: 1, verdict.Critical: 2}

// clean keeps a name from starting performance data or a line of its own.
func clean(text string) string {
	return strings.NewReplacer("|", "%7C", "\n", " ", "\r", " ").Replace(words.Clip(text, maxLineLength))
}

func statusLine(severity verdict.Severity, text string) string {
	return "NATSLAG " + strings.ToUpper(severity.String()) + " - " + clean(text)
}

// resultLine names a promotion that left messages behind, unless something worse takes the line.
func resultLine(a *verdict.Assessment, severity verdict.Severity, text string) string {
	notes := report.StreamNotes(a)
	noticeLeads := len(notes) > 0 && notes[0].LeftBehind && notes[0].Severity == verdict.OK
	switch {
	case !noticeLeads || severity > verdict.Unknown:
		return statusLine(severity, text)
	case severity == verdict.OK:
		return "NATSLAG " + notes[0].Label() + " - " + clean(notes[0].Text+"; "+text)
	default:
		return statusLine(severity, strings.TrimSuffix(text, ".")+"; "+notes[0].Text)
	}
}

// Fail prints an error that kept the check from running, and returns the exit code.
func Fail(out io.Writer, err error) int {
	fmt.Fprintln(out, statusLine(verdict.Unknown, err.Error()))
	return exitCodes[verdict.Unknown]
}

// Write prints the status line and the details, and returns the exit code.
func Write(out io.Writer, a *verdict.Assessment) int {
	summary, links, unseen := report.Summarise(a), report.WorstFirst(a), whatIsUnseen(a)
	severity, text := verdict.OK, summary.String()
	if len(links) > 0 {
		severity = links[0].Severity
	}
	// Among unknowns, a gap in the view says more than a link that only lacks proof.
	linkLeads := severity > verdict.Unknown
	if severity == verdict.Unknown {
		linkLeads = !summary.MayLackLinks || links[0].State.Broken()
	}
	notes := report.StreamNotes(a)
	switch {
	case len(notes) > 0 && notes[0].Severity > severity:
		severity, text = notes[0].Severity, notes[0].Text+"; "+text
	case linkLeads:
		text = headline(links, len(links)-a.Count(verdict.OK)-1) + "; " + text
	case a.HistoryMissing != "":
		severity, text = verdict.Unknown, a.HistoryMissing+"; "+text
	case summary.MayLackLinks:
		severity, text = verdict.Unknown, unseen[0]+"; "+text
	case len(links) == 0:
		severity, text = verdict.Unknown, text+". "+report.NoLinksHint
	}
	fmt.Fprintln(out, resultLine(a, severity, text), "|", performanceData(a, summary))
	writeDetails(out, a, func(v *verdict.Verdict) bool { return v.Severity != verdict.OK })
	return exitCodes[severity]
}

func whatIsUnseen(a *verdict.Assessment) []string {
	if !a.SelectionInView {
		// A target's trouble may be why a pattern matches nothing.
		return slices.Concat(report.ViewProblems(a), report.Unmatched(a))
	}
	return slices.Concat(report.Unmatched(a), report.ViewProblems(a))
}

func writeDetails(out io.Writer, a *verdict.Assessment, shown func(*verdict.Verdict) bool) {
	var details []string
	for _, v := range report.WorstFirst(a) {
		if shown(v) {
			details = append(details, fmt.Sprintf("%s %s: %s (%s), behind %s, RPO %s. %s",
				strings.ToUpper(v.Severity.String()), report.LinkName(v), v.State, v.Cause.InWords(),
				report.Behind(v), report.RPO(v), metrics.TagValue(strings.TrimSpace(strings.Join(v.Evidence, " ")+" "+report.LossAhead(v)))))
		}
	}
	var streams []string
	for _, note := range report.StreamNotes(a) {
		streams = append(streams, note.Label()+" "+note.Text)
	}
	var history []string
	if a.HistoryAge.Known {
		history = []string{"with history saved " + words.Duration(a.HistoryAge.Value) + " before this run"}
	}
	for _, list := range [][]string{details, streams, whatIsUnseen(a), history, report.NoMetaLeader(a), report.Warnings(a), report.ShortCopies(a), report.MissingGateways(a)} {
		for _, line := range list[:min(len(list), maxDetails)] {
			fmt.Fprintln(out, clean(line))
		}
		if len(list) > maxDetails {
			fmt.Fprintf(out, "... and %d more; see natslag report --all\n", len(list)-maxDetails)
		}
	}
}

// headline takes the links worst first.
func headline(links []*verdict.Verdict, others int) string {
	worst := links[0]
	text := fmt.Sprintf("%s is %s (%s)", metrics.TagValue(report.ShortName(worst, links)), worst.State, worst.Cause.InWords())
	if others > 0 {
		text += ", and " + words.Count(others, "other link is", "other links are") + " not ok"
	}
	return text
}

// performanceData gives U, the guidelines' unknown, for a worst value that some link lacks, in view or out of it.
func performanceData(a *verdict.Assessment, summary report.Summary) string {
	rpo, behind := "U", "U"
	if summary.WorstRPO.Known && summary.WithoutRPO == 0 && !summary.MayLackLinks {
		rpo = strconv.FormatFloat(summary.WorstRPO.Value.Seconds(), 'f', 3, 64) + "s"
	}
	var most uint64
	known := len(a.Links) > 0 && !summary.MayLackLinks
	for i := range a.Links {
		most, known = max(most, a.Links[i].Behind.Value), known && a.Links[i].Behind.Known
	}
	if known {
		behind = strconv.FormatUint(most, 10)
	}
	return fmt.Sprintf("links=%d;;;0 fresh=%d;;;0 warning=%d;;;0 critical=%d;;;0 unknown=%d;;;0 rpo=%s;;;0 behind=%s;;;0",
		summary.Links, summary.Fresh, a.Count(verdict.Warning), a.Count(verdict.Critical), a.Count(verdict.Unknown), rpo, behind)
}
