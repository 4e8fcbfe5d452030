package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/nagios"
)

func checkCommand() *cobra.Command {
	var span, wait time.Duration
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Run as a Nagios, Icinga or Sensu check, or from a failover script",
		Long: `Samples briefly, and prints one status line with performance data, then details.

Exit codes:
  0  OK        every selected link is well. The line says NOTICE in place of OK if a
               promotion has, or may have, left messages behind
  1  WARNING   a selected link is a warning
  2  CRITICAL  a selected link is critical
  3  UNKNOWN   otherwise: a link is not proven fresh, a server that may hold one was not read,
               a pattern matches no link, or the usage or config is wrong

With --wait it exits 0 as soon as every selected link is proven to lack nothing. When
the time is up it exits 2 if one lacks a message, and 3 if it could not tell.`,
		Example: `  natslag check -s http://primary:8222 -s http://dr:8222 --stream ORDERS-ARCHIVE --rpo-budget 1m
  natslag check --config natslag.conf --wait 2m && promote`,
	}
	cmd.Flags().DurationVar(&span, "for", 3*time.Second, "how long to sample")
	cmd.Flags().DurationVar(&wait, "wait", 0, "wait this long, at most, until a failover would lose nothing")
	cmd.MarkFlagsMutuallyExclusive("for", "wait")
	return withReadOnlyCollectors(cmd, nil, func(cmd *cobra.Command, collectors readOnlyCollectors) error {
		if span < 0 {
			return errNegativeSpan
		} else if wait < 0 {
			return errors.New("--wait must not be negative")
		}
		gather, write := sample, nagios.Write
		if cmd.Flags().Changed("wait") {
			gather, write, span = waitForNoLoss, nagios.WriteLoss, wait
		}
		result, err := gather(cmd.Context(), collectors, span)
		if err != nil {
			return err
		}
		return exitError{code: write(cmd.OutOrStdout(), result)}
	})
}

// waitForNoLoss gathers until a failover would lose nothing, or the time is up.
func waitForNoLoss(ctx context.Context, source gathering.Source, span time.Duration) (*verdict.Assessment, error) {
	end := time.Now().Add(span)
	return gathering.Schedule{Every: time.Second, Deadline: end}.Run(ctx, source, func(result *verdict.Assessment) (done bool) {
		severity, _ := nagios.Loss(result)
		return severity == verdict.OK || !time.Now().Before(end)
	})
}
