package metrics

import "time"

// Sink takes points as they are.
type Sink interface {
	AddPoint(point *Point, at time.Time)
}

// AddFields is the method of a Telegraf accumulator. It must copy the maps.
type AddFields func(measurement string, fields map[string]any, tags map[string]string, at ...time.Time)

// AsMaps gives a Sink that passes each point on as two maps.
func AsMaps(add AddFields) Sink { return &mapSink{add, map[string]any{}, map[string]string{}} }

type mapSink struct {
	add    AddFields
	fields map[string]any
	tags   map[string]string
}

func (s *mapSink) AddPoint(point *Point, at time.Time) {
	clear(s.tags)
	clear(s.fields)
	for _, tag := range point.Tags {
		s.tags[tag.Name] = tag.Value
	}
	for _, value := range point.Values {
		s.fields[value.Name] = value.Boxed()
	}
	s.add(point.Measurement.Name, s.fields, s.tags, at)
}
