package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// pair is a stream elsewhere with its best copy at the site, which may be nil.
type pair struct {
	origin, copy *verdict.Stream
	chain        coverage.Chain
	// These are nil where the whole config is not known.
	originSettings, copySettings settings.Values
}

func (p *pair) link() *verdict.Verdict { return p.chain[0] }

// mirrored reports whether the copy has the origin's sequences.
func (p *pair) mirrored() bool {
	return !slices.ContainsFunc(p.chain, func(l *verdict.Verdict) bool { return l.Key.Kind != snapshot.Mirror })
}

func (p *pair) sameHistory() bool {
	return p.link().State != verdict.Diverged && p.link().Cause != verdict.HistorySuspect
}

// oneJetStream reports whether the two compete for subjects and names.
func (p *pair) oneJetStream() bool { return homeOf(p.origin) == homeOf(p.copy) }

// subjects are those that the origin's clients publish to.
func (p *pair) subjects() []string {
	if p.origin.Config == nil {
		return nil
	}
	return settings.ActiveSubjects(p.origin.Config.Subjects)
}

// bucketKind is empty for a plain stream.
func (p *pair) bucketKind() string {
	if name, ok := strings.CutPrefix(p.origin.Key.Name, "KV_"); ok && slices.Contains(p.subjects(), "$KV."+name+".>") {
		return "bucket"
	}
	if name, ok := strings.CutPrefix(p.origin.Key.Name, "OBJ_"); ok && slices.Contains(p.subjects(), "$O."+name+".M.>") {
		return "object store"
	}
	return ""
}

// rank is least for the copy that one would fail over to.
func (e *estate) rank(p *pair) []int {
	penalty := func(bad bool) int {
		if bad {
			return 1
		}
		return 0
	}
	unusable := p.origin.Config != nil && p.copy.Config != nil && len(unusableCopy(e, p)) > 0
	partial := len(partialCopy(p)) > 0
	return []int{penalty(unusable), penalty(filteredBy(p) != nil), penalty(!p.mirrored()), int(p.link().Severity), penalty(partial), len(p.chain)}
}

// pairs gives one for each stream that is asked about, and that has a copy at the site or needs one.
func (e *estate) pairs(asked *Question) (pairs []*pair) {
	best := map[snapshot.StreamKey]*pair{}
	for chain := range coverage.Copies(e.Links) {
		p := &pair{origin: e.originOf(chain), copy: e.Inventory.Streams[chain.Copy()], chain: chain}
		if !e.sites[chain.Copy().Site] || e.sites[p.origin.Key.Site] || e.onlyRelays(p) {
			continue
		}
		have := best[p.origin.Key]
		if have == nil || slices.Compare(e.rank(p), e.rank(have)) < 0 {
			best[p.origin.Key] = p
		}
	}
	for key, stream := range e.Inventory.Streams {
		if best[key] == nil && !e.sites[key.Site] && stream.NeedsCopy {
			best[key] = &pair{origin: stream}
		}
	}
	for _, p := range best {
		if asked.isAbout(p.origin) {
			p.originSettings, p.copySettings = settingsOf(p.origin), settingsOf(p.copy)
			pairs = append(pairs, p)
		}
	}
	slices.SortFunc(pairs, func(a, b *pair) int { return a.origin.Key.Compare(&b.origin.Key) })
	return pairs
}

func settingsOf(stream *verdict.Stream) settings.Values {
	if stream == nil || stream.Config == nil {
		return nil
	}
	return settings.Parse(stream.Config.Whole)
}

// originOf makes up what it must for an origin that is not found.
func (e *estate) originOf(chain coverage.Chain) *verdict.Stream {
	if key := chain.Origin(); key != nil {
		return cmp.Or(e.Inventory.Streams[*key], &verdict.Stream{Key: *key})
	}
	// The copy's account is the best guess, and lets --account select it.
	last := chain[len(chain)-1]
	scope := snapshot.Scope{Site: snapshot.Site{Domain: last.OriginSite}, Account: last.Key.Copy.Account}
	return &verdict.Stream{Key: snapshot.StreamKey{Scope: scope, Name: last.Key.Origin}, AccountName: last.AccountName}
}

// onlyRelays reports whether the streams upstream of the origin stand for it. An aggregate has sequences and consumers
// of its own, so a mirror of one stands in for the aggregate itself.
func (e *estate) onlyRelays(p *pair) bool {
	upstream := e.linksOf[p.origin.Key]
	if len(upstream) == 0 || p.origin.Config == nil || !p.origin.Config.OnlyCopies() {
		return false
	}
	return upstream[0].Key.Kind == snapshot.Mirror || !p.mirrored()
}
