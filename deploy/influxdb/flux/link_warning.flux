// Each link's severity: 0 ok, 1 unknown, 2 warning, 3 critical.
// Alert when _value == 2
from(bucket: "telegraf/autogen")
    |> range(start: -5m)
    |> filter(fn: (r) => r._measurement == "nats_replication_link" and r._field == "severity")
    |> last()
