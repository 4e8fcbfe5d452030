package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAlarmsForNewerAgentsAreCurrent(t *testing.T) {
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, render(), string(have), "run go generate ./deploy/netdata")
	require.NotContains(t, render(), "$label")
	require.NotContains(t, render(), "$last_collected_t")
	require.Equal(t, strings.Count(alarms, " template: "), strings.Count(render(), " template: "))
}
