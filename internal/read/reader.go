// Package read does all of the collector's network I/O, and merges what it reads into a snapshot.
package read

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// source is one way of reading a target.
type source interface {
	// read fills in result. An error means that the target is down.
	read(ctx context.Context, result *reading) error
	close()
}

// reading is what one target gave.
type reading struct {
	findings
	target   snapshot.Target
	servers  []*serverReading
	expected int
	account  *accountReading
	shown    *shownServers
	// silentPorts counts the addresses of a name that did not answer.
	silentPorts          int
	isPort, everyAddress bool
	// lastSite is where a monitoring port's server was when it last answered.
	lastSite snapshot.Maybe[snapshot.Site]
}

// Reader reads a set of targets. It is not safe for concurrent use.
type Reader struct {
	names   []string
	sources []source
	options Options
	// seen has when each server was last read, to tell a dead leader from an unconfigured one.
	seen   map[siteServer]time.Time
	direct directConfigs
	shown  *shownServers
	// streams is filled anew for each View.
	streams map[snapshot.StreamKey]*snapshot.Stream

	// These are for the state file. See snapshot.Timekeeping.
	serverClocks          map[snapshot.ServerKey]snapshot.Clock
	savedAt, unsureBefore snapshot.Instant
}

// New prepares to read the targets, without touching the network.
func New(targets []Target, options Options) *Reader {
	options.clock = &clock{}
	reader := &Reader{
		options: options, seen: map[siteServer]time.Time{}, direct: directConfigs{}, shown: &shownServers{},
		streams: map[snapshot.StreamKey]*snapshot.Stream{}, serverClocks: map[snapshot.ServerKey]snapshot.Clock{},
	}
	uses := map[string]int{}
	for _, target := range targets {
		// One URL can be read as several users, and each needs its own series.
		name := target.Address.String()
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, uses[name])
		}
		reader.names = append(reader.names, name)
		switch {
		case target.Address.EveryAddress:
			reader.sources = append(reader.sources, newDNSReader(target, options))
		case target.Address.Monitoring:
			reader.sources = append(reader.sources, newPortReader(target, options))
		default:
			reader.sources = append(reader.sources, newClientReader(target, options))
		}
	}
	return reader
}

// TargetNames gives the names that the targets have in a snapshot.
func (r *Reader) TargetNames() []string { return r.names }

// Close ends all connections. A later Read opens them again.
func (r *Reader) Close() {
	for _, source := range r.sources {
		source.close()
	}
}

// View is one gather's snapshot, with the means to add costly evidence to it. Its streams are valid
// until the next Read.
type View struct {
	*snapshot.Snapshot
	monitors map[*snapshot.Server]*monitor
	clocks   map[siteServer]snapshot.Clock
	direct   directConfigs
	// accounts is by target, and users has those that may probe.
	accounts map[string]*accountReading
	users    map[snapshot.StreamKey][]*accountReading
}

// Read reads all targets at once, and merges what they gave.
func (r *Reader) Read(ctx context.Context) *View {
	began, instant := time.Now(), r.options.clock.now()
	readings := make([]*reading, len(r.sources))
	r.shown = r.shown.next()
	var group sync.WaitGroup
	for i, source := range r.sources {
		readings[i] = &reading{target: snapshot.Target{Name: r.names[i]}, shown: r.shown}
		group.Go(func() {
			if readings[i].target.Err = source.read(ctx, readings[i]); readings[i].target.Err == nil {
				r.shown.add(readings[i].servers)
			}
			readings[i].target.Duration = time.Since(began)
		})
	}
	group.Wait()
	view := r.merge(began, instant, readings)
	r.keepTime(view)
	return view
}

// AddImports reads the imports of the accounts asked for. One that is true has a link in trouble.
func (v *View) AddImports(ctx context.Context, scopes map[snapshot.Scope]bool) {
	if len(scopes) == 0 {
		return
	}
	// Any server of a site knows its imports, and always asking the same one keeps its cache warm.
	bySite := map[snapshot.Site]*monitor{}
	for _, server := range v.Servers {
		if server.StreamsListed && bySite[server.Site] == nil {
			bySite[server.Site] = v.monitors[server]
		}
	}
	accounts := map[*monitor]map[string]bool{}
	for scope, troubled := range scopes {
		if m := bySite[scope.Site]; m != nil {
			if accounts[m] == nil {
				accounts[m] = map[string]bool{}
			}
			accounts[m][scope.Account] = troubled
		}
	}

	var mu sync.Mutex
	var notes findings
	v.Imports = map[snapshot.Scope][]snapshot.Import{}
	eachConcurrently(slices.Collect(maps.Keys(accounts)), concurrentServers, func(m *monitor) {
		imports := m.readImports(ctx, accounts[m], &notes)
		mu.Lock()
		defer mu.Unlock()
		for account, list := range imports {
			v.Imports[snapshot.Scope{Site: m.server.Site, Account: account}] = list
		}
	})
	v.Notes = append(v.Notes, notes.warnings...)
}

// AddEvidence reads the consumers and the single messages that are wanted.
func (v *View) AddEvidence(ctx context.Context, wants snapshot.Wants) {
	var notes findings
	var group sync.WaitGroup
	group.Go(func() { v.addProbes(ctx, wants.Probes, &notes) })
	v.addConsumers(ctx, wants.Consumers, &notes)
	v.addDurables(ctx, wants.Durables, &notes)
	group.Wait()
	v.Notes = append(v.Notes, notes.warnings...)
}
