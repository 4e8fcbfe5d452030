// Command natslag-demo starts a primary and a DR site on loopback, breaks the link between them,
// and shows what natslag reports.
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
	keep := flag.Bool("keep", false, "leave the servers up, with traffic for ten minutes, and print their URLs; Ctrl-C ends them")
	flag.Parse()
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
