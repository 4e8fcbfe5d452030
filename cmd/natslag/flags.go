package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/configfile"
	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/verdict"
)

// collectFlags are those of every command that collects.
type collectFlags struct {
	flags             *pflag.FlagSet
	config, stateFile string
	// defaultStateFile is for the blocks that name none. onlyReadState is for commands that are no collector.
	defaultStateFile string
	onlyReadState    bool
	// adjust, if set, has the last word on each block.
	adjust                                                            func(*natslag.Collector)
	servers, contexts, accounts, streams, domains, followed, required []string
	probe, debug, tlsFirst, allowUnlisted                             bool

	timeout, warningAfter, criticalAfter, rpoBudget, headroom time.Duration
	lagCritical                                               int64
	onUnverified                                              string
}

// connectionFlag is one of the nats CLI's, with its environment variable.
type connectionFlag struct {
	name, env, usage string
	set              func(site *natslag.Site, value string)
}

var connectionFlags = []connectionFlag{
	{"user", "NATS_USER", "user `name`, or a token", func(s *natslag.Site, v string) { s.Username = config.NewSecret([]byte(v)) }},
	{"password", "NATS_PASSWORD", "the user's `password`", func(s *natslag.Site, v string) { s.Password = config.NewSecret([]byte(v)) }},
	{"token", "NATS_TOKEN", "login `token`", func(s *natslag.Site, v string) { s.Token = config.NewSecret([]byte(v)) }},
	{"creds", "NATS_CREDS", "credentials `file`", func(s *natslag.Site, v string) { s.Credentials = v }},
	{"nkey", "NATS_NKEY", "nkey seed `file`", func(s *natslag.Site, v string) { s.NKeySeed = v }},
	{"tlsca", "NATS_CA", "CA certificate `file`", func(s *natslag.Site, v string) { s.TLSCA = v }},
	{"tlscert", "NATS_CERT", "client certificate `file`", func(s *natslag.Site, v string) { s.TLSCert = v }},
	{"tlskey", "NATS_KEY", "client key `file`", func(s *natslag.Site, v string) { s.TLSKey = v }},
	{"js-domain", "", "JetStream `domain` to read", func(s *natslag.Site, v string) { s.JetStreamDomain = v }},
	{"js-api-prefix", "", "imported JetStream API `prefix` to read", func(s *natslag.Site, v string) { s.APIPrefix = v }},
	{"inbox-prefix", "", "`prefix` for reply subjects", func(s *natslag.Site, v string) { s.InboxPrefix = v }},
}

func connectionFlagNames() []string {
	names := []string{"server", "context", "tlsfirst", "follow-domains"}
	for _, flag := range connectionFlags {
		names = append(names, flag.name)
	}
	return names
}

// single is a flag that chooses what is read, so a second value must not quietly replace the first.
type single struct{ pflag.Value }

func (s single) Set(value string) error {
	if have := s.String(); have != "" && have != value {
		return errors.New("give it only once; a config file can have several blocks and sites")
	}
	return s.Value.Set(value)
}

