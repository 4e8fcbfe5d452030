package testbed

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// The streams of a fleet. The hub's Aggregate sources each edge's Events, and each edge mirrors the hub's Bucket.
const (
	Aggregate = "AGG"
	Events    = "EVENTS"
	Bucket    = "KV_CONFIG"
)

// FleetSpec is what differs between fleets.
type FleetSpec struct {
	// Edges are called edge-1 and so on. A HubSize above 1 makes the hub a cluster, with replicated streams.
	Edges, HubSize int
	// RTT is the round trip between the hub and each edge.
	RTT time.Duration
	// SystemAccount joins the system accounts too.
	SystemAccount bool
	// Isolate keeps each edge's subscriptions and system events from the others, which cost the square of their number. It needs a hub of 2.12.
	Isolate bool
	// Uncompressed spares the servers the costliest compression, which they choose on a slow link.
	Uncompressed bool
	// The edges take turns over EdgePrograms. See Spec.Program.
	HubProgram   string
	EdgePrograms []string
	// HubAuth replaces the hub's accounts. It must have the users "app" and "leaf".
	HubAuth string
	// Events, if set, changes the config of an edge's stream, say to give it limits.
	Events func(edge string, config *jetstream.StreamConfig)
}

// Fleet is a hub in the domain "hub", and leaf servers with a domain each. All use the account APP.
type Fleet struct {
	Hub *Site
	// Client is at the hub.
	Client *Client
	Edges  []*Edge

	t         T
	spec      FleetSpec
	leafPorts []int
	// linked is true once the aggregate exists.
	linked bool
}

// Edge is one leaf server. Its domain is its name.
type Edge struct {
	*Server
	// Proxy is its only way to the hub, to one of whose servers it leads.
	Proxy *Proxy
	// Client is at the edge, so it works while the edge is away.
	Client *Client

	events jetstream.StreamConfig
	// remotes counts its leaf connections.
	remotes int
}

// NewFleet returns once the hub has three events from each edge, and each edge has the bucket's five keys.
func NewFleet(t T, spec FleetSpec) *Fleet {
	t.Helper()
	f := &Fleet{t: t, spec: spec}
	// An edge also dials the address that its hub advertises, which must not lead round its own proxy.
	nowhere := FreePort(t)
	var options string
	if spec.Isolate {
		options += ", isolate_leafnode_interest: true"
	}
	if spec.Uncompressed {
		options += ", compression: off"
	}
	hub := Spec{Name: "hub", Domain: "hub", Auth: cmp.Or(spec.HubAuth, PrimaryAuth("")), Program: spec.HubProgram}
	f.Hub = startSite(t, spec.HubSize, hub, func(i int) string {
		f.leafPorts = append(f.leafPorts, FreePort(t))
		return fmt.Sprintf("leafnodes { listen: %q, advertise: %q, authorization { timeout: 10 }%s }", Loopback(f.leafPorts[i]), Loopback(nowhere), options)
	})
	f.Client = f.Hub.Connect(t)

	bucket := bucketConfig()
	bucket.Subjects, bucket.Replicas = []string{Key(">")}, f.replicas()
	f.Client.Create(bucket)
	for i := range 5 {
		f.Client.Publish(Key(fmt.Sprint("k", i)), 1)
	}

	for i := range spec.Edges {
		f.StartEdge(fmt.Sprint("edge-", i+1))
	}
	f.Link(f.Edges...)
	return f
}

func (f *Fleet) replicas() int { return min(f.spec.HubSize, 3) }

// Key is the subject of one of the bucket's keys.
func Key(name string) string { return "$KV.CONFIG." + name }

func bucketConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: Bucket, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowDirect: true, AllowRollup: true, DenyDelete: true}
}

// AddEdge starts one more edge, and waits for its links.
func (f *Fleet) AddEdge(name string) *Edge {
	f.t.Helper()
	edge := f.StartEdge(name)
	f.Link(edge)
	return edge
}

// StartEdge starts an edge that has its events, and no link yet.
func (f *Fleet) StartEdge(name string) *Edge {
	f.t.Helper()
	turn := len(f.Edges)
	e := &Edge{Proxy: NewProxy(f.t, f.leafPorts[turn%len(f.leafPorts)])}
	e.Proxy.Delay(f.spec.RTT)

	remotes := []string{e.remote("leaf", "APP", "")}
	switch {
	case f.spec.SystemAccount && f.spec.Isolate:
		remotes = append(remotes, e.remote("sys", "SYS", `, deny_imports: ["$SYS.SERVER.>", "$SYS.ACCOUNT.>"]`))
	case f.spec.SystemAccount:
		remotes = append(remotes, e.remote("sys", "SYS", ""))
	}
	spec := Spec{Name: name, Domain: name, Config: fmt.Sprintf("leafnodes { remotes: [%s] }", strings.Join(remotes, ", "))}
	if len(f.spec.EdgePrograms) > 0 {
		spec.Program = f.spec.EdgePrograms[turn%len(f.spec.EdgePrograms)]
	}
	e.Server, e.remotes = Start(f.t, spec), len(remotes)
	e.Client = Connect(f.t, e.URL("app"))

	e.events = jetstream.StreamConfig{Name: Events, Subjects: []string{e.Subject(">")}}
	if f.spec.Events != nil {
		f.spec.Events(name, &e.events)
	}
	e.Client.Create(e.events)
	e.Publish(3)
	f.Edges = append(f.Edges, e)
	return e
}

