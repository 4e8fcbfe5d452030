// Package prometheus checks what promtool does not: that the rules are all tested, and match the product.
package prometheus

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/natslag/natslag/internal/metrics"
)

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func rules(t *testing.T) (all []rule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal(read(t, "alerts.yml"), &file))
	for _, group := range file.Groups {
		all = append(all, slices.DeleteFunc(group.Rules, func(r rule) bool { return r.Alert == "" })...)
	}
	require.NotEmpty(t, all)
	return all
}

func TestEveryRuleHasAFiringAndAQuietCase(t *testing.T) {
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Expected  []any `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, "alerts_test.yml"), &file))
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			if len(c.Expected) > 0 {
				firing[c.Alertname] = true
			} else {
				quiet[c.Alertname] = true
			}
		}
	}
	for _, r := range rules(t) {
		assert.True(t, firing[r.Alert], "%s has no firing case", r.Alert)
		assert.True(t, quiet[r.Alert], "%s has no quiet case", r.Alert)
	}
	for _, r := range rules(t) {
		delete(quiet, r.Alert)
	}
	assert.Empty(t, quiet, "promtool passes a quiet case for a rule that does not exist")
}

// A rule on a misspelt series is valid, and never fires.
func TestRulesUseOnlyTheCatalogue(t *testing.T) {
	var known []string
	for _, measurement := range metrics.Catalogue() {
		for _, field := range measurement.Fields {
			known = append(known, measurement.Name+"_"+field.Name)
		}
	}
	for _, recorded := range regexp.MustCompile(`- record: (\S+)`).FindAllStringSubmatch(string(read(t, "alerts.yml")), -1) {
		known = append(known, recorded[1])
	}
	used := regexp.MustCompile(`[\w:]*nats_replication[\w:]*`).FindAllString(string(read(t, "alerts.yml")), -1)
	require.NotEmpty(t, used)
	assert.Subset(t, known, used)
}

func TestEveryRuleIsDocumentedAndPointsToTheRunbook(t *testing.T) {
	manual := string(read(t, "../../docs/alerting.md"))
	for _, r := range rules(t) {
		assert.Contains(t, manual, "`"+r.Alert+"`")
		pointer := regexp.MustCompile(`runbook\.md" }}(#[\w-]+)$`).FindStringSubmatch(r.Annotations["runbook_url"])
		if assert.NotNil(t, pointer, "%s does not point to the runbook", r.Alert) {
			assert.Contains(t, manual, "(runbook.md"+pointer[1]+")")
		}
	}
}