func addCollectFlags(cmd *cobra.Command) *collectFlags {
	flags, defaults := cmd.Flags(), natslag.New()
	f := &collectFlags{flags: flags}
	flags.SortFlags = false
	flags.StringVar(&f.config, "config", "", "config `file`, in place of the connection flags; see 'natslag config'")
	flags.StringArrayVarP(&f.servers, "server", "s", nil, "monitoring or client `URL`; repeatable ($NATS_URL) (default "+natslag.DefaultServer+")")
	flags.StringArrayVar(&f.contexts, "context", nil, "`name` of a nats CLI context; repeatable, one for each site ($NATS_CONTEXT)")
	for _, flag := range connectionFlags {
		usage := flag.usage
		if flag.env != "" {
			usage += " ($" + flag.env + ")"
		}
		flags.String(flag.name, "", usage)
	}
	for _, name := range []string{"config", "js-domain", "js-api-prefix"} {
		flags.Lookup(name).Value = single{flags.Lookup(name).Value}
	}
	flags.StringArrayVar(&f.followed, "follow-domains", nil, "as an ordinary user, also read the JetStream domains that match this `glob`; repeatable, or with commas")
	flags.BoolVar(&f.tlsFirst, "tlsfirst", false, "start TLS before the server's greeting, for handshake_first")
	flags.BoolVar(&f.allowUnlisted, "allow-unlisted-servers", false, "do not object to servers of a cluster that no URL given here shows")
	flags.DurationVar(&f.timeout, "timeout", time.Duration(defaults.Timeout), "deadline for one reading of all servers ($NATS_TIMEOUT)")
	flags.StringArrayVar(&f.accounts, "account", nil, "only copies in accounts that match this `glob`; repeatable, or with commas")
	flags.StringArrayVar(&f.domains, "domain", nil, "only links with an end in a JetStream domain that matches this `glob`; repeatable, or with commas")
	flags.StringArrayVar(&f.streams, "stream", nil, "only copies whose name matches this `glob`; repeatable, or with commas")
	flags.DurationVar(&f.warningAfter, "warning-after", time.Duration(defaults.WarningAfter), "a link that is behind for this long is a warning")
	flags.DurationVar(&f.criticalAfter, "critical-after", time.Duration(defaults.CriticalAfter), "a link with no contact, progress or leader for this long is critical")
	flags.DurationVar(&f.rpoBudget, "rpo-budget", time.Duration(defaults.RPOBudget), "critical if a failover could lose more than this span of writes; 0s is off")
	flags.DurationVar(&f.headroom, "headroom-critical", time.Duration(defaults.HeadroomCritical), "a warning turns critical if the origin would drop an uncopied message this soon; 0s is off")
	flags.StringArrayVar(&f.required, "require-copy", nil, "streams that match this `glob` must have a copy at another site; repeatable")
	flags.StringVar(&f.stateFile, "state-file", "", "`file` that keeps history between runs; report, check, ready and verify only read it")
	flags.Int64Var(&f.lagCritical, "lag-critical", 0, "this many `messages` behind is critical; 0 is off")
	flags.StringVar(&f.onUnverified, "on-unverified", defaults.OnUnverified, "`severity` of a link that cannot be checked against its origin: unknown or ok")
	flags.BoolVar(&f.probe, "probe-messages", false, "read single messages, to prove filtered links and older sources")
	flags.BoolVar(&f.debug, "debug", false, "log the figures behind each link's state at each reading, on stderr")
	return f
}

// group builds the collectors and initialises them.
func (f *collectFlags) group(log *logging.Logger) (natslag.Group, error) {
	log.Debugging = f.debug
	load := f.fromFile
	if f.config == "" {
		load = f.fromFlags
	}
	group, err := load()
	if err != nil {
		return nil, err
	}
	for _, block := range group {
		block.Log = log
		f.applyTo(block)
	}
	if at, err := group.Init(); err != nil && f.config != "" {
		return nil, fmt.Errorf("%s: %w", f.config, configfile.InBlock(at, len(group), err))
	} else if err != nil {
		return nil, err
	}
	return group, nil
}

// fromFile ignores the NATS_* variables, so that a file means the same wherever it runs.
func (f *collectFlags) fromFile() (natslag.Group, error) {
	for _, name := range connectionFlagNames() {
		if f.flags.Changed(name) {
			return nil, fmt.Errorf("--%s cannot be combined with --config; put it in the file", name)
		}
	}
	return configfile.Load(f.config)
}

