package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// Thresholds say when a link's trouble becomes an alarm.
type Thresholds struct {
	WarningAfter  time.Duration
	CriticalAfter time.Duration
	// RPOBudget, HeadroomCritical and LagCritical are off at 0.
	RPOBudget, HeadroomCritical time.Duration
	LagCritical                 uint64
	OnUnverified                verdict.Severity
}

// Selector picks links by their copy. A nil Selector picks all.
type Selector func(account, accountName, stream string) bool

func (s Selector) picks(c *copied) bool {
	return s == nil || s(c.Key.Account, c.AccountName, c.Key.Name)
}

// DomainSelector picks a link by the domains at its ends. A nil DomainSelector picks all.
type DomainSelector func(ends ...string) bool

func (s DomainSelector) admits(ends ...string) bool { return s == nil || s(ends...) }

// Override replaces some thresholds for some links.
type Override struct {
	Copies  Selector
	Domains DomainSelector
	// OfflineFor is how long each of Domains may be away.
	OfflineFor                                               snapshot.Maybe[time.Duration]
	WarningAfter, CriticalAfter, RPOBudget, HeadroomCritical snapshot.Maybe[time.Duration]
	LagCritical                                              snapshot.Maybe[uint64]
	OnUnverified                                             snapshot.Maybe[verdict.Severity]
}

// Mapping tells where the origins of some links are.
type Mapping struct {
	Copies Selector
	// Name and API narrow it to links with that origin name or external prefix.
	Name, API string
	// Where the origin is. An empty field matches any.
	Origin snapshot.Scope
}

func (m *Mapping) covers(l *link) bool {
	return m.Copies.picks(l.copy) && matches(m.Name, l.id.Origin) && matches(m.API, l.id.API)
}

func (m *Mapping) locates(scope snapshot.Scope, accountName string) bool {
	inAccount := matches(m.Origin.Account, scope.Account) || m.Origin.Account == accountName
	return inAccount && matches(m.Origin.Domain, scope.Domain) && matches(m.Origin.Cluster, scope.Cluster)
}

func matches(want, have string) bool { return want == "" || want == have }

// Policy is all that the user decides about judging.
type Policy struct {
	Thresholds
	// Reported and Domains pick the links to report. The others are still judged, for the links that copy them.
	Reported Selector
	Domains  DomainSelector
	// Selection is the same in parts. It is nil when all links are reported.
	Selection *topology.Selection
	// The first Override that sets a threshold wins, and the first Mapping that covers a link.
	Overrides           []Override
	Mappings            []Mapping
	Coverage            coverage.Policy
	GatewayMissingAfter time.Duration
	ProbeMessages       bool
	// ConsumerInterval is how often the durable consumers of origins are read, or 0.
	ConsumerInterval time.Duration
	// Inventory asks for every stream in each Assessment, with the consumers of origins and copies.
	Inventory bool
}

// offlineFor is how long a domain may be away, for one copy's links.
func (p *Policy) offlineFor(c *copied, domain string) time.Duration {
	for i := range p.Overrides {
		if one := &p.Overrides[i]; one.OfflineFor.Known && one.Domains.admits(domain) && one.Copies.picks(c) {
			return one.OfflineFor.Value
		}
	}
	return 0
}

// longestOfflineFor is how long a domain may be away, for any link.
func (p *Policy) longestOfflineFor(domain string) (longest time.Duration) {
	for i := range p.Overrides {
		if one := &p.Overrides[i]; one.OfflineFor.Value > longest && one.Domains.admits(domain) {
			longest = one.OfflineFor.Value
		}
	}
	return longest
}

// overrideFor merges the overrides that apply to a link. It is nil when none does.
func (p *Policy) overrideFor(l *link) *Override {
	var merged *Override
	for i := range p.Overrides {
		one := &p.Overrides[i]
		if !one.Copies.picks(l.copy) || !one.Domains.admits(l.domains...) {
			continue
		}
		if merged == nil {
			merged = one
			continue
		}
		merged = new(*merged)
		merged.WarningAfter = merged.WarningAfter.Or(one.WarningAfter)
		merged.CriticalAfter = merged.CriticalAfter.Or(one.CriticalAfter)
		merged.RPOBudget = merged.RPOBudget.Or(one.RPOBudget)
		merged.HeadroomCritical = merged.HeadroomCritical.Or(one.HeadroomCritical)
		merged.LagCritical = merged.LagCritical.Or(one.LagCritical)
		merged.OnUnverified = merged.OnUnverified.Or(one.OnUnverified)
	}
	return merged
}

// with puts a stream's metadata over the defaults, and an override over both.
func (t Thresholds) with(config *snapshot.Config, override *Override) Thresholds {
	if config != nil {
		setIfKnown(&t.CriticalAfter, config.SeenCritical)
		setIfKnown(&t.LagCritical, config.LagCritical)
	}
	if override != nil {
		setIfKnown(&t.WarningAfter, override.WarningAfter)
		setIfKnown(&t.CriticalAfter, override.CriticalAfter)
		setIfKnown(&t.RPOBudget, override.RPOBudget)
		setIfKnown(&t.LagCritical, override.LagCritical)
		setIfKnown(&t.HeadroomCritical, override.HeadroomCritical)
		setIfKnown(&t.OnUnverified, override.OnUnverified)
	}
	return t
}

func setIfKnown[T any](target *T, value snapshot.Maybe[T]) {
	if value.Known {
		*target = value.Value
	}
}
