// Package prometheus runs the collector as a Prometheus exporter.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/verdict"
)

// Source is what the host runs: a natslag.Group.
type Source = gathering.Source

// Options are the settings of one run.
type Options struct {
	// Interval is the least time between the starts of two gathers, and Timeout the most that one should take.
	Interval, Timeout time.Duration
	// CurrentTimeout, if set, stands in for Timeout, where a reload can change that.
	CurrentTimeout func() time.Duration
	// WebConfig is the path of a file with TLS and auth settings. It may be empty.
	WebConfig string
	Log       *slog.Logger
}

// exporter holds the last gather. A scrape reads it, and never starts one.
type exporter struct {
	options Options
	last    atomic.Pointer[gathered]
}

type gathered struct {
	// result is nil until the first gather has ended.
	result *verdict.Assessment
	at     time.Time
}

func newExporter(options Options) *exporter {
	e := &exporter{options: options}
	e.last.Store(&gathered{at: time.Now()})
	return e
}

// Run gathers and serves until ctx ends.
func Run(ctx context.Context, source Source, listener net.Listener, options Options) error {
	e := newExporter(options)
	server := &http.Server{
		Handler: e.handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug),
	}
	work, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { server.Close() })()
	work.Go(func() error { return e.gatherEach(ctx, source, options.Interval) })
	work.Go(func() error {
		err := web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &options.WebConfig}, options.Log)
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	})
	return work.Wait()
}

func (e *exporter) gatherEach(ctx context.Context, source Source, interval time.Duration) error {
	_, err := gathering.Schedule{Every: interval}.Run(ctx, source, func(result *verdict.Assessment) (done bool) {
		e.last.Store(&gathered{result, time.Now()})
		return false
	})
	return err
}

// life is how long a gather counts as current.
func (e *exporter) life() time.Duration {
	if e.options.CurrentTimeout != nil {
		return 2*e.options.Interval + e.options.CurrentTimeout()
	}
	return 2*e.options.Interval + e.options.Timeout
}

// current gives the last gather, unless the next is overdue.
func (e *exporter) current() (*verdict.Assessment, error) {
	last := e.last.Load()
	// The monotonic clock stands still while the host is suspended.
	if age := max(time.Since(last.at), time.Since(last.at.Round(0))); age > e.life() {
		return nil, fmt.Errorf("no reading of the servers has finished for %s", age.Round(time.Second))
	}
	return last.result, nil
}

func (e *exporter) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := e.current(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		result, err := e.current()
		if err == nil && result == nil {
			err = errors.New("the first reading of the servers has not finished")
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		format := expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...)
		w.Header().Set("Content-Type", string(format))
		// A write fails only when the scraper has gone.
		if format.FormatType() == expfmt.TypeTextPlain {
			_ = writeText(w, result)
		} else {
			_ = writeFamilies(expfmt.NewEncoder(w, format), result)
		}
	})
	return gzhttp.GzipHandler(mux)
}
