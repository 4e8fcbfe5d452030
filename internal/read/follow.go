package read

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// domainMemory is how long a domain is asked for after it was last named or connected. Asking for one
// that is not connected costs nothing beyond the hub.
const domainMemory = 7 * 24 * time.Hour

// follower reads the domains that follow_domains names, over an ordinary user's connection.
type follower struct {
	follow target.Follow
	// hub reads the user's own JetStream.
	hub *accountReader
	// roll is nil if every domain is named in full.
	roll *roll

	// mu guards the rest while a read is under way.
	mu      sync.Mutex
	domains map[string]*followed
	// imported has the origins of links through an import, which may lead to any domain.
	imported map[string]bool
}

type followed struct {
	edge
	seenAt time.Time
	// origins are those that the links of this read pull from, and earlierOrigins those of the last.
	origins, earlierOrigins []string

	// These are the outcome of one read.
	asked  bool
	result *view.Account
	err    error
}

// use starts afresh with a connection whose peer may have changed.
func (f *follower) use(conn *transport.Conn) error {
	for _, domain := range f.domains {
		domain.account.use(conn)
		domain.denied = nil
		domain.frozen.Store(false)
	}
	if f.roll != nil {
		f.roll.leafs.Close()
		f.roll = nil
	}
	if f.follow.OnlyNamed || conn.User.System {
		return nil
	}
	leafs, err := transport.NewLeafs(conn)
	if err == nil {
		f.roll = &roll{leafs: leafs}
	}
	return err
}

// following is one read of a follower's domains. Each is asked as soon as anything names it.
type following struct {
	*follower
	result *reading
	// start reads a domain in the background.
	start func(*followed, edgeRequest)
	// patience is the least wait for a reply.
	patience time.Duration
	// likely has the streams that the history or the config names.
	likely map[string]bool
}

// begin asks for the domains that are known, and does not wait. The round does.
func (f *follower) begin(ctx context.Context, result *reading) {
	// A domain that is new needs a roll call, a list and its streams, one after the other.
	const stages = 3
	run := &following{follower: f, result: result, patience: knockWait, likely: map[string]bool{}}
	if deadline, set := ctx.Deadline(); set {
		run.patience = time.Until(deadline) / stages
	}
	for _, name := range result.LikelyStreams {
		run.likely[name] = true
	}
	run.start = func(domain *followed, request edgeRequest) {
		result.work.Go(func() {
			domain.result, domain.err = domain.read(ctx, request, result)
			if domain.result != nil {
				result.announce(nil, []*view.Account{domain.result})
			}
		})
	}
	for _, domain := range f.domains {
		domain.earlierOrigins, domain.origins = domain.origins, nil
		domain.asked, domain.result, domain.err = false, nil, nil
	}
	known := slices.Collect(maps.Keys(f.domains))
	result.join(run)
	run.ask(known, false)
	run.ask(f.follow.Named, true)
	if f.roll == nil {
		return
	}
	result.work.Go(func() {
		if err := f.roll.read(ctx, run.patience, func(domains []string) { run.ask(domains, false) }); err != nil {
			result.warnings.Addf("follow_domains finds only the domains that links name: %v", err)
		}
	})
}

// ask starts on each of the domains that is followed, and has not been asked yet.
func (r *following) ask(names []string, named bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		domain := r.domain(name)
		if domain == nil {
			continue
		}
		if named {
			domain.seenAt = time.Now()
		}
		if !domain.asked {
			domain.asked = true
			r.start(domain, edgeRequest{slices.Concat(domain.earlierOrigins, domain.origins), r.alwaysRead, r.patience})
		}
	}
}

// domain is nil for one that is not followed.
func (r *following) domain(name string) *followed {
	own, isDomain := snapshot.DomainOf(r.hub.prefix)
	if !isDomain {
		own = r.hub.js.Conn.Peer.Domain
	}
	if name == own || !isToken(name) {
		return nil
	}
	if r.domains[name] == nil && r.follow.Matches(name) {
		domain := &followed{seenAt: time.Now()}
		domain.domain = name
		domain.account = accountReader{clock: r.hub.clock, prefix: domainAPI(name), known: map[string]placement{}}
		domain.account.use(r.hub.js.Conn)
		r.domains[name] = domain
	}
	return r.domains[name]
}

// isToken keeps a name that a server gave from changing the meaning of a subject.
func isToken(name string) bool {
	const longest = 255
	return name != "" && len(name) <= longest && !strings.ContainsAny(name, ".*> \t\r\n")
}

