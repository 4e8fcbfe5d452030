// Package nats_replication registers the input. Import it for its side effect in a custom Telegraf build.
package nats_replication

import (
	"github.com/influxdata/telegraf"
	"github.com/influxdata/telegraf/plugins/inputs"

	"github.com/natslag/natslag"
)

func init() {
	inputs.Add(natslag.Name, func() telegraf.Input { return natslag.New() })
}
