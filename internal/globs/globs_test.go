package globs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/globs"
)

func TestCommasSeparatePatterns(t *testing.T) {
	list := globs.Option("streams", []string{"A, B*,", "{C,D}-*", "E,F"})
	require.NoError(t, list.Err)
	for name, want := range map[string]bool{"A": true, "B1": true, "C-1": true, "D-": true, "E,F": true, "F": true, "C": false, "": false} {
		require.Equal(t, want, list.Matches(name), name)
	}
	require.Equal(t, []string{"B*", "{C,D}-*"}, list.Unmatched([]string{"A", "E,F"}))
	names, only := list.Literals()
	require.Equal(t, []string{"A", "E", "F"}, names)
	require.False(t, only)
}

func choice(include, exclude string) globs.Choice {
	return globs.Choice{Include: globs.Option("include", strings.Fields(include)), Exclude: globs.Option("exclude", strings.Fields(exclude))}
}

// The stream is ORDERS, in an account whose key is AXYZ and whose name is shop.
func TestWhichCopiesAreSelected(t *testing.T) {
	for _, row := range []struct {
		why          string
		copies       globs.Copies
		has, narrows bool
	}{
		{"no pattern selects all", globs.Copies{}, true, false},
		{"a wildcard", globs.Copies{Streams: choice("ORD*", "")}, true, true},
		{"a plain name is no prefix", globs.Copies{Streams: choice("ORD", "")}, false, true},
		{"letter case counts, as it does to the server", globs.Copies{Streams: choice("orders", "")}, false, true},
		{"to exclude beats to include", globs.Copies{Streams: choice("ORDERS", "*S")}, false, true},
		{"excluding others leaves the rest, and names nothing that must exist", globs.Copies{Streams: choice("", "KV_*")}, true, false},
		{"an account goes by its name", globs.Copies{Accounts: choice("shop", "")}, true, true},
		{"and by its key", globs.Copies{Accounts: choice("AXYZ", "")}, true, true},
		{"either of them excludes it", globs.Copies{Accounts: choice("shop", "AXYZ")}, false, true},
		{"both the account and the stream must match", globs.Copies{Accounts: choice("billing", ""), Streams: choice("ORDERS", "")}, false, true},
	} {
		require.NoError(t, row.copies.Err(), row.why)
		assert.Equal(t, row.has, row.copies.Has("AXYZ", "shop", "ORDERS"), row.why)
		assert.Equal(t, row.narrows, row.copies.Narrows(), row.why)
	}
}

func TestABadGlobNamesItsOption(t *testing.T) {
	copies := globs.Copies{Streams: choice("A", "[a")}
	require.ErrorContains(t, copies.Err(), "exclude: bad glob")
}
