package view

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// serverMemory is how long a server, or what it last said, is remembered.
	serverMemory = 24 * time.Hour
	// longestShutdown is how long an account's absence is put down to one, before it is believed.
	longestShutdown = time.Minute
)

// knownServers has every server that monitoring data has shown within serverMemory.
type knownServers map[snapshot.ServerKey]knownServer

// knownServer is what is remembered of a server. Its maps and slices are replaced, and never changed.
type knownServer struct {
	id, label, dialledAt string
	firstSeen, lastSeen  snapshot.Instant
	// A server with JetStream is either in a meta group or alone.
	inMetaGroup, alone bool
	// oldest is the first stream that it was given. It tells the server's disk from any other.
	oldest streamBirth
	// reachedBy names the system users that have shown it.
	reachedBy []string
	// accounts has when it last listed each account, since it started.
	accounts map[string]snapshot.Instant
	// unloaded has when /healthz last named each stream that the server does not list.
	unloaded map[snapshot.AccountStream]snapshot.Instant
}

type streamBirth struct {
	snapshot.AccountStream
	created snapshot.Stamp
}

func (k knownServers) next(servers []shownServer, up []*target, now snapshot.Instant) knownServers {
	next := knownServers{}
	maps.Copy(next, k)
	maps.DeleteFunc(next, func(_ snapshot.ServerKey, was knownServer) bool { return now.Since(was.lastSeen) > serverMemory })
	for _, server := range servers {
		next[server.key()] = next[server.key()].next(server.Server, now)
	}
	for _, by := range up {
		for _, server := range by.Servers {
			if by.Kind == System {
				next[server.key()] = next[server.key()].reached(by.Target, server.DialledAt)
			}
		}
	}

	for key, was := range next {
		if !was.alone || was.lastSeen == now {
			continue
		}
		for _, server := range servers {
			is := next[server.key()]
			// Two servers that were ever in view together are not the same.
			if is.firstSeen > was.lastSeen && is.alone && was.cameBackAs(key.Site, is, server.Server) {
				next[server.key()] = is.inherit(was, server.Server, now)
				delete(next, key)
				break
			}
		}
	}
	return next
}

func (k knownServer) next(server *Server, now snapshot.Instant) knownServer {
	if k.id != server.ID {
		k.accounts = nil
	}
	k.id, k.label, k.firstSeen, k.lastSeen = server.ID, server.Label, cmp.Or(k.firstSeen, now), now
	k.inMetaGroup, k.alone = server.inMetaGroup(), server.JetStream && !server.inMetaGroup()
	k.unloaded = stillUnloaded(k.unloaded, server, now)
	if !server.StreamsListed {
		return k
	}
	k.accounts = seenWithin(k.accounts, longestShutdown, now)
	for _, account := range server.Accounts {
		k.accounts[account.ID] = now
	}
	if k.alone && len(server.Streams) > 0 {
		k.oldest = birthOf(slices.MinFunc(server.Streams, func(a, b *snapshot.Stream) int { return cmp.Compare(a.Created, b.Created) }))
	}
	return k
}

func birthOf(stream *snapshot.Stream) streamBirth {
	return streamBirth{stream.Key.InAccount(), stream.Created}
}

func (k knownServer) reached(target, dialledAt string) knownServer {
	if !slices.Contains(k.reachedBy, target) {
		k.reachedBy = slices.Concat(k.reachedBy, []string{target})
	}
	k.dialledAt = cmp.Or(dialledAt, k.dialledAt)
	return k
}

// cameBackAs reports whether a standalone server that was at site is now the one given, under another name, address or domain.
func (k knownServer) cameBackAs(site snapshot.Site, is knownServer, server *Server) bool {
	sameAddress := k.dialledAt != "" && k.dialledAt == is.dialledAt
	sameDisk := slices.ContainsFunc(server.Streams, func(s *snapshot.Stream) bool { return birthOf(s) == k.oldest })
	switch {
	case sameAddress, k.label == server.Label:
		return true
	case site.Domain != server.Site.Domain:
		// Edges that are made from one image have copies of one disk.
		return false
	case site.Domain != "":
		// A domain has only one JetStream.
		return true
	default:
		return sameDisk
	}
}

// inherit takes over what was known of the server under its earlier name.
func (k knownServer) inherit(was knownServer, server *Server, now snapshot.Instant) knownServer {
	for _, target := range was.reachedBy {
		k = k.reached(target, "")
	}
	k.unloaded = stillUnloaded(was.unloaded, server, now)
	// So it cannot also pass for another server that is absent.
	k.firstSeen = was.firstSeen
	return k
}

// seenWithin gives a copy without the entries that are older than life.
func seenWithin[K comparable](seen map[K]snapshot.Instant, life time.Duration, now snapshot.Instant) map[K]snapshot.Instant {
	kept := map[K]snapshot.Instant{}
	for key, at := range seen {
		if now.Since(at) <= life {
			kept[key] = at
		}
	}
	return kept
}

// stillUnloaded leaves the last answer of /healthz standing, until a whole one or the stream itself ends it.
func stillUnloaded(before map[snapshot.AccountStream]snapshot.Instant, server *Server, now snapshot.Instant) map[snapshot.AccountStream]snapshot.Instant {
	if server.Health.All {
		before = nil
	}
	unloaded := seenWithin(before, serverMemory, now)
	for _, stream := range server.Health.Unhealthy {
		unloaded[stream] = now
	}
	// One that the server lists is unhealthy in some other way.
	for _, stream := range server.Streams {
		delete(unloaded, stream.Key.InAccount())
	}
	return unloaded
}

// findUnloaded gives each stream that a server failed to load, and that no other replica shows.
func findUnloaded(servers []shownServer, known knownServers, snap *snapshot.Snapshot) map[snapshot.StreamKey]*snapshot.Server {
	unloaded := map[snapshot.StreamKey]*snapshot.Server{}
	for _, server := range servers {
		for stream := range known[server.key()].unloaded {
			key := snapshot.StreamKey{Scope: snapshot.Scope{Site: server.Site, Account: stream.Account}, Name: stream.Name}
			if snap.Streams.Find(key) == nil {
				unloaded[key] = server.Server.Server
				server.by.absent.Addf("server %q could not load the stream %q of account %q, which may be a copy: see that server's log",
					server.Label, stream.Name, snap.AccountName(stream.Account))
			}
		}
	}
	return unloaded
}

// doubtShutdowns keeps a server that is shutting down from passing for one whose streams were deleted.
// Such a server drops its accounts from /jsz one by one, and says nothing of why.
func doubtShutdowns(servers []shownServer, known knownServers) {
	for _, server := range servers {
		if server.StreamsListed && len(known[server.key()].accounts) > len(server.Accounts) {
			server.StreamsListed = false
			server.by.markIncomplete("server %q: %v", server.Label, ErrAccountGone)
		}
	}
}

// ErrAccountGone is why a server's list of its streams is not believed.
var ErrAccountGone = errors.New("an account has left its JetStream; is it shutting down?")
