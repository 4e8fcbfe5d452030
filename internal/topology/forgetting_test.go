package topology_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

const (
	start = snapshot.Instant(time.Hour)
	day   = 24 * time.Hour
)

// view is a snapshot that a test builds up.
type view struct{ *snapshot.Snapshot }

func after(elapsed time.Duration) view {
	return view{&snapshot.Snapshot{Began: start.Add(elapsed)}}
}

func (v view) target(target snapshot.Target) view {
	v.Targets = append(v.Targets, target)
	return v
}

// server adds a standalone one that the last target shows, with ORDERS if that has a time of creation.
func (v view) server(name string, created snapshot.Stamp) view {
	server := &snapshot.Server{
		ID: name, Label: name, Site: snapshot.Site{Domain: "dr", Cluster: name}, Target: v.Targets[len(v.Targets)-1].Name, StreamsListed: true,
	}
	v.Servers = append(v.Servers, server)
	if key := ordersAt(name); created.Known() {
		v.Streams = snapshot.Sorted(append(v.Streams, &snapshot.Stream{
			Key: key, Created: created, Role: snapshot.Leader, Holders: []*snapshot.Server{server},
			Clock: snapshot.Clock{Window: snapshot.Window{Asked: v.Began, Answered: v.Began}},
		})...)
	}
	return v
}

func ordersAt(server string) snapshot.StreamKey {
	return snapshot.StreamKey{Scope: snapshot.Scope{Site: snapshot.Site{Domain: "dr", Cluster: server}, Account: "APP"}, Name: "ORDERS"}
}

var (
	port       = snapshot.Target{Name: "port", OneServer: true, Complete: true}
	portDown   = snapshot.Target{Name: "port", OneServer: true, Err: errors.New("refused")}
	system     = snapshot.Target{Name: "system", Complete: true}
	systemPart = snapshot.Target{Name: "system"}
	other      = snapshot.Target{Name: "other", OneServer: true, Complete: true}
)

// seenOnce gives the memory of a collector that has seen ORDERS through one target.
func seenOnce(t *testing.T, through snapshot.Target) (*topology.Map, *topology.Remembered) {
	t.Helper()
	known, first := topology.NewMap(neverAway), after(0).target(through).server("dr-1", 7)
	stream := new(topology.Remember(first.Streams.Find(ordersAt("dr-1"))))
	require.Equal(t, topology.Reported, fateIn(first, known, stream, true))
	return known, stream
}

func TestTheRuleForForgetting(t *testing.T) {
	for why, test := range map[string]struct {
		through    snapshot.Target
		then       []view
		unselected bool
		want       topology.Fate
	}{
		"a complete view lacks it":                         {through: port, then: []view{after(time.Minute).target(port).server("dr-1", 0)}, want: topology.Gone},
		"a lost site is reported while it has a target":    {through: port, then: []view{after(30 * day).target(portDown)}, want: topology.Reported},
		"so is one that an incomplete view may hide":       {through: system, then: []view{after(30 * day).target(systemPart)}, want: topology.Reported},
		"its target has left the config":                   {through: port, then: []view{after(time.Minute).target(other)}, want: topology.Dormant},
		"and has for a day":                                {through: port, then: []view{after(day + time.Minute).target(other)}, want: topology.Expired},
		"the day counts from its last report":              {through: port, then: []view{after(5 * day).target(portDown), after(5*day + time.Hour).target(other)}, want: topology.Dormant},
		"its target is put back within the day":            {through: port, then: []view{after(time.Hour).target(other), after(2 * time.Hour).target(portDown)}, want: topology.Reported},
		"its port now shows another site":                  {through: port, then: []view{after(time.Minute).target(port).server("dr-2", 0)}, want: topology.Dormant},
		"and does not bring it back by going down":         {through: port, then: []view{after(time.Minute).target(port).server("dr-2", 0), after(time.Hour).target(portDown)}, want: topology.Dormant},
		"a leaf that a system user has lost may come back": {through: system, then: []view{after(time.Hour).target(system).server("hub", 0)}, want: topology.Reported},
		"but is not expected after a day":                  {through: system, then: []view{after(day).target(system), after(day + time.Hour).target(system)}, want: topology.Dormant},
		"one that is not selected is kept while seen":      {through: port, unselected: true, then: []view{after(30*day).target(port).server("dr-1", 7)}, want: topology.Unselected},
		"and for a day after that, even at a lost site":    {through: port, unselected: true, then: []view{after(2 * day).target(portDown)}, want: topology.Expired},
	} {
		known, stream := seenOnce(t, test.through)
		var fate topology.Fate
		for _, v := range test.then {
			fate = fateIn(v, known, stream, !test.unselected)
		}
		assert.Equal(t, test.want, fate, why)
	}
}

func TestAStreamIsFollowedToItsServersNewName(t *testing.T) {
	for why, test := range map[string]struct {
		then  view
		moved bool
	}{
		"another name at the same address":       {after(time.Minute).target(port).server("dr-2", 7), true},
		"another name and another address":       {after(time.Minute).target(other).server("dr-2", 7), true},
		"a namesake was created at another time": {after(time.Minute).target(port).server("dr-2", 8), false},
		"a restored backup is not the lost site": {after(time.Minute).target(portDown).target(other).server("dr-2", 7), false},
		"two clones leave it open":               {after(time.Minute).target(other).server("dr-2", 7).server("dr-3", 7), false},
		"it is still where it was":               {after(time.Minute).target(port).server("dr-1", 7).target(other).server("dr-2", 7), false},
	} {
		known, stream := seenOnce(t, port)
		assert.Equal(t, test.moved, known.Learn(test.then.Snapshot).MovedTo(stream) != nil, why)
	}
}

func neverAway(string) time.Duration { return 0 }

func TestAnEdgeIsRememberedWhileItMayBeAway(t *testing.T) {
	for why, test := range map[string]struct {
		asked []snapshot.AskedDomain
		after time.Duration
		want  topology.Fate
	}{
		"a day past its allowance of two":   {after: 3*day - time.Minute, want: topology.Reported},
		"and no longer":                     {after: 3*day + time.Minute, want: topology.Expired},
		"unless a link still names it":      {asked: []snapshot.AskedDomain{{Name: "dr", Expected: true}}, after: 30 * day, want: topology.Reported},
		"it is not enough to have met once": {asked: []snapshot.AskedDomain{{Name: "dr"}}, after: 30 * day, want: topology.Expired},
	} {
		known, first := topology.NewMap(func(string) time.Duration { return 2 * day }), after(0).target(system).server("dr-1", 7)
		stream := new(topology.Remember(first.Streams.Find(ordersAt("dr-1"))))
		fateIn(first, known, stream, true)
		then := after(test.after).target(system)
		then.Asked = test.asked
		assert.Equal(t, test.want, fateIn(then, known, stream, true), why)
	}
}

func fateIn(v view, known *topology.Map, stream *topology.Remembered, selected bool) topology.Fate {
	return known.Learn(v.Snapshot).Review(stream, v.Streams.Find(stream.Key), selected)
}
