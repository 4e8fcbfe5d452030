package report_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/nagios"
)

func link(name string, state verdict.State, severity verdict.Severity) verdict.Verdict {
	v := verdict.Verdict{State: state, Severity: severity, RPO: snapshot.Known(time.Duration(0))}
	v.Key.Copy.Name, v.Key.Origin, v.Key.Kind = name, name, snapshot.Mirror
	if severity != verdict.OK {
		v.Cause, v.Evidence, v.Next = verdict.OriginNotVisible, []string{name}, name
	}
	return v
}

func text(t *testing.T, a *verdict.Assessment, style report.Style) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, report.Write(&out, a, style))
	return out.String()
}

func FuzzAnyNameFitsAndIsHarmless(f *testing.F) {
	for _, seed := range []string{strings.Repeat("long", 60), strings.Repeat("注文", 60), "\x1b[2Jx\r\n", "a|b=1\nOK", "\u202eabc\u009b", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		v := link(name, verdict.FallingBehind, verdict.Critical)
		v.Behind, v.Lag = snapshot.Known[uint64](1<<62), snapshot.Known[uint64](99_999_999)
		v.RPO, v.Active = snapshot.Known(47*time.Hour), snapshot.Known(59*time.Minute)
		a := &verdict.Assessment{Links: []verdict.Verdict{v}, Targets: []snapshot.Target{{Name: name, Err: errors.New(name)}}, Notes: []string{name}}
		for line := range strings.SplitSeq(text(t, a, report.Style{}), "\n") {
			require.LessOrEqual(t, runewidth.StringWidth(line), 100, line)
			require.False(t, strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }), line)
		}

		var check strings.Builder
		require.Equal(t, 2, nagios.Write(&check, a), "a critical link beats a target that is down")
		require.Equal(t, 1, strings.Count(check.String(), "|"))
		require.Equal(t, 4, strings.Count(check.String(), "\n"))
	})
}

func TestAControlCharacterIsEncodedOnce(t *testing.T) {
	const name = "a\nb"
	a := &verdict.Assessment{
		Links:    []verdict.Verdict{link(name, verdict.Stalled, verdict.Critical)},
		Targets:  []snapshot.Target{{Name: name, Err: errors.New("refused")}, {Name: "up", Missed: []string{name}}},
		Gateways: []verdict.Gateway{{Server: &snapshot.Server{Label: "east-1"}}},
		Notes:    []string{"odd " + name},
	}
	a.Gateways[0].Name = name
	shown := text(t, a, report.Style{})
	for _, want := range []string{"a%0Ab is down: refused", "incomplete view: a%0Ab", "no gateway to a%0Ab", "odd a%0Ab", "Next: a%0Ab"} {
		require.Contains(t, shown, want)
	}
	require.NotContains(t, shown, "%25")
}

func TestTenThousandLinksAreFolded(t *testing.T) {
	a := &verdict.Assessment{}
	for i := range 10_000 {
		a.Links = append(a.Links, link(fmt.Sprint("COPY-", i), verdict.Fresh, verdict.OK))
	}
	a.Links[9000] = link("WARNED", verdict.CatchingUp, verdict.Warning)
	a.Links[9999] = link("BROKEN", verdict.Stalled, verdict.Critical)
	a.Links[9999].RPO = snapshot.Maybe[time.Duration]{}

	lines := strings.Split(text(t, a, report.Style{}), "\n")
	require.Less(t, len(lines), 22)
	require.Equal(t, "9998 of 10000 copies proven fresh; worst recovery point 0s, but unknown for 1 link", lines[0])
	require.Regexp(t, `(?s)CRITICAL.*BROKEN.*WARNING.*WARNED.*\n9998 fresh links are not listed`, strings.Join(lines, "\n"))
	require.Equal(t, 2*9998, strings.Count(text(t, a, report.Style{All: true}), "COPY-"))

	require.Contains(t, text(t, a, report.Style{Colour: true}), "\x1b[1;31mstalled")
	inPlace := text(t, a, report.Style{All: true, InPlace: true, Columns: 80, Rows: 24})
	require.Less(t, strings.Count(inPlace, "\n"), 24, "scrolling would hide the summary")
}

