package netdata

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/metrics"
)

const (
	chartType     = "natslag"
	contextPrefix = "nats_replication."
)

// script is the lines for Netdata that one gather gives.
type script struct {
	bytes.Buffer
	// seconds is the charts' interval.
	seconds int
}

func (s *script) header(k *kind, id string, index int, options string) {
	c, style := &k.charts[index], "line"
	if c.stacked {
		style = "stacked"
	}
	fmt.Fprintf(s, "CHART %s.%s_%s '' \"%s\" '%s' '%s' '%s%s_%s' %s %d %d '%s' natslag.plugin nats_replication\n",
		chartType, id, c.name, c.title, c.units, c.family, contextPrefix, k.name, c.name, style, k.priority+index, s.seconds, options)
}

func (s *script) define(k *kind, id string, index int, tags []metrics.Tag) {
	s.header(k, id, index, "")
	if len(tags) > 0 && slices.Contains(k.measurement.Tags, "cluster") {
		tags = append(slices.Clone(tags), metrics.Tag{Name: "where", Value: whereOf(tags)})
	}
	for _, tag := range tags {
		const fromPlugin = 1
		fmt.Fprintf(s, "CLABEL %s '%s' %d\n", tag.Name, labelValue(tag.Value), fromPlugin)
	}
	if len(tags) > 0 {
		fmt.Fprintln(s, "CLABEL_COMMIT")
	}
	for _, d := range k.charts[index].dimensions {
		algorithm, divisor, options := "absolute", 1, ""
		switch k.fieldOf(d.field).Type {
		case metrics.Counter:
			algorithm = "incremental"
		case metrics.Float:
			divisor = floatScale
		case metrics.Integer:
		}
		if d.hidden {
			options = "hidden"
		}
		fmt.Fprintf(s, "DIMENSION %s '' %s 1 %d '%s'\n", d.name, algorithm, divisor, options)
	}
}

func (s *script) retire(k *kind, id string, index int) { s.header(k, id, index, "obsolete") }

// update leaves out what is not known, which Netdata draws as a gap.
func (s *script) update(id string, c *chart, points ...*metrics.Point) {
	fmt.Fprintf(s, "BEGIN %s.%s_%s\n", chartType, id, c.name)
	for _, d := range c.dimensions {
		if value, known := d.sum(points); known {
			fmt.Fprintf(s, "SET %s = %d\n", d.name, value)
		}
	}
	fmt.Fprintln(s, "END")
}
