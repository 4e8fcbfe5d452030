//go:build integration

package pipeline

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/natslag/natslag/internal/testbed"
)

// prometheus is the URL of a running Prometheus.
type prometheus string

func startPrometheus(t *testing.T, target, rules, more string) prometheus {
	t.Helper()
	address := testbed.Loopback(testbed.FreePort(t))
	config := testbed.WriteFile(t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: natslag
    honor_labels: true
    static_configs: [{targets: [%q]}]
%s
`, rules, target, more))
	run(t, "prometheus", "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address, "--log.level", "warn")
	return prometheus("http://" + address)
}

func (p prometheus) get(path string, query url.Values, data any) error {
	body, err := call(string(p)+"/api/v1/"+path+"?"+query.Encode(), "", "")
	if err != nil {
		return err
	}
	return json.Unmarshal(body, &struct{ Data any }{data})
}

// promQL evaluates a query each second over a span that ends now. A span of 0 is an instant.
func (p prometheus) promQL(query string, span time.Duration) (all []series, err error) {
	var data struct {
		Result []struct {
			Metric map[string]string
			Values [][2]any
		}
	}
	now := time.Now()
	err = p.get("query_range", url.Values{
		"query": {query}, "step": {"1"}, "start": {now.Add(-span).Format(time.RFC3339Nano)}, "end": {now.Format(time.RFC3339Nano)},
	}, &data)
	for _, result := range data.Result {
		one := series{tags: result.Metric}
		for _, sample := range result.Values {
			value, err := strconv.ParseFloat(fmt.Sprint(sample[1]), 64)
			if err != nil {
				return nil, err
			}
			one.values = append(one.values, value)
		}
		all = append(all, one)
	}
	return all, err
}

var labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// variable makes the call that Grafana makes for label_values.
func (p prometheus) variable(query string) (values []string, err error) {
	parts := labelValues.FindStringSubmatch(query)
	if parts == nil {
		return nil, fmt.Errorf("not a call of label_values: %s", query)
	}
	err = p.get("label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}, &values)
	return values, err
}

type alert struct {
	State, Status       string
	Labels, Annotations map[string]string
}

type rule struct {
	Name, Health, LastError string
	Alerts                  []alert
}

func (p prometheus) rules() (all []rule, err error) {
	var data struct{ Groups []struct{ Rules []rule } }
	err = p.get("rules", nil, &data)
	for _, group := range data.Groups {
		all = append(all, group.Rules...)
	}
	return all, err
}

// waitForAlerts waits until exactly so many alerts of each name fire, and every rule evaluates.
func (p prometheus) waitForAlerts(t *testing.T, want map[string]int) (firing map[string][]alert) {
	t.Helper()
	testbed.Retry(t, fmt.Sprint("the alerts ", want), func() error {
		rules, err := p.rules()
		if err != nil || len(rules) == 0 {
			return fmt.Errorf("no rules: %w", err)
		}
		firing = map[string][]alert{}
		for _, rule := range rules {
			for _, alert := range rule.Alerts {
				if alert.State == "firing" {
					firing[rule.Name] = append(firing[rule.Name], alert)
				}
			}
		}
		// Two rules can have one name.
		for _, rule := range rules {
			if rule.Health != "ok" || len(firing[rule.Name]) != want[rule.Name] {
				return fmt.Errorf("%+v", rule)
			}
		}
		return nil
	})
	return firing
}
