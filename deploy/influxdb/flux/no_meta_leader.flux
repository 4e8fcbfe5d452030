// Seconds for which no server of each clustered site has known a meta leader, or -1.
// Alert when _value >= 120
from(bucket: "telegraf/autogen")
    |> range(start: -10m)
    |> filter(fn: (r) => r._measurement == "nats_replication_server" and r._field == "meta_leader_known")
    |> group(columns: ["_start", "_stop", "_measurement", "host", "domain", "cluster"])
    |> sort(columns: ["_time", "_value"])
    |> stateDuration(fn: (r) => r._value == 0, column: "held", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> map(fn: (r) => ({r with _value: r.held}))
    |> drop(columns: ["held", "server"])
