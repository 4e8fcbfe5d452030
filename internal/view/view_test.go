package view_test

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/view"
)

const start = snapshot.Instant(1000 * time.Hour)

var errDown = errors.New("connection refused")

type option func(*view.Server)

// alone is a standalone JetStream server with the account APP.
func alone(name string, options ...option) *view.Server {
	s := &view.Server{Server: &snapshot.Server{
		ID: "id-" + name, Name: name, Label: name, Site: snapshot.Site{Cluster: name},
		Standalone: true, JetStream: true, StreamsListed: true, Accounts: []snapshot.Account{{ID: "APP"}}, Uptime: snapshot.Known(time.Hour),
	}}
	for _, apply := range options {
		apply(s)
	}
	return s
}

func member(name, cluster string, metaSize int, options ...option) *view.Server {
	return alone(name, append([]option{func(s *view.Server) { s.Site.Cluster, s.Standalone, s.MetaSize = cluster, false, metaSize }}, options...)...)
}

func gatewayTo(cluster string) option {
	return func(s *view.Server) { s.GatewayNames = []string{cluster} }
}
func inDomain(domain string) option  { return func(s *view.Server) { s.Site.Domain = domain } }
func dialled(s *view.Server)         { s.DialledAt = "host:4222" }
func restarted(s *view.Server)       { s.ID, s.Uptime = s.ID+"-again", snapshot.Known(time.Second) }
func withoutAccounts(s *view.Server) { s.Accounts = nil }

func healthz(all bool, unhealthy ...string) option {
	return func(s *view.Server) {
		s.Health.All = all
		for _, name := range unhealthy {
			s.Health.Unhealthy = append(s.Health.Unhealthy, snapshot.AccountStream{Account: "APP", Name: name})
		}
	}
}

func keyAt(site snapshot.Site, name string) snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: site, Account: "APP"}, Name: name}
}

func holding(name string, change ...func(*snapshot.Stream)) option {
	return func(s *view.Server) {
		row := &snapshot.Stream{Key: keyAt(s.Site, name), Created: 1, Role: snapshot.Leader, Holders: []*snapshot.Server{s.Server}}
		for _, apply := range change {
			apply(row)
		}
		s.Streams = append(s.Streams, row)
	}
}

func copyLedBy(leader string) func(*snapshot.Stream) {
	return func(s *snapshot.Stream) {
		s.Role, s.LeaderName, s.Config = snapshot.Follower, leader, &snapshot.Config{Links: []snapshot.LinkConfig{{}}}
	}
}

func port(server *view.Server) *view.Reading {
	return &view.Reading{Kind: view.Port, Servers: []*view.Server{server}}
}

func system(active int, servers ...*view.Server) *view.Reading {
	return &view.Reading{Kind: view.System, ActiveServers: active, Servers: servers}
}

func portDown() *view.Reading { return &view.Reading{Kind: view.Port, Err: errDown} }

type gather = []*view.Reading

// run gives the last snapshot of gathers that are so far apart. A target is known by its place in a gather.
func run(apart time.Duration, options view.Options, gathers ...gather) (snap *snapshot.Snapshot) {
	var memory view.Memory
	for i, readings := range gathers {
		for at, reading := range readings {
			reading.Target = strconv.Itoa(at)
		}
		snap, memory = memory.Next(readings, start.Add(time.Duration(i)*apart), options)
	}
	return snap
}

// outcome has a word for each target.
func outcome(snap *snapshot.Snapshot) string {
	var all []string
	for _, t := range snap.Targets {
		switch {
		case t.Complete:
			all = append(all, "complete")
		case t.Accounted:
			all = append(all, "accounted")
		default:
			all = append(all, "incomplete")
		}
	}
	return strings.Join(all, " ")
}

