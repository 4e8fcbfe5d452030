// Package snapshot holds what one gather saw, and what it could not see.
//
// An Instant is the collector's own time, and a Stamp is a server's. Only a Clock relates the two.
package snapshot

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// Maybe is a value that may be unknown. The zero Maybe is unknown.
type Maybe[T any] struct {
	Value T
	Known bool
}

// Known wraps a value that is known.
func Known[T any](value T) Maybe[T] { return Maybe[T]{Value: value, Known: true} }

// Or gives other if the value is unknown.
func (m Maybe[T]) Or(other Maybe[T]) Maybe[T] {
	if m.Known {
		return m
	}
	return other
}

// Snapshot is the merged result of reading every target once.
type Snapshot struct {
	// Time is the wall clock's reading at Began, for the points. No verdict rests on it.
	Time  time.Time
	Began Instant
	// UnsureBefore is set after a restart, until a server's clock has shown how long the collector was
	// away. The age of anything before it is not known.
	UnsureBefore Instant
	Targets      []Target
	Servers      []*Server
	Streams      Streams
	Listings     []Listing
	// Unloaded has the streams that exist, and that their server failed to load.
	Unloaded map[StreamKey]*Server
	// ShortOfServers has one member of each meta group that has servers out of view.
	ShortOfServers []*Server
	// AccountNames has the name of each account that is known by a key, as in operator mode.
	AccountNames map[string]string
	// Imports has an entry for each account whose imports are known.
	Imports map[Scope][]Import
	// Asked has each domain that a target asked for through its prefix, once for each such target.
	Asked []AskedDomain
	// Notes are warnings for the operator. They hold no secret.
	Notes []string
}

// AccountName is what people call an account. That is its ID if no target shows a name.
func (s *Snapshot) AccountName(id string) string { return cmp.Or(s.AccountNames[id], id) }

// WallTime is for showing an Instant to people.
func (s *Snapshot) WallTime(at Instant) time.Time {
	return s.Time.Add(time.Duration(at - s.Began)).UTC()
}

// Target is the outcome of reading one entry of `servers`.
type Target struct {
	Name string
	// OneServer is true for a monitoring port at one address, which can show no other server.
	OneServer bool
	// Err is nil when the target is up. It holds no secret.
	Err             error
	Complete        bool
	ServersSeen     Maybe[int]
	ServersExpected Maybe[int]
	Duration        time.Duration
	// Missed says why the view is not complete.
	Missed []string
	// Accounted is true if all that it lacks is in Unloaded, ShortOfServers or a listing's Silent.
	Accounted bool
	// LacksOnly has the domains of the servers that have vanished from its view, if it lacks nothing else.
	LacksOnly []string
}

// LoginError is a target's error if its server is up, and has refused the login.
type LoginError string

func (e LoginError) Error() string { return string(e) }

// SetupError is a target's error if something answers there, and the target's URL, TLS settings or permissions do not fit it.
type SetupError string

func (e SetupError) Error() string { return string(e) }

// TurnedAway reports whether the target could not be read though its server is up.
func (t *Target) TurnedAway() bool {
	return errors.As(t.Err, new(LoginError)) || errors.As(t.Err, new(SetupError))
}

// Problems says, a line for each, why the target was not read whole.
func (t *Target) Problems() []string {
	if t.TurnedAway() {
		return []string{t.Name + " cannot be read: " + t.Err.Error()}
	}
	if t.Err != nil {
		return []string{t.Name + " is down: " + t.Err.Error()}
	}
	lines := make([]string, len(t.Missed))
	for i, missed := range t.Missed {
		lines[i] = t.Name + " gives an incomplete view: " + missed
	}
	return lines
}

// AskedDomain is a JetStream domain that a working connection asked for, by follow_domains or jetstream_domain.
// One that the user may not ask for is left out.
type AskedDomain struct {
	Name, Target string
	// Answered is false for one that is not connected, or is frozen.
	Answered bool
	// Expected is true if the config or a link in view names it. Any other was only found among the leafs.
	Expected bool
}

// Site is a cluster, or a standalone server, in its JetStream domain.
type Site struct {
	Domain  string
	Cluster string
}

// Name is what people call the site. A server with no server_name has only its address for a cluster.
func (s Site) Name() string {
	if s.Domain != "" && (s.Cluster == "" || strings.Contains(s.Cluster, ":")) {
		return s.Domain
	}
	return s.Cluster
}

// Scope is one account at one site.
type Scope struct {
	Site
	Account string
}

// Listing is one account's own list of its streams, which spans every cluster of one JetStream.
type Listing struct {
	Target string
	// Followed names the domain, for a list that follow_domains brought.
	Followed string
	// From is where the target's user is connected, and API the prefix that it asked through.
	From Scope
	API  string
	// AccountName is that of the user's account, if the server tells one.
	AccountName string
	// Standalone and Promotes are as for the Server that the user is connected to.
	Standalone, Promotes bool
	// Scopes are where the listed streams are.
	Scopes   []Scope
	Complete bool
	// Silent names streams that exist and did not answer.
	Silent map[string]bool
	// Leaderless names streams that answered only that they have no leader.
	Leaderless map[string]bool
	// Unread names streams that existed at the last list, and were not asked for since no link uses them.
	Unread map[string]bool
	// Recalled is true if it rests on an earlier list, so that a new copy may be missing.
	Recalled bool
}

// Name is what a Stream's ListedBy holds. A followed domain has a list of its own, apart from its target's.
func (l *Listing) Name() string {
	if l.Followed == "" {
		return l.Target
	}
	return l.Target + " " + l.Followed
}

// Import is one subject that an account takes from another.
type Import struct {
	Service bool
	// Local is the subject in the importing account, Remote the one in Account.
	Local   string
	Remote  string
	Account string
}
