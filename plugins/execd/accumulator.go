package execd

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/metrics"
)

// batch is a pipe's usual capacity. Only whole lines are written.
const batch = 60 << 10

// accumulator writes line protocol. It has only the methods that the collector calls.
type accumulator struct {
	telegraf.Accumulator

	out       io.Writer
	log       telegraf.Logger
	catalogue map[string]*metrics.Measurement
	lines     []byte
	writeErr  error
	targetsUp int64
	// lineEnd is the timestamp at, which a whole gather shares.
	at      time.Time
	lineEnd string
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

// AddFields is for an Input that does not know metrics.Sink.
func (a *accumulator) AddFields(name string, fields map[string]any, tags map[string]string, at ...time.Time) {
	point := metrics.Point{Measurement: a.catalogue[name]}
	for _, tag := range point.Measurement.Tags {
		if value, set := tags[tag]; set {
			point.Tags = append(point.Tags, metrics.Tag{Name: tag, Value: value})
		}
	}
	for i := range point.Measurement.Fields {
		switch field := &point.Measurement.Fields[i]; value := fields[field.Name].(type) {
		case int64:
			point.Values = append(point.Values, metrics.Value{Field: field, Int: value})
		case float64:
			point.Values = append(point.Values, metrics.Value{Field: field, Float: value})
		}
	}
	a.AddPoint(&point, at[0])
}

// AddPoint writes the catalogue's names as they are, and in its order. A general encoder would sort and escape them for each point.
func (a *accumulator) AddPoint(point *metrics.Point, at time.Time) {
	line := a.lines
	line = append(line, point.Measurement.Name...)
	for _, tag := range point.Tags {
		line = appendEscaped(append(append(append(line, ','), tag.Name...), '='), tag.Value)
	}
	separator := byte(' ')
	for _, value := range point.Values {
		line, separator = append(append(append(line, separator), value.Name...), '='), ','
		switch {
		case value.Type != metrics.Float:
			line = append(strconv.AppendInt(line, value.Int, 10), 'i')
		case value.Float == 0:
			line = append(line, '0')
		default:
			line = strconv.AppendFloat(line, value.Float, 'f', -1, 64)
		}
		if point.Measurement == metrics.Target && value.Name == "up" {
			a.targetsUp += value.Int
		}
	}
	if !at.Equal(a.at) {
		a.at, a.lineEnd = at, fmt.Sprintf(" %d\n", at.UnixNano())
	}
	line = append(line, a.lineEnd...)
	a.lines = line
	if len(a.lines) >= batch {
		a.flush()
	}
}

// appendEscaped relies on metrics.TagValue for every other byte that line protocol cannot carry.
func appendEscaped(line []byte, value string) []byte {
	for i := range len(value) {
		if c := value[i]; c == ',' || c == '=' || c == ' ' {
			line = append(line, '\\')
		}
		line = append(line, value[i])
	}
	return line
}
