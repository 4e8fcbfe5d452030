package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/verdict"
)

// collecting gives a command the collect flags, and runs it with the collectors that they describe.
func collecting(cmd *cobra.Command, run func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error) *cobra.Command {
	return running(cmd, addCollectFlags(cmd), run)
}

// gatherer gives one assessment for each call.
type gatherer func(context.Context) (*verdict.Assessment, error)

// look is the collectors of a command that people run beside a collector.
type look struct {
	natslag.Group
	flags *collectFlags
}

func (l look) gather(ctx context.Context) (*verdict.Assessment, error) {
	result, err := l.Assess(ctx)
	if err == nil {
		l.flags.narrow(result)
	}
	return result, err
}

// looking is collecting for such a command, which only reads the state file. adjust may be nil.
func looking(cmd *cobra.Command, adjust func(*natslag.Collector), run func(cmd *cobra.Command, l look) error) *cobra.Command {
	flags := addCollectFlags(cmd)
	flags.onlyReadState, flags.adjust = true, adjust
	return running(cmd, flags, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		// The output itself shows what went wrong.
		log.Quiet = true
		return run(cmd, look{group, flags})
	})
}

func running(cmd *cobra.Command, flags *collectFlags, run func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error) *cobra.Command {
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
