package main

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/verdict"
)

// reloading is collectors that can be replaced between two gathers.
type reloading struct {
	flags *collectFlags
	log   *logging.Logger

	// gathering is held for a gather and for a reload. current guards group alone, so that a scrape never waits.
	gathering, current sync.Mutex
	group              natslag.Group
}

func (r *reloading) collectors() natslag.Group {
	r.current.Lock()
	defer r.current.Unlock()
	return r.group
}

func (r *reloading) Assess(ctx context.Context) (*verdict.Assessment, error) {
	r.gathering.Lock()
	defer r.gathering.Unlock()
	return r.collectors().Assess(ctx)
}

// timeout is the longest that a gather may take.
func (r *reloading) timeout() (longest time.Duration) {
	for _, block := range r.collectors() {
		longest = max(longest, time.Duration(block.Timeout))
	}
	return longest
}

// reloadAt reads the config again at each signal, until ctx ends.
func (r *reloading) reloadAt(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			r.reload()
		case <-ctx.Done():
			return
		}
	}
}

func (r *reloading) reload() {
	next, err := r.flags.group(r.log)
	if err != nil {
		r.log.Errorf("keeping the old config, since the new one is wrong: %v", err)
		return
	}
	r.gathering.Lock()
	defer r.gathering.Unlock()
	next.TakeOver(r.collectors())
	r.current.Lock()
	defer r.current.Unlock()
	r.group = next
	r.log.Info("reloaded the config")
}
