package natslag

import (
	"context"
	"errors"
	"sync"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/metrics"
)

// Group is the blocks of one config file. They gather at once, and give one result.
type Group []*Collector

// Gather adds the metrics of all blocks, with one gather point last.
func (g Group) Gather(acc telegraf.Accumulator) error {
	result, err := g.collect(context.Background(), func(_ *Collector, err error) { acc.AddError(err) })
	if errors.Is(err, context.Canceled) {
		// Being stopped says nothing about NATS.
		return nil
	} else if err != nil {
		return err
	}
	// An accumulator copies the maps.
	tags, fields := map[string]string{}, make(map[string]any, len(metrics.Link.Fields))
	metrics.Each(result, func(point *metrics.Point) {
		clear(tags)
		clear(fields)
		for _, tag := range point.Tags {
			tags[tag.Name] = tag.Value
		}
		for _, value := range point.Values {
			fields[value.Name] = value.Boxed()
		}
		acc.AddFields(point.Measurement.Name, fields, tags, result.Time)
	})
	return nil
}

// Assess runs one gather for natslag's own commands, and logs a target that fails. Its result is
// an internal type, and no part of the stable API.
func (g Group) Assess(ctx context.Context) (*freshness.Assessment, error) {
	return g.collect(ctx, func(c *Collector, err error) {
		if c.Log != nil {
			c.Log.Error(err)
		}
	})
}

func (g Group) collect(ctx context.Context, report func(*Collector, error)) (*freshness.Assessment, error) {
	parts, errs := make([]*freshness.Assessment, len(g)), make([]error, len(g))
	var blocks sync.WaitGroup
	for i, c := range g {
		blocks.Go(func() { parts[i], errs[i] = c.collect(ctx, func(err error) { report(c, err) }) })
	}
	blocks.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return freshness.Merge(parts), nil
}

// Stop stops every block.
func (g Group) Stop() {
	for _, c := range g {
		c.Stop()
	}
}
