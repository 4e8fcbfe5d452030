package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// StreamNote is something to say of a whole stream.
type StreamNote struct {
	Severity verdict.Severity
	// Next is empty where there is nothing to do.
	Text, Next string
	// LeftBehind is true for a promotion that has, or may have, left messages behind.
	LeftBehind bool
}

// Label heads the note. Messages that were left behind raise no alarm, since the failover is over, but they are not "OK".
func (n StreamNote) Label() string {
	if n.LeftBehind && n.Severity == verdict.OK {
		return "NOTICE"
	}
	return strings.ToUpper(n.Severity.String())
}

// urgency is the severity by which the note is ordered and coloured.
func (n StreamNote) urgency() verdict.Severity {
	if n.LeftBehind {
		return max(n.Severity, verdict.Unknown)
	}
	return n.Severity
}

// leftBehind sums up the promotions for the report's first line. It is empty if none can have left a message behind.
func leftBehind(promotions []verdict.Promotion) string {
	var surely, possibly int
	for _, p := range promotions {
		if p.LeftBehind.Value > 0 {
			surely++
		} else if p.LeftBehindAtMost.Value > 0 {
			possibly++
		}
	}
	switch {
	case surely > 0:
		return words.Count(surely, "promotion", "promotions") + " left messages behind"
	case possibly > 0:
		return words.Count(possibly, "promotion", "promotions") + " may have left messages behind"
	default:
		return ""
	}
}

// StreamName adds the account and the site, where they are known.
func StreamName(key snapshot.StreamKey, accountName string) string {
	where := slices.DeleteFunc([]string{cmp.Or(accountName, key.Account), key.Site.Name()}, func(s string) bool { return s == "" })
	if len(where) == 0 {
		return key.Name
	}
	return fmt.Sprintf("%s (%s)", key.Name, strings.Join(where, " at "))
}

// StreamNotes gives every promotion, and every demand that is not met, worst first.
func StreamNotes(a *verdict.Assessment) []StreamNote {
	var notes []StreamNote
	for i := range a.Promotions {
		notes = append(notes, promotionNote(&a.Promotions[i]))
	}
	for _, c := range a.Coverage {
		if c.Severity != verdict.OK {
			notes = append(notes, StreamNote{Severity: c.Severity, Text: metrics.TagValue(StreamName(c.Key, c.AccountName) + " " + c.Problem)})
		}
	}
	slices.SortStableFunc(notes, func(a, b StreamNote) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.urgency(), a.urgency()))
	})
	return notes
}

func promotionNote(p *verdict.Promotion) StreamNote {
	origin := p.Origin
	if p.OriginSite != "" {
		origin += " (" + p.OriginSite + ")"
	}
	note := StreamNote{Severity: p.Severity, LeftBehind: p.LeftBehind.Value > 0 || p.LeftBehindAtMost.Value > 0}
	if note.LeftBehind {
		note.Next = "Nothing will copy them now. Keep the old origin's store until you have recovered them, or know that you can do without them."
	}
	text := fmt.Sprintf("%s was promoted %s ago", StreamName(p.Key, p.AccountName), words.DurationDown(p.Since))
	switch least, most := p.LeftBehind.Value, p.LeftBehindAtMost.Value; {
	case least > 0 && most > least:
		text += fmt.Sprintf(", and left between %d and %s behind in %s", least, words.Messages(most), origin)
	case least > 0:
		text += fmt.Sprintf(", and left at least %s behind in %s", words.Messages(least), origin)
	case most > 0:
		text += fmt.Sprintf(", and may have left up to %s behind in %s", words.Messages(most), origin)
	default:
		text += " from a mirror of " + origin
	}
	switch {
	case p.SplitBrain:
		text = "split brain: " + text + ". Both have stored messages on the same subjects since"
		note.Next = "Seal the old origin or take away its subjects. Then merge what only it has."
	case p.Severity == verdict.Unknown:
		text += ". The old origin still stores messages on the same subjects, and this stream may have stored some of its own"
		note.Next = "Seal the old origin or take away its subjects. Then compare the two from the promotion on."
	case !p.OriginInView:
		text += ". The old origin is out of view, and may still take messages"
	}
	note.Text = metrics.TagValue(text)
	return note
}

func (p *page) streams(notes []StreamNote) {
	if len(notes) > 0 {
		p.lines = append(p.lines, "")
	}
	shown := p.shown(len(notes), maxInGroup)
	for _, note := range notes[:shown] {
		p.heading(note.urgency(), note.Label()+" "+note.Text+".")
		if note.Next != "" {
			p.say("  Next: ", "  ", note.Next)
		}
	}
	if shown < len(notes) {
		p.say("", "  ", fmt.Sprintf("... and %d more streams (--all lists them)", len(notes)-shown))
	}
}

// NoMetaLeader says which sites have no meta leader, as all their servers in view see it.
func NoMetaLeader(a *verdict.Assessment) []string {
	var sites []snapshot.Site
	led := map[snapshot.Site]bool{}
	for _, server := range a.Servers {
		if _, seen := led[server.Site]; !seen && server.MetaSize > 0 {
			sites, led[server.Site] = append(sites, server.Site), false
		}
		if server.MetaLeader != "" {
			led[server.Site] = true
		}
	}
	var lines []string
	for _, site := range sites {
		if !led[site] {
			lines = append(lines, metrics.TagValue(site.Name())+" has no meta leader, so no mirror there can be promoted, and no consumer made")
		}
	}
	return lines
}
