// Package verdict holds the results of judging, as plain types.
package verdict

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// Assessment is all that one gather found. Hosts render it and judge nothing.
type Assessment struct {
	// Version is the collector's.
	Version  string
	Time     time.Time
	Duration time.Duration
	Targets  []snapshot.Target
	Servers  []*snapshot.Server
	Gateways []Gateway
	Leafs    []Leaf
	// Links is sorted by key.
	Links []Verdict
	// Domains is sorted by name.
	Domains []Domain
	// Coverage and Promotions are about whole streams.
	Coverage   []Coverage
	Promotions []Promotion
	// Inventory is there if the policy asks for it.
	Inventory Inventory
	// HistoryAge is how old the state file was when this run began with it.
	HistoryAge snapshot.Maybe[time.Duration]
	// HistoryMissing says why a command that only reads lacks the history that it was told to use. It must not pass then.
	HistoryMissing string
	// Changed is true if a severity, an origin's visibility or the set of links differs from the gather before.
	Changed bool
	// Events are for the log, once.
	Events []string
	// Notes are warnings that belong to no link.
	Notes []string
	// SelectionInView is true if the user selected some copies, and no target's trouble can hide one of them.
	SelectionInView bool
	// Unmatched has the patterns of the selection that match no link.
	Unmatched []string
}

// Count gives the number of links with that severity.
func (a *Assessment) Count(severity Severity) int {
	count := 0
	for i := range a.Links {
		if a.Links[i].Severity == severity {
			count++
		}
	}
	return count
}

// AnyUp reports whether any target could be read.
func (a *Assessment) AnyUp() bool {
	return slices.ContainsFunc(a.Targets, func(t snapshot.Target) bool { return t.Err == nil })
}

// Verdict is the judgement of one link.
type Verdict struct {
	Key         snapshot.LinkKey
	AccountName string
	// OriginSite and OriginDomain are empty where nothing shows them.
	OriginSite, OriginDomain string
	// Away is nil unless the domain at one end is.
	Away *Absence
	// Origin is nil until it is found, and Config until it is read.
	Origin *snapshot.StreamKey
	Config *snapshot.LinkConfig

	State    State
	Severity Severity
	Cause    Cause
	// Since is how long the link has been in trouble, or without proof.
	Since time.Duration
	// Evidence says in plain words why a link is not well, and Next what to check first.
	Evidence []string
	Next     string
	// Reason is the part of the evidence that links with one cause share. Details is the part that is this
	// link's own, and that its figures do not show.
	Reason  string
	Details []string
	// Risks leaves out one that has become the cause.
	Risks []Risk

	// The server's own figures. Reported is false when the copy's leader gave none.
	Reported  bool
	Lag       snapshot.Maybe[uint64]
	Active    snapshot.Maybe[time.Duration]
	ErrorCode int
	RaftLag   snapshot.Maybe[uint64]

	Behind   snapshot.Maybe[uint64]
	BehindIs Bound
	// BehindAtLeast stands in for Behind while the origin is out of view.
	BehindAtLeast snapshot.Maybe[uint64]
	Headroom      snapshot.Maybe[time.Duration]
	// HeadroomForecast is true where an end is out of view, so that Headroom goes by what was last seen.
	HeadroomForecast bool
	// RPO is an upper bound on the age of the oldest message that the copy lacks.
	RPO    snapshot.Maybe[time.Duration]
	Budget Budget
	// Rates are per second.
	OriginRate, SyncRate, OriginByteRate snapshot.Maybe[float64]
	CatchUp                              snapshot.Maybe[time.Duration]
	HistoryGap, Dropped                  snapshot.Maybe[uint64]
	// GapMayBeDuplicates is true if HistoryGap may count messages that reused an id, and not the oldest.
	GapMayBeDuplicates     bool
	Skipped, ContactLosses uint64
	// Missing is a least number of messages that the origin holds, and that have left holes in the copy.
	Missing snapshot.Maybe[uint64]
	// Lacks is known where it is proven that the copy lacks a message that it is owed, or that it lacks none.
	Lacks snapshot.Maybe[bool]
}

// Budget is a link's account of its RPO budget.
type Budget struct {
	// Limit is 0 for a link that has none.
	Limit time.Duration
	// Over is all the time in which a lacking message was older than Limit, and Unknown that in which that could not be told.
	Over, Unknown time.Duration
}

// HistoryLacking puts HistoryGap into words that follow the copy's name.
func (v *Verdict) HistoryLacking() string {
	count := words.Messages(v.HistoryGap.Value)
	if v.GapMayBeDuplicates {
		return "lacks " + count + " that the origin holds; a source drops those that reuse a Nats-Msg-Id within its duplicate_window"
	}
	return "lacks the origin's oldest " + count
}

// Bound says how a figure stands to the truth.
type Bound int

// The bounds.
const (
	Exactly Bound = iota
	AtMost
	AtLeast
)

// Prefix is the words that go before the figure.
func (b Bound) Prefix() string { return [...]string{"", "at most ", "at least "}[b] }

// Coverage is the judgement of a stream that must have a copy, or so many sources.
type Coverage struct {
	// Key has only a name for a stream that is required and not found.
	Key         snapshot.StreamKey
	AccountName string
	Copies      int
	Sources     snapshot.Maybe[int]
	Severity    Severity
	// Problem follows the stream's name in a sentence.
	Problem string
}

// Promotion is the judgement of a mirror that became a stream of its own.
type Promotion struct {
	Key                             snapshot.StreamKey
	AccountName, Origin, OriginSite string
	OriginDomain                    string
	OriginInView                    bool
	Since                           time.Duration
	// LeftBehind is the least number of the origin's messages that the mirror never got.
	LeftBehind, LeftBehindAtMost snapshot.Maybe[uint64]
	SplitBrain                   bool
	Severity                     Severity
}

// Gateway is one server's connection with one other cluster.
type Gateway struct {
	Server *snapshot.Server
	snapshot.Gateway
	Missing  time.Duration
	Severity Severity
	// Silent is how long the server has been seen to receive nothing from that cluster.
	Silent time.Duration
}

// Leaf is one server's connections with one remote, for one account.
type Leaf struct {
	Server    *snapshot.Server
	Account   string
	Remote    string
	Connected bool
	// Dialled is true for one that this server is configured to make.
	Dialled bool
	// BackAfter is known for one that has reconnected since the gather before, and is how long it was seen down.
	BackAfter snapshot.Maybe[time.Duration]
	snapshot.Traffic
	LeafPast
}

// LeafPast is what is remembered of a leaf connection.
type LeafPast struct {
	// Far is the site at its other end, if that was ever in view.
	Far          snapshot.Maybe[snapshot.Site]
	WasConnected bool
	DownSince    snapshot.Instant
}
