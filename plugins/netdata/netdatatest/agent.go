// Package netdatatest reads a plugin's output for tests. It is stricter than Netdata: it refuses
// any line that Netdata would cut, misread or disable the plugin for.
package netdatatest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Chart is what the agent knows of one chart.
type Chart struct {
	ID, Context string
	Seconds     int
	Obsolete    bool
	Labels      map[string]string
	// Dimensions has each one's algorithm, multiplier and divisor.
	Dimensions map[string]string
	// Values are those of the latest of its Updates.
	Values  map[string]int64
	Updates int
}

// Agent holds the charts, by id.
type Agent struct {
	Charts map[string]*Chart

	defining, updating *Chart
}

// NewAgent returns one with no charts.
func NewAgent() *Agent { return &Agent{Charts: map[string]*Chart{}} }

const maxLineLength = 1000

var grammar = []struct {
	pattern *regexp.Regexp
	apply   func(a *Agent, words []string) error
}{
	{regexp.MustCompile(`^CHART (natslag\.[\w-]{1,190}) '' "[^"\\]+" '[\w/]+' '[\w ]+' '([\w.]+)' (?:line|stacked) \d+ (\d+) '(|obsolete)' \S+ \S+$`), (*Agent).chart},
	{regexp.MustCompile(`^CLABEL (\w+) '([^'"\\<>=\pC\p{Zl}\p{Zp}]+)' 1$`), (*Agent).label},
	{regexp.MustCompile(`^CLABEL_COMMIT$`), func(a *Agent, _ []string) error { return need(a.defining != nil, "outside a CHART") }},
	{regexp.MustCompile(`^DIMENSION (\w+) '' ((?:absolute|incremental) \d+ \d+) '(?:|hidden)'$`), (*Agent).dimension},
	{regexp.MustCompile(`^BEGIN (\S+)$`), (*Agent).begin},
	{regexp.MustCompile(`^SET (\w+) = (-?\d+)$`), (*Agent).set},
	{regexp.MustCompile(`^(?:|FUNCTION GLOBAL "[\w-]+" \d+ "[^"]+"|VARIABLE HOST \w+ = -?\d+)$`), func(a *Agent, _ []string) error { return need(a.updating == nil, "inside a BEGIN") }},
	{regexp.MustCompile(`^END$`), (*Agent).end},
}

// Feed takes in whole lines.
func (a *Agent) Feed(text string) error {
	for line := range strings.Lines(text) {
		if err := a.line(strings.TrimSuffix(line, "\n")); err != nil {
			return fmt.Errorf("%q: %w", line, err)
		}
	}
	return nil
}

// Live gives the charts of a context that are not retired, sorted by id.
func (a *Agent) Live(context string) (charts []*Chart) {
	for _, chart := range a.Charts {
		if chart.Context == "nats_replication."+context && !chart.Obsolete {
			charts = append(charts, chart)
		}
	}
	slices.SortFunc(charts, func(x, y *Chart) int { return strings.Compare(x.ID, y.ID) })
	return charts
}

func (a *Agent) line(line string) error {
	for _, rule := range grammar {
		if words := rule.pattern.FindStringSubmatch(line); words != nil && len(line) <= maxLineLength && utf8.ValidString(line) {
			return rule.apply(a, words[1:])
		}
	}
	return errors.New("not understood")
}

func need(condition bool, otherwise string) error {
	if !condition {
		return errors.New(otherwise)
	}
	return nil
}

func (a *Agent) chart(words []string) (err error) {
	id := words[0]
	if a.Charts[id] == nil {
		a.Charts[id] = &Chart{ID: id, Context: words[1], Labels: map[string]string{}, Dimensions: map[string]string{}}
	}
	a.defining = a.Charts[id]
	a.defining.Obsolete = words[3] != ""
	a.defining.Seconds, err = strconv.Atoi(words[2])
	return errors.Join(err, need(a.updating == nil, "inside a BEGIN"))
}

func (a *Agent) label(words []string) error {
	if a.defining != nil {
		a.defining.Labels[words[0]] = words[1]
	}
	return need(a.defining != nil, "outside a CHART")
}

func (a *Agent) dimension(words []string) error {
	if a.defining != nil {
		a.defining.Dimensions[words[0]] = words[1]
	}
	return need(a.defining != nil, "outside a CHART")
}

func (a *Agent) begin(words []string) error {
	chart := a.Charts[words[0]]
	if chart == nil || chart.Obsolete || a.updating != nil {
		return errors.New("no such chart, or inside a BEGIN")
	}
	a.defining, a.updating, chart.Values = nil, chart, map[string]int64{}
	return nil
}

func (a *Agent) set(words []string) (err error) {
	if a.updating == nil || a.updating.Dimensions[words[0]] == "" {
		return errors.New("no such dimension")
	}
	a.updating.Values[words[0]], err = strconv.ParseInt(words[1], 10, 64)
	return err
}

func (a *Agent) end([]string) error {
	if a.updating == nil {
		return errors.New("outside a BEGIN")
	}
	a.updating.Updates++
	a.updating = nil
	return nil
}
