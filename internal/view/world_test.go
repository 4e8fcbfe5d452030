package view_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/view"
)

// The world is an estate of servers, and what each kind of target would read of it. It knows nothing of the view's rules.

// heardFor is how long a server goes on counting one that has fallen silent.
const heardFor = 90 * time.Second

type server struct {
	name, domain string
	// cluster is empty for a standalone server, which reaches the hub through a leaf connection.
	cluster string
	// address never changes.
	address string
	streams []*stream

	life                  int
	running, shuttingDown bool
	// starts has when each life began.
	starts []snapshot.Instant
	// heard has when it last heard from each server id.
	heard map[string]snapshot.Instant
}

type stream struct {
	account, name string
	created       snapshot.Stamp
	// unloaded is true while its server has not got it from the disk.
	unloaded bool
}

func (s *server) id() string { return fmt.Sprint(s.address, "#", s.life) }

func (s *server) site() snapshot.Site {
	return snapshot.Site{Domain: s.domain, Cluster: cmp.Or(s.cluster, s.name)}
}

func (s *server) key(of *stream) snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: s.site(), Account: of.account}, Name: of.name}
}

// place is what can be cut off from the rest.
func (s *server) place() string { return cmp.Or(s.cluster, s.address) }

type target struct {
	kind view.Kind
	at   *server
	// toldHealth has the server ids whose /healthz it has read.
	toldHealth map[string]bool
}

func (t *target) name() string { return fmt.Sprint(t.kind, "@", t.at.address) }

type world struct {
	now      snapshot.Instant
	servers  []*server
	clusters []string
	metaSize int
	cut      map[string]bool
	targets  []*target
	// slowHealth is true in a gather in which /healthz is not answered.
	slowHealth bool
	story      []string
}

func newWorld(random *rand.Rand) *world {
	w := &world{now: start, cut: map[string]bool{}, clusters: []string{"east", "west"}[:1+random.IntN(2)]}
	add := func(name, domain, cluster string) {
		s := &server{name: name, domain: domain, cluster: cluster, address: name + ":4222"}
		for i, account := range []string{"A", "B"} {
			s.streams = append(s.streams, &stream{account: account, name: "ON-" + name, created: snapshot.Stamp(1 + 2*len(w.servers) + i)})
		}
		w.servers = append(w.servers, s)
		w.start(s)
	}
	for _, cluster := range w.clusters {
		for i := range 2 + random.IntN(2) {
			add(fmt.Sprint(cluster, i), "hub", cluster)
			w.metaSize++
		}
	}
	for i := range random.IntN(4) {
		add(fmt.Sprint("edge", i), []string{"", fmt.Sprint("e", i)}[random.IntN(2)], "")
	}
	// Each of these is the chance in four that a server has such a target.
	ports, users := []int{0, 2, 4}[random.IntN(3)], random.IntN(3)
	for i, s := range w.servers {
		if random.IntN(4) < ports {
			w.targets = append(w.targets, &target{view.Port, s, map[string]bool{}})
		}
		nothingElse := i == len(w.servers)-1 && len(w.targets) == 0
		if random.IntN(4) < users || nothingElse {
			w.targets = append(w.targets, &target{view.System, s, map[string]bool{}})
		}
	}
	w.pass(time.Hour)
	return w
}

func (w *world) start(s *server) {
	s.life, s.running, s.starts, s.heard = s.life+1, true, append(s.starts, w.now), map[string]snapshot.Instant{}
}

func (w *world) reaches(a, b *server) bool {
	apart := a.place() != b.place() && (w.cut[a.place()] || w.cut[b.place()])
	return a.running && b.running && !apart
}

func (w *world) pass(span time.Duration) {
	w.now = w.now.Add(span)
	for _, a := range w.servers {
		for _, b := range w.servers {
			if w.reaches(a, b) {
				a.heard[b.id()] = w.now
			}
		}
	}
}

