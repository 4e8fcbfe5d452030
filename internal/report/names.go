package report

import (
	"cmp"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// namer adds to a stream's name only what tells it from others at the same site.
type namer struct {
	// manyAccounts is true if the links are not all in one.
	manyAccounts bool
	// A copy can pull from one name at several sites, through several prefixes, or with several filters.
	bySite, byAPI map[pulled]int
	// Every edge has streams of the same names. These have the sites of each name.
	originSites, copySites sitesByName
}

type pulled struct {
	copied          snapshot.StreamKey
	name, site, api string
}

func newNamer(links []*verdict.Verdict) namer {
	n := namer{bySite: map[pulled]int{}, byAPI: map[pulled]int{}, originSites: sitesByName{}, copySites: sitesByName{}}
	accounts := map[snapshot.Site]string{}
	for _, v := range links {
		if other, found := accounts[v.Key.Copy.Site]; found && other != v.Key.Copy.Account {
			n.manyAccounts = true
		}
		accounts[v.Key.Copy.Site] = v.Key.Copy.Account
		n.originSites.add(v.Key.Origin, v.OriginSite)
		n.copySites.add(v.Key.Copy.Name, v.Key.Copy.Site.Name())
		n.bySite[pulled{v.Key.Copy, v.Key.Origin, v.OriginSite, ""}]++
		n.byAPI[pulled{v.Key.Copy, v.Key.Origin, v.OriginSite, v.Key.API}]++
	}
	return n
}

func (n namer) copy(v *verdict.Verdict) string {
	if n.manyAccounts {
		return cmp.Or(v.AccountName, v.Key.Copy.Account) + "/" + v.Key.Copy.Name
	}
	return v.Key.Copy.Name
}

func (n namer) origin(v *verdict.Verdict) string {
	name, alike := v.Key.Origin, n.byAPI[pulled{v.Key.Copy, v.Key.Origin, v.OriginSite, v.Key.API}]
	if v.Key.API != "" && n.bySite[pulled{v.Key.Copy, v.Key.Origin, v.OriginSite, ""}] > alike {
		name += " via " + v.Key.API
	}
	if v.Key.Filter != "" && alike > 1 {
		name += " [" + words.Clip(v.Key.Filter, maxFilterLength) + "]"
	}
	return name
}

// link is for a sentence, which has no column to name the sites.
func (n namer) link(v *verdict.Verdict) string {
	return n.origin(v) + n.originSites.suffix(v.Key.Origin, v.OriginSite) + " -> " + n.copy(v) + n.copySites.suffix(v.Key.Copy.Name, v.Key.Copy.Site.Name())
}

// ShortName calls a link by its copy, and a source by its origin too. It adds the site where other links have the same names.
func ShortName(v *verdict.Verdict, among []*verdict.Verdict) string {
	n := newNamer(among)
	name := v.Key.Copy.Name + n.copySites.suffix(v.Key.Copy.Name, v.Key.Copy.Site.Name())
	if v.Key.Kind == snapshot.Source {
		name += " from " + v.Key.Origin + n.originSites.suffix(v.Key.Origin, v.OriginSite)
	}
	return name
}

type sitesByName map[string]map[string]bool

func (s sitesByName) add(name, site string) {
	if s[name] == nil {
		s[name] = map[string]bool{}
	}
	s[name][site] = true
}

// suffix is empty for a name that only one site has.
func (s sitesByName) suffix(name, site string) string {
	if len(s[name]) < 2 || site == "" {
		return ""
	}
	return "@" + site
}
