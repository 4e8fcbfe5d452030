// Package natslag is a Telegraf input that reports how fresh each NATS JetStream mirror and source is.
package natslag

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/influxdata/telegraf"
	"github.com/influxdata/telegraf/config"

	"github.com/natslag/natslag/internal/build"
	"github.com/natslag/natslag/internal/estate"
	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/wire"
)

// Name is the plugin's name in Telegraf, after "inputs.".
const Name = "nats_replication"

// DefaultServer is read when no server, site or context is given.
const DefaultServer = "http://localhost:8222"

//go:embed sample.conf
var sampleConfig string

// Collector is one [[inputs.nats_replication]] block. sample.conf explains its options.
type Collector struct {
	Site
	Sites []*Site `toml:"site"`

	Timeout       config.Duration `toml:"timeout"`
	MaxReplySize  config.Size     `toml:"max_reply_size"`
	ProbeMessages bool            `toml:"probe_messages"`
	CollectLeafs  bool            `toml:"collect_leafs"`

	AllowUnlistedServers bool `toml:"allow_unlisted_servers"`

	AccountInclude Strings `toml:"account_include"`
	AccountExclude Strings `toml:"account_exclude"`
	StreamInclude  Strings `toml:"stream_include"`
	StreamExclude  Strings `toml:"stream_exclude"`
	DomainInclude  Strings `toml:"domain_include"`
	DomainExclude  Strings `toml:"domain_exclude"`

	WarningAfter        config.Duration `toml:"warning_after"`
	CriticalAfter       config.Duration `toml:"critical_after"`
	RPOBudget           config.Duration `toml:"rpo_budget"`
	HeadroomCritical    config.Duration `toml:"headroom_critical"`
	GatewayMissingAfter config.Duration `toml:"gateway_missing_after"`
	OnUnverified        string          `toml:"on_unverified"`

	RequireCopy       Strings `toml:"require_copy"`
	RequireCopyExcept Strings `toml:"require_copy_except"`

	StateFile        string          `toml:"state_file"`
	ConsumerInterval config.Duration `toml:"consumer_interval"`

	Overrides []*Override `toml:"override"`
	Origins   []*Origin   `toml:"origin"`

	NetdataMinInterval config.Duration `toml:"netdata_min_interval"`
	NetdataMaxLinks    int             `toml:"netdata_max_links"`

	Log telegraf.Logger `toml:"-"`

	topOverride                                      *Override
	onlyReadState, stateRequired, resumed, inventory bool
	// stateFile is nil without one.
	stateFile *stateFile
	selected  *globs.Copies
	domains   globs.Choice

	// gathering keeps gathers from overlapping, and guards all below it.
	gathering sync.Mutex
	reader    *estate.Reader
	judge     *freshness.Judge
	journal   logging.Journal
	// view is the last gather's, if messages may be read.
	view *estate.View

	stopped context.Context //nolint:containedctx // Telegraf's Gather takes none.
	stop    context.CancelFunc
}

var _ telegraf.ServiceInput = (*Collector)(nil)

// New returns a Collector with the default options.
func New() *Collector {
	return &Collector{
		Timeout:             config.Duration(8 * time.Second),
		MaxReplySize:        wire.DefaultReplyLimit,
		CollectLeafs:        true,
		WarningAfter:        config.Duration(time.Minute),
		CriticalAfter:       config.Duration(30 * time.Second),
		RPOBudget:           config.Duration(5 * time.Minute),
		HeadroomCritical:    config.Duration(5 * time.Minute),
		GatewayMissingAfter: config.Duration(time.Minute),
		OnUnverified:        verdict.Unknown.String(),
		NetdataMinInterval:  config.Duration(5 * time.Second),
		NetdataMaxLinks:     200,
	}
}

// SampleConfig returns sample.conf.
func (*Collector) SampleConfig() string { return sampleConfig }

// Init checks the options, without touching the network.
func (c *Collector) Init() error {
	_, err := Group{c}.Init()
	return err
}

// Init is that of every block, where those that name one state file share it. With an error, it gives the index of the block at fault.
func (g Group) Init() (int, error) {
	for i, c := range g {
		if err := c.configure(); err != nil {
			return i, err
		}
	}
	g.openStateFiles()
	return 0, nil
}

func (c *Collector) configure() error {
	policy, err := c.policy()
	if err != nil {
		return err
	}
	targets, err := c.targets()
	if err != nil {
		return err
	}
	named, _ := c.selected.Streams.Include.Literals()
	c.reader = estate.NewReader(targets, estate.Options{
		ReplyLimit: int64(c.MaxReplySize), ProbeMessages: c.ProbeMessages, LikelyStreams: named, AllowUnlistedServers: c.AllowUnlistedServers,
		WholeConfigs: c.wholeConfigs(), AllStreams: c.inventory, Required: policy.Coverage.Requires,
	})
	c.judge = freshness.NewJudge(policy)
	c.stopped, c.stop = context.WithCancel(context.Background())
	return nil
}

func (c *Collector) wholeConfigs() wire.WholeConfigs {
	switch {
	case c.inventory:
		return wire.OfAllStreams
	case c.StateFile != "":
		return wire.OfAllButMirrors
	default:
		return wire.OfNoStream
	}
}

