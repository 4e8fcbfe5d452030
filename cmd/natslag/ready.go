package main

import (
	"cmp"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/report"
)

func readyCommand() *cobra.Command {
	var site string
	var span time.Duration
	var asJSON, asScript, all bool
	var accept []string
	cmd := &cobra.Command{
		Use:   "ready --to SITE",
		Short: "Say whether you could carry on at one site, and how",
		Long: `Checks every stream elsewhere against its copy at the site, and gives the plan of a failover.
It only reads: you run the plan. Here --stream, --account and --domain select origins.

Exit codes:
  0  ready
  1  ready, with warnings
  2  not ready
  3  something could not be checked, or the usage or config is wrong`,
		Example: `  natslag ready --to dr -s http://primary:8222 -s http://dr:8222
  natslag ready --to dr --config natslag.conf --stream 'ORDERS*' --json
  natslag ready --to dr --config natslag.conf --accept consumer_missing --script >failover.sh`,
	}
	cmd.Flags().StringVar(&site, "to", "", "the `site` to fail over to: a JetStream domain, a cluster, or a server in neither")
	cmd.Flags().DurationVar(&span, "for", 3*time.Second, "how long to sample")
	cmd.Flags().BoolVar(&all, "all", false, "list every finding and stream, however many")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the plan")
	cmd.Flags().BoolVar(&asScript, "script", false, "print the plan as a shell script for the nats CLI, and the findings on stderr")
	cmd.Flags().StringArrayVar(&accept, "accept", nil, "do not count the warnings of a `CHECK`, or of CHECK:STREAM; repeatable")
	cmd.MarkFlagsMutuallyExclusive("json", "script")
	withReadOnlyCollectors(cmd, (*natslag.Collector).TakeInventory, func(cmd *cobra.Command, collectors readOnlyCollectors) error {
		asked := readiness.Question{Site: site, Origins: *collectors.flags.asked()}
		asked.Domains.Include = globs.Option("--domain", collectors.flags.domains)
		accepted, err := readiness.ParseAccepted(accept)
		if err = cmp.Or(err, asked.Origins.Err(), asked.Domains.Include.Err); err != nil {
			return err
		}
		asked.Accepted = accepted
		if span < 0 {
			return errNegativeSpan
		}
		result, err := sample(cmd.Context(), collectors.Group, span)
		if err != nil {
			return err
		}
		answer, err := readiness.Check(result, asked)
		if err != nil {
			return err
		}
		writeText := func(out io.Writer) error {
			style := styleOf(out)
			style.All = all
			return report.WriteReadiness(out, answer, style)
		}
		switch {
		case asJSON:
			err = report.WriteReadinessJSON(cmd.OutOrStdout(), answer)
		case asScript:
			err = cmp.Or(report.WriteScript(cmd.OutOrStdout(), answer), writeText(cmd.ErrOrStderr()))
		default:
			err = writeText(cmd.OutOrStdout())
		}
		return exitError{[...]int{readiness.Ready: 0, readiness.Warnings: 1, readiness.NotReady: 2, readiness.Unknown: exitUnknown}[answer.Verdict], err}
	})
	cmd.Flags().Lookup("stream").Usage = "only origins whose name matches this `glob`; repeatable, or with commas"
	cmd.Flags().Lookup("account").Usage = "only origins in accounts that match this `glob`; repeatable, or with commas"
	cmd.Flags().Lookup("domain").Usage = "only origins in JetStream domains that match this `glob`; repeatable, or with commas"
	return cmd
}
