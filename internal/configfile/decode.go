package configfile

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/agnivade/levenshtein"
	"github.com/influxdata/telegraf/config"
)

// decoder sets options from parsed TOML. A general decoder's errors would quote values.
type decoder struct {
	lookup func(string) (string, bool)
}

// Telegraf handles these itself, for any input.
var agentKeys = []string{"alias", "interval", "name_override", "name_prefix", "name_suffix", "precision", "tags", "fieldinclude", "fieldexclude"}

// table sets the fields of the struct that target points to.
func (d decoder) table(table map[string]any, target any) error {
	options := reflect.ValueOf(target).Elem()
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(options.Type()) {
		if key := field.Tag.Get("toml"); key != "" && key != "-" {
			fields[key] = options.FieldByIndex(field.Index)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		field, known := fields[key]
		if !known {
			return unknownKey(key, slices.Sorted(maps.Keys(fields)))
		}
		if err := d.value(table[key], field); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func unknownKey(key string, known []string) error {
	if slices.Contains(agentKeys, key) {
		return fmt.Errorf("unknown key %q; it belongs in Telegraf's [[inputs.execd]] block", key)
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(key, other) }
	if nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }); distance(nearest) <= 2 {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, nearest)
	}
	return fmt.Errorf("unknown key %q", key)
}

// asTables accepts [table] for [[table]].
func asTables(value any) ([]map[string]any, bool) {
	switch value := value.(type) {
	case map[string]any:
		return []map[string]any{value}, true
	case []any:
		tables := make([]map[string]any, len(value))
		for i, item := range value {
			table, ok := item.(map[string]any)
			if !ok {
				return nil, false
			}
			tables[i] = table
		}
		return tables, true
	default:
		return nil, false
	}
}

func (d decoder) value(value any, field reflect.Value) error {
	switch {
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return d.value(value, field.Elem())
	case field.Kind() == reflect.Slice && field.Type().Elem().Kind() == reflect.Pointer:
		tables, is := asTables(value)
		if !is {
			return errors.New("it must be a table")
		}
		for i, table := range tables {
			item := reflect.New(field.Type().Elem().Elem())
			if err := d.table(table, item.Interface()); err != nil {
				return fmt.Errorf("table %d: %w", i+1, err)
			}
			field.Set(reflect.Append(field, item))
		}
		return nil
	case field.Kind() == reflect.Slice:
		items, is := value.([]any)
		if !is {
			items = []any{value}
		}
		field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.value(item, field.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}

	switch value := value.(type) {
	case string:
		text, err := expand(value, d.lookup)
		if err != nil {
			return err
		}
		return setScalar(text, field)
	case bool, int64, float64:
		if _, isSecret := field.Addr().Interface().(*config.Secret); isSecret || field.Kind() == reflect.String {
			return errors.New("it must be a string, in quotes")
		}
		// Helm writes every number as a float.
		if number, is := value.(float64); is {
			return setScalar(strconv.FormatFloat(number, 'f', -1, 64), field)
		}
		return setScalar(fmt.Sprint(value), field)
	default:
		return errors.New("it must be a single value")
	}
}

func setScalar(text string, field reflect.Value) error {
	switch target := field.Addr().Interface().(type) {
	case *config.Duration:
		if text == "" || target.UnmarshalText([]byte(text)) != nil {
			return fmt.Errorf(`%q is not a duration such as "30s" or "5m"`, text)
		}
	case *config.Size:
		if target.UnmarshalText([]byte(text)) != nil {
			return fmt.Errorf(`%q is not a size such as "256MiB"`, text)
		}
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *bool:
		var err error
		if *target, err = strconv.ParseBool(text); err != nil {
			return errors.New("it must be true or false")
		}
	case *int, *int64:
		number, err := strconv.ParseInt(text, 10, 0)
		if err != nil {
			return errors.New("it must be a whole number")
		}
		field.SetInt(number)
	default:
		field.SetString(text)
	}
	return nil
}
