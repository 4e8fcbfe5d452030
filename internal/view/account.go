package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// list marks an ordinary user's streams as listed, and gives its listing.
func (a *Account) list(by *target, servers []shownServer) snapshot.Listing {
	listing := a.Listing
	listing.Target, listing.From.Site = by.Target, a.siteOf(listing.From.Site, a.Server, servers)
	if len(listing.Silent) > 0 && listing.Followed == "" {
		by.absent.Addf("%d of the streams did not answer, such as %q", len(listing.Silent), slices.Min(slices.Collect(maps.Keys(listing.Silent))))
	}

	listed := a.Streams
	if a.ShownBy != "" {
		listed, listing.Complete = a.shownStreams(servers)
		if !listing.Complete {
			by.markIncomplete("server %q does not show this account's streams", a.Server)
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

// identities finds a stream's row whatever its account is called. It takes in rows only when it is needed.
type identities struct {
	streams map[identity]*snapshot.Stream
	taken   int
}

type identity struct {
	site    snapshot.Site
	name    string
	created snapshot.Stamp
}

func identityOf(stream *snapshot.Stream) identity {
	return identity{stream.Key.Site, stream.Key.Name, stream.Created}
}

// spellKeys names the streams that the user read by itself as the earlier rows do.
func (a *Account) spellKeys(servers []shownServer, known *identities, earlier []row) {
	if a.MayBeRenamed {
		known.take(earlier)
	}
	for _, stream := range a.Streams {
		stream.Key.Site = a.siteOf(stream.Key.Site, stream.LeaderName, servers)
		if same := known.streams[identityOf(stream)]; same != nil && a.MayBeRenamed {
			stream.Key, stream.AccountName = same.Key, same.AccountName
		}
	}
}

func (i *identities) take(rows []row) {
	if i.streams == nil {
		i.streams = make(map[identity]*snapshot.Stream, len(rows))
	}
	for _, one := range rows[i.taken:] {
		i.streams[identityOf(one.Stream)] = one.Stream
	}
	i.taken = len(rows)
}

// shownStreams gives the account's streams from its server's monitoring data, and whether those are all.
func (a *Account) shownStreams(servers []shownServer) (listed []*snapshot.Stream, all bool) {
	at := slices.IndexFunc(servers, func(server shownServer) bool { return server.ID == a.ShownBy })
	if at < 0 {
		return nil, false
	}
	server, id := servers[at], a.Listing.From.Account
	for _, row := range server.Streams {
		if row.Key.Account == id {
			listed = append(listed, row)
		}
	}
	// That another account has gone says nothing about this one.
	return listed, server.StreamsListed || slices.ContainsFunc(server.Accounts, func(shown snapshot.Account) bool { return shown.ID == id })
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
