package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// addAccount merges an ordinary user's streams with those that monitoring data shows, and gives its listing.
func (s streams) addAccount(account *Account, by *target, servers []shownServer, known *identities) snapshot.Listing {
	listing := account.Listing
	listing.Target, listing.From.Site = by.Target, account.siteOf(listing.From.Site, account.Server, servers)
	if len(listing.Silent) > 0 && listing.Followed == "" {
		by.absent.Addf("%d of the streams did not answer, such as %q", len(listing.Silent), slices.Min(slices.Collect(maps.Keys(listing.Silent))))
	}

	var listed []*snapshot.Stream
	if account.ShownBy == "" {
		listed = s.addListed(account, by, servers, known)
	} else {
		listed, listing.Complete = s.shownTo(account, servers)
		if !listing.Complete {
			by.markIncomplete("server %q does not show this account's streams", account.Server)
		}
	}
	name := listing.Name()
	for _, stream := range listed {
		stream.ListedBy = name
		if !slices.Contains(listing.Scopes, stream.Key.Scope) {
			listing.Scopes = append(listing.Scopes, stream.Key.Scope)
		}
	}
	return listing
}

// identities finds a stream whatever its account is called. It is built when first needed.
type identities struct{ streams map[identity]*snapshot.Stream }

type identity struct {
	site    snapshot.Site
	name    string
	created snapshot.Stamp
}

func identityOf(stream *snapshot.Stream) identity {
	return identity{stream.Key.Site, stream.Key.Name, stream.Created}
}

// addListed adds the streams that the user read by itself, and returns them as merged.
func (s streams) addListed(account *Account, by *target, servers []shownServer, known *identities) (listed []*snapshot.Stream) {
	if account.MayBeRenamed && known.streams == nil {
		known.streams = make(map[identity]*snapshot.Stream, len(s))
		for _, stream := range s {
			known.streams[identityOf(stream)] = stream
		}
	}
	for _, row := range account.Streams {
		row.Key.Site = account.siteOf(row.Key.Site, row.LeaderName, servers)
		if same := known.streams[identityOf(row)]; same != nil && account.MayBeRenamed {
			row.Key, row.AccountName = same.Key, same.AccountName
		}
		if stream := s.add(row, by); stream != nil {
			listed = append(listed, stream)
		}
	}
	if known.streams != nil {
		for _, stream := range listed {
			known.streams[identityOf(stream)] = stream
		}
	}
	return listed
}

// shownTo gives the account's streams from its server's monitoring data, and whether those are all.
func (s streams) shownTo(account *Account, servers []shownServer) (listed []*snapshot.Stream, all bool) {
	at := slices.IndexFunc(servers, func(server shownServer) bool { return server.ID == account.ShownBy })
	if at < 0 {
		return nil, false
	}
	server, id := servers[at], account.Listing.From.Account
	for _, row := range server.Streams {
		if row.Key.Account == id {
			listed = append(listed, s[row.Key])
		}
	}
	// That another account has gone says nothing about this one.
	return listed, server.StreamsListed || slices.ContainsFunc(server.Accounts, func(a snapshot.Account) bool { return a.ID == id })
}

// siteOf spells the site of the named server as monitoring data would.
func (a *Account) siteOf(site snapshot.Site, serverName string, servers []shownServer) snapshot.Site {
	for _, server := range servers {
		named := server.Name == serverName || server.Name == site.Cluster
		if named && server.Standalone && server.Site.Domain == site.Domain {
			return server.Site
		}
	}
	site.Cluster = cmp.Or(a.Labels[site.Cluster], site.Cluster)
	return site
}
