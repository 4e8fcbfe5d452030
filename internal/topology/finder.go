package topology

import (
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/natslag/natslag/internal/snapshot"
)

// Finding is where a link's requests lead.
type Finding struct {
	// Candidates are the streams that could be the origin.
	Candidates []*snapshot.Stream
	// Traced is true when the way to the candidates is known. Otherwise only their name matches.
	Traced bool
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
	known   *Map
	snap    *snapshot.Snapshot
	servers map[string][]*snapshot.Server
	// parent links the sites of one JetStream towards the one that stands for them all.
	parent map[snapshot.Site]snapshot.Site

	// Built when first needed.
	named  map[string][]*snapshot.Stream
	joined map[snapshot.Scope][]snapshot.Scope
	found  map[question]Finding
	// labelled finds a server by the label that outlives its restarts.
	labelled map[siteLabel]*snapshot.Server
}

type siteLabel struct {
	site  snapshot.Site
	label string
}

type question struct {
	from      snapshot.Scope
	api, name string
}

func newFinder(known *Map, snap *snapshot.Snapshot, servers map[string][]*snapshot.Server) *Finder {
	f := &Finder{known: known, snap: snap, servers: servers, parent: map[snapshot.Site]snapshot.Site{}, found: map[question]Finding{}}
	f.labelled = make(map[siteLabel]*snapshot.Server, len(snap.Servers))
	for _, server := range snap.Servers {
		f.labelled[siteLabel{server.Site, server.Label}] = server
	}
	for pair := range known.sameJetStream {
		if a, b := f.root(pair[0]), f.root(pair[1]); a != b {
			f.parent[a] = b
		}
	}
	return f
}

func (f *Finder) root(site snapshot.Site) snapshot.Site {
	for {
		parent, found := f.parent[site]
		if !found {
			return site
		}
		site = parent
	}
}

// SameJetStream reports whether two sites are known to be under one meta group.
func (f *Finder) SameJetStream(a, b snapshot.Site) bool { return f.root(a) == f.root(b) }

// home gives one spelling to an account in a JetStream, whichever cluster it is seen from.
func (f *Finder) home(scope snapshot.Scope) snapshot.Scope {
	return snapshot.Scope{Site: f.root(scope.Site), Account: scope.Account}
}

// Named lists the streams of that name for which keep is true.
func (f *Finder) Named(name string, keep func(snapshot.Scope) bool) []*snapshot.Stream {
	if f.named == nil {
		f.named = make(map[string][]*snapshot.Stream, len(f.snap.Streams))
		for key, stream := range f.snap.Streams {
			f.named[key.Name] = append(f.named[key.Name], stream)
		}
	}
	var kept []*snapshot.Stream
	for _, stream := range f.named[name] {
		if keep(stream.Key.Scope) {
			kept = append(kept, stream)
		}
	}
	return kept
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
	if q.api == "" || q.api == snapshot.LocalAPI || isDomain && domain == q.from.Domain {
		return Finding{Traced: true, Candidates: f.Named(q.name, func(s snapshot.Scope) bool { return f.home(s) == home })}
	}
	if account, api, imported := ImportedAPI(f.snap.Imports[q.from], q.api, q.name); imported {
		finding := f.Find(snapshot.Scope{Site: q.from.Site, Account: account}, api, q.name)
		if _, onward := snapshot.DomainOf(api); !onward {
			finding.Account = account
		}
		return finding
	}

	var reached []snapshot.Scope
	for route := range f.known.routes {
		if route.api == q.api && f.home(route.from) == home {
			reached = append(reached, f.home(route.to))
		}
	}
	if len(reached) > 0 {
		return Finding{Traced: true, Candidates: f.Named(q.name, func(s snapshot.Scope) bool { return slices.Contains(reached, f.home(s)) })}
	}
	if isDomain {
		return f.acrossLeafs(q.from, domain, q.name)
	}
	return Finding{Candidates: f.Named(q.name, func(s snapshot.Scope) bool { return f.home(s) != home })}
}

