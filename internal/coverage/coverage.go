// Package coverage judges streams where freshness judges links: those that must have a copy, and
// mirrors that were promoted.
package coverage

import (
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// Policy says which streams are judged.
type Policy struct {
	// Requires picks the streams that must have a copy. It is nil if none must.
	Requires func(name string) bool
	// Exempt picks those that need none.
	Exempt func(name string) bool
	// Named must exist, too.
	Named []string
	// Reported picks the promotions, and the streams whose number of sources is checked. It is nil for all.
	Reported func(account, accountName, stream string) bool
}

// Streams remembers those that have a demand on them, since a site can go out of view.
type Streams map[snapshot.StreamKey]*topology.Remembered

// NeedsCopy reports whether the stream has messages of its own, and the user has not let it off. Without
// require_copy, a failover needs every such stream.
func (p *Policy) NeedsCopy(name string, config *snapshot.Config) bool {
	if config.OnlyCopies() {
		return false
	}
	if p.Requires != nil {
		return p.Requires(name)
	}
	return p.Exempt == nil || !p.Exempt(name)
}

func (p *Policy) requiresCopy(name string, config *snapshot.Config) bool {
	return p.Requires != nil && p.NeedsCopy(name, config)
}

func (p *Policy) reports(key snapshot.StreamKey, accountName string) bool {
	return p.Reported == nil || p.Reported(key.Account, accountName, key.Name)
}

func (p *Policy) boundsSources(key snapshot.StreamKey, accountName string, config *snapshot.Config) bool {
	return config.BoundsSources() && p.reports(key, accountName)
}

func (p *Policy) demands(key snapshot.StreamKey, accountName string, config *snapshot.Config) bool {
	return p.requiresCopy(key.Name, config) || p.boundsSources(key, accountName, config)
}

// Follow takes in a snapshot, and gives the streams to judge.
func (s Streams) Follow(snap *snapshot.Snapshot, finder *topology.Finder, policy *Policy) (reported []*topology.Remembered) {
	for _, stream := range snap.Streams {
		key := stream.Key
		if stream.Config == nil {
			continue
		}
		// A follower's config may be out of date, but is better than none.
		if stream.Role != snapshot.Leader && s[key] != nil {
			continue
		}
		if !policy.demands(key, stream.AccountName, stream.Config) {
			delete(s, key)
			continue
		}
		if s[key] == nil {
			s[key] = new(topology.Remember(stream))
		}
		s[key].Config, s[key].Created = stream.Config, stream.Created
	}
	for key, known := range s {
		// One that has moved was added above, under its new key.
		moved := finder.MovedTo(known) != nil
		fate := finder.Review(known, snap.Streams.Find(key), policy.demands(key, known.AccountName, known.Config))
		if moved || fate.Forgotten() {
			delete(s, key)
		} else if fate == topology.Reported {
			reported = append(reported, known)
		}
	}
	return reported
}

// Judge gives one verdict for each stream, sorted. It takes every link, selected or not.
func Judge(streams []*topology.Remembered, targets []snapshot.Target, policy *Policy, links []verdict.Verdict) []verdict.Coverage {
	if len(streams) == 0 && len(policy.Named) == 0 {
		return nil
	}
	known := standingOf(links)
	partial := slices.ContainsFunc(targets, func(t snapshot.Target) bool { return !t.Complete })
	all := make([]verdict.Coverage, 0, len(streams))
	found := map[string]bool{}
	for _, stream := range streams {
		key := stream.Key
		v := verdict.Coverage{Key: key, AccountName: stream.AccountName, Copies: known.copies[key], Sources: snapshot.Known(countSources(stream.Config))}
		if policy.requiresCopy(key.Name, stream.Config) {
			found[key.Name] = true
			judgeCopies(&v, partial, known.untraced[key.Name])
		}
		if policy.boundsSources(key, stream.AccountName, stream.Config) {
			judgeSources(&v, stream.Config)
		}
		all = append(all, v)
	}
	for _, name := range policy.Named {
		if found[name] {
			continue
		}
		found[name] = true
		if link := known.standIns[name]; link != nil {
			// After a failover the name belongs to a mirror of the stream that took over, so two sites have the messages.
			all = append(all, verdict.Coverage{Key: link.Key.Copy, AccountName: link.AccountName, Copies: 1, Sources: snapshot.Known(0)})
		} else {
			all = append(all, judgeAbsent(name, partial, known.untraced[name]))
		}
	}
	slices.SortFunc(all, func(a, b verdict.Coverage) int { return a.Key.Compare(&b.Key) })
	return all
}

func countSources(config *snapshot.Config) int {
	if len(config.Links) == 1 && config.Links[0].ID.Kind == snapshot.Mirror {
		return 0
	}
	return len(config.Links)
}

func judgeCopies(v *verdict.Coverage, partial, untraced bool) {
	switch {
	case v.Copies > 0:
	case untraced:
		v.Severity, v.Problem = verdict.Unknown, "has no known copy at another site, though a link that is not traced names it"
	case partial:
		v.Severity, v.Problem = verdict.Unknown, "has no copy at another site in view, and the view is incomplete"
	default:
		v.Severity, v.Problem = verdict.Critical, "has no copy at another site"
	}
}

func judgeSources(v *verdict.Coverage, config *snapshot.Config) {
	has := "has " + words.Count(v.Sources.Value, "source", "sources")
	if v.Sources.Value < config.MinSources {
		v.Severity, v.Problem = verdict.Critical, fmt.Sprintf("%s, and its min-sources is %d", has, config.MinSources)
	} else if config.MaxSources > 0 && v.Sources.Value > config.MaxSources {
		v.Severity, v.Problem = verdict.Critical, fmt.Sprintf("%s, and its max-sources is %d", has, config.MaxSources)
	}
}

func judgeAbsent(name string, partial, untraced bool) verdict.Coverage {
	v := verdict.Coverage{Key: snapshot.StreamKey{Name: name}, Severity: verdict.Critical, Problem: "is named in require_copy, and no stream but a copy has that name"}
	if partial || untraced {
		v.Severity, v.Problem = verdict.Unknown, "is named in require_copy, and is not in view"
	}
	return v
}
