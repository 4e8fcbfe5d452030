// Package faults_test breaks real servers, and checks each verdict. CI repeats it on older servers.
package faults_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestMain(m *testing.M) { watch.Main(m) }

// scene is an estate with the origin ORDERS at its primary site.
type scene struct {
	*testbed.Estate
	t           *testing.T
	primary, dr *testbed.Client
}

const orders = "orders.new"

func newScene(t *testing.T, estate *testbed.Estate) *scene {
	t.Helper()
	s := &scene{Estate: estate, t: t, primary: estate.Primary.Connect(t), dr: estate.DR.Connect(t)}
	s.primary.Origin("ORDERS")
	return s
}

func leafScene(t *testing.T) *scene {
	t.Helper()
	return newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{}))
}

// clusterScene has both ends in one cluster of three, with a replica of ORDERS on each server.
func clusterScene(t *testing.T) *scene {
	t.Helper()
	site := testbed.NewCluster(t, "east", 3, testbed.Spec{})
	s := &scene{Estate: &testbed.Estate{Primary: site, DR: site}, t: t, primary: site.Connect(t), dr: site.Connect(t)}
	s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Replicas: 3})
	return s
}

// freshLinks gives a leaf scene in which MIRROR and SOURCE are proven to hold ten messages.
func freshLinks(t *testing.T, changes ...change) (*scene, *watch.Watch) {
	t.Helper()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.both(changes...)
	w := s.watch()
	w.Until("", watch.Fresh)
	return s, w
}

type change func(*jetstream.StreamConfig)

func (s *scene) create(config jetstream.StreamConfig, changes []change) {
	s.t.Helper()
	for _, apply := range changes {
		apply(&config)
	}
	s.dr.Create(config)
}

// mirror makes the copy MIRROR.
func (s *scene) mirror(changes ...change) {
	s.t.Helper()
	s.create(jetstream.StreamConfig{Name: "MIRROR", Mirror: s.Source("ORDERS")}, changes)
}

// source makes the copy SOURCE.
func (s *scene) source(changes ...change) {
	s.t.Helper()
	s.create(jetstream.StreamConfig{Name: "SOURCE", Sources: []*jetstream.StreamSource{s.Source("ORDERS")}}, changes)
}

// both makes MIRROR and SOURCE.
func (s *scene) both(changes ...change) {
	s.t.Helper()
	s.mirror(changes...)
	s.source(changes...)
}

// level waits until the copies have all that the origin has now. Their sequences must be the origin's.
func (s *scene) level(origin string, copies ...string) {
	s.t.Helper()
	head := s.primary.Info(origin).State.LastSeq
	for _, name := range copies {
		s.dr.WaitSequence(name, head)
	}
}

// link changes whichever kind of link the copy has.
func link(apply func(*jetstream.StreamSource)) change {
	return func(c *jetstream.StreamConfig) {
		if c.Mirror != nil {
			apply(c.Mirror)
		} else {
			apply(c.Sources[0])
		}
	}
}

var filtered = link(func(l *jetstream.StreamSource) { l.FilterSubject = orders })

func threeReplicas(c *jetstream.StreamConfig) { c.Replicas = 3 }

// watch uses monitoring data alone where that can prove every kind of link, and probes elsewhere.
func (s *scene) watch(options ...watch.Option) *watch.Watch {
	s.t.Helper()
	if !testbed.AtLeast(s.t, 14) {
		options = append(options, s.probing())
	}
	return watch.New(s.t, s.MonitorURLs(), options...)
}

// watchAsUsers has only an account user at each end, and probes.
func (s *scene) watchAsUsers() *watch.Watch {
	s.t.Helper()
	return watch.New(s.t, nil, s.probing())
}

func (s *scene) probing() watch.Option {
	return watch.Probing(s.Primary.URL(s.Primary.User), s.DR.URL(s.DR.User))
}

func critical(states ...verdict.State) func(*verdict.Verdict) bool {
	return func(v *verdict.Verdict) bool {
		for _, state := range states {
			if v.State == state && v.Severity == verdict.Critical {
				return true
			}
		}
		return false
	}
}

func notFresh(v *verdict.Verdict) bool { return v.State != verdict.Fresh }