// Start opens no connection: each gather opens those that it lacks, so NATS may be down at the start.
func (c *Collector) Start(telegraf.Accumulator) error {
	if c.reader == nil {
		return errNotInitialised
	}
	if c.stopped.Err() != nil {
		c.stopped, c.stop = context.WithCancel(context.Background())
	}
	return nil
}

var errNotInitialised = errors.New("the collector is used before Init")

// Stop ends a gather that is under way, closes all connections, and saves the history.
func (c *Collector) Stop() {
	if c.reader == nil {
		return
	}
	c.stop()
	c.gathering.Lock()
	c.reader.Close()
	c.gathering.Unlock()
	if c.stateFile == nil {
		return
	}
	c.stateFile.Close()
	c.gathering.Lock()
	defer c.gathering.Unlock()
	for _, problem := range c.stateProblems() {
		c.journal.Warn(c.Log, problem)
	}
}

// Gather reads every target once, and adds the metrics. A target that fails costs only its own.
func (c *Collector) Gather(acc telegraf.Accumulator) error { return Group{c}.Gather(acc) }

// collect runs one gather, and passes report each error that is new.
func (c *Collector) collect(ctx context.Context, causesOnly bool, report func(error)) (*verdict.Assessment, error) {
	if c.reader == nil {
		return nil, errNotInitialised
	}
	c.gathering.Lock()
	defer c.gathering.Unlock()
	timeout := time.Duration(c.Timeout)
	whole, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(c.stopped, cancel)()

	// A target that hangs must leave the others time for their evidence.
	reading, cancelReading := context.WithTimeout(whole, timeout*3/4)
	defer cancelReading()
	c.view = nil
	view := c.reader.Read(reading)
	if c.ProbeMessages {
		c.view = view
	}
	if err := errors.Join(ctx.Err(), c.stopped.Err()); err != nil {
		return nil, err
	}

	view.Notes = append(view.Notes, c.stateProblems()...)
	c.judge.Debug, c.judge.CausesOnly = logging.Facts(c.Log), causesOnly
	result := c.judge.Assess(whole, view.Snapshot, view)
	if !c.CollectLeafs {
		result.Leafs = nil
	}
	result.Duration = time.Since(view.Time)
	c.journal.Record(view.Snapshot, c.Log, report)
	logging.Events(c.Log, result.Events)
	if c.stateFile != nil {
		c.stateFile.Gathered(result.Changed)
	}
	return result, nil
}

// Group is the blocks of one config file. They gather at once, and give one result.
type Group []*Collector

// Gather adds the metrics of all blocks, with one gather point last.
func (g Group) Gather(acc telegraf.Accumulator) error {
	result, err := g.collect(context.Background(), true, func(_ *Collector, err error) { acc.AddError(err) })
	if errors.Is(err, context.Canceled) {
		// Being stopped says nothing about NATS.
		return nil
	} else if err != nil {
		return err
	}
	sink, takesPoints := acc.(metrics.Sink)
	if !takesPoints {
		sink = metrics.AsMaps(acc.AddFields)
	}
	metrics.Each(result, func(point *metrics.Point) { sink.AddPoint(point, result.Time) })
	return nil
}

// Assess runs one gather for natslag's own commands, and logs a target that fails. Its result is
// an internal type, and no part of the stable API.
func (g Group) Assess(ctx context.Context) (*verdict.Assessment, error) {
	result, err := g.collect(ctx, false, func(c *Collector, err error) {
		if c.Log != nil {
			c.Log.Error(err)
		}
	})
	if err == nil {
		result.Unmatched = g.unmatched(result)
		g.noteMissingHistory(result)
	}
	return result, err
}

// unmatched gives the patterns to include that match no link of any block.
func (g Group) unmatched(result *verdict.Assessment) (patterns []string) {
	if !slices.ContainsFunc(g, func(c *Collector) bool { return c.selected.Narrows() || len(c.DomainInclude) > 0 }) {
		return nil
	}
	var accounts, streams, domains []string
	for i := range result.Links {
		v := &result.Links[i]
		accounts, streams = append(accounts, v.Key.Copy.Account, v.AccountName), append(streams, v.Key.Copy.Name)
		domains = append(domains, v.Domains()...)
	}
	for _, c := range g {
		for _, pattern := range c.selected.Accounts.Include.Unmatched(accounts) {
			patterns = append(patterns, "the account "+pattern)
		}
		for _, pattern := range c.selected.Streams.Include.Unmatched(streams) {
			patterns = append(patterns, "the stream "+pattern)
		}
		for _, pattern := range c.domains.Include.Unmatched(domains) {
			patterns = append(patterns, "the domain "+pattern)
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

func (g Group) collect(ctx context.Context, causesOnly bool, report func(*Collector, error)) (*verdict.Assessment, error) {
	parts, errs := make([]*verdict.Assessment, len(g)), make([]error, len(g))
	var blocks sync.WaitGroup
	for i, c := range g {
		blocks.Go(func() { parts[i], errs[i] = c.collect(ctx, causesOnly, func(err error) { report(c, err) }) })
	}
	blocks.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for _, c := range g {
		c.logUntaken()
	}
	result := verdict.Merge(parts)
	result.Version = build.Version()
	return result, nil
}

// Stop stops every block.
func (g Group) Stop() {
	// A save waits for the gathers of all blocks that share its file.
	for _, c := range g {
		if c.stop != nil {
			c.stop()
		}
	}
	for _, c := range g {
		c.Stop()
	}
}
