package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func TestDemoShowsTheHiddenGapAndCleansUp(t *testing.T) {
	testbed.SkipIfShort(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var out strings.Builder
	require.NoError(t, onStage(func(stage *stage) { playSites(t.Context(), stage, &out, false) }))
	require.Regexp(t, `(?s)2 of 2 copies proven fresh.*ORDERS +-> ORDERS-ARCHIVE +disconnected +650 +\S+ +0 .*2 of 2 copies proven fresh`, out.String())
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestFleetDemoTellsSleepersFromEdgesInTrouble(t *testing.T) {
	testbed.SkipIfShort(t)
	var out strings.Builder
	require.NoError(t, onStage(func(stage *stage) { playFleet(t.Context(), stage, &out, false) }))
	last := out.String()[strings.LastIndex(out.String(), "\n== "):]
	require.Regexp(t, `(?m)^edge-2 .*stalled`, last)
	require.Regexp(t, `(?m)^edge-9 `, last)
	require.NotRegexp(t, `(?m)^edge-[678] `, last, "an edge that may sleep needs no attention")

	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	sample := regexp.MustCompile("(?s)natslag-demo fleet`:\n\n```text\n(.*?)```").FindSubmatch(readme)
	require.NotNil(t, sample)
	for line := range strings.Lines(string(sample[1])) {
		require.Contains(t, withoutTimes(last), withoutTimes(line), "the README shows this line")
	}
}

func withoutTimes(text string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`\b[\d.m]+s\b`).ReplaceAllString(text, "TIME")), " ")
}