// change makes one thing happen. A shutdown begins only on a server that was just read, since a first reading cannot show one.
func (w *world) change(random *rand.Rand, justRead map[*server]bool) {
	for _, s := range w.servers {
		if s.shuttingDown {
			s.running, s.shuttingDown = false, false
		}
	}
	s, span := w.servers[random.IntN(len(w.servers))], 10*time.Second
	what := "nothing happens to"
	switch event := random.IntN(12); {
	case event == 0:
		what, s.running = "killed:", false
	case event == 1 && s.running && justRead[s]:
		what, s.shuttingDown = "shutting down:", true
	case event == 2:
		what = "restarted:"
		w.start(s)
	case event == 3:
		what, s.streams[0].unloaded = "restarted without a stream:", true
		w.start(s)
	case event == 4 && s.cluster == "":
		what, s.name = "restarted with the new name", s.name+"x"
		w.start(s)
	case event == 5:
		what, w.cut[s.place()] = "cut off: the site of", true
	case event == 6:
		what = "all cuts heal around"
		clear(w.cut)
	case event == 7:
		what, span = "five minutes pass for", 5*time.Minute
	case event >= 10:
		what = "all servers run and load their streams, with"
		for _, s := range w.servers {
			s.streams[0].unloaded = false
			if !s.running {
				w.start(s)
			}
		}
	}
	w.slowHealth = random.IntN(5) == 0
	w.story = append(w.story, fmt.Sprint(what, " ", s.name, ", slow /healthz: ", w.slowHealth))
	w.pass(span)
}

// shows gives the servers that a target can read now.
func (w *world) shows(t *target) []*server {
	return slices.DeleteFunc(slices.Clone(w.servers), func(s *server) bool {
		if t.kind == view.Port {
			return s != t.at || !s.running
		}
		return !w.reaches(t.at, s)
	})
}

func (w *world) readings() (all []*view.Reading) {
	for _, t := range w.targets {
		reading := &view.Reading{Target: t.name(), Kind: t.kind}
		if !t.at.running {
			reading.Err = errors.New("connection refused")
		}
		for _, s := range w.shows(t) {
			shown := w.monitoringData(s)
			if w.slowHealth && !t.toldHealth[s.id()] {
				reading.Missed = append(reading.Missed, "healthz: timed out")
			}
			if t.kind == view.System && s == t.at {
				shown.DialledAt = s.address
			}
			t.toldHealth[s.id()] = t.toldHealth[s.id()] || !w.slowHealth
			reading.Servers = append(reading.Servers, shown)
		}
		for _, at := range t.at.heard {
			if w.now.Since(at) <= heardFor {
				reading.ActiveServers++
			}
		}
		all = append(all, reading)
	}
	return all
}

func (w *world) monitoringData(s *server) *view.Server {
	shown := &view.Server{Health: view.Health{All: !w.slowHealth}, Server: &snapshot.Server{
		ID: s.id(), Name: s.name, Label: s.name, Site: s.site(), Standalone: s.cluster == "", JetStream: true, StreamsListed: true,
		Uptime: snapshot.Known(w.now.Since(s.starts[len(s.starts)-1])),
	}}
	if s.cluster != "" {
		shown.MetaSize = w.metaSize
		shown.GatewayNames = slices.DeleteFunc(slices.Clone(w.clusters), func(name string) bool { return name == s.cluster })
		for _, other := range w.servers {
			if other != s && other.cluster == s.cluster && other.running {
				shown.Routed++
			}
		}
	}
	for _, one := range s.streams {
		if s.shuttingDown && one.account == "B" {
			continue
		}
		shown.Accounts = append(shown.Accounts, snapshot.Account{ID: one.account})
		if !one.unloaded {
			shown.Streams = append(shown.Streams, &snapshot.Stream{
				Key: s.key(one), Created: one.created, Role: snapshot.Leader, Holders: []*snapshot.Server{shown.Server},
			})
		} else if !w.slowHealth {
			shown.Health.Unhealthy = append(shown.Health.Unhealthy, snapshot.AccountStream{Account: one.account, Name: one.name})
		}
	}
	return shown
}
