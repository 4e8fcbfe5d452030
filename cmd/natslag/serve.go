package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
	"github.com/spf13/cobra"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/plugins/prometheus"
)

const shortestInterval = 100 * time.Millisecond

var errShortInterval = errors.New("--interval must be at least 100ms")

func serveCommand() *cobra.Command {
	var listen string
	var options prometheus.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve metrics to Prometheus",
		Long: `Gathers at each interval, and serves the last gather on /metrics. /healthz says whether natslag
itself is alive. NATS being down never ends it. SIGHUP reloads the config, and keeps the history.`,
		Example: "  natslag serve -s dns+http://nats-headless:8222 --listen :9273",
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9273", "`address` to serve on")
	cmd.Flags().DurationVar(&options.Interval, "interval", 10*time.Second, "time between readings of the servers")
	cmd.Flags().StringVar(&options.WebConfig, "web.config.file", "", "`file` with TLS and basic auth settings, as for any Prometheus exporter")
	flags := addCollectFlags(cmd)
	return setRun(cmd, flags, func(cmd *cobra.Command, group natslag.Group, log *logging.Logger) error {
		if options.Interval < shortestInterval {
			return errShortInterval
		}
		if err := web.Validate(options.WebConfig); err != nil {
			return fmt.Errorf("--web.config.file: %w", logging.WithoutQuotes(err))
		}
		collectors := &reloading{flags: flags, log: log, group: group}
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		ctx, stop := context.WithCancel(cmd.Context())
		var reloads sync.WaitGroup
		reloads.Go(func() { collectors.reloadAt(ctx, hangups) })
		defer func() {
			stop()
			reloads.Wait()
			collectors.collectors().Stop()
		}()

		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
		if err != nil {
			return finished(fmt.Errorf("--listen: %w", err))
		}
		options.Log, options.CurrentTimeout = log.Structured(), collectors.timeout
		return finished(prometheus.Run(ctx, collectors, listener, options))
	})
}
