package logging

import (
	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// Facts gives a function that logs a link's facts, or nil unless log shows debug lines.
func Facts(log telegraf.Logger) func(*verdict.Verdict, string) {
	if log == nil || !log.Level().Includes(telegraf.Debug) {
		return nil
	}
	return func(v *verdict.Verdict, facts string) {
		line := ""
		for _, tag := range metrics.LinkPoint(v).Tags {
			line += tag.Name + "=" + tag.Value + " "
		}
		log.Debugf("%sstate=%s severity=%s %s", line, v.State, v.Severity, facts)
	}
}
