// Slow consumers on each server's gateways in 10 minutes.
// Alert when _value > 0
from(bucket: "telegraf/autogen")
    |> range(start: -10m)
    |> filter(fn: (r) => r._measurement == "nats_replication_server" and r._field == "slow_consumers_gateways")
    |> difference(nonNegative: true)
    |> filter(fn: (r) => exists r._value)
    |> cumulativeSum()
    |> last()