func TestWhenAViewIsComplete(t *testing.T) {
	t.Parallel()
	east := func() *view.Server { return member("e1", "east", 2, gatewayTo("west")) }
	west := func() *view.Server { return member("w1", "west", 2, gatewayTo("east")) }
	hub := func() *view.Server { return alone("hub", inDomain("hub"), dialled) }
	routed := func(s *view.Server) { s.Routed = 1 }
	for name, test := range map[string]struct {
		gathers []gather
		apart   time.Duration
		options view.Options
		want    string
		says    string
	}{
		"a port for each server": {gathers: []gather{{port(east()), port(west())}}, want: "complete complete"},
		"a server with no target": {
			gathers: []gather{{port(east())}}, want: "incomplete", says: "no target shows 1 server of the 2",
		},
		"a server with its own collector": {
			gathers: []gather{{port(east())}}, options: view.Options{AllowUnlistedServers: true}, want: "complete",
		},
		"a dead server's port stands for it": {
			gathers: []gather{{port(member("a", "east", 2)), portDown()}}, want: "complete accounted",
		},
		"a server that still has its route may be alive behind its dead port": {
			gathers: []gather{{port(member("a", "east", 2, routed)), portDown()}}, want: "complete incomplete",
		},
		"a dead port of another JetStream stands for none of this one": {
			gathers: []gather{{port(member("a", "east", 2)), port(alone("edge"))}, {port(member("a", "east", 2)), portDown()}},
			want:    "incomplete incomplete",
		},
		"a system user that hears two of three": {
			gathers: []gather{{system(2, member("a", "east", 3), member("b", "east", 3))}}, want: "accounted", says: "only 2 of 3 servers answered",
		},
		"a system user on one side of a cut":                 {gathers: []gather{{system(2, east())}}, want: "incomplete", says: `cluster "west" did not answer`},
		"a system user on each side of a cut":                {gathers: []gather{{system(2, east()), system(2, west())}}, want: "complete complete"},
		"a system user on one side, and a port on the other": {gathers: []gather{{system(1, east()), port(west())}}, want: "complete complete"},
		"another JetStream's servers make up for none": {
			gathers: []gather{{system(2, hub()), port(alone("other"))}}, want: "incomplete complete",
		},
		"a restarted server's old id is not missed": {
			gathers: []gather{{system(3, member("a", "east", 2, dialled), member("b", "east", 2, restarted))}}, want: "complete",
		},
		"an edge that has gone": {
			gathers: []gather{{system(2, hub(), alone("edge"))}, {system(1, hub())}}, want: "incomplete", says: `server "edge" did not answer`,
		},
		"a whole hub that has gone, as its edge sees it": {
			gathers: []gather{{system(3, alone("edge"), east(), west())}, {system(1, alone("edge"))}}, want: "incomplete", says: `server "w1" did not answer`,
		},
		"a cluster that was taken out of its meta group": {
			gathers: []gather{{system(2, east(), west())}, {system(1, member("e1", "east", 1))}}, want: "complete",
		},
		"an edge that went two days ago": {
			gathers: []gather{{system(2, hub(), alone("edge"))}, {system(1, hub())}}, apart: 48 * time.Hour, want: "complete",
		},
		"an edge with a new name and its old disk": {
			gathers: []gather{{system(2, hub(), alone("edge", holding("M")))}, {system(3, hub(), alone("new", restarted, holding("M")))}}, want: "complete",
		},
		"an edge with a new name in its old domain": {
			gathers: []gather{{system(2, hub(), alone("edge", inDomain("e")))}, {system(2, hub(), alone("new", inDomain("e")))}}, want: "complete",
		},
		"an edge with a new domain": {
			gathers: []gather{{system(2, hub(), alone("edge"))}, {system(2, hub(), alone("edge", inDomain("e")))}}, want: "complete",
		},
		"a new name at the address that is dialled": {
			gathers: []gather{{system(1, alone("old", dialled))}, {system(1, alone("new", dialled))}}, want: "complete",
		},
		"a new edge does not stand in for one that has gone": {
			gathers: []gather{{system(2, hub(), alone("edge", holding("M")))}, {system(2, hub(), alone("new", holding("OTHER")))}}, want: "incomplete",
		},
		"nor does one from the same image in another domain": {
			gathers: []gather{{system(2, hub(), alone("edge", inDomain("a"), holding("M")))}, {system(2, hub(), alone("new", inDomain("b"), holding("M")))}},
			want:    "incomplete",
		},
		"nor one that was in view beside it": {
			gathers: []gather{{system(3, hub(), alone("a", inDomain("e")), alone("b", inDomain("e")))}, {system(2, hub(), alone("b", inDomain("e")))}},
			want:    "incomplete",
		},
		"an account that has just gone": {
			gathers: []gather{{port(alone("a"))}, {port(alone("a", withoutAccounts))}}, want: "incomplete", says: "is it shutting down?",
		},
		"an account that went two minutes ago": {
			gathers: []gather{{port(alone("a"))}, {port(alone("a", withoutAccounts))}}, apart: 2 * time.Minute, want: "complete",
		},
		"a stream that failed to load stands while /healthz says nothing": {
			gathers: []gather{{port(alone("a", healthz(true, "M")))}, {port(alone("a"))}}, want: "accounted", says: `could not load the stream "M"`,
		},
		"and over a restart": {gathers: []gather{{port(alone("a", healthz(true, "M")))}, {port(alone("a", restarted))}}, want: "accounted"},
		"and while /healthz stops at another stream": {
			gathers: []gather{{port(alone("a", healthz(true, "M")))}, {port(alone("a", healthz(false, "N"), holding("N")))}}, want: "accounted",
		},
		"until a whole answer leaves it out": {
			gathers: []gather{{port(alone("a", healthz(true, "M")))}, {port(alone("a", healthz(true)))}}, want: "complete",
		},
		"or the server lists it": {
			gathers: []gather{{port(alone("a", healthz(true, "M")))}, {port(alone("a", holding("M")))}}, want: "complete",
		},
		"a copy led by a server that was never shown": {
			gathers: []gather{{port(member("a", "east", 2, holding("M", copyLedBy("b")))), portDown()}},
			want:    "incomplete accounted", says: `server "b" leads copies`,
		},
		"a copy led by a server that has died": {
			gathers: []gather{
				{port(member("a", "east", 2)), port(member("b", "east", 2))},
				{port(member("a", "east", 2, holding("M", copyLedBy("b")))), portDown()},
			},
			want: "complete accounted",
		},
		"two servers of one name": {
			gathers: []gather{{port(alone("a")), port(alone("a", restarted))}}, want: "complete incomplete", says: "two servers are both called",
		},
	} {
		snap := run(cmp.Or(test.apart, 10*time.Second), test.options, test.gathers...)
		require.Equal(t, test.want, outcome(snap), "%s: %+v", name, snap.Targets)
		require.Contains(t, fmt.Sprint(snap.Targets), test.says, name)
	}
}

