// Seconds since the last gather of each collector that reported within a day.
// Alert on no data too.
// Alert when _value > 120
from(bucket: "telegraf/autogen")
    |> range(start: -1d)
    |> filter(fn: (r) => r._measurement == "nats_replication_gather" and r._field == "links")
    |> last()
    |> map(fn: (r) => ({r with _value: (int(v: now()) - int(v: r._time)) / 1000000000, _time: now()}))
