// The severity of each stream that must have a copy, or so many sources.
// Alert when _value == 3
from(bucket: "telegraf/autogen")
    |> range(start: -5m)
    |> filter(fn: (r) => r._measurement == "nats_replication_coverage" and r._field == "severity")
    |> last()
