package settings

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// Values is one config. It has no entry for a setting that is off. The values have no Go type,
// because a setting that natslag does not know must come through unchanged.
type Values map[string]any

// Parse gives nil for a config that is not known.
func Parse(whole snapshot.WholeConfig) Values {
	values := Values{}
	decode := func(part string) bool {
		decoder := json.NewDecoder(strings.NewReader(part))
		decoder.UseNumber()
		return decoder.Decode(&values) == nil
	}
	if !decode(whole.Saved) || !decode(cmp.Or(whole.Unsaved, "{}")) {
		return nil
	}
	// The server writes these itself.
	metadata := values.metadata()
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return strings.HasPrefix(key, "_nats.") })
	if len(metadata) == 0 {
		delete(values, "metadata")
	}
	return values
}

func (v Values) metadata() map[string]any {
	metadata, _ := v["metadata"].(map[string]any)
	return metadata
}

// Has reports whether the setting is on.
func (v Values) Has(name string) bool { return v[name] != nil }

// Number gives 0 for a setting that is off, and for the -1 that means no limit.
func (v Values) Number(name string) int64 {
	text, _ := v[name].(json.Number)
	number, _ := text.Int64()
	return max(number, 0)
}

// Strings gives a list's items, or a text as a list of one.
func (v Values) Strings(name string) (texts []string) {
	items, isList := v[name].([]any)
	if !isList {
		items = []any{v[name]}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// With gives a copy in which one setting is changed. A nil value turns it off.
func (v Values) With(name string, value any) Values {
	changed := maps.Clone(v)
	changed.set(name, value)
	return changed
}

func (v Values) set(name string, value any) {
	if value == nil {
		delete(v, name)
	} else {
		v[name] = value
	}
}

// Differing names the settings with that treatment in which two configs differ, sorted.
func Differing(table map[string]Treatment, treatment Treatment, a, b Values) []string {
	names := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	names = slices.DeleteFunc(names, func(name string) bool { return table[name] != treatment || reflect.DeepEqual(a[name], b[name]) })
	slices.Sort(names)
	return slices.Compact(names)
}
