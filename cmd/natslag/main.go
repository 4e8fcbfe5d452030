// Command natslag reports how fresh each NATS JetStream mirror and source is.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/influxdata/telegraf/config"
	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/build"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/plugins/nagios"
)

// version is set by the release build.
var version string

const (
	exitFailure = 1
	exitUsage   = 2
	// exitUnknown is for the commands whose 1 and 2 are verdicts.
	exitUnknown = 3
)

// exitError ends the program with a code. Any other error from a command is one of usage or config.
type exitError struct {
	code int
	// err is nil when all has been said.
	err error
}

func (e exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.err) }

// finished turns the outcome of a command's work into its exit.
func finished(err error) error {
	// A signal, or a reader that has gone, is an ordinary way to end.
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return exitError{exitFailure, err}
}

func main() {
	build.Stamped = version
	// Locked memory makes a secret hang under a low `ulimit -l`.
	config.DisableSecretProtection()
	// Libraries log there in their own format, and Telegraf's quotes part of a secret.
	log.SetOutput(io.Discard)
	// Most of the heap is history that lives on, so doubling it before each collection buys little.
	defaultGOGC(60)
	signal.Ignore(syscall.SIGPIPE)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	stderr := logging.NewQueue(os.Stderr)
	code := run(ctx, os.Args, os.Stdin, os.Stdout, stderr)
	stderr.Flush()
	stop()
	os.Exit(code)
}

func defaultGOGC(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args[1:])
	// A cobra template could give the flag this output, but templates make the linker keep every exported method.
	if len(args) == 2 && slices.Contains([]string{"--version", "-v"}, args[1]) {
		root.SetArgs([]string{"version"})
	}
	if isNetdataPlugin(args[0]) {
		root.SetArgs(append([]string{"netdata"}, args[1:]...))
	}
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)

	exit := exitError{exitUsage, err}
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
	case command.Name() == "check":
		return nagios.Fail(stdout, err)
	case command.Name() == "ready", command.Name() == "verify":
		exit.code = exitUnknown
	}
	if exit.err != nil {
		logging.New(stderr).Error(exit.err)
	}
	return exit.code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "natslag",
		Short: "Report how fresh each NATS JetStream mirror and source is",
		Long: `natslag reports how fresh each NATS JetStream mirror and source is. It proves each copy
against its origin, because the server's own lag stays 0 during many failures. It only reads.

  link     one mirror, or one source of a stream
  copy     the stream that has the mirror or source
  origin   the stream that it pulls from
  site     a cluster, or a server that is in none
  target   one URL or context that natslag reads; give those of both sites
  gather   one reading of all targets`,
		Example: `  natslag report -s http://primary:8222 -s http://dr:8222
  natslag config > natslag.conf`,
		Version:       build.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(execdCommand(), onceCommand(), serveCommand(), reportCommand(), checkCommand(), readyCommand(), verifyCommand(), netdataCommand(),
		printCommand("config", "Print the sample config, which explains every option", natslag.New().SampleConfig()),
		printCommand("version", "Print the version", "natslag "+build.Version()+"\n"))
	return root
}

func printCommand(name, short, text string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: noArguments, RunE: func(cmd *cobra.Command, _ []string) error {
		_, err := io.WriteString(cmd.OutOrStdout(), text)
		return finished(err)
	}}
}