func (e *Edge) remote(user, account, options string) string {
	return fmt.Sprintf(`{url: "nats://%s:%s@%s", account: %s%s}`, user, Password, Loopback(e.Proxy.Port), account, options)
}

// Link makes both links of each of the edges, and waits until they have caught up.
func (f *Fleet) Link(edges ...*Edge) {
	f.t.Helper()
	var sources []*jetstream.StreamSource
	for _, e := range edges {
		e.WaitConnected()
		sources = append(sources, &jetstream.StreamSource{Name: Events, External: &jetstream.ExternalStream{APIPrefix: e.API()}})
	}
	f.waitReachable(edges)
	for _, e := range edges {
		e.MirrorBucket()
	}
	// A source that is added to a stream with messages starts at that stream's last timestamp, unless it is told otherwise.
	if f.linked {
		for _, source := range sources {
			source.OptStartSeq = 1
		}
		f.Client.Update(Aggregate, func(c *jetstream.StreamConfig) { c.Sources = append(c.Sources, sources...) })
	} else {
		f.Client.Create(jetstream.StreamConfig{Name: Aggregate, Sources: sources, Replicas: f.replicas()})
	}
	f.linked = true
	f.WaitLevel(edges...)
}

// waitReachable spares each link a first request that gets no answer, and the back-off after it.
func (f *Fleet) waitReachable(edges []*Edge) {
	f.t.Helper()
	Retry(f.t, "the edges to answer at the hub", func() error {
		var asks errgroup.Group
		for _, e := range edges {
			asks.Go(func() error {
				_, err := f.Client.Conn.Request(e.API()+".INFO", nil, 10*time.Second)
				return err
			})
		}
		return asks.Wait()
	})
}

// WaitLevel waits until the hub has each edge's newest event, and each edge the bucket's newest value.
func (f *Fleet) WaitLevel(edges ...*Edge) {
	f.t.Helper()
	aggregate, bucketHead := f.Client.Stream(Aggregate), f.Client.Info(Bucket).State.LastSeq
	for _, e := range edges {
		e.Client.WaitSequence(Bucket, bucketHead)
		events := e.Client.Stream(Events)
		f.Client.Do("the events of "+e.Name, func(ctx context.Context) error {
			newest, err := events.GetLastMsgForSubject(ctx, e.Subject(">"))
			if err != nil {
				return err
			}
			copied, err := aggregate.GetLastMsgForSubject(ctx, e.Subject(">"))
			if err == nil && !bytes.Equal(copied.Data, newest.Data) {
				return errors.New("the hub lacks the newest")
			}
			return err
		})
	}
}

// API is the prefix through which the hub reaches the edge's JetStream.
func (e *Edge) API() string { return "$JS." + e.Name + ".API" }

// Subject is one that the edge's events take.
func (e *Edge) Subject(token string) string { return "ev." + e.Name + "." + token }

// Publish stores so many events.
func (e *Edge) Publish(count int) {
	e.t.Helper()
	e.Client.Publish(e.Subject("a"), count)
}

// MirrorBucket makes the edge's mirror of the hub's bucket.
func (e *Edge) MirrorBucket() {
	e.t.Helper()
	mirror := bucketConfig()
	mirror.MirrorDirect = true
	mirror.Mirror = &jetstream.StreamSource{Name: Bucket, External: &jetstream.ExternalStream{APIPrefix: "$JS.hub.API"}}
	e.Client.Create(mirror)
}

// WaitConnected waits for the edge's leaf connections.
func (e *Edge) WaitConnected() {
	e.t.Helper()
	WaitFor(e.t, "the leaf connections of "+e.Name, func() bool {
		count, err := e.LeafCount()
		return err == nil && count == e.remotes
	})
}

// LeafCount is how many leaf connections the server has.
func (s *Server) LeafCount() (int, error) {
	var leafz struct {
		Count int `json:"leafnodes"`
	}
	err := s.Get("/leafz", &leafz)
	return leafz.Count, err
}

// Sleep cuts the edge off. It runs on, and can take events.
func (e *Edge) Sleep() { e.Proxy.Cut() }

// Freeze leaves the edge connected, and passes nothing.
func (e *Edge) Freeze() { e.Proxy.Freeze() }

// Wake ends a Sleep or a Freeze. The links may take most of a minute to ask again.
func (e *Edge) Wake() { e.Proxy.Restore() }

// NewDisk restarts the edge with an empty store, and makes its two streams again.
func (e *Edge) NewDisk() {
	e.t.Helper()
	e.Stop()
	Must(e.t, os.RemoveAll(e.Store()))
	e.Start()
	e.Client.Create(e.events)
	e.MirrorBucket()
}