// ImportedAPI finds the import that carries a link's consumer requests, and gives the account and
// the prefix at which they arrive.
func ImportedAPI(imports []snapshot.Import, api, stream string) (account, remoteAPI string, found bool) {
	api = strings.TrimSuffix(api, ".")
	create := api + ".CONSUMER.CREATE." + stream
	for _, one := range imports {
		rest, under := strings.CutPrefix(one.Local, api+".")
		if !one.Service || !under || !snapshot.SubjectsOverlap(one.Local, create) && !snapshot.SubjectsOverlap(one.Local, create+".>") {
			continue
		}
		// The tokens after the prefix are the same in number on both sides.
		remote := strings.Split(one.Remote, ".")
		if keep := len(remote) - strings.Count(rest, ".") - 1; keep > 0 {
			return one.Account, strings.Join(remote[:keep], "."), true
		}
	}
	return "", "", false
}

func (f *Finder) acrossLeafs(from snapshot.Scope, domain, name string) Finding {
	reach := f.reach(from)
	all := f.Named(name, func(s snapshot.Scope) bool { return s.Domain == domain })
	finding := Finding{Candidates: all}
	for scope := range reach {
		finding.Traced = finding.Traced || scope.Domain == domain
	}
	if finding.Traced {
		finding.Candidates = slices.DeleteFunc(all, func(s *snapshot.Stream) bool { return !reach[f.home(s.Key.Scope)] })
	}

	// In operator mode an account's key is the same everywhere, and no other account has it.
	sameKey := func(s *snapshot.Stream) bool { return s.Key.Account == from.Account }
	if at := slices.IndexFunc(finding.Candidates, sameKey); at >= 0 && nkeys.IsValidPublicAccountKey(from.Account) &&
		!slices.ContainsFunc(finding.Candidates[at+1:], sameKey) {
		return Finding{Traced: true, Candidates: finding.Candidates[at : at+1]}
	}
	// With every account of the domain in view, the only stream of that name is the origin.
	if !finding.Traced && len(all) == 1 && f.WholeJetStreamListed(all[0].Key.Site) && !f.leadsOutOfView(from) {
		finding.Traced = true
	}
	return finding
}

// reach gives the accounts that leaf connections join with from, over any number of hops.
func (f *Finder) reach(from snapshot.Scope) map[snapshot.Scope]bool {
	if f.joined == nil {
		f.joined = map[snapshot.Scope][]snapshot.Scope{}
		for pair := range f.known.leafs {
			f.joined[f.home(pair[0])] = append(f.joined[f.home(pair[0])], f.home(pair[1]))
		}
	}
	queue := []snapshot.Scope{f.home(from)}
	reached := map[snapshot.Scope]bool{queue[0]: true}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range f.joined[queue[0]] {
			if !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	return reached
}

// leadsOutOfView reports whether the account has a leaf connection that was not traced to a server in view.
func (f *Finder) leadsOutOfView(from snapshot.Scope) bool {
	return slices.ContainsFunc(f.snap.Servers, func(server *snapshot.Server) bool {
		return f.SameJetStream(server.Site, from.Site) && slices.ContainsFunc(server.Leafs.Value, func(leaf snapshot.Leaf) bool {
			return leaf.Account == from.Account && !slices.ContainsFunc(f.servers[leaf.Peer], func(peer *snapshot.Server) bool {
				return slices.ContainsFunc(peer.Leafs.Value, func(back snapshot.Leaf) bool { return back.Peer == server.Name })
			})
		})
	})
}

// WholeJetStreamListed reports whether every server of a site's JetStream listed all its streams.
func (f *Finder) WholeJetStreamListed(site snapshot.Site) bool {
	listed, size := 0, 1
	for _, server := range f.snap.Servers {
		if server.StreamsListed && f.SameJetStream(server.Site, site) {
			listed, size = listed+1, max(size, server.MetaSize)
		}
	}
	return listed >= size
}
