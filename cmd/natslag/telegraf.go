package main

import (
	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/plugins/execd"
)

func execdCommand() *cobra.Command {
	return withCollectors(&cobra.Command{
		Use:   "execd",
		Short: "Run as a Telegraf external plugin",
		Long: `Gathers once for each line on stdin, and writes line protocol. It ends at the end of stdin.
NATS being down never ends it.`,
		Example: `  [[inputs.execd]]
    command = ["natslag", "execd", "--config", "/etc/natslag/natslag.conf"]
    signal = "STDIN"`,
	}, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		return finished(execd.Run(cmd.Context(), group, cmd.InOrStdin(), cmd.OutOrStdout(), log))
	})
}

func onceCommand() *cobra.Command {
	return withCollectors(&cobra.Command{
		Use:   "once",
		Short: "Gather once, and print line protocol",
		Long: `Gathers once, for inputs.exec or a pipe. Without a state file it gives no rates, and proves less
than execd does. Exits 1 if no target could be read.`,
		Example: "  natslag once -s http://primary:8222 -s http://dr:8222",
	}, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		return finished(execd.Once(cmd.Context(), group, cmd.OutOrStdout(), log))
	})
}
