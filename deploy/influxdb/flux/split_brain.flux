// The severity of each promoted mirror: 3 is a split brain.
// Alert when _value == 3
from(bucket: "telegraf/autogen")
    |> range(start: -5m)
    |> filter(fn: (r) => r._measurement == "nats_replication_promotion" and r._field == "severity")
    |> last()
