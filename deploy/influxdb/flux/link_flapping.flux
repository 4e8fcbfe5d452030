// Times that each link lost contact in 15 minutes. An election can cost one.
// It is 0 for a link that offline_for has excused meanwhile: only that makes one ok while disconnected or unobserved.
// Alert when _value >= 3
from(bucket: "telegraf/autogen")
    |> range(start: -15m)
    |> filter(fn: (r) => r._measurement == "nats_replication_link")
    |> filter(fn: (r) => r._field == "contact_losses" or r._field == "severity" or r._field == "state_code")
    |> pivot(rowKey: ["_time"], columnKey: ["_field"], valueColumn: "_value")
    |> map(fn: (r) => ({r with excused: if r.severity == 0 and (r.state_code == 4 or r.state_code == 8) then 1 else 0}))
    |> difference(nonNegative: true, columns: ["contact_losses"])
    |> filter(fn: (r) => exists r.contact_losses)
    |> cumulativeSum(columns: ["contact_losses", "excused"])
    |> map(fn: (r) => ({r with _value: if r.excused > 0 then 0 else r.contact_losses}))
    |> last()
    |> drop(columns: ["contact_losses", "severity", "state_code", "excused"])
