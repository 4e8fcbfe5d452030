package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
	"github.com/natslag/natslag/internal/words"
)

// Verification is the comparison of an assessment's links.
type Verification struct {
	Assessment *verdict.Assessment
	Results    []*verify.Result
}

// Outcome is the worst of any link, in view or out of it.
func (v Verification) Outcome() verify.Outcome {
	worst := verify.Same
	if len(v.Results) == 0 || Summarise(v.Assessment).MayLackLinks || v.Assessment.HistoryMissing != "" {
		worst = verify.CouldNotTell
	}
	for _, result := range v.Results {
		worst = max(worst, result.Outcome())
	}
	return worst
}

func (v Verification) worstFirst() []*verify.Result {
	return slices.SortedStableFunc(slices.Values(v.Results), func(a, b *verify.Result) int { return cmp.Compare(b.Outcome(), a.Outcome()) })
}

var outcomes = [...]struct {
	word     string
	severity verdict.Severity
}{
	verify.Same: {"SAME", verdict.OK}, verify.HasMore: {"EXTRA MESSAGES", verdict.Warning},
	verify.CouldNotTell: {"UNKNOWN", verdict.Unknown}, verify.Differs: {"DIFFERS", verdict.Critical},
}

// outcomeWord names the outcome of some results. Doubled messages are the usual surplus, and have a word of their own.
func outcomeWord(outcome verify.Outcome, results ...*verify.Result) string {
	doubled := slices.ContainsFunc(results, func(r *verify.Result) bool { return r.Duplicated.Count > 0 })
	if outcome == verify.HasMore && doubled {
		return "DUPLICATES"
	}
	return outcomes[outcome].word
}

type namedTally struct {
	name string
	verify.Tally
}

func tallies(r *verify.Result) []namedTally {
	return []namedTally{{"missing", r.Missing}, {"different", r.Different}, {"extra", r.Extra}, {"duplicated", r.Duplicated}}
}

// Write prints a summary, and then each link, worst first.
func (v Verification) Write(out io.Writer, style Style) error {
	p := &page{Style: style}
	var same int
	var compared uint64
	for _, result := range v.Results {
		compared += result.Compared()
		if result.Outcome() == verify.Same {
			same++
		}
	}
	worst := v.Outcome()
	p.heading(outcomes[worst].severity, fmt.Sprintf("%s: %d of %s the same, in %s compared",
		outcomeWord(worst, v.Results...), same, words.Count(len(v.Results), "link is", "links are"), words.Messages(compared)))
	if len(v.Results) == 0 && len(v.Assessment.Unmatched) == 0 && v.Assessment.AnyUp() {
		p.say("", "", NoLinksHint)
	}
	for _, result := range v.worstFirst() {
		outcome := result.Outcome()
		p.lines = append(p.lines, "")
		p.heading(outcomes[outcome].severity, outcomeWord(outcome, result)+" "+LinkName(result.Link))
		for _, line := range resultLines(result) {
			p.say("  ", "    ", metrics.TagValue(line))
		}
	}
	p.list("Patterns that match nothing", Unmatched(v.Assessment))
	p.list("Not read in full", ViewProblems(v.Assessment))
	p.list("Warnings", Warnings(v.Assessment))
	return p.print(out)
}

// sequenceList spells out the first few sequences of a tally.
func sequenceList(tally verify.Tally) string {
	list := strings.Trim(fmt.Sprint(tally.First), "[]")
	if tally.Count > uint64(len(tally.First)) {
		list += " ..."
	}
	return list
}

var ruleWords = map[verify.Rule]string{
	verify.MessageTTL: "a message's own TTL",
	verify.Rollup:     "a rollup",
	verify.Consumed:   "a consumer of the copy",
}

func ruleLines(format string, byRule verify.ByRule) (lines []string) {
	for _, rule := range slices.Sorted(maps.Keys(byRule)) {
		name := cmp.Or(ruleWords[rule], "the copy's "+string(rule))
		lines = append(lines, fmt.Sprintf(format, name, words.Messages(byRule[rule].Count), sequenceList(byRule[rule])))
	}
	return lines
}

