// Seconds for which each link has been unknown, or -1.
// Alert when _value >= 900
from(bucket: "telegraf/autogen")
    |> range(start: -20m)
    |> filter(fn: (r) => r._measurement == "nats_replication_link" and r._field == "severity")
    |> stateDuration(fn: (r) => r._value == 1, column: "held", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> map(fn: (r) => ({r with _value: r.held}))
    |> drop(columns: ["held"])
