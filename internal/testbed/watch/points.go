package watch

import (
	"strings"
	"testing"

	"github.com/influxdata/line-protocol/v2/lineprotocol"
	"github.com/stretchr/testify/require"
)

// Point is one line of line protocol. Name lacks "nats_replication_".
type Point struct {
	Name   string
	Tags   map[string]string
	Fields map[string]any
}

// Points is some output, in order.
type Points []Point

// ParseLines decodes line protocol with InfluxData's own strict parser.
func ParseLines(t testing.TB, text string) Points {
	t.Helper()
	var points Points
	decoder := lineprotocol.NewDecoderWithBytes([]byte(text))
	for decoder.Next() {
		name, err := decoder.Measurement()
		require.NoError(t, err)
		point := Point{strings.TrimPrefix(string(name), "nats_replication_"), map[string]string{}, map[string]any{}}
		for {
			key, value, err := decoder.NextTag()
			require.NoError(t, err)
			if key == nil {
				break
			}
			point.Tags[string(key)] = string(value)
		}
		for {
			key, value, err := decoder.NextField()
			require.NoError(t, err)
			if key == nil {
				break
			}
			point.Fields[string(key)] = value.Interface()
		}
		points = append(points, point)
	}
	return points
}

// Named keeps the points of one measurement that have all the tags, each given as "key=value".
func (p Points) Named(name string, tags ...string) Points {
	var kept Points
	for _, point := range p {
		matches := point.Name == name
		for _, tag := range tags {
			key, value, _ := strings.Cut(tag, "=")
			matches = matches && point.Tags[key] == value
		}
		if matches {
			kept = append(kept, point)
		}
	}
	return kept
}

// One is Named for a point that must be there exactly once.
func (p Points) One(t testing.TB, name string, tags ...string) Point {
	t.Helper()
	found := p.Named(name, tags...)
	require.Len(t, found, 1, "%s %v in %v", name, tags, p)
	return found[0]
}

// Tags gives each point's tags.
func (p Points) Tags() []map[string]string {
	tags := make([]map[string]string, len(p))
	for i, point := range p {
		tags[i] = point.Tags
	}
	return tags
}
