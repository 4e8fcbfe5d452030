// Times that each link lost contact in 15 minutes. An election can cost one.
// Alert when _value >= 3
from(bucket: "telegraf/autogen")
    |> range(start: -15m)
    |> filter(fn: (r) => r._measurement == "nats_replication_link" and r._field == "contact_losses")
    |> difference(nonNegative: true)
    |> filter(fn: (r) => exists r._value)
    |> cumulativeSum()
    |> last()
