package prometheus

import (
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// writeFamilies is for the protobuf formats.
func writeFamilies(out expfmt.Encoder, a *verdict.Assessment) error {
	for _, family := range families(a) {
		if err := out.Encode(family); err != nil {
			return err
		}
	}
	return nil
}

// families is built by hand. A point's series share its labels, which a registry would copy and check for each.
func families(a *verdict.Assessment) []*dto.MetricFamily {
	var all []*dto.MetricFamily
	byField := map[*metrics.Field]*dto.MetricFamily{}
	pairs := map[metrics.Tag]*dto.LabelPair{}
	metrics.Each(a, func(point *metrics.Point) {
		labels := make([]*dto.LabelPair, len(point.Tags))
		for i, tag := range point.Tags {
			labels[i] = pairs[tag]
			if labels[i] == nil {
				labels[i] = &dto.LabelPair{Name: new(tag.Name), Value: new(tag.Value)}
				pairs[tag] = labels[i]
			}
		}
		for _, value := range point.Values {
			family := byField[value.Field]
			if family == nil {
				family = &dto.MetricFamily{Name: new(seriesName(point.Measurement, value.Field)), Help: &value.Help, Type: new(typeOf(value.Field))}
				byField[value.Field], all = family, append(all, family)
			}
			series := &dto.Metric{Label: labels}
			if value.Type == metrics.Counter {
				series.Counter = &dto.Counter{Value: new(value.Number())}
			} else {
				series.Gauge = &dto.Gauge{Value: new(value.Number())}
			}
			family.Metric = append(family.Metric, series)
		}
	})
	return all
}

// seriesName is as Telegraf's Prometheus output has it, so that one set of rules serves both.
func seriesName(measurement *metrics.Measurement, field *metrics.Field) string {
	return measurement.Name + "_" + field.Name
}

func typeOf(field *metrics.Field) dto.MetricType {
	if field.Type == metrics.Counter {
		return dto.MetricType_COUNTER
	}
	return dto.MetricType_GAUGE
}
