package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

func warning(check Kind, next, format string, args ...any) []Finding {
	return []Finding{{Check: check, Severity: verdict.Warning, Detail: fmt.Sprintf(format, args...), Next: next}}
}

// notFresh needs only the copy's own link, whose verdict includes those upstream.
func notFresh(p *pair) []Finding {
	link := p.link()
	if link.State == verdict.Fresh && link.Severity == verdict.OK {
		return nil
	}
	// A link may be let off an alarm, for being new or by on_unverified. A failover would lose no less for that.
	least := verdict.Warning
	if link.State == verdict.Unverified || link.State == verdict.Unobserved {
		least = verdict.Unknown
	}
	return []Finding{{
		Check: NotFresh, Severity: max(link.Severity, least), Next: link.Next,
		Detail: fmt.Sprintf("%s is %s (%s), and %s. %s", p.copy.Key.Name, link.State, link.Cause.InWords(), Loss(link), strings.Join(link.Evidence, " ")),
	}}
}

// Loss says what a failover to the link's copy would lose.
func Loss(link *verdict.Verdict) string {
	var parts []string
	if link.BehindAtLeast.Value > 0 {
		parts = append(parts, "at least "+words.Messages(link.BehindAtLeast.Value))
	} else if link.Behind.Value > 0 {
		parts = append(parts, link.BehindIs.Prefix()+words.Messages(link.Behind.Value))
	}
	if link.RPO.Value > 0 {
		parts = append(parts, "at most the last "+words.Duration(link.RPO.Value))
	}
	switch {
	case len(parts) > 0:
		return "would lose " + strings.Join(parts, ", ")
	case link.Lacks == snapshot.Known(false):
		return "would lose nothing"
	default:
		return "what it would lose is not known"
	}
}

// filteredBy gives the first link of the path that may leave out some of the origin's subjects.
func filteredBy(p *pair) *verdict.Verdict {
	for i, link := range p.path {
		if link.Config == nil || !link.Config.Filtered() {
			continue
		}
		config, filters := p.origin.Config, link.Config.Filters()
		subjectsKnown := i == len(p.path)-1 && config != nil && len(config.Links) == 0 && config.Rewrite == nil
		if !subjectsKnown || slices.ContainsFunc(config.Subjects, func(subject string) bool {
			return !slices.ContainsFunc(filters, func(filter string) bool { return snapshot.Covers(filter, subject) })
		}) {
			return link
		}
	}
	return nil
}

func partialCopy(p *pair) (findings []Finding) {
	const remake = "`natslag verify --all` shows which. To get them, make the copy again."
	if link := filteredBy(p); link != nil && link.Config.Consumer != "" {
		findings = warning(PartialCopy, "Check that the consumer has no filter.", "%s takes only what the consumer %s gives it", link.Key.Copy.Name, link.Config.Consumer)
	} else if link != nil {
		findings = warning(PartialCopy, "Add a copy with no filter.", "%s takes only %s", link.Key.Copy.Name, words.List(link.Config.Filters()))
	}
	for _, link := range p.path {
		if link.HistoryGap.Value > 0 {
			findings = append(findings, warning(PartialCopy, "Raise the copy's limits or remove its start point, and make it again.",
				"%s lacks the oldest %s that its origin holds", link.Key.Copy.Name, words.Messages(link.HistoryGap.Value))...)
		}
		if link.Skipped > 0 {
			findings = append(findings, warning(PartialCopy, "They cannot be copied any more. Raise the origin's limits.",
				"%s skipped %s that its origin dropped before they were copied", link.Key.Copy.Name, words.Messages(link.Skipped))...)
		}
	}
	if count := holes(p); count > 0 {
		findings = append(findings, warning(PartialCopy, remake, "%s lacks at least %s between its first and its last that the origin still holds",
			p.copy.Key.Name, words.Messages(count))...)
	}
	return findings
}

// holes counts what the origin must hold in a mirror's range, less what the mirror can hold of it.
func holes(p *pair) uint64 {
	origin, copied := p.origin.State.Value, p.copy.State.Value
	if !p.origin.State.Known || copied.Messages == 0 || !p.mirrored() || filteredBy(p) != nil || p.link().State == verdict.Diverged ||
		p.copy.Config == nil || p.copy.Config.Consumed() || p.copy.Config.MessageTTLs {
		return 0
	}
	over := func(a, b uint64) uint64 { return a - min(a, b) }
	outside := over(copied.FirstSeq, origin.FirstSeq) + over(origin.LastSeq, copied.LastSeq)
	// The two are not read at one moment. Each later message may have removed one from either, by a limit.
	return over(over(origin.Messages, outside), copied.Messages+over(copied.LastSeq, origin.LastSeq))
}

