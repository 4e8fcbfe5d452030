// Package read makes one plain reading of each target. It remembers only what spares it a request.
package read

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// Options apply to all targets.
type Options struct {
	ReplyLimit int64
	// Clock times every reading.
	Clock *transport.Clock
}

// Hints are what a read can use of the ones before it.
type Hints struct {
	// LikelyStreams are asked for by name when JetStream cannot list an account's streams.
	LikelyStreams []string
	// WholeConfigs keeps all of each stream's settings, for a failover.
	WholeConfigs wire.WholeConfigs
	// AllStreams reads every stream of a followed domain. Otherwise Required, if set, picks some beside those that links use.
	AllStreams bool
	Required   func(stream string) bool
	// HasRead reports whether a domain has answered, in this run or an earlier one.
	HasRead func(domain string) bool
	// StaleServerIDs counts the servers that a system user is told of, and need not wait for.
	StaleServerIDs func(target string) int
}

// source is one way of reading a target.
type source interface {
	// read fills in result. An error means that the target is down.
	read(ctx context.Context, result *reading) error
	close()
}

// reading is one target's, while it is being made.
type reading struct {
	view.Reading
	missed, warnings findings.List
	*round
}

func (r *reading) markIncomplete(format string, args ...any) { r.missed.Addf(format, args...) }

// round is what the targets of one read share.
type round struct {
	Hints
	listed *listedServers
	// work has the targets' reads, and those of the domains that they follow.
	work sync.WaitGroup
	followings

	mu       sync.Mutex
	contacts Contacts
}

// Contacts are the ways to ask for more than the readings have. They hold until the next Read.
type Contacts struct {
	Monitors map[*snapshot.Server]*transport.Monitor
	Users    map[User]*transport.JetStream
}

// User is the target and the API prefix of a snapshot.Listing.
type User struct{ Target, API string }

func (r *round) addMonitor(server *snapshot.Server, monitor *transport.Monitor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.contacts.Monitors[server] = monitor
}

func (r *round) addUser(name string, js *transport.JetStream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.contacts.Users[User{name, js.Prefix}] = js
}

// Reader reads a set of targets. It is not safe for concurrent use.
type Reader struct {
	names   []string
	sources []source
	listed  *listedServers
	// followers has the indexes of the clients that follow domains.
	followers []int
}

// New prepares to read the targets, without touching the network.
func New(targets []target.Target, options Options) *Reader {
	reader := &Reader{listed: &listedServers{}}
	uses := map[string]int{}
	for _, one := range targets {
		// One URL can be read as several users, and each needs its own series.
		name := one.Address.String()
		uses[name]++
		if uses[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, uses[name])
		}
		reader.names = append(reader.names, name)
		switch {
		case one.Address.EveryAddress:
			reader.sources = append(reader.sources, newDNSReader(one, options))
		case one.Address.Monitoring:
			reader.sources = append(reader.sources, newPortReader(one, options))
		default:
			if one.Access.Follow.Matches != nil {
				reader.followers = append(reader.followers, len(reader.sources))
			}
			reader.sources = append(reader.sources, newClientReader(one, options))
		}
	}
	return reader
}

// Read reads all targets at once.
func (r *Reader) Read(ctx context.Context, hints Hints) ([]*view.Reading, Contacts) {
	began := time.Now()
	r.listed = r.listed.next()
	shared := &round{Hints: hints, listed: r.listed, contacts: Contacts{
		Monitors: map[*snapshot.Server]*transport.Monitor{}, Users: map[User]*transport.JetStream{},
	}}
	shared.wanted = len(r.followers) > 0
	results := make([]*reading, len(r.sources))
	for i, source := range r.sources {
		result := &reading{Reading: view.Reading{Target: r.names[i]}, round: shared}
		results[i] = result
		shared.work.Go(func() {
			result.Err = source.read(ctx, result)
			if result.Err == nil {
				r.listed.add(result.Servers)
				shared.announce(result.Servers, result.Accounts)
			}
			result.Duration = time.Since(began)
		})
	}
	shared.work.Wait()
	for _, run := range shared.all {
		run.finish()
	}
	r.checkFollowers(results)
	readings := make([]*view.Reading, len(results))
	for i, result := range results {
		result.Missed, result.Warnings = result.missed.Lines(), result.warnings.Lines()
		readings[i] = &result.Reading
	}
	return readings, shared.contacts
}

// checkFollowers objects if follow_domains was given only to system users, which nothing shows before they log in.
func (r *Reader) checkFollowers(results []*reading) {
	if slices.ContainsFunc(r.followers, func(i int) bool { return results[i].Kind != view.System }) {
		return
	}
	for _, i := range r.followers {
		results[i].markIncomplete("follow_domains needs an ordinary user, and this one is in the system account: " +
			"add a user of the account that the leafs join, or leave the option out")
	}
}

// TargetNames gives the names that the targets have in their readings.
func (r *Reader) TargetNames() []string { return r.names }

// Close ends all connections. A later Read opens them again.
func (r *Reader) Close() {
	for _, source := range r.sources {
		source.close()
	}
}
