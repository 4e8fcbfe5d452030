package readiness

import (
	"cmp"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// These checks ask whether the copy could take its origin's place at all.

func unusableCopy(e *estate, p *pair) (found findings) {
	name := p.copy.Key.Name
	unusable := func(next, format string, args ...any) {
		found.add(UnusableCopy, verdict.Critical, next, format, args...)
	}
	if e.inOtherAccount(p) {
		unusable("Mirror it in its own account.", "its copy %s is in the account %s, where its clients would not find it", name, cmp.Or(p.copy.AccountName, p.copy.Key.Account))
	}
	if !p.mirrored() {
		return found
	}
	if kind := p.bucketKind(); kind != "" && name != p.origin.Key.Name {
		unusable("Mirror it under its own name, which takes another JetStream domain.",
			"clients find this %s only in a stream called %s, so they could not read it in %s", kind, p.origin.Key.Name, name)
	}
	if rewriter := e.rewrittenBy(p); rewriter != "" {
		unusable("Mirror it with no subject transform.", "%s stores the messages under other subjects than those that clients ask for", rewriter)
	}
	if p.copy.Config.Retention == snapshot.Interest && storesTooLittle(p) {
		unusable("Make the copy again with limits retention. The plan changes that once the consumers are there.",
			"%s has interest retention, so it stores nothing for the consumers that it lacks", name)
	}
	return found
}

// inOtherAccount goes by the account's name only where that means something. A leaf connection can join any two.
func (e *estate) inOtherAccount(p *pair) bool {
	account := p.origin.Key.Account
	if account == p.copy.Key.Account {
		return false
	}
	if p.origin.JetStream == p.copy.JetStream {
		return true
	}
	imports := slices.ContainsFunc(p.chain, func(link *verdict.Verdict) bool {
		_, namesDomain := snapshot.DomainOf(link.Key.API)
		return link.Key.API != "" && !namesDomain
	})
	return imports && slices.ContainsFunc(e.serversHere(), func(s *snapshot.Server) bool {
		return slices.ContainsFunc(s.Accounts, func(a snapshot.Account) bool { return a.ID == account })
	})
}

// rewrittenBy names the first stream of the chain that changes subjects.
func (e *estate) rewrittenBy(p *pair) string {
	for _, link := range p.chain {
		if link.Config != nil && slices.ContainsFunc(link.Config.Transforms, renames) {
			return link.Key.Copy.Name
		}
		stream := e.Inventory.Streams[link.Key.Copy]
		if stream == nil || stream.Config == nil || stream.Config.Rewrite == nil {
			continue
		}
		if rewrite := *stream.Config.Rewrite; renames(rewrite) && snapshot.AnyOverlap([]string{rewrite.Source}, storedSubjects(p)) {
			return link.Key.Copy.Name
		}
	}
	return ""
}

func renames(t snapshot.Transform) bool { return t.Apply(t.Source) != t.Source }

// storedSubjects gives patterns that match all that the origin holds.
func storedSubjects(p *pair) (stored []string) {
	if len(p.origin.Config.Links) > 0 {
		return []string{">"}
	}
	for _, subject := range p.subjects() {
		stored = append(stored, new(snapshot.LinkConfig).StoredAs(p.origin.Config, subject))
	}
	return stored
}

// storesTooLittle is for a copy with interest retention.
func storesTooLittle(p *pair) bool {
	if !p.copy.Durables.Known {
		return false
	}
	if len(p.copy.Durables.Value) == 0 && p.origin.Config.Retention != snapshot.Interest {
		return true
	}
	return slices.ContainsFunc(p.origin.Durables.Value, func(d snapshot.Durable) bool { return p.atCopy(d.Name) == nil })
}

func cannotPromote(e *estate, p *pair) (found findings) {
	name := p.copy.Key.Name
	if !p.mirrored() {
		found.warn(CannotPromote, "Add a mirror, if clients are to carry on there.",
			"%s gets the messages through a source. It saves them under other sequences, and cannot take the origin's place", name)
		return found
	}
	refused := func(next, format string, args ...any) {
		found.add(CannotPromote, verdict.Critical, next, format, args...)
	}
	if promotes := e.promotes(); !promotes.Known {
		found.add(CannotPromote, verdict.Unknown, "Add their monitoring ports, or a user that connects there.", "the version of the servers at %s is not known", e.name)
	} else if !promotes.Value {
		refused("Upgrade it.", "%s is a mirror, and a server at %s is older than 2.12, so it cannot be promoted", name, e.name)
	}
	if p.origin.Config.Counts {
		refused("Copy it with a source that has allow_msg_counter, and fail it over by hand.",
			"the origin keeps counters. A mirror cannot, and allow_msg_counter cannot be turned on for %s afterwards", name)
	}
	if p.copy.Config.Sealed && !p.origin.Config.Sealed {
		refused("Make the copy again.", "%s is sealed, and can never take a message", name)
	} else if p.copySettings.Has("deny_purge") && p.originSettings.Has("allow_rollup_hdrs") {
		refused("Make the copy again without deny_purge.", "%s has deny_purge, which cannot be turned off, and rules out the origin's rollups", name)
	}
	if p.copySettings["persist_mode"] == "async" && p.originSettings.Has("allow_atomic") {
		refused("Make the copy again with the default persist_mode.", "%s has the async persist_mode, which rules out the origin's atomic batches", name)
	}
	var holders []string
	for _, other := range e.listeners[homeOf(p.copy)] {
		if other != p.origin && other != p.copy && snapshot.AnyOverlap(other.Config.Subjects, p.subjects()) {
			holders = append(holders, other.Key.Name)
		}
	}
	if len(holders) > 0 {
		slices.Sort(holders)
		refused("Take them from that stream first.", "%s cannot be given the origin's subjects, which overlap with those of %s", name, words.List(holders))
	}
	return found
}

// promotes is true if every server in view at the site can promote a mirror.
func (e *estate) promotes() snapshot.Maybe[bool] {
	var each []bool
	for _, server := range e.serversHere() {
		each = append(each, server.Promotes)
	}
	for _, listing := range e.Inventory.Listings {
		if e.sites[listing.From.Site] {
			each = append(each, listing.Promotes)
		}
	}
	return snapshot.Maybe[bool]{Value: !slices.Contains(each, false), Known: len(each) > 0}
}

func originHoldsSubjects(p *pair) (found findings) {
	if !p.oneJetStream() || !snapshot.AnyOverlap(p.origin.Config.Subjects, p.subjects()) {
		return nil
	}
	if p.origin.State.Known {
		found.warn(OriginHoldsSubjects, "A planned failover takes them away first. A dead origin must be deleted, which erases its data. A JetStream domain for each site avoids that.",
			"%s is in the same JetStream, so it cannot take the subjects while the origin has them, even if that is dead", p.copy.Key.Name)
	} else {
		found.warn(OriginHoldsSubjects, "Bring it back, or copy its servers' store directories and run the plan's discard phase. That erases its data when they return.",
			"it does not answer, and still holds its subjects, so the server will refuse to give them to %s", p.copy.Key.Name)
	}
	return found
}

// dependentLinks finds those that outlive the origin, and would get no more from it.
func dependentLinks(e *estate, p *pair) (found findings) {
	for _, own := range p.chain {
		if own.Origin == nil {
			continue
		}
		for _, link := range e.linksFrom[*own.Origin] {
			if to := link.Key.Copy; to != p.copy.Key && !e.lost[to.Site] {
				found.warn(DependentLink, "After a failover, point it at the promoted stream. A mirror must be made again for that.",
					"%s (%s at %s) pulls from %s, and would get nothing that is published to %s",
					to.Name, cmp.Or(link.AccountName, to.Account), to.Site.Name(), link.Key.Origin, p.copy.Key.Name)
			}
		}
	}
	return found
}