func resultLines(r *verify.Result) (lines []string) {
	if r.Compared() > 0 {
		lines = append(lines, fmt.Sprintf("compared %s, in the origin's sequences %d to %d", words.Messages(r.Compared()), r.From, r.Reached))
	} else if r.Outcome() == verify.Same {
		lines = append(lines, "the origin holds no message that the link takes")
	}
	for _, tally := range tallies(r) {
		if tally.Count > 0 {
			lines = append(lines, fmt.Sprintf("%d %s: %s", tally.Count, tally.name, sequenceList(tally.Tally)))
		}
	}
	if r.Collided.Count > 0 {
		lines = append(lines, fmt.Sprintf("the copy's duplicate_window dropped %d of the missing, because other messages had the same Nats-Msg-Id: %s",
			r.Collided.Count, sequenceList(r.Collided)))
	}
	if r.RemovedKeys.Count > 0 {
		lines = append(lines, fmt.Sprintf("the copy still serves %s that the origin has removed, from the sequences: %s",
			words.Count(r.RemovedKeys.Count, "key", "keys"), sequenceList(r.RemovedKeys)))
	}
	lines = append(lines, ruleLines("%s may have removed %s, but nothing that is left shows it: %s", r.Undecided)...)
	if r.Undecided[verify.Consumed].Count > 0 {
		lines = append(lines, "to tell, allow the copy's user $JS.API.CONSUMER.NAMES.* and $JS.API.CONSUMER.INFO.*.*")
	}
	lines = append(lines, ruleLines("%s removed %s: %s", r.RemovedFromCopy)...)
	if r.RemovedFromOrigin > 0 {
		lines = append(lines, fmt.Sprintf("the copy has %s that the origin has removed", words.Messages(r.RemovedFromOrigin)))
	}
	if r.Earlier > 0 {
		lines = append(lines, fmt.Sprintf("the copy has %s from before the origin was made again or the link's filter changed", words.Messages(r.Earlier)))
	}
	if r.Pending > 0 {
		lines = append(lines, fmt.Sprintf("the link is %s, and the origin's last %s not compared: nothing shows that the copy has received them",
			r.Link.State, words.Count(r.Pending, "sequence was", "sequences were")))
	}
	if errors.Is(r.Err, verify.ErrInterrupted) {
		lines = append(lines, "interrupted before the end")
	} else if r.Err != nil {
		lines = append(lines, strings.Split(r.Err.Error(), "\n")...)
	}
	return lines
}

// WriteJSON prints one object, with the links worst first.
func (v Verification) WriteJSON(out io.Writer) error {
	doc := struct {
		Verdict  string   `json:"verdict"`
		Links    []object `json:"links"`
		Warnings []string `json:"warnings"`
	}{v.Outcome().String(), []object{}, append([]string{}, slices.Concat(ViewProblems(v.Assessment), Unmatched(v.Assessment), Warnings(v.Assessment))...)}
	for _, r := range v.worstFirst() {
		link := flatten(&metrics.Point{Tags: metrics.LinkPoint(r.Link).Tags})
		doc.Links, link["verdict"] = append(doc.Links, link), r.Outcome().String()
		if r.Err != nil {
			link["error"] = r.Err.Error()
		}
		// A link that was never read has no counts, since none of them is known to be 0.
		if r.From == 0 {
			continue
		}
		link["from_seq"], link["to_seq"], link["compared"], link["pending"] = r.From, r.Reached, r.Compared(), r.Pending
		link["removed_from_copy"], link["removed_from_origin"] = r.RemovedFromCopy.Count(), r.RemovedFromOrigin
		link["undecided"], link["earlier"] = r.Undecided.Count(), r.Earlier
		link["removed_by"], link["undecided_by"] = rulesInJSON(r.RemovedFromCopy), rulesInJSON(r.Undecided)
		for _, tally := range append(tallies(r), namedTally{"collided", r.Collided}, namedTally{"removed_keys", r.RemovedKeys}) {
			link[tally.name], link[tally.name+"_seqs"] = tally.Count, append([]uint64{}, tally.First...)
		}
	}
	return encode(out, doc, true)
}

type tallyInJSON struct {
	Count uint64   `json:"count"`
	First []uint64 `json:"seqs"`
}

func rulesInJSON(byRule verify.ByRule) map[verify.Rule]tallyInJSON {
	all := map[verify.Rule]tallyInJSON{}
	for rule, tally := range byRule {
		all[rule] = tallyInJSON(tally)
	}
	return all
}
