package verdict_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func TestWhatTwoJudgesSawIsKeptOnce(t *testing.T) {
	t.Parallel()
	type assessment = verdict.Assessment
	link := func(name string, severity verdict.Severity) verdict.Verdict {
		return verdict.Verdict{Key: snapshot.LinkKey{Copy: snapshot.StreamKey{Name: name}}, Severity: severity}
	}
	links := func(all ...verdict.Verdict) assessment { return assessment{Links: all} }
	target := func(one snapshot.Target) assessment { return assessment{Targets: []snapshot.Target{one}} }
	coverage := func(copies int, severity verdict.Severity) assessment {
		return assessment{Coverage: []verdict.Coverage{{Copies: copies, Severity: severity}}}
	}
	down := target(snapshot.Target{Err: errors.New("refused")})
	for _, test := range []struct {
		why            string
		one, two, want assessment
	}{
		{"a link counts at its worse", links(link("A", verdict.OK)), links(link("A", verdict.Warning)), links(link("A", verdict.Warning))},
		{"unknown is worse than ok", links(link("A", verdict.OK)), links(link("A", verdict.Unknown)), links(link("A", verdict.Unknown))},
		{"different links are all kept, in order", links(link("B", verdict.OK)), links(link("A", verdict.OK)), links(link("A", verdict.OK), link("B", verdict.OK))},
		{"a target that one could not read is down", target(snapshot.Target{Complete: true}), down, down},
		{"one that either saw in part is incomplete", target(snapshot.Target{Complete: true}), target(snapshot.Target{}), target(snapshot.Target{})},
		{"a copy that either saw covers the stream", coverage(0, verdict.Critical), coverage(1, verdict.OK), coverage(1, verdict.OK)},
		{"with as many copies, the worse counts", coverage(0, verdict.Critical), coverage(0, verdict.Unknown), coverage(0, verdict.Critical)},
	} {
		for _, parts := range [][]*assessment{{&test.one, &test.two}, {&test.two, &test.one}} {
			all := verdict.Merge(parts)
			assert.Equal(t, test.want.Links, all.Links, test.why)
			assert.Equal(t, test.want.Targets, all.Targets, test.why)
			assert.Equal(t, test.want.Coverage, all.Coverage, test.why)
		}
	}
}

func TestEachStateIsBehindOrBrokenOrNeither(t *testing.T) {
	t.Parallel()
	var behind, broken []string
	for _, state := range verdict.States() {
		if state.Behind() {
			behind = append(behind, state.String())
		}
		if state.Broken() {
			broken = append(broken, state.String())
		}
	}
	assert.Equal(t, []string{"catching_up", "falling_behind"}, behind, "messages arrive, but too slowly")
	assert.Equal(t, []string{"stalled", "disconnected", "diverged", "no_leader"}, broken, "want of proof is not a break")
}
