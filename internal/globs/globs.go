// Package globs selects streams by the patterns that a user gives.
package globs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/influxdata/telegraf/filter"
)

// List is some patterns. The zero List has none.
type List struct {
	patterns []pattern
	// Err is set if one of them is no glob.
	Err error
}

type pattern struct {
	text string
	// whole is the entry that it is a part of. A name may have a comma, so that matches too.
	own, whole filter.Filter
}

// Option compiles the entries of the option with that name. Commas in an entry separate patterns.
func Option(name string, entries []string) List {
	var list List
	for _, entry := range entries {
		whole, errWhole := filter.Compile([]string{entry})
		for _, text := range split(entry) {
			own, err := filter.Compile([]string{text})
			if err = cmp.Or(err, errWhole); err != nil {
				return List{Err: fmt.Errorf("%s: bad glob: %w", name, err)}
			}
			list.patterns = append(list.patterns, pattern{text, own, whole})
		}
	}
	return list
}

// split leaves alone the commas in braces and brackets.
func split(entry string) []string {
	depth := 0
	parts := strings.FieldsFunc(entry, func(r rune) bool {
		switch r {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		return r == ',' && depth <= 0
	})
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return []string{entry}
	}
	return parts
}

func (p pattern) matches(name string) bool { return p.own.Match(name) || p.whole.Match(name) }

// Matches reports whether any pattern matches any of the names.
func (l List) Matches(names ...string) bool {
	return slices.ContainsFunc(l.patterns, func(p pattern) bool { return slices.ContainsFunc(names, p.matches) })
}

// Unmatched gives the patterns that match none of the names.
func (l List) Unmatched(names []string) (texts []string) {
	for _, p := range l.patterns {
		if !slices.ContainsFunc(names, p.matches) {
			texts = append(texts, p.text)
		}
	}
	return texts
}

// Literals gives the patterns that are plain stream names, and reports whether there is no other.
func (l List) Literals() (names []string, only bool) {
	for _, p := range l.patterns {
		if p.text != "" && !strings.ContainsAny(p.text, "*?[{.>\\/ \t\r\n") {
			names = append(names, p.text)
		}
	}
	return names, len(names) == len(l.patterns)
}

// Choice is the names to include, less those to exclude. With none to include, it includes all.
type Choice struct{ Include, Exclude List }

// Admits takes the names of one thing.
func (c Choice) Admits(names ...string) bool {
	included := len(c.Include.patterns) == 0 || c.Include.Matches(names...)
	return included && !c.Exclude.Matches(names...)
}

// Copies selects streams by their account and their name.
type Copies struct{ Accounts, Streams Choice }

// Err gives the first pattern that is no glob.
func (c *Copies) Err() error {
	return cmp.Or(c.Accounts.Include.Err, c.Accounts.Exclude.Err, c.Streams.Include.Err, c.Streams.Exclude.Err)
}

// Narrows reports whether it includes only some.
func (c *Copies) Narrows() bool {
	return len(c.Accounts.Include.patterns)+len(c.Streams.Include.patterns) > 0
}

// HasAccount matches an account by its id or its name.
func (c *Copies) HasAccount(id, name string) bool { return c.Accounts.Admits(id, cmp.Or(name, id)) }

// HasStream matches a stream's name.
func (c *Copies) HasStream(name string) bool { return c.Streams.Admits(name) }

// Has matches both.
func (c *Copies) Has(id, name, stream string) bool {
	return c.HasAccount(id, name) && c.HasStream(stream)
}
