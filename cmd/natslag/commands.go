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

// looking is collecting for a command that people run beside a collector. It only reads the state file.
func looking(cmd *cobra.Command, run func(cmd *cobra.Command, gather gatherer) error) *cobra.Command {
	flags := addCollectFlags(cmd)
	flags.onlyReadState = true
	return running(cmd, flags, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		// The output itself shows what went wrong.
		log.Quiet = true
		return run(cmd, func(ctx context.Context) (*verdict.Assessment, error) {
			result, err := group.Assess(ctx)
			if err == nil {
				flags.narrow(result)
			}
			return result, err
		})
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
