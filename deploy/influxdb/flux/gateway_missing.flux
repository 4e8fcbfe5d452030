// Each gateway's severity: 0 connected, 1 just lost, 3 missing.
// Alert when _value == 3
from(bucket: "telegraf/autogen")
    |> range(start: -5m)
    |> filter(fn: (r) => r._measurement == "nats_replication_gateway" and r._field == "severity")
    |> last()