func TestRowsAddOnlyWhatTellsThemApart(t *testing.T) {
	a := &verdict.Assessment{}
	for _, key := range [][4]string{
		{"A", "ALL", "$JS.eu.API", ""}, {"A", "ALL", "us.API", "o.x"}, {"A", "ALL", "us.API", "o.y"}, {"B", "ALL", "$JS.eu.API", "o.x"},
	} {
		v := link("O", verdict.Fresh, verdict.OK)
		v.Key.Copy.Account, v.Key.Copy.Name, v.Key.API, v.Key.Filter = key[0], key[1], key[2], key[3]
		v.OriginSite, _ = snapshot.DomainOf(v.Key.API)
		a.Links = append(a.Links, v)
	}
	require.Regexp(t, `\nO@eu +-> A/ALL .*\nO \[o.x\] +-> A/ALL .*\nO \[o.y\] +-> A/ALL .*\nO@eu +-> B/ALL `, text(t, a, report.Style{}))
}

func cut(name string, behind uint64, rpo time.Duration) verdict.Verdict {
	v := link(name, verdict.Disconnected, verdict.Critical)
	v.Key.Copy.Cluster, v.OriginSite, v.Behind, v.RPO = "dr", "primary", snapshot.Known(behind), snapshot.Known(rpo)
	v.Cause, v.Reason, v.Next = verdict.LeafDown, "The leaf is down.", "Check the network."
	return v
}

func TestOneCutIsToldOnce(t *testing.T) {
	a := &verdict.Assessment{Links: []verdict.Verdict{cut("A", 5, 2*time.Second), cut("B", 70, 41*time.Second), link("C", verdict.Fresh, verdict.OK)}}
	a.Links[0].BehindIs, a.Links[0].Details = verdict.AtMost, []string{"It has copied its origin up to sequence 7."}
	a.Links[2].Key.Copy.Cluster, a.Links[2].OriginSite, a.Links[2].HistoryGap = "primary", "dr", snapshot.Known[uint64](900)
	require.Equal(t, `1 of 3 copies proven fresh; worst recovery point at most 41s

CRITICAL leaf_down: 2 links
  The leaf is down. At risk: at most 75 messages, from at most 41s of writes.
  Next: Check the network.

ORIGIN (primary)    COPY (dr)  STATE         BEHIND     RPO  LAG  ACTIVE
B                -> B          disconnected      70   <=41s    ?       ?
A                -> A          disconnected     <=5  <=2.0s    ?       ?
  A -> A: It has copied its origin up to sequence 7.

OK: 1 link is fresh
ORIGIN (dr)    COPY (primary)  STATE  BEHIND  RPO  LAG  ACTIVE
C           -> C               fresh       ?   0s    ?       ?

Copies that lack older messages:
  C (primary), mirroring C (dr) lacks the origin's oldest 900 messages
`, text(t, a, report.Style{}))
}

func check(a *verdict.Assessment) (code int, firstLine string) {
	var out strings.Builder
	code = nagios.Write(&out, a)
	firstLine, _, _ = strings.Cut(out.String(), "\n")
	return code, firstLine
}

func TestCheckNamesTheLinkWithTheMostEvidence(t *testing.T) {
	a := &verdict.Assessment{Links: []verdict.Verdict{link("UNPROVEN", verdict.Unverified, verdict.Unknown), link("STUCK", verdict.Stalled, verdict.Unknown)}}
	a.Links[0].RPO = snapshot.Maybe[time.Duration]{}
	_, line := check(a)
	require.Contains(t, line, "UNKNOWN - STUCK is stalled (origin_not_visible), and 1 other link is not ok;")
}

func TestAPartOfTheLinksGivesNoZero(t *testing.T) {
	a := &verdict.Assessment{Links: []verdict.Verdict{link("A", verdict.Fresh, verdict.OK)}, Targets: []snapshot.Target{{Name: "t", Err: errors.New("refused")}}}
	code, line := check(a)
	require.Equal(t, 3, code)
	require.Contains(t, line, " rpo=U;")
	var document strings.Builder
	require.NoError(t, report.WriteJSON(&document, a, false))
	require.NotContains(t, document.String(), "worst_rpo_seconds")

	a.SelectionInView = true
	code, line = check(a)
	require.Zero(t, code)
	require.Contains(t, line, " rpo=0.000s;")
}

func TestNoLinkSaysWhereToLook(t *testing.T) {
	a := &verdict.Assessment{Targets: []snapshot.Target{{Name: "t", Complete: true}}}
	_, line := check(a)
	require.Contains(t, line, "lives at its copy's site")
	require.Contains(t, text(t, a, report.Style{}), "lives at its copy's site")
}
