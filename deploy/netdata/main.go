// Command netdata writes the alarms for Netdata 1.38 and later, from those for 1.37.
package main

//go:generate go run .

import (
	_ "embed"
	"log"
	"os"
	"regexp"
	"strings"
)

//go:embed health.d/natslag.conf
var alarms string

const (
	path    = "health-1.38.d/natslag.conf"
	heading = `# Netdata alarms on natslag's charts, for Netdata 1.38 and later. This file belongs in /etc/netdata/health.d.
# It is generated from the one for 1.37.
#
# The link and gateway alarms show natslag's verdicts: set their thresholds in natslag's own config.

`
	silent = `# From 2.5 a plugin's exit retires its charts, and their alarms with them. So this alarm is on a chart
# of Netdata's own, and reads a variable that outlives the plugin.
 template: natslag_collector_silent
       on: system.uptime
    class: Errors
     type: Messaging
component: NATS
     calc: $now - $natslag_silent_at
    units: seconds overdue
    every: 10s
     crit: $this > 0
`
)

func render() string {
	_, body, _ := strings.Cut(alarms, "\n\n")
	body = regexp.MustCompile(`\$label:(\w+)`).ReplaceAllString(body, "$${label:$1}")
	return heading + regexp.MustCompile(`(?s)# The other alarms stand still.*?crit: [^\n]*\n`).ReplaceAllLiteralString(body, silent)
}

func main() {
	if err := os.WriteFile(path, []byte(render()), 0o644); err != nil { //nolint:gosec // Netdata's user must read it.
		log.Fatal(err)
	}
}
