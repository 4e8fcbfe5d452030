//go:build integration

package pipeline

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/natslag/natslag/internal/testbed"
)

const form = "application/x-www-form-urlencoded"

// influxDB is one database of a running InfluxDB.
type influxDB struct{ url, database string }

// startInfluxDB does not wait: it takes seconds to answer.
func startInfluxDB(t *testing.T) influxDB {
	t.Helper()
	address := testbed.Loopback(testbed.FreePort(t))
	run(t, "influxd", "run", "-config", testbed.WriteFile(t, "influxdb.conf", fmt.Sprintf(`
reporting-disabled = true
bind-address = %q
[meta]
  dir = "%[2]s/meta"
[data]
  dir = "%[2]s/data"
  wal-dir = "%[2]s/wal"
[monitor]
  store-enabled = false
[logging]
  level = "warn"
[http]
  bind-address = %[3]q
  flux-enabled = true
  log-enabled = false
`, testbed.Loopback(testbed.FreePort(t)), t.TempDir(), address)))
	return influxDB{"http://" + address, "telegraf"}
}

type table struct {
	Tags   map[string]string
	Values [][]any
}

func (db influxDB) tables(query string) ([]table, error) {
	body, err := call(db.url+"/query", form, url.Values{"db": {db.database}, "q": {query}}.Encode())
	if err != nil {
		return nil, err
	}
	var reply struct {
		Results []struct {
			Error  string
			Series []table
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, err
	}
	if len(reply.Results) != 1 || reply.Results[0].Error != "" {
		return nil, errors.New(string(body))
	}
	return reply.Results[0].Series, nil
}

// influxQL gives the first column after the time.
func (db influxDB) influxQL(query string) (all []series, err error) {
	tables, err := db.tables(query)
	for _, table := range tables {
		one := series{tags: table.Tags}
		for _, row := range table.Values {
			if value, known := row[1].(float64); known {
				one.values = append(one.values, value)
			}
		}
		if len(one.values) > 0 {
			all = append(all, one)
		}
	}
	return all, err
}

func (db influxDB) variable(query string) (values []string, err error) {
	tables, err := db.tables(query)
	for _, table := range tables {
		for _, row := range table.Values {
			values = append(values, fmt.Sprint(row[1]))
		}
	}
	return values, err
}

// flux gives each row as a series, with its columns as tags.
func (db influxDB) flux(query string) (all []series, err error) {
	query = strings.ReplaceAll(query, `"telegraf/autogen"`, `"`+db.database+`/autogen"`)
	body, err := call(db.url+"/api/v2/query", "application/vnd.flux", query)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(body))
	reader.Comment, reader.FieldsPerRecord = '#', -1
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	var header []string
	for _, row := range rows {
		if len(row) < 2 || row[1] == "error" {
			return nil, errors.New(string(body))
		} else if row[1] == "result" {
			header = row
			continue
		}
		columns := map[string]string{}
		for i, name := range header {
			columns[name] = row[i]
		}
		value, err := strconv.ParseFloat(columns["_value"], 64)
		if err != nil || columns["_time"] == "" {
			return nil, fmt.Errorf("a check needs _value and _time: %s", body)
		}
		all = append(all, series{columns, []float64{value}})
	}
	return all, nil
}
