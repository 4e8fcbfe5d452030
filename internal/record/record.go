// Package record is what a state file holds, in version 2. The types are the format, and the judge
// has its own, so that either can change alone. A key may be added; none may be renamed or removed.
//
// docs/history.md describes the records for people.
package record

import "slices"

// Line is one line of the file, and has one of its fields. A reader passes over a kind or a key that it does not know.
type Line struct {
	// Site begins a History. The lines up to the next are filed under it.
	Site *Site `json:"site,omitzero"`

	Clock       *ServerClock `json:"clock,omitzero"`
	Connections *Connections `json:"connections,omitzero"`
	Join        *Join        `json:"join,omitzero"`
	Domain      *Domain      `json:"domain,omitzero"`
	// A Link comes after its Origin and its Copy.
	Origin    *Origin    `json:"origin,omitzero"`
	Copy      *Stream    `json:"copy,omitzero"`
	Link      *Link      `json:"link,omitzero"`
	Required  *Stream    `json:"required,omitzero"`
	Promotion *Promotion `json:"promotion,omitzero"`
}

// History is all that one collector knew of one site. It has the origins of the site's copies too,
// wherever those are, so that it is whole without any other.
type History struct {
	Site  Site
	Lines []Line
}

// All yields the lines as they are in a file.
func (h *History) All(yield func(Line) bool) {
	if !yield(Line{Site: &h.Site}) {
		return
	}
	for _, line := range h.Lines {
		if !yield(line) {
			return
		}
	}
}

// Streams lists every stream that the history has, at its site or another.
func (h *History) Streams() (streams []*Stream) {
	for _, line := range h.Lines {
		switch {
		case line.Origin != nil:
			streams = append(streams, &line.Origin.Stream)
		case line.Copy != nil:
			streams = append(streams, line.Copy)
		case line.Required != nil:
			streams = append(streams, line.Required)
		case line.Promotion != nil:
			streams = append(streams, &line.Promotion.Promoted.Stream)
		}
	}
	return streams
}

// ShownBy reports whether a target of that name has shown the site.
func (h *History) ShownBy(target string) bool {
	return slices.ContainsFunc(h.Site.Targets, func(t Target) bool { return t.Name == target })
}

// Site says what a History is about.
type Site struct {
	Place
	// Saved is when a collector last had the site in its memory.
	Saved   Time     `json:"saved"`
	Targets []Target `json:"targets,omitempty"`
}

// Place is a cluster, or a standalone server, in its JetStream domain.
type Place struct {
	Domain  string `json:"domain,omitzero"`
	Cluster string `json:"cluster"`
}

// Target is one that has shown the site.
type Target struct {
	Name  string `json:"name"`
	Shown Time   `json:"shown"`
}

// ServerClock is the last reading of a server's clock, by which a later run checks how long ago that was.
type ServerClock struct {
	Server string `json:"server"`
	Clock
}

// Clock says that a server's clock showed Now between two times of the collector's.
type Clock struct {
	Asked    Time  `json:"asked"`
	Answered Time  `json:"answered"`
	Now      Stamp `json:"now,omitzero"`
}

// Connections are the gateways and leafs that a server is expected to have.
type Connections struct {
	Server   string    `json:"server"`
	Seen     Time      `json:"seen"`
	Gateways []Gateway `json:"gateways,omitempty"`
	Leafs    []Leaf    `json:"leafs,omitempty"`
}

// Gateway is a server's connection with another cluster.
type Gateway struct {
	Cluster   string `json:"cluster"`
	DownSince Time   `json:"down_since,omitzero"`
}

// Leaf is a server's connections with one remote, for one account.
type Leaf struct {
	Account string `json:"account"`
	Remote  string `json:"remote"`
	// Far is the site at the other end, if that was ever in view.
	Far *Place `json:"far,omitzero"`
	// Expected is when it was last connected or configured.
	Expected     Time `json:"expected"`
	WasConnected bool `json:"was_connected,omitzero"`
	DownSince    Time `json:"down_since,omitzero"`
}

// Join is a way from the site to another, which a cut would hide.
type Join struct {
	By JoinKind `json:"by"`
	// Account is at this site, and ToAccount at the other. Only a prefix has all three.
	Account   string `json:"account,omitzero"`
	API       string `json:"api,omitzero"`
	To        Place  `json:"to"`
	ToAccount string `json:"to_account,omitzero"`
	Seen      Time   `json:"seen"`
}

// Domain is the site's own, or one that its links pull from.
type Domain struct {
	Name string `json:"name"`
	// Seen is when it was last read, and Missed when a gather first failed to after that.
	Seen   Time `json:"seen,omitzero"`
	Missed Time `json:"missed,omitzero"`
	// It went away after Up, and by AwaySince.
	Up        Time `json:"up,omitzero"`
	AwaySince Time `json:"away_since,omitzero"`
	// RetriedBy is when its links will have tried again, after its latest return.
	RetriedBy Time `json:"retried_by,omitzero"`
}
