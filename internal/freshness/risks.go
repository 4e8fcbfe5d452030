package freshness

import (
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// nextRisks takes a link whose alarm has this gather's state.
func nextRisks(l *linkReading, s *situation, snap *snapshot.Snapshot, finder *topology.Finder) *risk.Memory {
	link := risk.Link{
		Key: l.verdict.Key, Config: l.config, Origin: s.Origin, OriginKey: l.originKey(),
		State: l.alarm.State, FirstReading: s.FirstReading, Now: s.Now, WarningAfter: s.WarningAfter,
	}
	if s.LeaderWasRead() {
		link.Copy = s.Copy
	}
	if l.mayUseImports() {
		link.Imports = importsOf(l, snap, finder)
	}
	return risk.Next(l.risks, &link)
}

func importsOf(l *linkReading, snap *snapshot.Snapshot, finder *topology.Finder) risk.Imports {
	from := l.copy.Key.Scope
	if imported, found := finder.Import(from, l.id.API, l.id.Origin); found {
		return risk.Imports{In: imported.In, InName: snap.AccountName(imported.In.Account), All: snap.Imports[imported.In], Exporter: imported.To.Account}
	}
	_, isDomain := snapshot.DomainOf(l.id.API)
	return risk.Imports{In: from, InName: snap.AccountName(from.Account), All: snap.Imports[from], NoneCarries: !isDomain && finder.AllImportsKnown(from, l.id.API)}
}