func TestTheReplicaWithTheMostAuthoritySpeaks(t *testing.T) {
	t.Parallel()
	type replica struct {
		role snapshot.Role
		last uint64
	}
	for name, test := range map[string]struct {
		a, b replica
		want string
	}{
		"a leader over a follower that is further on": {replica{snapshot.Follower, 9}, replica{snapshot.Leader, 5}, "b"},
		"a follower over one that knows of no leader": {replica{snapshot.Follower, 5}, replica{snapshot.Leaderless, 9}, "a"},
		"of two leaders, the one that is further on":  {replica{snapshot.Leader, 5}, replica{snapshot.Leader, 9}, "b"},
	} {
		server := func(name, peer string, is replica, now snapshot.Stamp) *view.Reading {
			s := member(name, "east", 2, holding("S", func(s *snapshot.Stream) {
				s.Role, s.State.LastSeq, s.Replicated, s.Peers, s.LeaderName = is.role, is.last, true, []string{peer}, "b"
			}))
			s.Clock.Now = now
			return port(s)
		}
		snap := run(0, view.Options{}, gather{server("a", "b", test.a, 1), server("b", "a", test.b, 2)})
		stream := snap.Streams.Find(keyAt(snapshot.Site{Cluster: "east"}, "S"))
		require.Equal(t, test.want, stream.Host().Name, name)
		require.Len(t, stream.Holders, 2, name)
		require.Equal(t, []snapshot.Clock{{Now: map[string]snapshot.Stamp{"a": 2, "b": 1}[test.want]}}, stream.PeerClocks, name)
	}
}

