package natslag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/influxdata/telegraf/plugins/common/tls"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// Site is some servers, and how to log in to them. A site inherits nothing from its block.
type Site struct {
	Servers Strings `toml:"servers"`

	Username    config.Secret `toml:"username"`
	Password    config.Secret `toml:"password"`
	Token       config.Secret `toml:"token"`
	NKeySeed    string        `toml:"nkey_seed"`
	Credentials string        `toml:"credentials"`
	Context     string        `toml:"context"`

	JetStreamDomain string `toml:"jetstream_domain"`
	APIPrefix       string `toml:"api_prefix"`
	InboxPrefix     string `toml:"inbox_prefix"`
	Account         string `toml:"account"`

	FollowDomains Strings `toml:"follow_domains"`

	HTTPUsername    config.Secret `toml:"http_username"`
	HTTPPassword    config.Secret `toml:"http_password"`
	HTTPBearerToken config.Secret `toml:"http_bearer_token"`

	TLSHandshakeFirst bool `toml:"tls_handshake_first"`
	tls.ClientConfig
}

// Strings is a list that may be written as a single string.
type Strings []string

// UnmarshalTOML serves Telegraf's own config loader.
func (s *Strings) UnmarshalTOML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*s = Strings{one}
		return nil
	}
	return decode((*[]string)(s))
}

func (c *Collector) targets() ([]target.Target, error) {
	var fallback string
	if len(c.Sites) == 0 {
		fallback = DefaultServer
	}
	targets, err := c.Site.targets(fallback, time.Duration(c.Timeout))
	if err != nil {
		return nil, err
	}
	for i, site := range c.Sites {
		more, err := site.targets("", time.Duration(c.Timeout))
		if err == nil && len(more) == 0 {
			err = errors.New("servers: a site needs servers or a context")
		}
		if err != nil {
			return nil, fmt.Errorf("site %d: %w", i+1, err)
		}
		targets = append(targets, more...)
	}
	return targets, nil
}

func (s *Site) targets(fallback string, timeout time.Duration) ([]target.Target, error) {
	access := target.Access{
		Username: secret("username", &s.Username), Password: secret("password", &s.Password), Token: secret("token", &s.Token),
		NKeyFile: s.NKeySeed, CredentialsFile: s.Credentials, Context: s.Context,
		Domain: s.JetStreamDomain, APIPrefix: s.APIPrefix, InboxPrefix: strings.TrimSuffix(s.InboxPrefix, "."), Account: s.Account,
		HTTPUsername: secret("http_username", &s.HTTPUsername), HTTPPassword: secret("http_password", &s.HTTPPassword),
		HTTPBearerToken: secret("http_bearer_token", &s.HTTPBearerToken),
		TLS:             s.TLSConfig, TLSHandshakeFirst: s.TLSHandshakeFirst,
	}
	if err := cmp.Or(s.checkHTTPLogin(), access.Check(s.TLSCA, s.TLSCert, s.TLSKey)); err != nil {
		return nil, err
	}
	var err error
	if access.Follow, err = s.follow(); err != nil {
		return nil, err
	}
	if s.Context != "" {
		if fallback, err = access.ApplyContext(timeout); err != nil {
			return nil, err
		}
	}
	entries := s.Servers
	if len(entries) == 0 && fallback != "" {
		entries = Strings{fallback}
	}

	var targets []target.Target
	seen := map[string]bool{}
	for i, entry := range entries {
		if seen[entry] {
			continue
		}
		seen[entry] = true
		addresses, err := target.ParseAddresses(entry)
		if err != nil {
			return nil, fmt.Errorf("servers: entry %d: %w", i+1, err)
		}
		for _, address := range addresses {
			targets = append(targets, target.Target{Address: address, Access: access})
		}
	}
	hasClient := slices.ContainsFunc(targets, func(t target.Target) bool { return !t.Address.Monitoring })
	if len(s.FollowDomains) > 0 && !hasClient {
		return nil, errors.New("follow_domains needs an ordinary user beside it: give a client URL, such as nats://USER@hub:4222, or a context")
	}
	return targets, nil
}

func (s *Site) follow() (target.Follow, error) {
	if len(s.FollowDomains) == 0 {
		return target.Follow{}, nil
	}
	for _, entry := range s.FollowDomains {
		if strings.ContainsAny(entry, ".>") || strings.TrimSpace(entry) == "" {
			return target.Follow{}, errors.New(`follow_domains takes names of domains or globs, such as "shop1" or "*", and no subjects`)
		}
	}
	domains := globs.Option("follow_domains", s.FollowDomains)
	named, only := domains.Literals()
	return target.Follow{Matches: domains.Matches, Named: named, OnlyNamed: only}, domains.Err
}

// secret reads the value at each use, since a secret store can change it.
func secret(key string, value *config.Secret) target.Secret {
	return func() (string, error) {
		buffer, err := value.Get()
		if err != nil {
			// Telegraf's error quotes part of the secret.
			return "", fmt.Errorf("%s: cannot resolve its @{store:key} reference", key)
		}
		defer buffer.Destroy()
		return buffer.String(), nil
	}
}

func (s *Site) checkHTTPLogin() error {
	if !s.HTTPBearerToken.Empty() && !s.HTTPUsername.Empty() {
		return errors.New("set http_bearer_token or http_username, not both")
	}
	return nil
}

// Copies selects copies by globs. An empty list selects all.
type Copies struct {
	Accounts Strings `toml:"accounts"`
	Streams  Strings `toml:"streams"`
}

