// Package probe reads what is too costly to read for every link: imports, consumers and single messages.
package probe

import (
	"context"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/read"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
)

// Requests under way at once for one site: few enough not to fill a server's API queue.
const (
	concurrentServers = 8
	concurrentStreams = 4
	concurrentProbes  = 8
)

func siteOfServer(server *snapshot.Server) snapshot.Site { return server.Site }

// Cache is what probers keep from gather to gather, to spare requests. The zero Cache is empty.
type Cache struct {
	direct  directConfigs
	imports map[snapshot.Scope]cachedImports
}

// Prober adds costly evidence to one snapshot.
type Prober struct {
	snap     *snapshot.Snapshot
	cache    *Cache
	monitors map[*snapshot.Server]*transport.Monitor
	// users has the account users that list each scope.
	users map[snapshot.Scope][]user
	// getMessages allows reading single messages.
	getMessages bool
}

type user struct {
	*transport.JetStream
	// at is where it is connected.
	at snapshot.Site
}

// New takes the contacts of the read that gave the snapshot.
func New(snap *snapshot.Snapshot, contacts read.Contacts, cache *Cache, getMessages bool) *Prober {
	cache.direct = cache.direct.withoutOld(time.Now())
	p := &Prober{snap: snap, cache: cache, monitors: contacts.Monitors, users: map[snapshot.Scope][]user{}, getMessages: getMessages}
	for _, listing := range snap.Listings {
		for _, scope := range listing.Scopes {
			p.users[scope] = append(p.users[scope], user{contacts.Users[read.User{Target: listing.Target, API: listing.API}], listing.From.Site})
		}
	}
	return p
}

// AddEvidence reads the consumers and the single messages that are wanted.
func (p *Prober) AddEvidence(ctx context.Context, wants snapshot.Wants) {
	var warnings findings.List
	var group sync.WaitGroup
	group.Go(func() { p.addProbes(ctx, wants.Probes, &warnings) })
	p.addConsumers(ctx, wants.Consumers, &warnings)
	p.addDurables(ctx, wants.Durables, &warnings)
	group.Wait()
	p.snap.Notes = append(p.snap.Notes, warnings.Lines()...)
}

// userFor gives an account user of the stream for requests with small replies, or nil.
func (p *Prober) userFor(stream *snapshot.Stream) *transport.JetStream {
	users := p.users[stream.Key.Scope]
	if stream.ListedBy == "" || len(users) == 0 {
		return nil
	}
	return users[len(users)-1].JetStream
}

// messageUserFor gives an account user that can read the stream's messages with no risk to a leaf connection, or nil.
func (p *Prober) messageUserFor(stream *snapshot.Stream) *transport.JetStream {
	if !p.getMessages || stream == nil || stream.ListedBy == "" {
		return nil
	}
	for _, one := range p.users[stream.Key.Scope] {
		if one.MayGetMessages(one.at, stream, p.snap.Servers) {
			return one.JetStream
		}
	}
	if far := p.userFor(stream); far != nil && far.AnyMessageFitsLeaf(stream, p.snap.Servers) {
		return far
	}
	return nil
}
