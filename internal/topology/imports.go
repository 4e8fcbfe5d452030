package topology

import (
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// mostImporters bounds the accounts whose imports are read for one link.
const mostImporters = 8

// Importers lists the accounts whose imports could carry requests with that prefix: the one that they
// are made in, and those that leaf connections join it with.
func (f *Finder) Importers(from snapshot.Scope, api string) []snapshot.Scope {
	scopes := []snapshot.Scope{from}
	if domain, isDomain := snapshot.DomainOf(api); isDomain && f.DomainInView(domain) {
		return scopes
	}
	for i := 0; i < len(scopes) && len(scopes) < mostImporters; i++ {
		f.across(scopes[i], func(next snapshot.Scope) bool {
			if !f.SameJetStream(next.Site, from.Site) && !slices.Contains(scopes, next) {
				scopes = append(scopes, next)
			}
			return len(scopes) < mostImporters
		})
	}
	return scopes
}

// Imported is an import that carries a link's consumer requests.
type Imported struct {
	// In is the account that has the import. The requests arrive in To, with the prefix API.
	In, To snapshot.Scope
	API    string
}

// Import finds the one for a link.
func (f *Finder) Import(from snapshot.Scope, api, stream string) (Imported, bool) {
	if len(f.snap.Imports) == 0 {
		return Imported{}, false
	}
	api = strings.TrimSuffix(api, ".")
	create := api + ".CONSUMER.CREATE." + stream
	for _, scope := range f.Importers(from, api) {
		for _, one := range f.snap.Imports[scope] {
			rest, under := strings.CutPrefix(one.Local, api+".")
			createsConsumers := snapshot.SubjectsOverlap(one.Local, create) || snapshot.SubjectsOverlap(one.Local, create+".>")
			if !one.Service || !under || !createsConsumers {
				continue
			}
			// The tokens after the prefix are the same in number on both sides.
			remote := strings.Split(one.Remote, ".")
			if keep := len(remote) - strings.Count(rest, ".") - 1; keep > 0 {
				return Imported{scope, snapshot.Scope{Site: scope.Site, Account: one.Account}, strings.Join(remote[:keep], ".")}, true
			}
		}
	}
	return Imported{}, false
}

// AllImportsKnown reports whether no account that is out of view could have the import that a link needs.
func (f *Finder) AllImportsKnown(from snapshot.Scope, api string) bool {
	scopes := f.Importers(from, api)
	return len(scopes) < mostImporters && !slices.ContainsFunc(scopes, func(scope snapshot.Scope) bool {
		_, known := f.snap.Imports[scope]
		return !known || f.leadsOutOfView[f.home(scope)]
	})
}
