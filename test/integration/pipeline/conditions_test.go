//go:build integration

package pipeline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// condition is one file of deploy/influxdb, with the test that its heading tells the user to set.
type condition struct {
	name, language, query string

	operator  string
	threshold float64
	pending   time.Duration
}

var heading = regexp.MustCompile(`(?m)^(?:--|//) Alert when _?value (==|>=|>) (\d+)(?: for (\w+))?$`)

func conditions(t *testing.T) (all []condition) {
	t.Helper()
	for _, language := range []string{"influxql", "flux"} {
		files, err := os.ReadDir(deployed(t, "influxdb/"+language))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			c := condition{name: strings.TrimSuffix(file.Name(), "."+language), language: language}
			c.query = shipped(t, filepath.Join("influxdb", language, file.Name()))
			parts := heading.FindStringSubmatch(c.query)
			require.NotNil(t, parts, "%s does not say when to alert", file.Name())
			c.operator = parts[1]
			c.threshold, err = strconv.ParseFloat(parts[2], 64)
			require.NoError(t, err)
			c.pending, err = time.ParseDuration(cmp.Or(parts[3], "0s"))
			require.NoError(t, err)
			all = append(all, c)
		}
	}
	return all
}

func (c condition) String() string { return c.name + "." + c.language }

func (c condition) holds(value float64) bool {
	return value == c.threshold && c.operator != ">" || value > c.threshold && c.operator != "=="
}

func (c condition) run(db influxDB, query string) ([]series, error) {
	if c.language == "flux" {
		return db.flux(query)
	}
	return db.influxQL(query)
}

// firing names the series that the condition holds for. Like Grafana, it evaluates the query once a
// minute over the pending period. No data at all is an error, unless the heading says otherwise.
func (c condition) firing(db influxDB) (firing []map[string]string, err error) {
	held := map[string]time.Duration{}
	for ago := time.Duration(0); ago <= c.pending; ago += time.Minute {
		query := c.query
		if ago > 0 {
			query = strings.ReplaceAll(query, "time > now()", fmt.Sprintf("time <= now() - %.0fs AND time > now() - %.0[1]fs", ago.Seconds()))
		}
		all, err := c.run(db, query)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		} else if ago == 0 && len(all) == 0 && !strings.Contains(c.query, "no data, which is ok") {
			return nil, fmt.Errorf("%s returns no data", c)
		}
		for _, s := range all {
			if key := fmt.Sprint(s.tags); c.holds(s.last()) && held[key] == ago {
				held[key] += time.Minute
				if ago == c.pending {
					firing = append(firing, s.tags)
				}
			}
		}
	}
	return firing, nil
}
