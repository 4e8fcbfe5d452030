package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Domain is a JetStream domain that is read, followed, or named by a link.
type Domain struct {
	Name string
	// Up is not known where neither the domain nor the other end of any of its links is in view.
	Up snapshot.Maybe[bool]
	// Offline is the least time for which it has been away.
	Offline time.Duration
	// MayHideCopies is true for one that is away, and that would have been read if it had ever been up.
	MayHideCopies bool

	// These sum up the links that have an end in it. RPO is known only if each of theirs is.
	Links, Fresh  int
	Severity      Severity
	RPO, Headroom snapshot.Maybe[time.Duration]
}

// Away reports whether the domain is known not to answer.
func (d *Domain) Away() bool { return d.Up == snapshot.Known(false) }

// Absence says that one end of a link is in a domain that is away.
type Absence struct {
	Domain string
	// For is the least time for which it has been away, and Allowed its offline_for.
	For, Allowed time.Duration
}

// Domains lists those at the link's ends that have a name.
func (v *Verdict) Domains() []string {
	return Ends(v.Key.Copy.Domain, v.OriginDomain)
}

// Ends lists the domains of a link's copy and origin, each once, and leaves out one with no name.
func Ends(copied, origin string) []string {
	return slices.DeleteFunc(slices.Compact([]string{copied, origin}), func(name string) bool { return name == "" })
}

// SumUp sorts the domains, and fills in what their links show.
func SumUp(domains []Domain, links []Verdict) []Domain {
	slices.SortFunc(domains, func(a, b Domain) int { return cmp.Compare(a.Name, b.Name) })
	byName := make(map[string]*Domain, len(domains))
	for i, d := range domains {
		domains[i] = Domain{Name: d.Name, Up: d.Up, Offline: d.Offline, MayHideCopies: d.MayHideCopies}
		if d.MayHideCopies {
			domains[i].Severity = Unknown
		}
		byName[d.Name] = &domains[i]
	}
	for i := range links {
		v := &links[i]
		if d := byName[v.Key.Copy.Domain]; d != nil {
			d.Add(v)
		}
		if d := byName[v.OriginDomain]; d != nil && v.OriginDomain != v.Key.Copy.Domain {
			d.Add(v)
		}
	}
	return domains
}

// Add counts one more link.
func (d *Domain) Add(v *Verdict) {
	allDated := d.Links == 0 || d.RPO.Known
	d.RPO = snapshot.Maybe[time.Duration]{Value: max(d.RPO.Value, v.RPO.Value), Known: allDated && v.RPO.Known}
	d.Links, d.Severity = d.Links+1, max(d.Severity, v.Severity)
	if v.State == Fresh {
		d.Fresh++
	}
	if v.Headroom.Known {
		d.Headroom = snapshot.Known(min(v.Headroom.Value, d.Headroom.Or(v.Headroom).Value))
	}
}

// knowsBetter chooses between two judges' words on one domain. One that reaches it outranks one that does not.
func (d Domain) knowsBetter(other Domain) bool {
	if d.Up.Value != other.Up.Value {
		return d.Up.Value
	}
	return d.Up.Known && !other.Up.Known
}
