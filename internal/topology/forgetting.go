package topology

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file is the one rule for forgetting. What is remembered is reported while the config selects it
// and has a target for its site. It is deleted when a complete view shows it gone, or a day after it
// was last seen or reported, plus the time for which its domain may be away.

const forgetAfter = 24 * time.Hour

// HasExpired reports whether something that was last seen or reported then is now to be forgotten.
func HasExpired(then, now snapshot.Instant) bool { return now.Since(then) > forgetAfter }

// hasExpiredAt is HasExpired for what is at a site.
func (m *Map) hasExpiredAt(site snapshot.Site, then, now snapshot.Instant) bool {
	return HasExpired(then, now) && HasExpired(then.Add(m.offlineFor(site.Domain)), now)
}

// Remembered is a stream that is known, whether or not it is in view. Its owner says when Created and Config change.
type Remembered struct {
	Key         snapshot.StreamKey
	AccountName string
	Created     snapshot.Stamp
	// Config is nil until it is read.
	Config             *snapshot.Config
	Where              Whereabouts
	SeenAt, ReportedAt snapshot.Instant
}

// Remember begins with a stream that is in view.
func Remember(stream *snapshot.Stream) Remembered {
	return Remembered{Key: stream.Key, AccountName: stream.AccountName, Created: stream.Created}
}

// Note takes in a reading of the stream.
func (r *Remembered) Note(stream *snapshot.Stream) {
	r.Where.Note(stream)
	r.SeenAt = stream.Clock.Answered
}

// Fate is what becomes of a remembered stream in one gather.
type Fate int

// The fates.
const (
	// Reported is one that is in view, or should be.
	Reported Fate = iota
	// Unselected is the same, for one that the config does not select.
	Unselected
	// Dormant is one that nothing is looking for. It is kept, in case its target returns.
	Dormant
	// Gone is one that a complete view lacks.
	Gone
	// Expired is one that has been neither seen nor reported for a day.
	Expired
)

// Expected reports whether the stream is taken to exist.
func (f Fate) Expected() bool { return f == Reported || f == Unselected }

// Forgotten reports whether its owner must delete it.
func (f Fate) Forgotten() bool { return f == Gone || f == Expired }

// Review applies the rule to one stream, and notes in it whether it was seen and reported. stream is nil if it is out of view.
func (f *Finder) Review(r *Remembered, stream *snapshot.Stream, selected bool) Fate {
	if stream != nil {
		r.Note(stream)
	} else if f.Left(&r.Where, r.Key) {
		return Gone
	}
	expected := stream != nil || f.stillExpects(r)
	switch {
	case expected && selected:
		r.ReportedAt = f.snap.Began
		return Reported
	case f.known.hasExpiredAt(r.Key.Site, max(r.SeenAt, r.ReportedAt), f.snap.Began):
		return Expired
	case expected:
		return Unselected
	default:
		return Dormant
	}
}

// stillExpects is for a stream that is out of view.
func (f *Finder) stillExpects(r *Remembered) bool {
	switch f.sights[r.Key.Site] {
	case mayBeHidden:
		return true
	case inPlainSight:
		// Its server may have left for good, and no view can show that.
		return !f.known.hasExpiredAt(r.Key.Site, r.SeenAt, f.snap.Began)
	default:
		return false
	}
}

// MovedTo finds a stream that is out of view under another site's name: its server has another name
// or address, or it was moved to another cluster.
func (f *Finder) MovedTo(r *Remembered) (found *snapshot.Stream) {
	// A backup keeps `created` too, so one that was restored elsewhere must not stand in for a lost site.
	if f.snap.Streams.Find(r.Key) != nil || f.sights[r.Key.Site] == mayBeHidden {
		return nil
	}
	sameAccount := func(s snapshot.Scope) bool { return s.Domain == r.Key.Domain && s.Account == r.Key.Account }
	for _, stream := range f.Named(r.Key.Name, sameAccount) {
		if !stream.CreatedAt(r.Created) {
			continue
		}
		if found != nil {
			return nil
		}
		found = stream
	}
	return found
}

// sight is how well the targets show a site. The zero sight is that of a site that has no target.
type sight int

const (
	inPlainSight sight = iota + 1
	// mayBeHidden is a site with a target that is down, or whose view is incomplete.
	mayBeHidden
)

type siteTarget struct {
	site   snapshot.Site
	target string
}

// learnTargets notes which targets show each site, and gives the sites that have a target.
func (m *Map) learnTargets(snap *snapshot.Snapshot) map[snapshot.Site]sight {
	showsAServer := map[string]bool{}
	for _, server := range snap.Servers {
		m.shown[siteTarget{server.Site, server.Target}], showsAServer[server.Target] = snap.Began, true
	}
	for _, listing := range snap.Listings {
		for _, scope := range listing.Scopes {
			m.shown[siteTarget{scope.Site, listing.Target}] = snap.Began
		}
	}
	configured := make(map[string]*snapshot.Target, len(snap.Targets))
	for i := range snap.Targets {
		configured[snap.Targets[i].Name] = &snap.Targets[i]
	}

	// A followed domain is to its site what a target is, for as long as the config or a link names it.
	awaited := map[string]bool{}
	for _, asked := range snap.Asked {
		if asked.Expected && !asked.Answered {
			awaited[asked.Name] = true
		}
	}

	sights := map[snapshot.Site]sight{}
	for key, shownAt := range m.shown {
		target := configured[key.target]
		switch {
		case target != nil && target.OneServer && showsAServer[key.target] && shownAt != snap.Began:
			// The server at that address belongs to another site now.
			delete(m.shown, key)
		case target != nil && !target.Complete, awaited[key.site.Domain]:
			sights[key.site] = mayBeHidden
		case m.hasExpiredAt(key.site, shownAt, snap.Began):
			delete(m.shown, key)
		case target != nil:
			sights[key.site] = max(sights[key.site], inPlainSight)
		}
	}
	return sights
}
