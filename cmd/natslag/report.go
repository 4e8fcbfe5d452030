package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/execd"
)

// sampleEvery is longer than the time between heartbeats, so that each gather can see a new one.
const sampleEvery = 1500 * time.Millisecond

// sample gathers over a span of time, and returns the last result.
func sample(ctx context.Context, source gathering.Source, span time.Duration) (*verdict.Assessment, error) {
	end, gathers := time.Now().Add(span), 0
	return gathering.Schedule{Every: sampleEvery, Deadline: end}.Run(ctx, source, func(result *verdict.Assessment) (done bool) {
		gathers++
		spanCovered := span == 0 || !result.Time.Before(end)
		// Even after a slow first gather, a second shows what moves.
		overran := gathers > 1 && time.Since(end) > sampleEvery
		return spanCovered || overran || !result.AnyUp()
	})
}

var errNegativeSpan = errors.New("--for must not be negative")

func reportCommand() *cobra.Command {
	var span, interval time.Duration
	var asJSON, watching, all bool
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show every link, worst first, with the evidence for each problem",
		Long: `Samples for a few seconds, and shows how fresh each copy is and what a failover would lose.
Exits 0 whatever the links' state, and 1 if no target could be read; in a script, use 'natslag check'.

Columns:
  BEHIND   messages that the origin has and the copy lacks
  RPO      recovery point: the span of writes that a failover could lose now
  LAG      the server's own lag, which can stay 0 while the link is broken
  ACTIVE   time since the copy last heard from its origin, as the server reports it
A figure with <= or >= is a bound, and ? is not known.`,
		Example: `  natslag report -s http://primary:8222 -s http://dr:8222
  natslag report --context sys --stream 'ORDERS*' --watch`,
	}
	cmd.Flags().DurationVar(&span, "for", 3*time.Second, "how long to sample")
	cmd.Flags().BoolVar(&all, "all", false, "list every link and problem, however many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON; with --watch, one object on each line")
	cmd.Flags().BoolVar(&watching, "watch", false, "refresh until interrupted")
	cmd.Flags().DurationVar(&interval, "interval", 2*time.Second, "time between refreshes, with --watch")

	return withReadOnlyCollectors(cmd, nil, func(cmd *cobra.Command, collectors readOnlyCollectors) error {
		if span < 0 {
			return errNegativeSpan
		} else if interval < shortestInterval {
			return errShortInterval
		}
		out := cmd.OutOrStdout()
		show := func(result *verdict.Assessment) error {
			if asJSON {
				return report.WriteJSON(out, result, !watching)
			}
			style := styleOf(out)
			style.All, style.InPlace = all, style.InPlace && watching
			return report.Write(out, result, style)
		}
		if watching {
			return finished(watch(cmd.Context(), collectors, interval, show))
		}
		result, err := sample(cmd.Context(), collectors, span)
		if err == nil {
			err = show(result)
		}
		if err == nil && !result.AnyUp() {
			err = execd.ErrNoTarget
		}
		return finished(err)
	})
}

// watch shows each gather, until ctx ends or the output fails.
func watch(ctx context.Context, source gathering.Source, interval time.Duration, show func(*verdict.Assessment) error) error {
	var showErr error
	_, err := gathering.Schedule{Every: interval}.Run(ctx, source, func(result *verdict.Assessment) (done bool) {
		showErr = show(result)
		return showErr != nil
	})
	return cmp.Or(err, showErr)
}

// styleOf is asked at each refresh, since a terminal can be resized.
func styleOf(out io.Writer) report.Style {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return report.Style{}
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return report.Style{}
	}
	return report.Style{Colour: os.Getenv("NO_COLOR") == "", InPlace: true, Columns: columns, Rows: rows}
}
