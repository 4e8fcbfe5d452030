package risk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Imports are those of the account that carries a link's requests, which may be at the far end of a leaf connection.
type Imports struct {
	In snapshot.Scope
	// InName is what people call that account.
	InName string
	All    []snapshot.Import
	// Exporter is the account that takes the requests, or is empty if no import carries them.
	Exporter string
	// NoneCarries is true if no account that is out of view could have that import either.
	NoneCarries bool
}

const flowControl = "$JS.FC.>"

func importMissing(l *Link) Finding {
	imports := &l.Imports
	if imports.NoneCarries {
		return requestsMissing(l)
	}
	if imports.Exporter == "" || imports.Exporter == imports.In.Account || l.Config == nil {
		return Finding{}
	}
	deliver := strings.TrimSuffix(l.Config.DeliverPrefix, ".") + ".>"
	if l.Config.DeliverPrefix != "" && !hasImport(l, false, deliver) {
		if l.State == verdict.Fresh || l.State.Behind() {
			// The messages have another way, and flow control may have too.
			return Finding{}
		}
		return missing(l, false, deliver, "the messages", NoDelivery)
	}
	if !hasImport(l, true, flowControl) {
		found := missing(l, true, flowControl, "flow control", Stalls)
		found.Reason += " Without it a link stalls after about 2 MB."
		return found
	}
	return Finding{}
}

// requestsMissing needs a sign that the link depends on an import, since a subject mapping can serve a prefix too.
// A link that has its consumer goes on without the import, until it next needs one.
func requestsMissing(l *Link) Finding {
	copied, origin := &l.Key.Copy, l.OriginKey
	crossesAccounts := origin != nil && origin.Site == copied.Site && origin.Account != copied.Account
	if l.State != verdict.Disconnected && !crossesAccounts {
		return Finding{}
	}
	return missing(l, true, strings.TrimSuffix(l.Key.API, ".")+".CONSUMER.>", "the link's consumer requests", NoContact)
}

// hasImport leaves out one from an account that has nothing to do with the link. An import of an import can lead past the exporter.
func hasImport(l *Link, service bool, subject string) bool {
	return slices.ContainsFunc(l.Imports.All, func(one snapshot.Import) bool {
		onTheWay := one.Account == l.Imports.Exporter || l.OriginKey == nil || one.Account == l.OriginKey.Account
		return onTheWay && one.Service == service && snapshot.SubjectsOverlap(one.Local, subject)
	})
}

func missing(l *Link, service bool, subject, purpose string, effect Effect) Finding {
	kind, other := "stream", "service"
	if service {
		kind, other = other, kind
	}
	in := &l.Imports.In
	reason := fmt.Sprintf("Account %s at %s has no valid %s import of %s, which carries %s.", cmp.Or(l.Imports.InName, in.Account), in.Name(), kind, subject, purpose)
	if hasImport(l, !service, subject) {
		reason += fmt.Sprintf(" It imports that as a %s.", other)
	}
	return Finding{Effect: effect, Risk: verdict.Risk{
		Cause: verdict.ImportMissing, Reason: reason,
		Next: fmt.Sprintf("Export that subject from the origin's account and import it, both with type %s.", kind),
	}}
}
