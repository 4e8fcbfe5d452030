package topology

import (
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nkeys"

	"github.com/natslag/natslag/internal/groups"
	"github.com/natslag/natslag/internal/snapshot"
)

// Finding is where a link's requests lead.
type Finding struct {
	// Candidates are the streams that could be the origin.
	Candidates []*snapshot.Stream
	// Traced is true when the way to the candidates is known. Otherwise only their name matches.
	Traced bool
	// Elsewhere is true if they are all in another domain than the one that asks.
	Elsewhere bool
	// Likely is the candidate to take if no message and no sync consumer shows another.
	Likely *snapshot.Stream
	// Account is the origin's account, where an import names it.
	Account string
}

// Origin is the one stream that the finding proves to be the origin, or nil.
func (f Finding) Origin() *snapshot.Stream {
	if f.Traced && len(f.Candidates) == 1 {
		return f.Candidates[0]
	}
	return nil
}

// Finder finds origins in one snapshot.
type Finder struct {
	known *Map
	snap  *snapshot.Snapshot
	// sights has each site for which the config has a target.
	sights map[snapshot.Site]sight
	// jetStreams joins the sites that are under one meta group.
	jetStreams groups.Of[snapshot.Site]
	// labelled finds a server by the label that outlives its restarts.
	labelled map[siteLabel]*snapshot.Server
	listings map[string]*snapshot.Listing
	domains  map[string]bool
	// whole is true for a JetStream that lacks no server, and whose servers all listed their streams.
	whole map[snapshot.Site]bool
	// users has the accounts of each domain that account users read.
	users map[string]map[string]bool
	// leadsOutOfView has the accounts with a leaf connection whose other end is not in view.
	leadsOutOfView map[snapshot.Scope]bool

	// Built when first needed.
	byName     []*snapshot.Stream
	byHome     map[string]map[snapshot.Scope][]*snapshot.Stream
	found      map[question]Finding
	byDomain   map[domainQuestion]*inDomain
	remembered func() *network
	leafIndex  func() *leafIndex
	routes     func() map[routeStart][]snapshot.Scope
}

type siteLabel struct {
	Site  snapshot.Site
	Label string
}

type question struct {
	from      snapshot.Scope
	api, name string
}

func newFinder(known *Map, snap *snapshot.Snapshot, untraced []snapshot.Scope, sights map[snapshot.Site]sight) *Finder {
	f := &Finder{
		known: known, snap: snap, sights: sights, jetStreams: groups.Of[snapshot.Site]{}, labelled: make(map[siteLabel]*snapshot.Server, len(snap.Servers)),
		domains: map[string]bool{}, whole: map[snapshot.Site]bool{}, users: map[string]map[string]bool{},
		leadsOutOfView: map[snapshot.Scope]bool{}, found: map[question]Finding{}, byDomain: map[domainQuestion]*inDomain{},
		byHome: map[string]map[snapshot.Scope][]*snapshot.Stream{},
	}
	f.remembered, f.leafIndex = sync.OnceValue(func() *network { return f.network(0) }), sync.OnceValue(f.indexLeafs)
	f.routes = sync.OnceValue(f.indexRoutes)
	for pair := range known.sameJetStream {
		f.jetStreams.Join(pair[0], pair[1])
	}
	for _, server := range snap.Servers {
		f.labelled[siteLabel{server.Site, server.Label}] = server
		if root := f.root(server.Site); server.StreamsListed {
			f.domains[root.Domain], f.whole[root] = true, true
		}
	}
	for _, server := range snap.Servers {
		if server.JetStream && !server.StreamsListed {
			f.whole[f.root(server.Site)] = false
		}
	}
	for _, member := range snap.ShortOfServers {
		f.whole[f.root(member.Site)] = false
	}
	f.listings = make(map[string]*snapshot.Listing, len(snap.Listings))
	for i, listing := range snap.Listings {
		f.listings[listing.Name()] = &snap.Listings[i]
		for _, scope := range listing.Scopes {
			if f.users[scope.Domain] == nil {
				f.users[scope.Domain] = map[string]bool{}
			}
			f.domains[scope.Domain], f.users[scope.Domain][scope.Account] = true, true
		}
	}
	for _, scope := range untraced {
		f.leadsOutOfView[f.home(scope)] = true
	}
	return f
}

func (f *Finder) root(site snapshot.Site) snapshot.Site { return f.jetStreams.Root(site) }

// JetStreamOf gives the same site for all that are under one meta group.
func (f *Finder) JetStreamOf(site snapshot.Site) snapshot.Site { return f.root(site) }

// DomainInView reports whether any target shows streams of that JetStream domain.
func (f *Finder) DomainInView(domain string) bool { return f.domains[domain] }

// SameJetStream reports whether two sites are known to be under one meta group.
func (f *Finder) SameJetStream(a, b snapshot.Site) bool { return f.root(a) == f.root(b) }

// home gives one spelling to an account in a JetStream, whichever cluster it is seen from.
func (f *Finder) home(scope snapshot.Scope) snapshot.Scope {
	return snapshot.Scope{Site: f.root(scope.Site), Account: scope.Account}
}

