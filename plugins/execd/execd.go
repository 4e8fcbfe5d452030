// Package execd runs the collector as a Telegraf external plugin, which speaks line protocol.
package execd

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/influxdata/telegraf"
)

// Input is what the host runs: a natslag.Group, or one Collector.
type Input interface {
	Gather(acc telegraf.Accumulator) error
}

// Run gathers once for each line of prompts, and never twice at a time. It ends at EOF, after the
// gathers that were asked for; when out fails; or at once when ctx ends.
func Run(ctx context.Context, input Input, prompts io.Reader, out io.Writer, log telegraf.Logger) error {
	return untilDone(ctx, func() error {
		unprompted := time.AfterFunc(time.Minute, func() {
			log.Warn(`no gather has been asked for in a minute: set signal = "STDIN" in Telegraf's [[inputs.execd]] block`)
		})
		defer unprompted.Stop()
		lines := bufio.NewReader(prompts)
		acc := newAccumulator(out, log)
		for ctx.Err() == nil {
			line, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				continue
			}
			if len(line) > 0 {
				unprompted.Stop()
				if err := acc.gather(input); err != nil {
					return err
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrNoTarget is returned by Once after a gather in which every target was down.
var ErrNoTarget = errors.New("no target could be read")

// Once gathers one time.
func Once(ctx context.Context, input Input, out io.Writer, log telegraf.Logger) error {
	return untilDone(ctx, func() error {
		acc := newAccumulator(out, log)
		if err := acc.gather(input); err != nil {
			return err
		}
		if acc.targetsUp == 0 {
			return ErrNoTarget
		}
		return nil
	})
}

// untilDone does not wait for work that is stuck on a pipe, which nothing can interrupt.
func untilDone(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
