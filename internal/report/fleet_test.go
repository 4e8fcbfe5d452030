package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// shops has a link up and a link down for each of forty. change may break a shop's pair.
func shops(change func(number int, shop *verdict.Domain, link *verdict.Verdict)) *verdict.Assessment {
	at := func(domain, name string) snapshot.StreamKey {
		return snapshot.StreamKey{Scope: snapshot.Scope{Site: snapshot.Site{Domain: domain, Cluster: domain}, Account: "APP"}, Name: name}
	}
	a := &verdict.Assessment{Domains: []verdict.Domain{{Name: "hub", Up: snapshot.Known(true)}}, HistoryAge: snapshot.Known(time.Second)}
	for number := range 40 {
		shop := verdict.Domain{Name: fmt.Sprintf("shop%02d", number), Up: snapshot.Known(true)}
		for _, v := range []verdict.Verdict{
			{Key: snapshot.LinkKey{Copy: at("hub", "AGG"), LinkID: snapshot.LinkID{Kind: snapshot.Source, Origin: "EVENTS"}}, OriginDomain: shop.Name},
			{Key: snapshot.LinkKey{Copy: at(shop.Name, "CONFIG"), LinkID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: "CONFIG"}}, OriginDomain: "hub"},
		} {
			v.OriginSite, v.RPO = v.OriginDomain, snapshot.Known[time.Duration](0)
			change(number, &shop, &v)
			a.Links = append(a.Links, v)
		}
		a.Domains = append(a.Domains, shop)
	}
	a.Domains = verdict.SumUp(a.Domains, a.Links)
	return a
}

func putAway(shop *verdict.Domain, v *verdict.Verdict, severity verdict.Severity) {
	shop.Up, shop.Offline = snapshot.Known(false), time.Hour
	v.State, v.Severity, v.Cause, v.RPO = verdict.Disconnected, severity, verdict.DomainOffline, snapshot.Known(time.Hour)
	v.Reason, v.Next = "Domain "+shop.Name+" does not answer.", "Check that its server is on, and that it can reach its hub. If it may sleep, give it an offline_for."
}

func TestAFleetsReportIsAboutEdges(t *testing.T) {
	a := shops(func(number int, shop *verdict.Domain, v *verdict.Verdict) {
		switch {
		case number < 5:
			putAway(shop, v, verdict.OK)
		case number == 5:
			putAway(shop, v, verdict.Critical)
		case number == 6 && v.Key.Kind == snapshot.Mirror:
			v.State, v.Severity, v.Cause, v.Reason, v.Next = verdict.Stalled, verdict.Warning, verdict.CopyFull, "The copy is full.", "Raise its limit."
		}
	})
	var out strings.Builder
	require.NoError(t, report.Write(&out, a, report.Style{}))
	require.Equal(t, `33 of 40 edges fresh, 6 away (5 within offline_for), 1 in trouble
33 of 41 copies proven fresh (67 of 80 links); worst recovery point at most 1h00m
With the history that a collector saved 1.0s before this run.

DOMAIN  SEVERITY  STATE         CAUSE            AWAY  FRESH      RPO  HEADROOM
shop05  critical  disconnected  domain_offline  1h00m    0/2  <=1h00m         -
shop06  warning   stalled       copy_full           -    1/2       0s         -

domain_offline, as in EVENTS@shop05 -> AGG: Domain shop05 does not answer. Next: Check that its
  server is on, and that it can reach its hub. If it may sleep, give it an offline_for.
copy_full, as in CONFIG -> CONFIG@shop06: The copy is full. Next: Raise its limit.
Away within offline_for: shop00, shop01, shop02 and 2 more.
--domain NAME shows one edge's links, and --all every link.
`, out.String())
}

func TestAnEdgeThatHasOverstayedLeavesNoZeroInTheHeadline(t *testing.T) {
	a := shops(func(number int, shop *verdict.Domain, v *verdict.Verdict) {
		if number == 0 {
			putAway(shop, v, verdict.Critical)
		}
	})
	var out strings.Builder
	require.NoError(t, report.Write(&out, a, report.Style{}))
	require.Regexp(t, "^39 of 40 edges fresh, 1 away\n", out.String())
}

func TestAFleetsReportFitsAScreenHoweverManyAreAway(t *testing.T) {
	for _, away := range []int{10, 40} {
		a := shops(func(number int, shop *verdict.Domain, v *verdict.Verdict) {
			if number < away {
				putAway(shop, v, verdict.Critical)
			}
		})
		var short, all strings.Builder
		require.NoError(t, report.Write(&short, a, report.Style{}))
		require.LessOrEqual(t, strings.Count(short.String(), "\n"), 24)
		require.NoError(t, report.Write(&all, a, report.Style{All: true}))
		require.Contains(t, all.String(), fmt.Sprintf("\nshop%02d  critical", away-1))
	}
}
