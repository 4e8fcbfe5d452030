package coverage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// streamAt reads "NAME@site".
func streamAt(text string) snapshot.StreamKey {
	name, site, _ := strings.Cut(text, "@")
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: snapshot.Site{Cluster: site}}, Name: name}
}

// mirrors reads words such as "COPY@dr<ORIGIN@primary".
func mirrors(text string) (links []verdict.Verdict) {
	for word := range strings.FieldsSeq(text) {
		to, from, _ := strings.Cut(word, "<")
		origin := streamAt(from)
		links = append(links, verdict.Verdict{Key: snapshot.LinkKey{Copy: streamAt(to), LinkID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: origin.Name}}, Origin: &origin})
	}
	return links
}

func TestWhatCountsAsACopy(t *testing.T) {
	policy := &coverage.Policy{Requires: func(string) bool { return true }}
	origin := &topology.Remembered{Key: streamAt("O@a"), Config: &snapshot.Config{Subjects: []string{"o"}, Links: []snapshot.LinkConfig{{}}}}
	for links, copies := range map[string]int{
		"M@b<O@a":                 1,
		"M@a<O@a":                 0,
		"R@a<O@a M@b<R@a":         1,
		"M@b<O@a N@c<M@b":         2,
		"M@b<O@a O@a<M@b":         1,
		"R@a<O@a S@a<R@a R@a<S@a": 0,
	} {
		judged := coverage.Judge([]*topology.Remembered{origin}, nil, policy, mirrors(links))
		require.Len(t, judged, 1, links)
		assert.Equal(t, copies, judged[0].Copies, links)
		assert.Equal(t, copies == 0, judged[0].Severity == verdict.Critical, links)
	}
}

func TestANamedStreamMayBeTheMirrorOfItsSuccessor(t *testing.T) {
	policy := &coverage.Policy{Requires: func(string) bool { return true }, Named: []string{"O"}}
	for links, want := range map[string]verdict.Severity{
		"O@a<M@b": verdict.OK,
		"O@a<M@a": verdict.Critical,
		// Its origin of the same name would be judged itself, if it still existed.
		"O@b<O@a": verdict.Critical,
	} {
		assert.Equal(t, want, coverage.Judge(nil, nil, policy, mirrors(links))[0].Severity, links)
	}
}
