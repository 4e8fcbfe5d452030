package diagnose

import (
	"fmt"

	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// domainOffline needs more than a silent link, which has many causes: the domain was asked for, was
// read before or may sleep, or a leaf connection is down.
func (d *diagnoser) domainOffline() diagnosis {
	away := d.v.Away
	if away == nil {
		return diagnosis{}
	}
	leafIsDown := len(d.Paths.LeafsCut(d.v.Key.Copy.Scope, d.v.Key.LinkID, d.OriginKey, d.WellAt)) > 0
	if !d.DomainMissed && away.Allowed == 0 && !leafIsDown {
		return diagnosis{}
	}
	found := diagnosis{
		cause:  verdict.DomainOffline,
		reason: fmt.Sprintf("Domain %s does not answer.", away.Domain),
		next:   "Check that its server is on, and that it can reach its hub. If it is meant to go offline, set offline_for in an override block.",
		detail: fmt.Sprintf("It has been away for at least %s.", words.DurationDown(away.For)),
	}
	if away.Allowed == 0 {
		return found
	}
	found.detail = fmt.Sprintf("It has been away for at least %s, and offline_for allows %s.", words.DurationDown(away.For), words.Duration(away.Allowed))
	switch {
	case d.OwnSeverity == verdict.OK:
		found.next = "Nothing yet. It becomes critical if it is away for longer, or if the origin is about to drop messages that the copy lacks."
	case d.OwnSeverity == verdict.Unknown:
		found.next = "Nothing shows when it left. Give the --state-file of a collector that saw it go."
	case away.For < away.Allowed:
		found.next = "Bring it back before the origin drops what the copy lacks, and make the origin keep messages for longer than offline_for."
	default:
		found.next = "Check that its server is on, and that it can reach its hub."
	}
	return found
}

// domainUnreachable is domainOffline where the copy may only be out of the collector's view.
func (d *diagnoser) domainUnreachable() diagnosis {
	if d.v.Away == nil {
		return diagnosis{}
	}
	if !d.DomainUnanswered && d.v.Away.Allowed == 0 {
		return diagnosis{}
	}
	return d.domainOffline()
}
