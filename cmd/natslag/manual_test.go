package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/natslag/natslag/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/commands.md")

func TestTheManualListsEachCommandAndItsOwnFlags(t *testing.T) {
	const page = "../../docs/commands.md"
	root := rootCommand()
	once, _, err := root.Find([]string{"once"})
	testbed.Must(t, err)
	var commands strings.Builder
	commands.WriteString("| Command | Does |\n|---|---|\n")
	for _, command := range root.Commands() {
		fmt.Fprintf(&commands, "| `%s` | %s |\n", command.Name(), command.Short)
		if !slices.Contains([]string{"report", "check", "ready", "verify", "serve"}, command.Name()) {
			continue
		}
		var flags strings.Builder
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden || once.Flags().Lookup(f.Name) != nil {
				return
			}
			_, usage := pflag.UnquoteUsage(f)
			if !slices.Contains([]string{"", "false", "[]", "0s"}, f.DefValue) {
				usage += " (default " + f.DefValue + ")"
			}
			fmt.Fprintf(&flags, "- `--%s`: %s\n", f.Name, usage)
		})
		testbed.KeepGenerated(t, page, command.Name()+" flags", flags.String(), *update)
	}
	testbed.KeepGenerated(t, page, "commands", commands.String(), *update)
}
