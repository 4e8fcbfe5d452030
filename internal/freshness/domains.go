package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// domain is what is remembered of a JetStream domain, to tell how long it has been away.
type domain struct {
	// inViewAt is when it was last read, and missedAt when a gather first failed to after that.
	inViewAt, missedAt snapshot.Instant
	// It went away after upAt, and by awaySince, which is not known while it is up.
	upAt, awaySince snapshot.Instant
	// retriedBy is when its links will have tried again, after its latest return.
	retriedBy snapshot.Instant
}

// domains is every one that is read, followed or named by a link.
type domains map[string]domain

// domainSight is what one snapshot shows of a domain.
type domainSight struct {
	inView bool
	// unanswered is true if a working connection asked for it in vain.
	unanswered bool
	// links has those with an end in it, if it is out of view.
	links []*linkReading
}

type domainSights map[string]*domainSight

func sightsOf(snap *snapshot.Snapshot, links []*linkReading) domainSights {
	sights := domainSights{}
	of := func(name string) *domainSight {
		if sights[name] == nil {
			sights[name] = &domainSight{}
		}
		return sights[name]
	}
	for _, server := range snap.Servers {
		of(server.Site.Domain).inView = true
	}
	for _, listing := range snap.Listings {
		of(listing.From.Domain).inView = true
		for _, scope := range listing.Scopes {
			of(scope.Domain).inView = true
		}
	}
	for _, asked := range snap.Asked {
		if asked.Answered {
			of(asked.Name).inView = true
		} else if asked.Expected {
			of(asked.Name)
		}
	}
	for _, l := range links {
		for _, name := range l.domains {
			if sight := of(name); !sight.inView {
				sight.links = append(sight.links, l)
			}
		}
	}
	for _, asked := range snap.Asked {
		if sight := sights[asked.Name]; sight != nil && !sight.inView {
			sight.unanswered = true
		}
	}
	delete(sights, "")
	return sights
}

func (s *domainSight) hasLostContact() bool {
	return slices.ContainsFunc(s.links, func(l *linkReading) bool { return l.examined.facts.Contact.Lost() })
}

// hasGoneSilent reports whether a domain that used to answer the collector has stopped. One that never
// has may only be barred to it.
func (all domains) hasGoneSilent(name string, sights domainSights) bool {
	return sights[name] != nil && sights[name].unanswered && all[name].inViewAt.Known()
}

// next takes in one gather. The links of each domain that is out of view must have been examined.
func (all domains) next(sights domainSights, now snapshot.Instant) domains {
	next := make(domains, len(sights))
	for name, sight := range sights {
		next[name] = all[name].next(name, sight, now)
	}
	return next
}

func (d domain) next(name string, sight *domainSight, now snapshot.Instant) domain {
	if sight.inView {
		d.inViewAt, d.missedAt = now, 0
		return d.isUp(now)
	}
	d.missedAt = snapshot.Earlier(d.missedAt, now)
	canTell, lastHeard := sight.unanswered, snapshot.Instant(0)
	for _, l := range sight.links {
		canTell = canTell || l.otherEndInView(name)
		o, facts := &l.examined.observation, &l.examined.facts
		if o.Status == nil || !o.Status.Active.Known {
			continue
		}
		heard := o.Copy.Clock.Answered.Add(-o.Status.Active.Value)
		// For a few seconds after a cut, `active` still looks like contact.
		heardSinceMissed := !d.inViewAt.Known() || heard.Since(d.missedAt) > time.Second
		if facts.Contact >= evidence.Alive && heardSinceMissed {
			return d.isUp(now)
		}
		lastHeard = max(lastHeard, heard)
	}
	switch {
	case !canTell:
		// It may come and go unseen.
		d.awaySince = 0
	case d.awaySince.Known():
	case lastHeard.Known():
		// A retry resets `active` too, so this is the latest that it can have gone.
		d.awaySince = min(max(lastHeard, d.upAt), now)
	default:
		d.awaySince = now
	}
	return d
}

