package logging

import (
	"errors"
	"maps"
	"regexp"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// quietFor is how long a warning must have been absent to be worth saying again.
const quietFor = time.Hour

// Journal logs a problem when it starts, and not at each gather.
type Journal struct {
	// down has, for each target that is down, the kinds of error that were reported.
	down   map[string]map[string]bool
	warned map[string]snapshot.Instant
	now    snapshot.Instant
}

// Ports and byte counts differ between errors of one kind.
var changing = regexp.MustCompile(`\d{4,}|\d+ bytes|byte \d+`)

func printable(text string) string { return words.Clip(metrics.TagValue(text), maxLineLength) }

// Warn logs a warning unless it was given lately.
func (j *Journal) Warn(log telegraf.Logger, text string) {
	if j.warned == nil {
		j.warned = map[string]snapshot.Instant{}
	}
	if _, said := j.warned[text]; !said && log != nil {
		log.Warn(printable(text))
	}
	j.warned[text] = j.now
}

// Events logs what happened once.
func Events(log telegraf.Logger, events []string) {
	for _, event := range events {
		if log != nil {
			log.Info(printable(event))
		}
	}
}

// Record passes report each error that is new, and logs the rest. log may be nil.
func (j *Journal) Record(snap *snapshot.Snapshot, log telegraf.Logger, report func(error)) {
	if j.down == nil {
		j.down = map[string]map[string]bool{}
	}
	j.now = snap.Began
	warn := func(text string) { j.Warn(log, text) }
	for _, target := range snap.Targets {
		switch reported := j.down[target.Name]; {
		case target.Err != nil:
			if reported == nil {
				reported = map[string]bool{}
				j.down[target.Name] = reported
			}
			const maxKinds = 10
			if kind := changing.ReplaceAllString(target.Err.Error(), ""); !reported[kind] && len(reported) < maxKinds {
				reported[kind] = true
				report(errors.New(printable(target.Problems()[0])))
			}
			continue
		case reported != nil:
			delete(j.down, target.Name)
			if log != nil {
				log.Info(metrics.TagValue(target.Name) + " is up again")
			}
		}
		for _, problem := range target.Problems() {
			warn(problem)
		}
	}
	for _, note := range snap.Notes {
		warn(note)
	}
	maps.DeleteFunc(j.warned, func(_ string, at snapshot.Instant) bool { return snap.Began.Since(at) > quietFor })
}
