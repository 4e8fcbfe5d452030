package drill_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

type outcome string

const (
	worked        outcome = "worked"
	warned        outcome = "failed as warned"
	refused       outcome = "failed as NOT READY"
	falseReady    outcome = "false READY"
	falseNotReady outcome = "false NOT READY"
	undecided     outcome = "failed as UNKNOWN"
)

func (o outcome) isWrong() bool { return o == falseReady || o == falseNotReady }

// judge holds that whatever fails had a finding that names it, and that a critical finding has something fail.
// Every server is in view at a rehearsal, so an UNKNOWN for a failover that works is a false NOT READY too.
func judge(findings []finding, failures []failure) (outcome, string) {
	has := func(severity string) bool {
		return slices.ContainsFunc(findings, func(f finding) bool { return f.Severity == severity })
	}
	switch {
	case has("critical") && len(failures) == 0:
		return falseNotReady, "everything worked"
	case has("critical"):
		return refused, ""
	case has("unknown") && len(failures) == 0:
		return falseNotReady, "everything worked, and a check could not be made"
	case len(failures) == 0:
		return worked, ""
	}
	for _, failure := range failures {
		names := func(f finding) bool {
			return slices.ContainsFunc(failure.namedBy, func(want finding) bool { return f.Check == want.Check && strings.Contains(f.Detail, want.Detail) })
		}
		if !slices.ContainsFunc(findings, names) {
			return falseReady, failure.what
		}
	}
	if has("unknown") {
		return undecided, ""
	}
	return warned, ""
}

func TestAWarningExcusesOnlyWhatItNames(t *testing.T) {
	retried := []failure{{"a retry", []finding{differs("duplicate_window")}}}
	for want, findings := range map[outcome][]finding{
		falseReady: {{Check: "settings_differ", Severity: "warning", Detail: "allow_msg_ttl"}, {Check: "consumer_missing", Severity: "warning"}},
		warned:     {{Check: "settings_differ", Severity: "warning", Detail: "M lacks the origin's duplicate_window"}},
	} {
		got, _ := judge(findings, retried)
		assert.Equal(t, want, got)
	}
	got, _ := judge([]finding{{Severity: "critical"}}, nil)
	assert.Equal(t, falseNotReady, got)
}

type scoreboard struct {
	mu     sync.Mutex
	counts map[string]map[outcome]int
}

func (s *scoreboard) add(isReleased bool, leg string, o outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	row := "this build, " + leg
	if isReleased {
		row = "released, " + leg
	}
	if s.counts == nil {
		s.counts = map[string]map[outcome]int{}
	}
	if s.counts[row] == nil {
		s.counts[row] = map[outcome]int{}
	}
	s.counts[row][o]++
}

func (s *scoreboard) String() string {
	var table strings.Builder
	for _, row := range []string{"this build, out", "this build, back", "released, out", "released, back"} {
		if s.counts[row] == nil {
			continue
		}
		fmt.Fprintf(&table, "%-17s", row+":")
		for _, o := range []outcome{worked, warned, refused, falseReady, falseNotReady, undecided} {
			fmt.Fprintf(&table, " %3d %s;", s.counts[row][o], o)
		}
		table.WriteString("\n")
	}
	return table.String()
}
