// Seconds for which each server has had over 100 JetStream API requests in flight, or -1.
// Alert when _value >= 300
from(bucket: "telegraf/autogen")
    |> range(start: -10m)
    |> filter(fn: (r) => r._measurement == "nats_replication_server" and r._field == "api_inflight")
    |> stateDuration(fn: (r) => r._value > 100, column: "held", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> map(fn: (r) => ({r with _value: r.held}))
    |> drop(columns: ["held"])
