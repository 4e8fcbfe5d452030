package execd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"
	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/metrics"
)

// batch is a pipe's usual capacity. Only whole lines are written.
const batch = 60 << 10

// accumulator writes line protocol. It has the two methods that the collector calls.
type accumulator struct {
	telegraf.Accumulator

	out       io.Writer
	log       telegraf.Logger
	catalogue map[string]*metrics.Measurement
	encoder   lineprotocol.Encoder
	writeErr  error
	targetsUp int
}

func newAccumulator(out io.Writer, log telegraf.Logger) *accumulator {
	acc := &accumulator{out: out, log: log, catalogue: map[string]*metrics.Measurement{}}
	for _, measurement := range metrics.Catalogue() {
		acc.catalogue[measurement.Name] = measurement
	}
	// The strict mode refuses valid names, such as those with a non-breaking space.
	acc.encoder.SetLax(true)
	return acc
}

func (a *accumulator) gather(input Input) error {
	err := input.Gather(a)
	a.flush()
	return errors.Join(err, a.writeErr)
}

func (a *accumulator) flush() {
	if lines := a.encoder.Bytes(); len(lines) > 0 && a.writeErr == nil {
		_, a.writeErr = a.out.Write(lines)
	}
	a.encoder.Reset()
}

func (a *accumulator) AddError(err error) { a.log.Error(err) }

// AddFields writes in the catalogue's order, which saves sorting each point.
func (a *accumulator) AddFields(name string, fields map[string]any, tags map[string]string, at ...time.Time) {
	measurement := cmp.Or(a.catalogue[name], &metrics.Measurement{})
	a.encoder.StartLine(name)
	for _, key := range measurement.Tags {
		if value, set := tags[key]; set {
			a.encoder.AddTag(key, value)
		}
	}
	for _, field := range measurement.Fields {
		if value, valid := lineprotocol.NewValue(fields[field.Name]); valid {
			a.encoder.AddField(field.Name, value)
		}
	}
	a.encoder.EndLine(at[0])
	if err := a.encoder.Err(); err != nil {
		a.AddError(fmt.Errorf("dropped a point of %s: %w", name, err))
		a.encoder.ClearErr()
	}
	if measurement == metrics.Target && fields["up"] == int64(1) {
		a.targetsUp++
	}
	if len(a.encoder.Bytes()) >= batch {
		a.flush()
	}
}
