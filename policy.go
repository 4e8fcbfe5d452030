package natslag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/influxdata/telegraf/filter"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
)

// Copies selects copies by globs. An empty list selects all.
type Copies struct {
	Accounts Strings `toml:"accounts"`
	Streams  Strings `toml:"streams"`
}

// Override sets other thresholds for some copies. A nil threshold is left as it is.
type Override struct {
	Copies
	WarningAfter  *config.Duration `toml:"warning_after"`
	CriticalAfter *config.Duration `toml:"critical_after"`
	RPOBudget     *config.Duration `toml:"rpo_budget"`
	LagCritical   *int64           `toml:"lag_critical"`
	OnUnverified  string           `toml:"on_unverified"`
}

// Origin says where the origins of some links are, when that cannot be derived.
type Origin struct {
	Copies
	Name    string `toml:"origin"`
	API     string `toml:"origin_api"`
	Domain  string `toml:"origin_domain"`
	Cluster string `toml:"origin_cluster"`
	Account string `toml:"origin_account"`
}

// OverrideAll sets thresholds that beat every other, as a command's flags do. Call it before Init.
func (c *Collector) OverrideAll(override *Override) { c.topOverride = override }

func (c *Collector) policy() (freshness.Policy, error) {
	reported, errGlobs := selector(
		globs{"account_include", c.AccountInclude}, globs{"account_exclude", c.AccountExclude},
		globs{"stream_include", c.StreamInclude}, globs{"stream_exclude", c.StreamExclude})
	defaults, errDefaults := (&Override{
		WarningAfter: &c.WarningAfter, CriticalAfter: &c.CriticalAfter, RPOBudget: &c.RPOBudget, OnUnverified: c.OnUnverified,
	}).convert()
	policy := freshness.Policy{
		Thresholds: freshness.Thresholds{
			WarningAfter: defaults.WarningAfter.Value, CriticalAfter: defaults.CriticalAfter.Value,
			RPOBudget: defaults.RPOBudget.Value, OnUnverified: freshness.Unknown,
		},
		Reported:            reported,
		GatewayMissingAfter: time.Duration(c.GatewayMissingAfter),
		ProbeMessages:       c.ProbeMessages,
	}
	if defaults.OnUnverified.Known {
		policy.OnUnverified = defaults.OnUnverified.Value
	}
	errs := []error{
		errGlobs, errDefaults,
		positive("timeout", c.Timeout), positive("gateway_missing_after", c.GatewayMissingAfter),
		positive("max_reply_size", c.MaxReplySize),
		positive("netdata_min_interval", c.NetdataMinInterval), positive("netdata_max_links", c.NetdataMaxLinks),
	}
	if c.topOverride != nil {
		converted, err := c.topOverride.convert()
		policy.Overrides, errs = append(policy.Overrides, converted), append(errs, err)
	}
	for i, override := range c.Overrides {
		converted, err := override.convert()
		policy.Overrides, errs = append(policy.Overrides, converted), append(errs, within("override", i, err))
	}
	for i, origin := range c.Origins {
		converted, err := origin.convert()
		policy.Mappings, errs = append(policy.Mappings, converted), append(errs, within("origin", i, err))
	}
	return policy, firstError(errs...)
}

func (o *Override) convert() (freshness.Override, error) {
	var converted freshness.Override
	var errs []error
	duration := func(key string, value *config.Duration) snapshot.Maybe[time.Duration] {
		if value == nil {
			return snapshot.Maybe[time.Duration]{}
		}
		// Only the budget can be turned off.
		if key != "rpo_budget" || *value != 0 {
			errs = append(errs, positive(key, *value))
		}
		return snapshot.Known(time.Duration(*value))
	}
	converted.WarningAfter = duration("warning_after", o.WarningAfter)
	converted.CriticalAfter = duration("critical_after", o.CriticalAfter)
	converted.RPOBudget = duration("rpo_budget", o.RPOBudget)
	if o.LagCritical != nil && *o.LagCritical < 0 {
		errs = append(errs, errors.New("lag_critical must not be negative"))
	} else if o.LagCritical != nil {
		converted.LagCritical = snapshot.Known(uint64(max(*o.LagCritical, 0)))
	}
	switch o.OnUnverified {
	case "":
	case freshness.OK.String():
		converted.OnUnverified = snapshot.Known(freshness.OK)
	case freshness.Unknown.String():
		converted.OnUnverified = snapshot.Known(freshness.Unknown)
	default:
		errs = append(errs, fmt.Errorf(`on_unverified must be "unknown" or "ok", not %q`, o.OnUnverified))
	}
	var err error
	converted.Copies, err = o.selector()
	return converted, firstError(append(errs, err)...)
}

func (o *Origin) convert() (freshness.Mapping, error) {
	copies, err := o.selector()
	where := snapshot.Scope{Site: snapshot.Site{Domain: o.Domain, Cluster: o.Cluster}, Account: o.Account}
	if err == nil && where == (snapshot.Scope{}) {
		err = errors.New("set origin_account, origin_cluster or origin_domain")
	}
	return freshness.Mapping{Copies: copies, Name: o.Name, API: o.API, Origin: where}, err
}

func (c *Copies) selector() (freshness.Selector, error) {
	return selector(globs{"accounts", c.Accounts}, globs{}, globs{"streams", c.Streams}, globs{})
}

// globs is an option's name and its patterns.
type globs struct {
	key      string
	patterns []string
}

// selector matches an account by its id or its name.
func selector(accountsIn, accountsOut, streamsIn, streamsOut globs) (freshness.Selector, error) {
	var errs []error
	compile := func(g globs, whenEmpty bool) func(string) bool {
		compiled, err := filter.Compile(g.patterns)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: bad glob: %w", g.key, err))
		}
		return func(name string) bool { return compiled == nil && whenEmpty || compiled != nil && compiled.Match(name) }
	}
	accountIn, accountOut := compile(accountsIn, true), compile(accountsOut, false)
	streamIn, streamOut := compile(streamsIn, true), compile(streamsOut, false)
	return func(id, name, stream string) bool {
		if name == "" {
			name = id
		}
		return (accountIn(id) || accountIn(name)) && !accountOut(id) && !accountOut(name) && streamIn(stream) && !streamOut(stream)
	}, firstError(errs...)
}

// literals keeps the patterns that are plain stream names.
func literals(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return p == "" || strings.ContainsAny(p, "*?[{.>\\/ \t\r\n") })
}

func positive[N ~int | ~int64](key string, value N) error {
	if value <= 0 {
		return fmt.Errorf("%s must be above 0", key)
	}
	return nil
}

func within(table string, index int, err error) error {
	if err != nil {
		return fmt.Errorf("%s %d: %w", table, index+1, err)
	}
	return nil
}

// firstError keeps a config error to one line.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
