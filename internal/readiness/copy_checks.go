package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// These checks ask whether the copy has the messages, and would keep them.

// notFresh needs only the copy's own link, whose verdict includes those upstream.
func notFresh(p *pair) findings {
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
		Detail: fmt.Sprintf("%s is %s (%s), and %s. %s", p.copy.Key.Name, link.State, link.Cause.InWords(), loss(link), strings.Join(link.Evidence, " ")),
	}}
}

const losesNothing = "would lose nothing"

// loss says what a failover to the link's copy would lose.
func loss(link *verdict.Verdict) string {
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
		return losesNothing
	default:
		return "what it would lose is not known"
	}
}

// filteredBy gives the first link of the chain that may leave out some of the origin's subjects.
func filteredBy(p *pair) *verdict.Verdict {
	for i, link := range p.chain {
		if link.Config == nil || !link.Config.Filtered() {
			continue
		}
		config, filters := p.origin.Config, link.Config.Filters()
		subjectsKnown := i == len(p.chain)-1 && config != nil && len(config.Links) == 0 && config.Rewrite == nil
		if !subjectsKnown || !coverAll(filters, p.subjects()) {
			return link
		}
	}
	return nil
}

// coverAll reports whether each of the subjects is inside one of the filters.
func coverAll(filters, subjects []string) bool {
	return !slices.ContainsFunc(subjects, func(subject string) bool {
		return !slices.ContainsFunc(filters, func(filter string) bool { return snapshot.Covers(filter, subject) })
	})
}

func partialCopy(p *pair) (found findings) {
	const remake = "`natslag verify --all` shows which. To get them, make the copy again."
	if link := filteredBy(p); link != nil && link.Config.Consumer != "" {
		found.warn(PartialCopy, "Check that the consumer has no filter.", "%s takes only what the consumer %s gives it", link.Key.Copy.Name, link.Config.Consumer)
	} else if link != nil {
		found.warn(PartialCopy, "Add a copy with no filter.", "%s takes only %s", link.Key.Copy.Name, words.List(link.Config.Filters()))
	}
	short := shortBy(p)
	if short > 0 && p.copy.State.Value.Messages == 0 {
		found.add(PartialCopy, verdict.Critical, "Make the copy again.", "%s is empty, though it has passed %s that the origin still holds", p.copy.Key.Name, words.Messages(short))
		return found
	}
	for _, link := range p.chain {
		duplicates := link.GapMayBeDuplicates && link.HistoryGap.Value > 0
		if duplicates {
			found.warn(PartialCopy, "Give each message its own id, or use a mirror.", "%s %s", link.Key.Copy.Name, link.HistoryLacking())
		} else if link.HistoryGap.Value > 0 {
			found.warn(PartialCopy, "Raise the copy's limits or remove its start point, and make it again.",
				"%s lacks the oldest %s that its origin holds", link.Key.Copy.Name, words.Messages(link.HistoryGap.Value))
		}
		stillAtOrigin := duplicates && link.Skipped <= link.HistoryGap.Value
		if link.Skipped > 0 && !stillAtOrigin {
			found.warn(PartialCopy, "They cannot be copied any more. Raise the origin's limits.",
				"%s skipped %s that its origin dropped before they were copied", link.Key.Copy.Name, words.Messages(link.Skipped))
		}
		if link.Missing.Value > 0 {
			found.warn(PartialCopy, remake, "%s lacks at least %s between its first and its last that the origin still holds",
				link.Key.Copy.Name, words.Messages(link.Missing.Value))
		}
	}
	// The link's own figures leave out what the copy's settings could explain. A failover would lose it all the same.
	if len(found) == 0 && short > 0 && p.copy.State.Value.LastSeq == p.origin.State.Value.LastSeq {
		found.warn(PartialCopy, remake, "%s holds %s fewer than the origin, up to the same sequence", p.copy.Key.Name, words.Messages(short))
	}
	return found
}

// shortBy is what the origin must hold in the range that a whole mirror has passed, less what the mirror holds.
func shortBy(p *pair) uint64 {
	origin, copied := p.origin.State.Value, p.copy.State.Value
	bothRead := p.origin.State.Known && p.copy.State.Known && p.copy.Config != nil
	if !bothRead || !p.mirrored() || !p.sameHistory() || filteredBy(p) != nil || p.copy.Config.Retention == snapshot.Interest {
		return 0
	}
	// The two are not read at one moment. Each later message may have removed one from either, by a limit.
	return minus(minus(origin.Messages, minus(origin.LastSeq, copied.LastSeq)), copied.Messages+minus(copied.LastSeq, origin.LastSeq))
}

func minus(a, b uint64) uint64 { return a - min(a, b) }

func weakerCopy(p *pair) (found findings) {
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
	if p.originSettings != nil {
		limits = append(limits, tighter("max_consumers", p.copySettings.Number("max_consumers"), p.originSettings.Number("max_consumers"))...)
	}
	if len(limits) > 0 {
		has, changes = append(has, limits...), append(changes, "raise its limits")
	}
	if len(has) == 0 {
		return nil
	}
	next := words.List(changes)
	found.warn(WeakerCopy, strings.ToUpper(next[:1])+next[1:]+".", "%s %s", p.copy.Key.Name, strings.Join(has, "; "))
	return found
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