func domainAPI(name string) string { return "$JS." + name + ".API" }

func (r *following) alwaysRead(stream string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	required := r.result.Required != nil && r.result.Required(stream)
	return required || r.likely[stream] || r.imported[stream]
}

// take follows the links of some copies, and the domains of some servers.
func (r *following) take(copies []*snapshot.Stream, domains []string) {
	conn := r.hub.js.Conn
	var named []string
	r.mu.Lock()
	for _, stream := range copies {
		// Another account at the hub has leaf connections of its own.
		if stream.Key.Domain == conn.Peer.Domain && conn.User.Account != "" && stream.Key.Account != conn.User.Account {
			continue
		}
		for i := range stream.Config.Links {
			link := &stream.Config.Links[i].ID
			name, isDomain := snapshot.DomainOf(strings.TrimSuffix(link.API, "."))
			if link.API == "" || link.API == snapshot.LocalAPI {
				name = stream.Key.Domain
			} else if !isDomain {
				r.imported[link.Origin] = true
			}
			if domain := r.domain(name); domain != nil && !slices.Contains(domain.origins, link.Origin) {
				domain.origins, named = append(domain.origins, link.Origin), append(named, name)
			}
		}
	}
	r.mu.Unlock()
	r.ask(named, true)
	r.ask(domains, false)
}

// finish adds the domains to the reading, once every one has answered or failed to.
func (r *following) finish() {
	result, connected := r.result, 0
	if result.Err != nil {
		// With the hub out of view, a domain's silence says nothing about the domain.
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.domains)) {
		domain := r.domains[name]
		if errors.Is(domain.err, transport.ErrDenied) {
			result.markIncomplete("cannot follow domain %q: %v", name, domain.err)
			continue
		}
		if domain.err != nil && !r.hub.js.Conn.Usable() {
			result.markIncomplete("the connection was lost while domains were read")
			continue
		}
		answered := !isSilence(domain.err)
		if answered || errors.Is(domain.err, transport.ErrNoReply) {
			domain.seenAt, connected = time.Now(), connected+1
		}
		expected := len(domain.origins) > 0 || slices.Contains(r.follow.Named, name)
		result.Asked = append(result.Asked, snapshot.AskedDomain{Name: name, Answered: answered, Expected: expected})
		r.add(domain)
		if time.Since(domain.seenAt) > domainMemory {
			delete(r.domains, name)
		}
	}
	if r.roll == nil {
		return
	}
	if unknown := r.roll.next(connected); unknown > 0 {
		result.warnings.Addf("follow_domains could not learn the domain of %d of the leaf connections, so copies there may go unseen: "+
			"name those domains in full", unknown)
	}
}

func (r *following) add(domain *followed) {
	switch {
	case domain.result != nil:
		domain.result.Listing.Standalone = r.hub.js.IsStandalone()
		r.result.Accounts = append(r.result.Accounts, domain.result)
		r.result.addUser(r.result.Target, domain.account.js)
	case isSilence(domain.err), wire.HasCode(domain.err, wire.CodeNoJetStream):
	case domain.streams == nil:
		r.result.markIncomplete("cannot list the streams of domain %q, which may have copies: %v", domain.domain, domain.err)
	default:
		r.result.warnings.Addf("cannot read domain %q: %v", domain.domain, domain.err)
	}
}

// followings passes what each target shows to every follower, whichever of them is the first to be ready.
type followings struct {
	// wanted is false if no target follows domains, and then nothing is looked at.
	wanted bool

	mu      sync.Mutex
	all     []*following
	copies  []*snapshot.Stream
	domains []string
}

func (f *followings) join(run *following) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.all = append(f.all, run)
	run.take(f.copies, f.domains)
}

func (f *followings) announce(servers []*view.Server, accounts []*view.Account) {
	if !f.wanted {
		return
	}
	var copies []*snapshot.Stream
	var domains []string
	addCopies := func(streams []*snapshot.Stream) {
		for _, stream := range streams {
			if stream.Config != nil && len(stream.Config.Links) > 0 {
				copies = append(copies, stream)
			}
		}
	}
	for _, server := range servers {
		addCopies(server.Streams)
		domains = append(domains, server.Site.Domain)
	}
	for _, account := range accounts {
		addCopies(account.Streams)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.copies, f.domains = append(f.copies, copies...), append(f.domains, domains...)
	for _, run := range f.all {
		run.take(copies, domains)
	}
}
