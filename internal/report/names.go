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
}

type pulled struct {
	copied          snapshot.StreamKey
	name, site, api string
}

func newNamer(links []*verdict.Verdict) namer {
	n := namer{bySite: map[pulled]int{}, byAPI: map[pulled]int{}}
	accounts := map[snapshot.Site]string{}
	for _, v := range links {
		if other, found := accounts[v.Key.Copy.Site]; found && other != v.Key.Copy.Account {
			n.manyAccounts = true
		}
		accounts[v.Key.Copy.Site] = v.Key.Copy.Account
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