func (d domain) isUp(now snapshot.Instant) domain {
	if d.awaySince.Known() {
		// The server waits longer before each retry: about as long as the cut has lasted, and two minutes at most.
		const firstRetry, longestWait = 20 * time.Second, 150 * time.Second
		d.retriedBy = now.Add(min(firstRetry+now.Since(d.awaySince), longestWait))
	}
	d.upAt, d.awaySince = now, 0
	return d
}

func (l *linkReading) otherEndInView(domain string) bool {
	if l.copy.Key.Domain == domain {
		return l.originInView()
	}
	return l.copyStream != nil
}

// whereabouts is how the domains at a link's ends bear on its alarm.
type whereabouts struct {
	// away is nil while both are up. upAt is when that domain last was.
	away *verdict.Absence
	upAt snapshot.Instant
	// unreachable is true if it was asked for in vain, and unexpected if it was that or has been read before.
	unreachable, unexpected bool
	// cutOff is true if it is unreachable, or a link that pulls from it has lost contact.
	cutOff bool
	// retriedBy is when the link will have tried again, after a return.
	retriedBy snapshot.Instant
}

// whereaboutsOf takes the end with the shorter allowance, if both are away.
func (all domains) whereaboutsOf(l *linkReading, sights domainSights, policy *Policy) (w whereabouts) {
	for _, name := range l.domains {
		d := all[name]
		w.retriedBy = max(w.retriedBy, d.retriedBy)
		if !d.awaySince.Known() {
			continue
		}
		away := &verdict.Absence{Domain: name, For: l.began.Since(d.awaySince), Allowed: policy.offlineFor(l.copy, name)}
		if w.away == nil || away.Allowed < w.away.Allowed {
			w.away, w.upAt, w.unreachable = away, d.upAt, sights[name].unanswered
			w.unexpected, w.cutOff = w.unreachable || d.inViewAt.Known(), w.unreachable || sights[name].hasLostContact()
		}
	}
	return w
}

// verdicts gives the domains that the selection takes in, with their links summed up.
func (all domains) verdicts(sights domainSights, snap *snapshot.Snapshot, links []verdict.Verdict, policy *Policy) []verdict.Domain {
	hasLinks := map[string]bool{}
	for i := range links {
		hasLinks[links[i].Key.Copy.Domain], hasLinks[links[i].OriginDomain] = true, true
	}
	crosses := showsSeveralDomains(snap)
	var judged []verdict.Domain
	for name, d := range all {
		up := snapshot.Maybe[bool]{Value: d.upAt == snap.Began, Known: d.upAt == snap.Began || d.awaySince.Known()}
		v := verdict.Domain{Name: name, Up: up, Offline: snap.Began.Since(d.awaySince)}
		wouldBeRead := sights[name].unanswered || crosses
		v.MayHideCopies = v.Away() && wouldBeRead && !d.inViewAt.Known() && maySelectCopiesIn(name, sights[name].links, policy)
		if hasLinks[name] || v.MayHideCopies || policy.Domains.admits(name) {
			judged = append(judged, v)
		}
	}
	return verdict.SumUp(judged, links)
}

// showsSeveralDomains is true of a system account that crosses leaf connections.
func showsSeveralDomains(snap *snapshot.Snapshot) bool {
	domainOf := map[string]string{}
	for _, server := range snap.Servers {
		if other, found := domainOf[server.Target]; found && other != server.Site.Domain {
			return true
		}
		domainOf[server.Target] = server.Site.Domain
	}
	return false
}

// maySelectCopiesIn takes it that a domain's own copies are in the accounts, and pull from the domains, that pull from it.
func maySelectCopiesIn(name string, links []*linkReading, policy *Policy) bool {
	for _, l := range links {
		inAccount := policy.Selection == nil || policy.Selection.Accounts(l.copy.Key.Account, l.copy.AccountName)
		if inAccount && policy.Domains.admits(l.domains...) {
			return true
		}
	}
	return len(links) == 0 && policy.Domains.admits(name)
}
