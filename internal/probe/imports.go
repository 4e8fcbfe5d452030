package probe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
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

// AddImports reads the imports of the accounts asked for. One that is true has a link in trouble.
func (p *Prober) AddImports(ctx context.Context, scopes map[snapshot.Scope]bool) {
	if len(scopes) == 0 {
		return
	}
	// Any server of a site knows its imports, and always asking the same one keeps its cache warm.
	bySite := map[snapshot.Site]*snapshot.Server{}
	for _, server := range p.snap.Servers {
		if server.StreamsListed && bySite[server.Site] == nil {
			bySite[server.Site] = server
		}
	}
	accounts := map[*snapshot.Server]map[string]bool{}
	for scope, troubled := range scopes {
		if server := bySite[scope.Site]; server != nil {
			if accounts[server] == nil {
				accounts[server] = map[string]bool{}
			}
			accounts[server][scope.Account] = troubled
		}
	}

	var mu sync.Mutex
	var warnings findings.List
	kept := map[snapshot.Scope]cachedImports{}
	p.snap.Imports = map[snapshot.Scope][]snapshot.Import{}
	transport.EachIn(slices.Collect(maps.Keys(accounts)), siteOfServer, concurrentServers, func(server *snapshot.Server) {
		found := p.readImports(ctx, server, accounts[server], &warnings)
		mu.Lock()
		defer mu.Unlock()
		for scope, cached := range found {
			kept[scope], p.snap.Imports[scope] = cached, cached.imports
		}
	})
	p.cache.imports = kept
	p.snap.Notes = append(p.snap.Notes, warnings.Lines()...)
}

// readImports asks one server for those that are due. Where it does not answer, the last answer stands.
func (p *Prober) readImports(ctx context.Context, server *snapshot.Server, accounts map[string]bool, warnings *findings.List) map[snapshot.Scope]cachedImports {
	monitor, refreshes := p.monitors[server], importRefreshes
	result := map[snapshot.Scope]cachedImports{}
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		scope := snapshot.Scope{Site: server.Site, Account: account}
		cached, found := p.cache.imports[scope]
		if found {
			result[scope] = cached
		}
		due := !found || accounts[account] || !cached.configLoaded.Equal(monitor.Varz.ConfigLoaded)
		if !due && refreshes > 0 && time.Since(cached.read) > importLife {
			due, refreshes = true, refreshes-1
		}
		if !due || ctx.Err() != nil {
			continue
		}
		imports, err := fetchImports(ctx, monitor, account)
		if err != nil {
			warnings.Addf("cannot read imports from server %s: %v", server.Label, err)
			continue
		}
		result[scope] = cachedImports{imports, time.Now(), monitor.Varz.ConfigLoaded}
	}
	return result
}

func fetchImports(ctx context.Context, monitor *transport.Monitor, account string) ([]snapshot.Import, error) {
	var accountz wire.Accountz
	if err := transport.Fetch(ctx, monitor.Endpoint, transport.Accountz, transport.Query{Account: account}, &accountz); err != nil {
		return nil, err
	}
	return accountz.Imports()
}