func weakerCopy(p *pair) []Finding {
	origin, copied := p.origin.Config, p.copy.Config
	var has, changes []string
	if copied.InMemory && !origin.InMemory {
		has, changes = append(has, "is kept in memory, and its origin on file"), append(changes, "make it again with file storage")
	}
	if max(copied.Replicas, 1) < origin.Replicas {
		has = append(has, fmt.Sprintf("has %s against %d", words.Count(max(copied.Replicas, 1), "replica", "replicas"), origin.Replicas))
		changes = append(changes, fmt.Sprintf("set its replicas to %d", origin.Replicas))
	}
	limits := slices.Concat(
		tighter("max_age", copied.MaxAge, origin.MaxAge), tighter("max_msgs", copied.MaxMessages, origin.MaxMessages),
		tighter("max_bytes", copied.MaxBytes, origin.MaxBytes), tighter("max_msg_size", copied.MaxMessageSize, origin.MaxMessageSize),
		tighter("max_msgs_per_subject", copied.MaxPerSubject, origin.MaxPerSubject))
	if len(limits) > 0 {
		has, changes = append(has, limits...), append(changes, "raise its limits")
	}
	if len(has) == 0 {
		return nil
	}
	next := words.List(changes)
	return warning(WeakerCopy, strings.ToUpper(next[:1])+next[1:]+".", "%s %s", p.copy.Key.Name, strings.Join(has, "; "))
}

// tighter takes 0 for no limit.
func tighter[N ~uint64 | ~int64](name string, copied, origin N) []string {
	switch {
	case copied == 0 || origin != 0 && copied >= origin:
		return nil
	case origin == 0:
		return []string{fmt.Sprintf("has %s %v against no limit", name, copied)}
	default:
		return []string{fmt.Sprintf("has %s %v against %v", name, copied, origin)}
	}
}

var retentionNames = [...]string{snapshot.Limits: "limits", snapshot.Interest: "interest", snapshot.WorkQueue: "work-queue"}

// retentionDiffers also fires where the two policies agree, since acknowledgements are not copied.
func retentionDiffers(p *pair) []Finding {
	origin, copied, name := p.origin.Config, p.copy.Config, p.copy.Key.Name
	var facts []string
	next := "Make the copy again with the origin's retention."
	if origin.Retention != copied.Retention {
		facts = append(facts, fmt.Sprintf("has %s retention, and its origin %s retention", retentionNames[copied.Retention], retentionNames[origin.Retention]))
	}
	if origin.Consumed() {
		next = "At a failover, start each consumer at its resume point, or purge the copy up to there. Otherwise work is done twice."
		held, left := p.copy.State.Value.Messages, p.origin.State.Value.Messages
		if p.origin.State.Known && held > left && len(copied.Links) == 1 && len(copied.Subjects) == 0 {
			facts = append(facts, fmt.Sprintf("holds %s that the origin has finished with, and would hand out again", words.Messages(held-left)))
		} else {
			facts = append(facts, "keeps the messages that are acknowledged at the origin, and would hand them out again")
		}
	}
	if len(facts) == 0 {
		return nil
	}
	return warning(RetentionDiffers, next, "%s %s", name, strings.Join(facts, "; it "))
}

func cannotPromote(e *estate, p *pair) (findings []Finding) {
	name := p.copy.Key.Name
	if p.link().Key.Kind == snapshot.Mirror {
		if promotes := e.promotes(); !promotes.Known {
			findings = []Finding{{
				Check: CannotPromote, Severity: verdict.Unknown, Detail: "the version of the servers at " + e.name + " is not known",
				Next: "Add their monitoring ports, or a user that connects there.",
			}}
		} else if !promotes.Value {
			findings = warning(CannotPromote, "Upgrade it, or copy with a source, which can be given subjects.",
				"%s is a mirror, and a server at %s is older than 2.12, so it cannot be promoted", name, e.name)
		}
	}
	if p.origin.Config.Counts && !p.copy.Config.Counts {
		findings = append(findings, warning(CannotPromote, "Copy it with a source that has allow_msg_counter.",
			"the origin keeps counters, and allow_msg_counter cannot be turned on for %s afterwards", name)...)
	}
	if p.copy.Config.Sealed {
		findings = append(findings, warning(CannotPromote, "Make the copy again.", "%s is sealed, and can never take a message", name)...)
	}
	var holders []string
	for _, other := range e.listeners[homeOf(p.copy)] {
		if other != p.origin && other != p.copy && snapshot.AnyOverlap(other.Config.Subjects, p.origin.Config.Subjects) {
			holders = append(holders, other.Key.Name)
		}
	}
	if slices.Sort(holders); len(holders) > 0 {
		findings = append(findings, warning(CannotPromote, "Take them from that stream first.",
			"%s cannot be given the origin's subjects, which overlap with those of %s", name, words.List(holders))...)
	}
	return findings
}

// promotes is true if every server in view at the site can promote a mirror.
func (e *estate) promotes() (all snapshot.Maybe[bool]) {
	note := func(site snapshot.Site, promotes bool) {
		if e.sites[site] {
			all = snapshot.Known(promotes && (all.Value || !all.Known))
		}
	}
	for _, server := range e.Servers {
		note(server.Site, server.Promotes)
	}
	for _, listing := range e.Inventory.Listings {
		note(listing.From.Site, listing.Promotes)
	}
	return all
}
