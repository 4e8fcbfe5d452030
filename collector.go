// Package natslag is a Telegraf input that reports how fresh each NATS JetStream mirror and source is.
package natslag

import (
	"context"
	_ "embed"
	"errors"
	"sync"
	"time"

	"github.com/influxdata/telegraf"
	"github.com/influxdata/telegraf/config"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/read"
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

	AccountInclude Strings `toml:"account_include"`
	AccountExclude Strings `toml:"account_exclude"`
	StreamInclude  Strings `toml:"stream_include"`
	StreamExclude  Strings `toml:"stream_exclude"`

	WarningAfter        config.Duration `toml:"warning_after"`
	CriticalAfter       config.Duration `toml:"critical_after"`
	RPOBudget           config.Duration `toml:"rpo_budget"`
	GatewayMissingAfter config.Duration `toml:"gateway_missing_after"`
	OnUnverified        string          `toml:"on_unverified"`

	Overrides []*Override `toml:"override"`
	Origins   []*Origin   `toml:"origin"`

	NetdataMinInterval config.Duration `toml:"netdata_min_interval"`
	NetdataMaxLinks    int             `toml:"netdata_max_links"`

	Log telegraf.Logger `toml:"-"`

	topOverride *Override

	// gathering keeps gathers from overlapping, and guards all below it.
	gathering sync.Mutex
	reader    *read.Reader
	judge     *freshness.Judge
	journal   journal

	stopped context.Context //nolint:containedctx // Telegraf's Gather takes none.
	stop    context.CancelFunc
}

var _ telegraf.ServiceInput = (*Collector)(nil)

// New returns a Collector with the default options.
func New() *Collector {
	return &Collector{
		Timeout:             config.Duration(8 * time.Second),
		MaxReplySize:        read.DefaultReplyLimit,
		CollectLeafs:        true,
		WarningAfter:        config.Duration(time.Minute),
		CriticalAfter:       config.Duration(30 * time.Second),
		RPOBudget:           config.Duration(5 * time.Minute),
		GatewayMissingAfter: config.Duration(time.Minute),
		OnUnverified:        freshness.Unknown.String(),
		NetdataMinInterval:  config.Duration(5 * time.Second),
		NetdataMaxLinks:     200,
	}
}

// SampleConfig returns sample.conf.
func (*Collector) SampleConfig() string { return sampleConfig }

// Init checks the options, without touching the network.
func (c *Collector) Init() error {
	policy, err := c.policy()
	if err != nil {
		return err
	}
	targets, err := c.targets()
	if err != nil {
		return err
	}
	c.reader = read.New(targets, read.Options{
		ReplyLimit: int64(c.MaxReplySize), ProbeMessages: c.ProbeMessages, LikelyStreams: literals(c.StreamInclude),
	})
	c.judge = freshness.NewJudge(policy)
	c.stopped, c.stop = context.WithCancel(context.Background())
	return nil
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

// Stop ends a gather that is under way, and closes all connections.
func (c *Collector) Stop() {
	if c.reader == nil {
		return
	}
	c.stop()
	c.gathering.Lock()
	defer c.gathering.Unlock()
	c.reader.Close()
}

// Gather reads every target once, and adds the metrics. A target that fails costs only its own.
func (c *Collector) Gather(acc telegraf.Accumulator) error { return Group{c}.Gather(acc) }

// collect runs one gather, and passes report each error that is new.
func (c *Collector) collect(ctx context.Context, report func(error)) (*freshness.Assessment, error) {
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
	view := c.reader.Read(reading)
	if err := errors.Join(ctx.Err(), c.stopped.Err()); err != nil {
		return nil, err
	}

	round := c.judge.Begin(view.Snapshot)
	view.AddImports(whole, round.ImportsWanted())
	view.AddEvidence(whole, round.Wants())
	result := round.Finish()
	if !c.CollectLeafs {
		result.Leafs = nil
	}
	result.Duration = time.Since(view.Began)
	c.journal.record(view.Snapshot, c.Log, report)
	return result, nil
}
