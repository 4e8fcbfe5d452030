// Package read makes one plain reading of each target. It remembers only what spares it a request.
package read

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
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
	WholeConfigs bool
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
	readings := make([]*view.Reading, len(r.sources))
	var group sync.WaitGroup
	for i, source := range r.sources {
		group.Go(func() {
			result := &reading{Reading: view.Reading{Target: r.names[i]}, round: shared}
			result.Err = source.read(ctx, result)
			if result.Err == nil {
				r.listed.add(result.Servers)
			}
			result.Duration, result.Missed, result.Warnings = time.Since(began), result.missed.Lines(), result.warnings.Lines()
			readings[i] = &result.Reading
		})
	}
	group.Wait()
	return readings, shared.contacts
}

// TargetNames gives the names that the targets have in their readings.
func (r *Reader) TargetNames() []string { return r.names }

// Close ends all connections. A later Read opens them again.
func (r *Reader) Close() {
	for _, source := range r.sources {
		source.close()
	}
}
