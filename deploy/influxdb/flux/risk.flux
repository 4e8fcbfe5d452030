// 2 for each risk to a link. With no risk there is no data, which is ok.
// Alert when _value == 2
from(bucket: "telegraf/autogen")
    |> range(start: -5m)
    |> filter(fn: (r) => r._measurement == "nats_replication_risk" and r._field == "severity")
    |> last()
