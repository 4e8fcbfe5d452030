// Seconds for which each server has had over 1 JetStream API error a second, or -1.
// The rate is the mean of 18 gathers, which is 3 minutes at the shipped interval.
// Alert when _value >= 600
from(bucket: "telegraf/autogen")
    |> range(start: -20m)
    |> filter(fn: (r) => r._measurement == "nats_replication_server" and r._field == "api_errors")
    |> derivative(unit: 1s, nonNegative: true)
    |> filter(fn: (r) => exists r._value)
    |> movingAverage(n: 18)
    |> stateDuration(fn: (r) => r._value > 1.0, column: "held", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> map(fn: (r) => ({r with _value: r.held}))
    |> drop(columns: ["held"])
