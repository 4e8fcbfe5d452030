package prometheus

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// column is one field's series.
type column struct {
	name   string
	field  *metrics.Field
	series []series
}

// series has the place of its labels, which all of a point's fields share.
type series struct {
	from, to uint32
	value    float64
}

var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// writeText gives what the client library makes of families, at a sixth of the cost: that
// checks and escapes each point's labels again for each of its fields.
func writeText(out io.Writer, a *verdict.Assessment) error {
	var columns []*column
	var labels []byte
	byField := map[*metrics.Field]*column{}
	metrics.Each(a, func(point *metrics.Point) {
		from := len(labels)
		labels = appendLabels(labels, point.Tags)
		for _, value := range point.Values {
			c := byField[value.Field]
			if c == nil {
				c = &column{name: seriesName(point.Measurement, value.Field), field: value.Field}
				if point.Measurement == metrics.Link {
					c.series = make([]series, 0, len(a.Links))
				}
				byField[value.Field], columns = c, append(columns, c)
			}
			c.series = append(c.series, series{uint32(from), uint32(len(labels)), value.Number()}) //nolint:gosec // A reply's limits keep it far lower.
		}
	})

	w := bufio.NewWriterSize(out, 64<<10)
	for _, c := range columns {
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", c.name, c.field.Help, strings.ToLower(typeOf(c.field).String()))
		for _, s := range c.series {
			line := append(append(append(w.AvailableBuffer(), c.name...), labels[s.from:s.to]...), ' ')
			if s.value == 0 {
				line = append(line, '0')
			} else {
				line = strconv.AppendFloat(line, s.value, 'g', -1, 64)
			}
			if _, err := w.Write(append(line, '\n')); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

func appendLabels(text []byte, tags []metrics.Tag) []byte {
	if len(tags) == 0 {
		return text
	}
	separator := byte('{')
	for _, tag := range tags {
		text, separator = append(append(text, separator), tag.Name...), ','
		text = append(append(append(text, '=', '"'), escapeLabel.Replace(tag.Value)...), '"')
	}
	return append(text, '}')
}