// Override sets other thresholds for some copies. A nil threshold is left as it is.
type Override struct {
	Copies
	// Domains selects links by the domain at either end. OfflineFor is how long such a domain may be away.
	Domains    Strings          `toml:"domains"`
	OfflineFor *config.Duration `toml:"offline_for"`

	WarningAfter     *config.Duration `toml:"warning_after"`
	CriticalAfter    *config.Duration `toml:"critical_after"`
	RPOBudget        *config.Duration `toml:"rpo_budget"`
	HeadroomCritical *config.Duration `toml:"headroom_critical"`
	LagCritical      *int64           `toml:"lag_critical"`
	OnUnverified     string           `toml:"on_unverified"`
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
	c.selected = &globs.Copies{
		Accounts: globs.Choice{Include: globs.Option("account_include", c.AccountInclude), Exclude: globs.Option("account_exclude", c.AccountExclude)},
		Streams:  globs.Choice{Include: globs.Option("stream_include", c.StreamInclude), Exclude: globs.Option("stream_exclude", c.StreamExclude)},
	}
	c.domains = globs.Choice{Include: globs.Option("domain_include", c.DomainInclude), Exclude: globs.Option("domain_exclude", c.DomainExclude)}
	defaults, errDefaults := (&Override{
		WarningAfter: &c.WarningAfter, CriticalAfter: &c.CriticalAfter, RPOBudget: &c.RPOBudget,
		HeadroomCritical: &c.HeadroomCritical, OnUnverified: c.OnUnverified,
	}).convert()
	policy := freshness.Policy{
		Thresholds: freshness.Thresholds{
			WarningAfter: defaults.WarningAfter.Value, CriticalAfter: defaults.CriticalAfter.Value,
			RPOBudget: defaults.RPOBudget.Value, HeadroomCritical: defaults.HeadroomCritical.Value, OnUnverified: verdict.Unknown,
		},
		Reported:            c.selected.Has,
		Domains:             c.domains.Admits,
		GatewayMissingAfter: time.Duration(c.GatewayMissingAfter),
		ProbeMessages:       c.ProbeMessages,
		ConsumerInterval:    time.Duration(c.ConsumerInterval),
		Inventory:           c.inventory,
	}
	if c.selected.Narrows() {
		policy.Selection = &topology.Selection{Accounts: c.selected.HasAccount, Streams: c.selected.HasStream}
		if names, only := c.selected.Streams.Include.Literals(); only {
			policy.Selection.Names = names
		}
	}
	if defaults.OnUnverified.Known {
		policy.OnUnverified = defaults.OnUnverified.Value
	}
	required := globs.Choice{Include: globs.Option("require_copy", c.RequireCopy), Exclude: globs.Option("require_copy_except", c.RequireCopyExcept)}
	policy.Coverage.Reported = c.selected.Has
	policy.Coverage.Exempt = func(name string) bool { return required.Exclude.Matches(name) }
	if len(c.RequireCopy) > 0 {
		policy.Coverage.Requires = func(name string) bool { return required.Admits(name) }
		policy.Coverage.Named, _ = required.Include.Literals()
		policy.Coverage.Named = slices.DeleteFunc(policy.Coverage.Named, func(name string) bool { return !required.Admits(name) })
	}
	errs := []error{
		required.Include.Err, required.Exclude.Err, c.domains.Include.Err, c.domains.Exclude.Err,
		c.selected.Err(), errDefaults,
		positive("timeout", c.Timeout), positive("gateway_missing_after", c.GatewayMissingAfter),
		positive("max_reply_size", c.MaxReplySize),
		positive("netdata_min_interval", c.NetdataMinInterval), positive("netdata_max_links", c.NetdataMaxLinks),
	}
	if c.ConsumerInterval != 0 {
		errs = append(errs, positive("consumer_interval", c.ConsumerInterval))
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
	return policy, cmp.Or(errs...)
}

func (o *Override) convert() (freshness.Override, error) {
	var converted freshness.Override
	var errs []error
	duration := func(key string, value *config.Duration) snapshot.Maybe[time.Duration] {
		if value == nil {
			return snapshot.Maybe[time.Duration]{}
		}
		if canBeOff := key == "rpo_budget" || key == "headroom_critical" || key == "offline_for"; !canBeOff || *value != 0 {
			errs = append(errs, positive(key, *value))
		}
		return snapshot.Known(time.Duration(*value))
	}
	converted.WarningAfter = duration("warning_after", o.WarningAfter)
	converted.CriticalAfter = duration("critical_after", o.CriticalAfter)
	converted.RPOBudget = duration("rpo_budget", o.RPOBudget)
	converted.HeadroomCritical = duration("headroom_critical", o.HeadroomCritical)
	converted.OfflineFor = duration("offline_for", o.OfflineFor)
	domains := globs.Choice{Include: globs.Option("domains", o.Domains)}
	converted.Domains, errs = domains.Admits, append(errs, domains.Include.Err)
	if o.LagCritical != nil && *o.LagCritical < 0 {
		errs = append(errs, errors.New("lag_critical must not be negative"))
	} else if o.LagCritical != nil {
		converted.LagCritical = snapshot.Known(uint64(max(*o.LagCritical, 0)))
	}
	switch strings.ToLower(strings.TrimSpace(o.OnUnverified)) {
	case "":
	case verdict.OK.String():
		converted.OnUnverified = snapshot.Known(verdict.OK)
	case verdict.Unknown.String():
		converted.OnUnverified = snapshot.Known(verdict.Unknown)
	default:
		errs = append(errs, fmt.Errorf(`on_unverified must be "unknown" or "ok", not %q`, o.OnUnverified))
	}
	var err error
	converted.Copies, err = o.selector()
	return converted, cmp.Or(append(errs, err)...)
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
	copies := &globs.Copies{
		Accounts: globs.Choice{Include: globs.Option("accounts", c.Accounts)}, Streams: globs.Choice{Include: globs.Option("streams", c.Streams)},
	}
	return copies.Has, copies.Err()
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