func (f *collectFlags) fromFlags() (natslag.Group, error) {
	block := natslag.New()
	values := map[string]string{}
	for _, flag := range connectionFlags {
		values[flag.name] = cmp.Or(f.flags.Lookup(flag.name).Value.String(), os.Getenv(flag.env))
	}
	if values["password"] == "" && values["token"] == "" {
		values["user"], values["token"] = "", values["user"]
	}
	sites := []*natslag.Site{&block.Site}
	block.Servers = f.servers
	if len(f.contexts) > 1 {
		// Each is a site, beside any servers. One NATS_URL cannot stand in for them all.
		for _, name := range f.contexts {
			block.Sites = append(block.Sites, &natslag.Site{Context: name})
		}
		sites = append(sites, block.Sites...)
	} else {
		block.Context = cmp.Or(append(f.contexts, os.Getenv("NATS_CONTEXT"))...)
		if url := os.Getenv("NATS_URL"); len(f.servers) == 0 && url != "" {
			block.Servers = natslag.Strings{url}
		}
	}
	for _, site := range sites {
		site.TLSHandshakeFirst, site.FollowDomains = f.tlsFirst, f.followed
		for _, flag := range connectionFlags {
			if value := values[flag.name]; value != "" {
				flag.set(site, value)
			}
		}
	}
	if len(block.Sites) > 0 && !slices.ContainsFunc(block.Servers, isClientURL) {
		block.FollowDomains = nil
	}
	if text := os.Getenv("NATS_TIMEOUT"); text != "" && block.Timeout.UnmarshalText([]byte(text)) != nil {
		return nil, fmt.Errorf("NATS_TIMEOUT: %q is not a duration", text)
	}
	return natslag.Group{block}, nil
}

func isClientURL(entry string) bool {
	addresses, err := target.ParseAddresses(entry)
	return err == nil && !addresses[0].Monitoring
}

// applyTo lets flags beat the file, and thresholds beat the streams' metadata too.
func (f *collectFlags) applyTo(block *natslag.Collector) {
	given := func(name string, value time.Duration) *config.Duration {
		if !f.flags.Changed(name) {
			return nil
		}
		return new(config.Duration(value))
	}
	block.Timeout = *cmp.Or(given("timeout", f.timeout), &block.Timeout)
	block.ProbeMessages = block.ProbeMessages || f.probe
	block.AllowUnlistedServers = block.AllowUnlistedServers || f.allowUnlisted
	block.StateFile = cmp.Or(f.stateFile, block.StateFile, f.defaultStateFile)
	if f.onlyReadState && f.stateFile != "" {
		block.RequireState()
	} else if f.onlyReadState {
		block.OnlyReadState()
	}
	if len(f.required) > 0 {
		block.RequireCopy = f.required
	}
	if len(f.accounts) > 0 {
		block.AccountInclude = f.accounts
	}
	if len(f.domains) > 0 {
		block.DomainInclude = f.domains
	}
	if len(f.streams) > 0 {
		block.StreamInclude = f.streams
	}

	override := &natslag.Override{
		WarningAfter: given("warning-after", f.warningAfter), CriticalAfter: given("critical-after", f.criticalAfter),
		RPOBudget: given("rpo-budget", f.rpoBudget), HeadroomCritical: given("headroom-critical", f.headroom),
	}
	if f.flags.Changed("lag-critical") {
		override.LagCritical = &f.lagCritical
	}
	if f.flags.Changed("on-unverified") {
		override.OnUnverified = f.onUnverified
	}
	block.OverrideAll(override)
	if f.adjust != nil {
		f.adjust(block)
	}
}

// asked is what --account and --stream select.
func (f *collectFlags) asked() *globs.Copies {
	return &globs.Copies{
		Accounts: globs.Choice{Include: globs.Option("--account", f.accounts)}, Streams: globs.Choice{Include: globs.Option("--stream", f.streams)},
	}
}

// narrow leaves out the streams that --account and --stream do not ask about. The config's own
// selection is of copies, and says nothing of the streams that must have one.
func (f *collectFlags) narrow(result *verdict.Assessment) {
	asked := f.asked()
	if len(f.required) == 0 {
		result.Coverage = slices.DeleteFunc(result.Coverage, func(c verdict.Coverage) bool { return !asked.Has(c.Key.Account, c.AccountName, c.Key.Name) })
	}
}

// noArguments does not quote the argument, which may be a secret whose flag was left off.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments; give servers with --server (see '%[1]s --help')", cmd.CommandPath())
	}
	return nil
}

func flagError(cmd *cobra.Command, err error) error {
	// A one-dash typo such as -password=x is quoted whole.
	if text, _, found := strings.Cut(err.Error(), " in -"); found {
		err = errors.New(text)
	}
	return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
}