func TestAUsersStreamsAreThoseOfMonitoringData(t *testing.T) {
	t.Parallel()
	site := snapshot.Site{Cluster: "a"}
	listed := func(account string, created snapshot.Stamp) []*snapshot.Stream {
		key := snapshot.StreamKey{Scope: snapshot.Scope{Site: site, Account: account}, Name: "S"}
		return []*snapshot.Stream{{Key: key, Created: created, Role: snapshot.Leader}}
	}
	for name, test := range map[string]struct {
		account  view.Account
		want     string
		listedBy string
	}{
		"listed by the user too":            {view.Account{Streams: listed("APP", 1)}, "complete complete", "1"},
		"under another name, by its prefix": {view.Account{Streams: listed("OTHER", 1), MayBeRenamed: true}, "complete complete", "1"},
		"left to monitoring data":           {view.Account{ShownBy: "id-a"}, "complete complete", "1"},
		"left to a server that is not here": {view.Account{ShownBy: "id-b"}, "complete incomplete", ""},
		"another stream of that name":       {view.Account{Streams: listed("APP", snapshot.Stamp(time.Hour))}, "complete incomplete", ""},
	} {
		test.account.Listing.From = snapshot.Scope{Site: site, Account: "APP"}
		snap := run(0, view.Options{}, gather{port(alone("a", holding("S"))), {Accounts: []*view.Account{&test.account}}})
		require.Equal(t, test.want, outcome(snap), name)
		require.Len(t, snap.Streams, 1, name)
		require.Equal(t, test.listedBy, snap.Streams.Find(keyAt(site, "S")).ListedBy, name)
	}
}

func TestTheServersClocksSetTheTimeBetweenTwoRuns(t *testing.T) {
	t.Parallel()
	clockAt := func(at snapshot.Instant, shows time.Duration) snapshot.Clock {
		return snapshot.Clock{Window: snapshot.Window{Asked: at, Answered: at}, Now: snapshot.Stamp(time.Hour + shows)}
	}
	site, now := snapshot.Site{Cluster: "east"}, start.Add(time.Minute)
	saved := snapshot.Timekeeping{Now: start, Servers: map[snapshot.ServerKey]snapshot.Clock{{Site: site, Name: "a"}: clockAt(start, 0)}}
	for name, test := range map[string]struct {
		server       string
		passed, want time.Duration
		unsureBefore snapshot.Instant
	}{
		"both clocks agree":             {server: "a", passed: time.Minute},
		"this host's was set back":      {server: "a", passed: time.Hour, want: 59 * time.Minute},
		"the server's was set back":     {server: "a", passed: time.Second},
		"no server was read both times": {server: "c", passed: time.Hour, unsureBefore: now},
	} {
		read := clockAt(now, test.passed)
		first := member(test.server, "east", 2, holding("S", func(s *snapshot.Stream) { s.Clock, s.Peers = read, []string{"b"} }))
		second := member("b", "east", 2)
		first.Clock, second.Clock = read, read
		snap, memory := view.Resume(saved, now).Next(gather{port(first), port(second)}, now, view.Options{})

		corrected := clockAt(now.Add(test.want), test.passed)
		require.Equal(t, [2]snapshot.Instant{corrected.Asked, test.unsureBefore}, [2]snapshot.Instant{snap.Began, snap.UnsureBefore}, name)
		stream := snap.Streams.Find(keyAt(site, "S"))
		require.Equal(t, []snapshot.Clock{corrected, corrected}, append(stream.PeerClocks, stream.Clock), name)
		require.Equal(t, corrected, memory.Clocks()[snapshot.ServerKey{Site: site, Name: "b"}], name)
	}
}
