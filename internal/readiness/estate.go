package readiness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// estate is an assessment as seen from the site that would carry on.
type estate struct {
	*verdict.Assessment
	name string
	// sites has those in view that go by the name. A domain can span clusters.
	sites map[snapshot.Site]bool
	// linksOf has each copy's links, and linksFrom those that pull from each origin.
	linksOf, linksFrom map[snapshot.StreamKey][]*verdict.Verdict
	// lost has the sites that hold the origins which are asked about.
	lost map[snapshot.Site]bool
	// untraced has the origin's name of each link at the site whose origin is not found.
	untraced map[string]bool
	// listeners has the streams that take subjects, by their account and JetStream.
	listeners map[snapshot.Scope][]*verdict.Stream
}

func sitesInView(a *verdict.Assessment) map[snapshot.Site]bool {
	sites := map[snapshot.Site]bool{}
	for _, server := range a.Servers {
		sites[server.Site] = sites[server.Site] || server.JetStream
	}
	for _, listing := range a.Inventory.Listings {
		sites[listing.From.Site] = true
		for _, scope := range listing.Scopes {
			sites[scope.Site] = true
		}
	}
	return sites
}

func siteNames(a *verdict.Assessment) (names []string) {
	for site, hasJetStream := range sitesInView(a) {
		if hasJetStream {
			names = append(names, site.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func newEstate(a *verdict.Assessment, name string) *estate {
	e := &estate{
		Assessment: a, name: name, sites: map[snapshot.Site]bool{}, linksOf: map[snapshot.StreamKey][]*verdict.Verdict{},
		linksFrom: map[snapshot.StreamKey][]*verdict.Verdict{}, lost: map[snapshot.Site]bool{},
		untraced: map[string]bool{}, listeners: map[snapshot.Scope][]*verdict.Stream{},
	}
	for site, hasJetStream := range sitesInView(a) {
		if hasJetStream && name != "" && (site.Domain == name || site.Cluster == name) {
			e.sites[site] = true
		}
	}
	for i := range a.Links {
		link := &a.Links[i]
		e.linksOf[link.Key.Copy] = append(e.linksOf[link.Key.Copy], link)
		if link.Origin != nil {
			e.linksFrom[*link.Origin] = append(e.linksFrom[*link.Origin], link)
		} else if e.sites[link.Key.Copy.Site] {
			e.untraced[link.Key.Origin] = true
		}
	}
	for _, stream := range a.Inventory.Streams {
		if stream.Config != nil && len(stream.Config.Subjects) > 0 {
			e.listeners[homeOf(stream)] = append(e.listeners[homeOf(stream)], stream)
		}
	}
	return e
}

// homeOf is where no two streams may take the same subject.
func homeOf(stream *verdict.Stream) snapshot.Scope {
	return snapshot.Scope{Site: stream.JetStream, Account: stream.Key.Account}
}

func noCopy(e *estate, p *pair) Finding {
	finding := Finding{
		Check: NoCopy, Severity: verdict.Critical, Detail: "it has no copy at " + e.name,
		Next: "Mirror it there, or name it in require_copy_except.",
	}
	if e.untraced[p.origin.Key.Name] {
		finding.Severity, finding.Next = verdict.Unknown, "Say where that link's origin is, in an `origin` block."
		finding.Detail = "it has no known copy at " + e.name + ", though a mirror or source there pulls from some stream of that name"
	} else if !e.siteListed() {
		finding.Severity, finding.Next = verdict.Unknown, "Add every server of "+e.name+"."
		finding.Detail = "it has no copy in view at " + e.name + ", which was not read in full"
	}
	return finding
}

// siteListed errs towards false where targets are short of something.
func (e *estate) siteListed() bool {
	servers := e.serversHere()
	if len(servers) == 0 {
		return !slices.ContainsFunc(e.Targets, func(t snapshot.Target) bool { return !t.Complete })
	}
	return !slices.ContainsFunc(servers, func(s *snapshot.Server) bool { return !s.StreamsListed || s.Routed >= len(servers) }) &&
		(len(servers) > 1 || servers[0].MetaSize <= 1 || len(servers[0].GatewayNames) > 0)
}

func (e *estate) serversHere() []*snapshot.Server {
	return slices.DeleteFunc(slices.Clone(e.Servers), func(s *snapshot.Server) bool { return !e.sites[s.Site] || !s.JetStream })
}

// unlisted finds the reasons why a stream that needs a copy may not be among the pairs.
func (e *estate) unlisted(pairs []*pair, asked *Question) (findings []Finding) {
	unknown := func(detail, next string) {
		findings = append(findings, Finding{Check: NoCopy, Severity: verdict.Unknown, Detail: detail, Next: next})
	}
	var problems, accounts, streams, domains []string
	for _, target := range e.Targets {
		problems = append(problems, target.Problems()...)
	}
	if len(problems) > 0 {
		detail := "streams may be out of view: " + problems[0]
		if len(problems) > 1 {
			detail += fmt.Sprintf(" (and %d more such problems)", len(problems)-1)
		}
		unknown(detail, "`natslag report` lists what was not read.")
	}
	inView, unseen := sitesInView(e.Assessment), map[string]bool{}
	for _, p := range pairs {
		if site := p.origin.Key.Site; len(problems) == 0 && !inView[site] && p.origin.Config != nil && !unseen[site.Name()] {
			unseen[site.Name()] = true
			unknown(site.Name()+" is out of view, and may have streams that are not remembered", "With require_copy, a collector also remembers the streams that have no copy.")
		}
		accounts, streams = append(accounts, p.origin.Key.Account, p.origin.AccountName), append(streams, p.origin.Key.Name)
		domains = append(domains, p.origin.Key.Domain)
	}
	for _, pattern := range slices.Concat(asked.Origins.Accounts.Include.Unmatched(accounts), asked.Origins.Streams.Include.Unmatched(streams), asked.Domains.Include.Unmatched(domains)) {
		unknown("no origin at another site matches "+pattern, "Here --stream, --account and --domain select origins, not copies.")
	}
	for _, demand := range e.Coverage {
		if absent := demand.Key.Scope == (snapshot.Scope{}); absent && asked.Origins.HasStream(demand.Key.Name) && !slices.Contains(streams, demand.Key.Name) {
			findings = append(findings, Finding{
				Check: NoCopy, Severity: demand.Severity, Origin: &verdict.Stream{Key: demand.Key}, Detail: "it " + demand.Problem, Next: "Check the name.",
			})
		}
	}
	if len(pairs) == 0 && len(findings) == 0 {
		unknown("no stream at another site is in view", "Add the servers of the sites that "+e.name+" would stand in for.")
	}
	return findings
}

// accountsRead says so if account users are all that shows some site.
func (e *estate) accountsRead() []string {
	monitored := map[snapshot.Site]bool{}
	for _, server := range e.Servers {
		monitored[server.Site] = true
	}
	var names []string
	for _, listing := range e.Inventory.Listings {
		if !monitored[listing.From.Site] {
			names = append(names, cmp.Or(listing.AccountName, listing.From.Account)+" at "+listing.From.Name())
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return nil
	}
	return []string{"An account user sees only its own account, so this covers only " + words.List(slices.Compact(names)) + "."}
}