// Named lists the streams of that name for which keep is true.
func (f *Finder) Named(name string, keep func(snapshot.Scope) bool) []*snapshot.Stream {
	if f.byName == nil {
		f.byName = slices.Clone(f.snap.Streams)
		slices.SortFunc(f.byName, func(a, b *snapshot.Stream) int { return strings.Compare(a.Key.Name, b.Key.Name) })
	}
	first, _ := slices.BinarySearchFunc(f.byName, name, func(s *snapshot.Stream, name string) int { return strings.Compare(s.Key.Name, name) })
	var kept []*snapshot.Stream
	for _, stream := range f.byName[first:] {
		if stream.Key.Name != name {
			break
		}
		if keep(stream.Key.Scope) {
			kept = append(kept, stream)
		}
	}
	return kept
}

// at lists the streams of that name in one account of one JetStream.
func (f *Finder) at(home snapshot.Scope, name string) []*snapshot.Stream {
	if f.byHome[name] == nil {
		f.byHome[name] = map[snapshot.Scope][]*snapshot.Stream{}
		for _, stream := range f.Named(name, func(snapshot.Scope) bool { return true }) {
			in := f.home(stream.Key.Scope)
			f.byHome[name][in] = append(f.byHome[name][in], stream)
		}
	}
	return f.byHome[name][home]
}

// Find follows a request for the named stream, made in an account through an API prefix.
func (f *Finder) Find(from snapshot.Scope, api, name string) Finding {
	asked := question{from, strings.TrimSuffix(api, "."), name}
	finding, found := f.found[asked]
	if !found {
		// Set first, so that a circle of imports ends.
		f.found[asked] = Finding{}
		finding = f.follow(asked)
		f.found[asked] = finding
	}
	return finding
}

func (f *Finder) follow(q question) Finding {
	home := f.home(q.from)
	domain, isDomain := snapshot.DomainOf(q.api)
	ownDomain := isDomain && domain == q.from.Domain
	if isLocal(q.api) || ownDomain {
		return Finding{Traced: true, Candidates: f.at(home, q.name)}
	}
	if imported, found := f.Import(q.from, q.api, q.name); found {
		finding := f.Find(imported.To, imported.API, q.name)
		if domain, onward := snapshot.DomainOf(imported.API); !onward || domain == imported.To.Domain {
			finding.Account = imported.To.Account
		}
		return finding
	}

	if reached := f.routes()[routeStart{home, q.api}]; len(reached) > 0 {
		finding := Finding{Traced: true}
		for _, to := range reached {
			finding.Candidates = append(finding.Candidates, f.at(to, q.name)...)
		}
		return finding
	}
	if isDomain {
		return f.acrossLeafs(q.from, domain, q.name)
	}
	return Finding{Candidates: f.Named(q.name, func(s snapshot.Scope) bool { return f.home(s) != home })}
}

// routeStart is an account, in its home spelling, and a prefix that it asks through.
type routeStart struct {
	home snapshot.Scope
	api  string
}

// indexRoutes gives the homes of the accounts that each prefix has led to.
func (f *Finder) indexRoutes() map[routeStart][]snapshot.Scope {
	index := make(map[routeStart][]snapshot.Scope, len(f.known.routes))
	for route := range f.known.routes {
		start, to := routeStart{f.home(route.From), route.API}, f.home(route.To)
		if !slices.Contains(index[start], to) {
			index[start] = append(index[start], to)
		}
	}
	return index
}

func isLocal(api string) bool { return api == "" || api == snapshot.LocalAPI }

func (f *Finder) acrossLeafs(from snapshot.Scope, domain, name string) Finding {
	home, q := f.home(from), domainQuestion{domain: domain, name: name}
	if group := f.remembered().groupOf(home); f.remembered().domains[group][domain] {
		q.group, q.traced = group, true
	}
	streams := f.inDomain(q)
	finding, namesakes := Finding{Traced: q.traced, Candidates: streams.all, Elsewhere: true}, streams.byAccount[from.Account]
	switch {
	case len(namesakes) == 1 && nkeys.IsValidPublicAccountKey(from.Account):
		// In operator mode an account's key is the same everywhere, and no other account has it.
		return Finding{Traced: true, Candidates: namesakes}
	case len(namesakes) == 1 && q.traced, len(namesakes) == 1 && namesakes[0].ListedBy != "":
		finding.Likely = namesakes[0]
	case !q.traced && len(streams.all) == 1 && streams.all[0].ListedBy != "" && len(f.users[domain]) == 1 && len(f.users[from.Domain]) == 1:
		// Account users see no leaf connections. One was given for each end, and there is no other.
		finding.Likely = streams.all[0]
	}
	// With every account of the domain in view, the only stream of that name is the origin.
	if !q.traced && len(streams.all) == 1 && f.WholeJetStreamListed(streams.all[0].Key.Site) && !f.leadsOutOfView[home] {
		finding.Traced = true
	}
	return finding
}

// WholeJetStreamListed reports whether every server of a site's JetStream listed all its streams.
func (f *Finder) WholeJetStreamListed(site snapshot.Site) bool {
	return f.whole[f.root(site)]
}
