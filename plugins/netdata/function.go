package netdata

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// A Function is a table that the dashboard asks the plugin for.
const (
	functionName = "nats-replication"
	functionHelp = "NATS mirrors and sources, worst first, with state, RPO and cause"
	// maxCellLength keeps a row under Netdata's limit for one line.
	maxCellLength = 300
)

var declareFunction = fmt.Sprintf("FUNCTION GLOBAL %q 10 %q\n", functionName, functionHelp)

type column struct {
	Index    int    `json:"index"`
	Name     string `json:"name"`
	Type     string `json:"type"`
	Units    string `json:"units,omitempty"`
	Key      bool   `json:"unique_key"`
	Visible  bool   `json:"visible"`
	Sort     string `json:"sort"`
	Sortable bool   `json:"sortable"`
	Filter   string `json:"filter"`
	Summary  string `json:"summary"`

	// cell gives a string, a number, or nil for what is not known.
	cell func(rank int, v *verdict.Verdict) any
}

func textColumn(name string, get func(*verdict.Verdict) string) column {
	return column{Name: name, Type: "string", Filter: "multiselect", Summary: "count", cell: func(_ int, v *verdict.Verdict) any {
		return words.Clip(metrics.TagValue(get(v)), maxCellLength)
	}}
}

func numberColumn[N uint64 | time.Duration](name, units string, unit N, get func(*verdict.Verdict) snapshot.Maybe[N]) column {
	return column{Name: name, Type: "integer", Units: units, Filter: "range", Summary: "max", cell: func(_ int, v *verdict.Verdict) any {
		if value := get(v); value.Known {
			return float64(value.Value) / float64(unit)
		}
		return nil
	}}
}

var columns = []column{
	{Name: "Rank", Type: "integer", Key: true, Filter: "range", Summary: "count", cell: func(rank int, _ *verdict.Verdict) any { return rank }},
	textColumn("Severity", func(v *verdict.Verdict) string { return v.Severity.String() }),
	textColumn("Origin", func(v *verdict.Verdict) string { return v.Key.Origin }),
	textColumn("From", func(v *verdict.Verdict) string { return v.OriginSite }),
	textColumn("Copy", func(v *verdict.Verdict) string { return v.Key.Copy.Name }),
	textColumn("To", func(v *verdict.Verdict) string { return v.Key.Copy.Site.Name() }),
	textColumn("Account", func(v *verdict.Verdict) string { return cmp.Or(v.AccountName, v.Key.Copy.Account) }),
	textColumn("Filter", func(v *verdict.Verdict) string { return v.Key.Filter }),
	textColumn("State", func(v *verdict.Verdict) string { return v.State.String() }),
	numberColumn("RPO", "seconds", time.Second, func(v *verdict.Verdict) snapshot.Maybe[time.Duration] { return v.RPO }),
	numberColumn("Behind", "messages", 1, func(v *verdict.Verdict) snapshot.Maybe[uint64] { return v.Behind.Or(v.BehindAtLeast) }),
	numberColumn("Headroom", "seconds", time.Second, func(v *verdict.Verdict) snapshot.Maybe[time.Duration] { return v.Headroom }),
	textColumn("Cause", func(v *verdict.Verdict) string { return string(v.Cause) }),
	textColumn("Next", func(v *verdict.Verdict) string { return v.Next }),
	textColumn("Domains", func(v *verdict.Verdict) string { return strings.Join(v.Domains(), ", ") }),
	textColumn("Risks", func(v *verdict.Verdict) string {
		var names []string
		for _, risk := range v.Risks {
			names = append(names, string(risk.Cause))
		}
		return strings.Join(names, ", ")
	}),
}

// call is one request for the Function.
type call struct {
	transaction string
	// info is how Netdata 2 asks what the Function takes, before it asks for the table.
	info bool
}

// callOf takes a line such as: FUNCTION 7 10 "nats-replication info" "0x7" "user=me".
func callOf(line string) call {
	_, quoted, _ := strings.Cut(line, functionName)
	arguments, _, _ := strings.Cut(quoted, `"`)
	return call{transaction: strings.Fields(line)[1], info: slices.Contains(strings.Fields(arguments), "info")}
}

// functionResult answers one call. result is nil if there is no current gather.
func functionResult(asked call, result *verdict.Assessment, interval time.Duration) []byte {
	var out bytes.Buffer
	begin := func(status int) {
		fmt.Fprintf(&out, "FUNCTION_RESULT_BEGIN %s %d application/json %d\n{\"status\":%[2]d,", asked.transaction, status, time.Now().Unix()+1)
	}
	const end = "}\nFUNCTION_RESULT_END\n"
	if result == nil && !asked.info {
		begin(503)
		// Netdata 1 reads the first key, and Netdata 2 the second.
		return fmt.Appendf(out.Bytes(), `"error_message":%q,"errorMessage":%[1]q%s`, "natslag has no current gather", end)
	}
	begin(200)
	fmt.Fprintf(&out, `"type":"table","has_history":false,"update_every":%d,"help":%q,"accepted_params":[],"required_params":[]`, interval/time.Second, functionHelp)
	if asked.info {
		return append(out.Bytes(), `,"v":3`+end...)
	}
	out.WriteString(`,"default_sort_column":"Rank","columns":{`)
	// It ends each value with a newline, and cannot fail on these.
	encoder := json.NewEncoder(&out)
	for i, c := range columns {
		c.Index, c.Visible, c.Sort, c.Sortable = i, true, "ascending", true
		fmt.Fprintf(&out, "%s%q:", separator(i), c.Name)
		_ = encoder.Encode(c)
	}
	out.WriteString(`},"data":[`)
	for i, v := range report.WorstFirst(result) {
		row := make([]any, len(columns))
		for at, c := range columns {
			row[at] = c.cell(i+1, v)
		}
		out.WriteString(separator(i))
		_ = encoder.Encode(row)
	}
	return append(out.Bytes(), "]"+end...)
}

func separator(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}
