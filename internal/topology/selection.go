package topology

import (
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// Selection is the copies that the user asked for.
type Selection struct {
	// Accounts and Streams pick by an account's id and name, and by a stream's name.
	Accounts func(id, name string) bool
	Streams  func(name string) bool
	// Names lists the streams, if no wildcard could match others.
	Names []string
}

// SeesAll reports whether no selected copy can be out of view, whatever else is.
func (f *Finder) SeesAll(selection *Selection) bool {
	snap := f.snap
	if slices.ContainsFunc(snap.Targets, func(t snapshot.Target) bool { return !t.Complete && !t.Accounted }) {
		return false
	}
	for key, server := range snap.Unloaded {
		at := slices.IndexFunc(server.Accounts, func(a snapshot.Account) bool { return a.ID == key.Account })
		inAccount := at < 0 || selection.Accounts(key.Account, server.Accounts[at].Name)
		if selection.Streams(key.Name) && inAccount {
			return false
		}
	}
	// An account's own list names its streams on every server, dead or alive.
	listed := map[snapshot.Scope]bool{}
	for _, listing := range snap.Listings {
		for name := range listing.Silent {
			if selection.Streams(name) {
				return false
			}
		}
		for _, scope := range listing.Scopes {
			listed[f.home(scope)] = listed[f.home(scope)] || listing.Complete
		}
	}
	for _, member := range snap.ShortOfServers {
		for _, account := range member.Accounts {
			home := f.home(snapshot.Scope{Site: member.Site, Account: account.ID})
			if selection.Accounts(account.ID, account.Name) && !listed[home] && !f.showsAll(home, selection.Names) {
				return false
			}
		}
	}
	return true
}

// showsAll rests on an account having only one stream of each name in a JetStream.
func (f *Finder) showsAll(home snapshot.Scope, names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return len(f.Named(name, func(s snapshot.Scope) bool { return f.home(s) == home })) == 0
	})
}
