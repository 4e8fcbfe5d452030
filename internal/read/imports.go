package read

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// importLife is how long imports are trusted while their links look well. In operator mode they
	// can change without a reload.
	importLife = 5 * time.Minute
	// importRefreshes bounds the requests that one gather spends on imports that are only old.
	importRefreshes = 2
)

type cachedImports struct {
	imports      []snapshot.Import
	read         time.Time
	configLoaded time.Time
}

// readImports gives the imports of the accounts asked for. One that is true has a link in trouble.
func (m *monitor) readImports(ctx context.Context, accounts map[string]bool, notes *findings) map[string][]snapshot.Import {
	kept := make(map[string]cachedImports, len(accounts))
	result := make(map[string][]snapshot.Import, len(accounts))
	refreshes := importRefreshes
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		cached, found := m.imports[account]
		due := !found || accounts[account] || !cached.configLoaded.Equal(m.varz.ConfigLoaded)
		if !due && refreshes > 0 && time.Since(cached.read) > importLife {
			due, refreshes = true, refreshes-1
		}
		if due && ctx.Err() == nil {
			var accountz wireAccountz
			err := fetchInto(ctx, m.endpoint, accountzPage, query{Account: account}, &accountz)
			if err == nil && accountz.Account == nil {
				err = errors.New("accountz: the reply has no account")
			}
			if err != nil {
				notes.warn("cannot read imports from server %s: %v", m.server.Label, err)
			} else {
				cached, found = cachedImports{accountz.imports(), time.Now(), m.varz.ConfigLoaded}, true
			}
		}
		if found {
			kept[account], result[account] = cached, cached.imports
		}
	}
	m.imports = kept
	return result
}
