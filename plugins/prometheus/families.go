package prometheus

import (
	dto "github.com/prometheus/client_model/go"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// families names each series as Telegraf's Prometheus output does, so that one set of rules serves both.
// A point's series share its labels, which a registry would copy and check for each.
func families(a *verdict.Assessment) []*dto.MetricFamily {
	var all []*dto.MetricFamily
	byField := map[*metrics.Field]*dto.MetricFamily{}
	pairs := map[metrics.Tag]*dto.LabelPair{}
	metrics.Each(a, func(point *metrics.Point) {
		labels := make([]*dto.LabelPair, len(point.Tags))
		for i, tag := range point.Tags {
			if labels[i] = pairs[tag]; labels[i] == nil {
				labels[i] = &dto.LabelPair{Name: new(tag.Name), Value: new(tag.Value)}
				pairs[tag] = labels[i]
			}
		}
		for _, value := range point.Values {
			family := byField[value.Field]
			if family == nil {
				family = newFamily(point.Measurement, value.Field)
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

func newFamily(measurement *metrics.Measurement, field *metrics.Field) *dto.MetricFamily {
	kind := dto.MetricType_GAUGE
	if field.Type == metrics.Counter {
		kind = dto.MetricType_COUNTER
	}
	return &dto.MetricFamily{Name: new(measurement.Name + "_" + field.Name), Help: &field.Help, Type: &kind}
}
