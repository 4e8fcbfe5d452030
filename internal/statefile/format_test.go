package statefile_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/statefile"
)

var addFields = flag.Bool("add-fields", false, "add new fields to testdata/version-1.fields")

// fieldsOf spells the path and the kind of each value that gob stores.
func fieldsOf(path string, t reflect.Type) (fields []string) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case kind == reflect.Pointer:
		return fieldsOf(path, t.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		return fieldsOf(path+"[]", t.Elem())
	case kind == reflect.Map:
		return append(fieldsOf(path+"{key}", t.Key()), fieldsOf(path+"{}", t.Elem())...)
	case kind != reflect.Struct:
		return []string{fmt.Sprint(path, " ", kind)}
	}
	for field := range t.Fields() {
		if field.IsExported() {
			fields = append(fields, fieldsOf(path+"."+field.Name, field.Type)...)
		}
	}
	return fields
}

// Gob drops a field that was renamed, and says nothing.
func TestNoStoredFieldIsRenamedOrRemoved(t *testing.T) {
	const path = "testdata/version-1.fields"
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	pinned, have := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), fieldsOf("State", reflect.TypeFor[statefile.State]())
	require.Subset(t, have, pinned)
	if *addFields {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(slices.Sorted(slices.Values(have)), "\n")+"\n"), 0o600))
	} else {
		require.Subset(t, pinned, have, "run go test ./internal/statefile -add-fields")
	}
}

// The sample is from real servers. ORDERS got 7 messages that a cut kept from its mirror, its consumer
// had finished 4, ALONE had no copy, and OLD-COPY was promoted. It must never be made again.
func TestThePinnedSampleOpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/version-1.state")
	require.NoError(t, err)
	state, err := statefile.Decode(data)
	require.NoError(t, err)

	judge := freshness.NewJudge(freshness.Policy{Inventory: true})
	judge.Resume(state.History)
	// A minute later, no target answers.
	snap := &snapshot.Snapshot{Began: state.Clock.Now.Add(time.Minute), SavedAt: state.Clock.Now}
	for _, targets := range state.History.ShownBy {
		snap.Targets = append(snap.Targets, snapshot.Target{Name: targets[0], Err: os.ErrDeadlineExceeded})
	}
	a := judge.Assess(t.Context(), snap, nothingMore{})

	require.Len(t, a.Links, 1)
	link := a.Links[0]
	assert.Equal(t, []any{"ORDERS-ARCHIVE", "primary", uint64(1)}, []any{link.Key.Copy.Name, link.OriginSite, link.ContactLosses})
	assert.InDelta(t, 65, link.RPO.Value.Seconds(), 5)
	assert.Contains(t, strings.Join(link.Evidence, " "), "at sequence 17")
	origin := a.Inventory.Streams[*link.Origin]
	assert.Equal(t, []string{"orders.>"}, origin.Config.Subjects)
	assert.Equal(t, []snapshot.Durable{{Name: "billing", Resume: 5}}, origin.Durables.Value)
	require.Len(t, a.Promotions, 1)
	assert.Equal(t, "OLD-COPY", a.Promotions[0].Key.Name)
	assert.Contains(t, fmt.Sprint(slices.Collect(maps.Keys(state.History.Demands))), "ALONE")
}

type nothingMore struct{}

func (nothingMore) AddImports(context.Context, map[snapshot.Scope]bool) {}
func (nothingMore) AddEvidence(context.Context, snapshot.Wants)         {}
