package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/verdict"
)

// collectorsFunc is the work of a command that has collectors.
type collectorsFunc func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error

// withCollectors gives a command the collect flags, and runs it with the collectors that they describe.
func withCollectors(cmd *cobra.Command, run collectorsFunc) *cobra.Command {
	return setRun(cmd, addCollectFlags(cmd), run)
}

// readOnlyCollectors are those of a command that people run beside a collector. They never write the state file.
type readOnlyCollectors struct {
	natslag.Group
	flags *collectFlags
}

// Assess leaves out the streams that the flags do not ask about.
func (c readOnlyCollectors) Assess(ctx context.Context) (*verdict.Assessment, error) {
	result, err := c.Group.Assess(ctx)
	if err == nil {
		c.flags.narrow(result)
	}
	return result, err
}

// withReadOnlyCollectors is withCollectors for such a command. adjust may be nil.
func withReadOnlyCollectors(cmd *cobra.Command, adjust func(*natslag.Collector), run func(*cobra.Command, readOnlyCollectors) error) *cobra.Command {
	flags := addCollectFlags(cmd)
	flags.onlyReadState, flags.adjust = true, adjust
	return setRun(cmd, flags, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		// The output itself shows what went wrong.
		log.Quiet = true
		return run(cmd, readOnlyCollectors{group, flags})
	})
}

func setRun(cmd *cobra.Command, flags *collectFlags, run collectorsFunc) *cobra.Command {
	cmd.Args = noArguments
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log := logging.New(cmd.ErrOrStderr())
		group, err := flags.group(log)
		if err != nil {
			return err
		}
		defer group.Stop()
		return run(cmd, group, log)
	}
	return cmd
}
