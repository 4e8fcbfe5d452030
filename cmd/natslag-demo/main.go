// Command natslag-demo starts a primary and a DR site on loopback, breaks the link between them,
// and shows what natslag reports. `natslag-demo fleet` does so for a hub and its edges.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// limit leaves time to clean up within a minute and a half.
const limit = 80 * time.Second

func main() {
	keep := flag.Bool("keep", false, "leave the servers up, and say how to read them; Ctrl-C ends them")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: natslag-demo [fleet] [-keep]")
		flag.PrintDefaults()
	}
	flag.Parse()
	play := playSites
	if flag.Arg(0) == "fleet" {
		play = playFleet
		_ = flag.CommandLine.Parse(flag.Args()[1:]) // It exits on an error.
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := onStage(func(stage *stage) { play(ctx, stage, os.Stdout, *keep) })
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "natslag-demo:", err)
		os.Exit(1)
	}
}
