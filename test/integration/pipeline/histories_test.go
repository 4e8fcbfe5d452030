//go:build integration

package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// history is a field's value in each of the last minutes. Its first value goes back to half an
// hour ago, and its last is now. Minutes with no gather are absent.
type history struct {
	why     string
	minutes []int
	fires   bool
}

const absent = -1

func times(count, value int) []int { return slices.Repeat([]int{value}, count) }

func after(first int, rest ...[]int) []int { return append([]int{first}, slices.Concat(rest...)...) }

func ramp(count, perMinute int) (minutes []int) {
	for i := range count {
		minutes = append(minutes, 5000+i*perMinute)
	}
	return minutes
}

// companions are the other fields of a case's points, by the case's name.
var companions = map[string]string{
	"three": "severity=0i,state_code=0i", "three across a restart": "severity=0i,state_code=0i", "two": "severity=0i,state_code=0i",
	"three, and still cut":       "severity=1i,state_code=4i",
	"an edge that may be away":   "severity=0i,state_code=4i",
	"the copy at such an edge":   "severity=0i,state_code=8i",
	"never seen":                 "links=0i",
	"not seen yet":               "links=0i",
	"its links have their alert": "links=2i",
}

// histories has the cases that take too long to provoke on real servers.
var histories = map[string]struct {
	measurement, field string
	cases              []history
}{
	"link_critical": {"link", "severity", []history{
		{"critical", []int{0, 3}, true},
		{"a dead collector's verdict stands for a while", []int{3, absent, absent, absent}, true},
		{"recovered", []int{3, 0}, false},
		{"a warning", []int{2}, false},
		{"deleted", after(3, times(7, absent)), false},
	}},
	"link_warning": {"link", "severity", []history{
		{"a warning", []int{0, 2}, true},
		{"critical", []int{2, 3}, false},
	}},
	"link_unknown": {"link", "severity", []history{
		{"long", after(0, times(17, 1)), true},
		{"short", after(0, times(13, 1)), false},
		{"new", after(absent, times(3, 1)), false},
		{"proven once", after(1, times(2, 0), times(8, 1)), false},
	}},
	"messages_skipped": {"link", "skipped", []history{
		{"a rise", after(0, times(8, 7)), true},
		{"a rise after a restart", []int{7, 0, 2}, true},
		{"an old rise", after(0, times(12, 7)), false},
		{"a restart", []int{7, 0}, false},
	}},
	"link_flapping": {"link", "contact_losses", []history{
		{"three", []int{40, 41, 42, 43}, true},
		{"three across a restart", []int{0, 2, 0, 1}, true},
		{"three, and still cut", []int{40, 41, 42, 43}, true},
		{"two", []int{40, 41, 42}, false},
		{"an edge that may be away", []int{40, 41, 42, 43}, false},
		{"the copy at such an edge", []int{40, 41, 42, 43}, false},
	}},
	"risk": {"risk", "severity", []history{
		{"at risk", []int{absent, 2}, true},
		{"mended", after(2, times(7, absent)), false},
	}},
	"domain_unseen": {"domain", "severity", []history{
		{"never seen", []int{1}, true},
		{"not seen yet", after(absent, times(13, 1)), false},
		{"its links have their alert", []int{1}, false},
	}},
	"no_meta_leader": {"server", "meta_leader_known", []history{
		{"none", after(1, times(4, 0)), true},
		{"an election", []int{1, 0}, false},
		{"a shutdown", []int{1, 0, absent, absent}, false},
		{"another server knows one", after(1, times(4, 0)), false},
	}},
	"coverage": {"coverage", "severity", []history{
		{"no copy", []int{0, 3}, true},
		{"not known", []int{0, 1}, false},
	}},
	"split_brain": {"promotion", "severity", []history{
		{"split", []int{0, 3}, true},
		{"a planned switch", []int{0}, false},
	}},
	"gateway_missing": {"gateway", "severity", []history{
		{"missing", []int{0, 1, 3}, true},
		{"reconnecting", []int{0, 1}, false},
	}},
	"gateway_slow_consumers": {"server", "slow_consumers_gateways", []history{
		{"a rise", []int{9, 10}, true},
		{"an old count, first seen", []int{absent, 9, 9}, false},
		{"a restart", []int{9, 0}, false},
	}},
	"api_inflight": {"server", "api_inflight", []history{
		{"sustained", after(0, times(7, 101)), true},
		{"at the limit", []int{100}, false},
		{"a peak", after(0, times(3, 900)), false},
		{"a peak, and then the server stops", after(0, times(1, 900), times(6, absent)), false},
	}},
	"api_errors": {"server", "api_errors", []history{
		{"two a second", ramp(16, 120), true},
		{"for a short time", ramp(7, 120), false},
		{"one in two seconds", ramp(16, 30), false},
		{"a burst", after(0, times(11, 90000)), false},
	}},
	"target_down": {"target", "up", []history{
		{"down", []int{1, 0, 0}, true},
		{"just lost", []int{1, 0}, false},
	}},
	"view_incomplete": {"target", "complete", []history{
		{"long", after(1, times(7, 0)), true},
		{"short", after(1, times(3, 0)), false},
	}},
	"collector_silent": {"gather", "links", []history{
		{"silent", after(4, times(3, absent)), true},
		{"long silent", after(4, times(25, absent)), true},
		{"late", []int{4, absent}, false},
		{"new", []int{absent, 4}, false},
		{"no links", []int{0}, false},
	}},
}

// write stores a gather every ten seconds, under a host of its own.
func (h history) write(to *strings.Builder, measurement, field string, now time.Time) {
	host := strings.NewReplacer(" ", `\ `, ",", `\,`).Replace(h.why)
	for ago := 5 * time.Second; ago < 30*time.Minute; ago += 10 * time.Second {
		if value := h.minutes[max(0, len(h.minutes)-1-int(ago/time.Minute))]; value != absent {
			fields := strings.TrimSuffix(fmt.Sprintf("%s=%di,%s", field, value, companions[h.why]), ",")
			fmt.Fprintf(to, "nats_replication_%s,host=%s %s %d\n", measurement, host, fields, now.Add(-ago).UnixNano())
		}
		if h.why == "another server knows one" {
			fmt.Fprintf(to, "nats_replication_%s,host=%s,server=other %s=1i %d\n", measurement, host, field, now.Add(-ago).UnixNano())
		}
	}
}

func createDatabase(t *testing.T, db influxDB, name, lines string) influxDB {
	t.Helper()
	db.database = name
	_, err := db.tables("CREATE DATABASE " + name)
	require.NoError(t, err)
	_, err = call(db.url+"/write?db="+name, "text/plain", lines)
	require.NoError(t, err)
	return db
}

func testHistories(t *testing.T, server influxDB) {
	all := conditions(t)
	require.Len(t, all, 2*len(histories), "each condition is in both languages")
	for _, c := range all {
		set, found := histories[c.name]
		require.True(t, found, "%s has no cases", c)
		var lines strings.Builder
		var want, have []string
		for _, h := range set.cases {
			h.write(&lines, set.measurement, set.field, time.Now())
			if h.fires {
				want = append(want, h.why)
			}
		}
		firing, err := c.firing(createDatabase(t, server, c.name+"_"+c.language, lines.String()))
		for _, tags := range firing {
			have = append(have, tags["host"])
		}
		if assert.NoError(t, err) {
			assert.ElementsMatch(t, want, have, c.String())
		}
	}
}
