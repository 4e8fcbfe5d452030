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
	compiled filter.Filter
	err      error
}

// Option compiles the patterns of the option with that name.
func Option(name string, patterns []string) List {
	compiled, err := filter.Compile(patterns)
	if err != nil {
		return List{err: fmt.Errorf("%s: bad glob: %w", name, err)}
	}
	return List{compiled: compiled}
}

func (l List) matches(names ...string) bool {
	return l.compiled != nil && slices.ContainsFunc(names, l.compiled.Match)
}

func (l List) admits(names ...string) bool { return l.compiled == nil || l.matches(names...) }

// Streams matches an account by its id or its name. An empty list to include admits all.
func Streams(accountsIn, accountsOut, streamsIn, streamsOut List) (func(account, accountName, stream string) bool, error) {
	return func(id, name, stream string) bool {
		name = cmp.Or(name, id)
		return accountsIn.admits(id, name) && !accountsOut.matches(id, name) && streamsIn.admits(stream) && !streamsOut.matches(stream)
	}, cmp.Or(accountsIn.err, accountsOut.err, streamsIn.err, streamsOut.err)
}

// Literals keeps the patterns that are plain stream names.
func Literals(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return p == "" || strings.ContainsAny(p, "*?[{.>\\/ \t\r\n") })
}
