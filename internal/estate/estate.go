// Package estate runs the reading half of a gather: read, then view, and then probe for what the judge wants.
package estate

import (
	"context"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/probe"
	"github.com/natslag/natslag/internal/read"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// Options apply to all targets.
type Options struct {
	ReplyLimit int64
	// ProbeMessages allows reading single messages.
	ProbeMessages bool
	// AllowUnlistedServers takes a view for complete though a cluster has servers that no target shows.
	AllowUnlistedServers bool
	// LikelyStreams are asked for by name when JetStream cannot list an account's streams.
	LikelyStreams []string
	// WholeConfigs keeps all of each stream's settings, for a failover.
	WholeConfigs wire.WholeConfigs
	// AllStreams reads every stream of a followed domain at each gather. Otherwise Required, if set, picks some beside those that links use.
	AllStreams bool
	Required   func(stream string) bool
}

// Reader gives a snapshot for each gather. It is not safe for concurrent use.
type Reader struct {
	options Options
	clock   *transport.Clock
	targets *read.Reader
	memory  view.Memory
	cache   probe.Cache
}

// NewReader prepares to read the targets, without touching the network.
func NewReader(targets []target.Target, options Options) *Reader {
	clock := &transport.Clock{}
	return &Reader{options: options, clock: clock, targets: read.New(targets, read.Options{ReplyLimit: options.ReplyLimit, Clock: clock})}
}

// View is one gather's snapshot, with the means to add costly evidence to it until the next Read.
type View struct {
	*snapshot.Snapshot
	*probe.Prober
}

// Read reads all targets at once, and merges what they gave.
func (r *Reader) Read(ctx context.Context) *View {
	wall, began := time.Now(), r.clock.Now()
	readings, contacts := r.targets.Read(ctx, read.Hints{
		WholeConfigs: r.options.WholeConfigs, LikelyStreams: r.options.LikelyStreams, AllStreams: r.options.AllStreams, Required: r.options.Required,
		StaleServerIDs: r.memory.StaleServerIDs, HasRead: r.memory.HasRead,
	})
	snap, memory := r.memory.Next(readings, began, view.Options{AllowUnlistedServers: r.options.AllowUnlistedServers})
	snap.Time, r.memory = wall, memory
	// After a restart, the servers' clocks can show that more time has passed than this host's did.
	r.clock.Skip(snap.Began.Since(began))
	return &View{snap, probe.New(snap, contacts, &r.cache, r.options.ProbeMessages)}
}

// TargetNames gives the names that the targets have in a snapshot.
func (r *Reader) TargetNames() []string { return r.targets.TargetNames() }

// Close ends all connections. A later Read opens them again.
func (r *Reader) Close() { r.targets.Close() }

// Timekeeping gives what a later run needs to go on with this one's clock.
func (r *Reader) Timekeeping() snapshot.Timekeeping {
	return snapshot.Timekeeping{Wall: time.Now(), Now: r.clock.Now(), Servers: r.memory.Clocks()}
}

// Resume goes on from an earlier run. It must come before the first Read. The streams are asked
// for by name if JetStream cannot list them.
func (r *Reader) Resume(earlier snapshot.Timekeeping, streams []string) {
	r.clock.StartAt(earlier.Now.Add(max(time.Since(earlier.Wall), 0)))
	r.memory = view.Resume(earlier, r.clock.Now())
	r.options.LikelyStreams = slices.Concat(r.options.LikelyStreams, streams)
}
