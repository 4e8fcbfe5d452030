// Package metrics is the catalogue of measurements, and the mapping of an assessment onto them.
package metrics

import (
	"math"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Type is how a field is stored and read.
type Type string

// The types of field. A Counter is an integer that only rises, until a restart.
const (
	Integer Type = "integer"
	Counter Type = "counter"
	Float   Type = "float"
)

// Measurement is one entry of the catalogue.
type Measurement struct {
	Name string
	// Tags is sorted.
	Tags   []string
	Fields []Field
}

// Field is one field of a measurement.
type Field struct {
	Name string
	Type Type
	Help string
}

// Point is one row of a measurement. What is empty or not known is left out.
type Point struct {
	Measurement *Measurement
	Tags        []Tag
	Values      []Value
}

// Tag is one tag of a point.
type Tag struct{ Name, Value string }

// Value is one field of a point. Float is used for a Float field, and Int for the others.
type Value struct {
	*Field
	Int   int64
	Float float64
}

// Boxed gives the value as an int64 or a float64.
func (v Value) Boxed() any {
	if v.Type == Float {
		return v.Float
	}
	return v.Int
}

// Number gives the value as a float64.
func (v Value) Number() float64 {
	if v.Type == Float {
		return v.Float
	}
	return float64(v.Int)
}

// table defines a measurement together with how to fill it from a Row.
type table[Row any] struct {
	Measurement
	tags   []tagColumn[Row]
	fields []fieldColumn[Row]
}

type tagColumn[Row any] struct {
	name string
	get  func(*Row) string
}

type fieldColumn[Row any] struct {
	Field
	get func(*Row) (Value, bool)
}

func newTable[Row any](name string, tags []tagColumn[Row], fields ...fieldColumn[Row]) *table[Row] {
	t := &table[Row]{Measurement: Measurement{Name: "nats_replication_" + name}, tags: tags, fields: fields}
	for _, tag := range tags {
		t.Tags = append(t.Tags, tag.name)
	}
	for _, field := range fields {
		field.Help = help[name][field.Name]
		t.Fields = append(t.Fields, field.Field)
	}
	return t
}

// fill reuses the point's memory.
func (t *table[Row]) fill(point *Point, row *Row) *Point {
	point.Measurement, point.Tags, point.Values = &t.Measurement, point.Tags[:0], point.Values[:0]
	for _, tag := range t.tags {
		if value := tag.get(row); value != "" {
			point.Tags = append(point.Tags, Tag{tag.name, TagValue(value)})
		}
	}
	for i := range t.fields {
		if value, known := t.fields[i].get(row); known {
			value.Field = &t.Fields[i]
			point.Values = append(point.Values, value)
		}
	}
	return point
}

type whole interface{ ~int | ~int64 | ~uint64 }

func maybeInteger[Row any, N whole](name string, kind Type, get func(*Row) snapshot.Maybe[N]) fieldColumn[Row] {
	return fieldColumn[Row]{Field{Name: name, Type: kind}, func(row *Row) (Value, bool) {
		value := get(row)
		return Value{Int: int64(value.Value)}, value.Known && int64(value.Value) >= 0
	}}
}

func integer[Row any, N whole](name string, kind Type, get func(*Row) N) fieldColumn[Row] {
	return fieldColumn[Row]{Field{Name: name, Type: kind}, func(row *Row) (Value, bool) {
		value := int64(get(row))
		return Value{Int: value}, value >= 0
	}}
}

func float[Row any](name string, get func(*Row) snapshot.Maybe[float64]) fieldColumn[Row] {
	return fieldColumn[Row]{Field{Name: name, Type: Float}, func(row *Row) (Value, bool) {
		value := get(row)
		return Value{Float: value.Value}, value.Known && !math.IsNaN(value.Value) && !math.IsInf(value.Value, 0)
	}}
}

func seconds[Row any](name string, get func(*Row) snapshot.Maybe[time.Duration]) fieldColumn[Row] {
	return fieldColumn[Row]{Field{Name: name, Type: Float}, func(row *Row) (Value, bool) {
		value := get(row)
		return Value{Float: float64(value.Value) / float64(time.Second)}, value.Known
	}}
}

func when[T any](known bool, value T) snapshot.Maybe[T] {
	return snapshot.Maybe[T]{Value: value, Known: known}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
