package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/report"
)

func readyCommand() *cobra.Command {
	var site string
	var span time.Duration
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:   "ready --to SITE",
		Short: "Say whether you could carry on at one site, if every other were lost now",
		Long: `Checks every stream elsewhere against its copy at the site, and says what a failover would take.
It only reads. Here --stream and --account select origins.

Exit codes:
  0  ready
  1  ready, with warnings
  2  not ready
  3  something could not be checked, or the usage or config is wrong`,
		Example: `  natslag ready --to dr -s http://primary:8222 -s http://dr:8222
  natslag ready --to dr --config natslag.conf --stream 'ORDERS*' --json`,
	}
	cmd.Flags().StringVar(&site, "to", "", "the `site` to fail over to: a JetStream domain, a cluster, or a server in neither")
	cmd.Flags().DurationVar(&span, "for", 3*time.Second, "how long to sample")
	cmd.Flags().BoolVar(&all, "all", false, "list every finding and stream, however many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	withReadOnlyCollectors(cmd, (*natslag.Collector).TakeInventory, func(cmd *cobra.Command, collectors readOnlyCollectors) error {
		asked := collectors.flags.asked()
		if span < 0 {
			return errNegativeSpan
		}
		result, err := sample(cmd.Context(), collectors.Group, span)
		if err = cmp.Or(asked.Err(), err); err != nil {
			return err
		}
		answer, err := readiness.Check(result, site, asked)
		if err != nil {
			return err
		}
		style := styleOf(cmd.OutOrStdout())
		style.All = all
		if asJSON {
			err = report.WriteReadinessJSON(cmd.OutOrStdout(), answer)
		} else {
			err = report.WriteReadiness(cmd.OutOrStdout(), answer, style)
		}
		return exitError{[...]int{readiness.Ready: 0, readiness.Warnings: 1, readiness.NotReady: 2, readiness.Unknown: exitUnknown}[answer.Verdict], err}
	})
	cmd.Flags().Lookup("stream").Usage = "only origins whose name matches this `glob`; repeatable, or with commas"
	cmd.Flags().Lookup("account").Usage = "only origins in accounts that match this `glob`; repeatable, or with commas"
	return cmd
}
