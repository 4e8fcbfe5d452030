// Messages that each link skipped in 10 minutes.
// Alert when _value > 0
from(bucket: "telegraf/autogen")
    |> range(start: -10m)
    |> filter(fn: (r) => r._measurement == "nats_replication_link" and r._field == "skipped")
    |> difference(nonNegative: true)
    |> filter(fn: (r) => exists r._value)
    |> cumulativeSum()
    |> last()
