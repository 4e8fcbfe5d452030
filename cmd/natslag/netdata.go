package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/plugins/netdata"
)

// isNetdataPlugin reports whether the program was started under the name that Netdata looks for.
func isNetdataPlugin(program string) bool {
	return strings.TrimSuffix(filepath.Base(program), ".exe") == "natslag.plugin"
}

func netdataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "netdata [SECONDS]",
		Short: "Run as a Netdata external plugin",
		Long: `Gathers every SECONDS, or every netdata_min_interval (5s) if that is longer, and writes Netdata's
plugin protocol. A binary or symlink named natslag.plugin runs this command.

With neither --config nor a connection flag, it reads natslag.conf in $NETDATA_USER_CONFIG_DIR.
Only if there is no such file does it read the default server. It keeps its alarms, and its
history unless state_file is set, under $NETDATA_CACHE_DIR, so that they outlast a restart.

It ends on SIGTERM, on a QUIT line on stdin, or when stdout is closed. NATS being down never ends it.`,
		Example: `  ln -s "$(command -v natslag)" /usr/libexec/netdata/plugins.d/natslag.plugin
  sudo -u netdata natslag netdata --config /etc/netdata/natslag.conf   # see what Netdata gets`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addCollectFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		interval, err := netdataInterval(args)
		if err != nil {
			return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
		}
		if flags.config == "" && !namesConnection(cmd) {
			flags.config = netdataConfig()
		}
		log := logging.New(cmd.ErrOrStderr())
		options := netdata.Options{Interval: interval, Log: log}
		if dir := os.Getenv("NETDATA_CACHE_DIR"); dir != "" {
			options.StateFile, flags.defaultStateFile = filepath.Join(dir, "natslag", "state.json"), filepath.Join(dir, "natslag", "history")
		}
		group, err := flags.group(log)
		if err != nil {
			return err
		}
		defer group.Stop()
		for _, block := range group {
			options.Interval = max(options.Interval, time.Duration(block.NetdataMinInterval))
			options.MaxLinks = max(options.MaxLinks, block.NetdataMaxLinks)
		}
		return finished(netdata.Run(cmd.Context(), group, cmd.InOrStdin(), cmd.OutOrStdout(), options))
	}
	return cmd
}

// netdataInterval does not quote an argument, which may be a secret whose flag was left off.
func netdataInterval(args []string) (time.Duration, error) {
	if len(args) == 0 {
		return 0, nil
	}
	const aDay = 86400
	seconds, err := strconv.Atoi(args[0])
	if err != nil || seconds < 1 || seconds > aDay || len(args) > 1 {
		return 0, fmt.Errorf("the only argument is SECONDS, a whole number from 1 to %d", aDay)
	}
	return time.Duration(seconds) * time.Second, nil
}

func namesConnection(cmd *cobra.Command) bool {
	return slices.ContainsFunc(connectionFlagNames(), cmd.Flags().Changed)
}

// netdataConfig gives "" only if there is no config. One that cannot be read, or a dangling symlink,
// must be an error: the default server would hide that the real ones are not watched.
func netdataConfig() string {
	dir := os.Getenv("NETDATA_USER_CONFIG_DIR")
	if dir == "" {
		return ""
	}
	path := filepath.Join(dir, "natslag.conf")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) { //nolint:gosec // Netdata names the folder.
		return ""
	}
	return path
}
