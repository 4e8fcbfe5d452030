// Seconds for which each domain has been expected, has never answered, and has had no link to alert on, or -1.
// Alert when _value >= 900
from(bucket: "telegraf/autogen")
    |> range(start: -20m)
    |> filter(fn: (r) => r._measurement == "nats_replication_domain" and (r._field == "severity" or r._field == "links"))
    |> pivot(rowKey: ["_time"], columnKey: ["_field"], valueColumn: "_value")
    |> stateDuration(fn: (r) => r.severity == 1 and r.links == 0, column: "_value", unit: 1s)
    |> range(start: -5m)
    |> last()
    |> drop(columns: ["severity", "links"])
