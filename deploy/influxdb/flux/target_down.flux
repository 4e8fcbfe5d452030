// Seconds for which each target has been down, or -1.
// Alert when _value >= 60
from(bucket: "telegraf/autogen")
    |> range(start: -10m)
    |> filter(fn: (r) => r._measurement == "nats_replication_target" and r._field == "up")
    |> stateDuration(fn: (r) => r._value == 0, column: "held", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> map(fn: (r) => ({r with _value: r.held}))
    |> drop(columns: ["held"])
