package execd

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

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
	lines     []byte
	writeErr  error
	targetsUp int
}

func newAccumulator(out io.Writer, log telegraf.Logger) *accumulator {
	acc := &accumulator{out: out, log: log, catalogue: map[string]*metrics.Measurement{}}
	for _, measurement := range metrics.Catalogue() {
		acc.catalogue[measurement.Name] = measurement
	}
	return acc
}

func (a *accumulator) gather(input Input) error {
	err := input.Gather(a)
	a.flush()
	return errors.Join(err, a.writeErr)
}

func (a *accumulator) flush() {
	if len(a.lines) > 0 && a.writeErr == nil {
		_, a.writeErr = a.out.Write(a.lines)
	}
	a.lines = a.lines[:0]
}

func (a *accumulator) AddError(err error) { a.log.Error(err) }

// metrics.TagValue has dealt with every other byte that line protocol cannot carry.
var escapeTag = strings.NewReplacer(",", `\,`, "=", `\=`, " ", `\ `)

// AddFields writes the catalogue's names, in its order. A general encoder sorts and escapes them
// for each point, which took an eighth of a gather.
func (a *accumulator) AddFields(name string, fields map[string]any, tags map[string]string, at ...time.Time) {
	measurement := a.catalogue[name]
	line := a.lines
	line = append(line, name...)
	key := func(separator byte, name string) { line = append(append(append(line, separator), name...), '=') }
	for _, tag := range measurement.Tags {
		if value, set := tags[tag]; set {
			key(',', tag)
			line = append(line, escapeTag.Replace(value)...)
		}
	}
	separator := byte(' ')
	for _, field := range measurement.Fields {
		switch value := fields[field.Name].(type) {
		case int64:
			key(separator, field.Name)
			line, separator = append(strconv.AppendInt(line, value, 10), 'i'), ','
		case float64:
			key(separator, field.Name)
			line, separator = strconv.AppendFloat(line, value, 'f', -1, 64), ','
		}
	}
	line = append(strconv.AppendInt(append(line, ' '), at[0].UnixNano(), 10), '\n')
	a.lines = line

	if measurement == metrics.Target && fields["up"] == int64(1) {
		a.targetsUp++
	}
	if len(a.lines) >= batch {
		a.flush()
	}
}
