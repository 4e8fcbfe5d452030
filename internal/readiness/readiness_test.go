package readiness_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// estate has a standalone server at each of two sites, and a fresh mirror at "dr" of ORDERS at "primary".
type estate struct {
	verdict.Assessment
	origin, mirror *verdict.Stream
	link           *verdict.Verdict
	dr             *snapshot.Server
}

func newEstate() *estate {
	e := &estate{}
	e.Inventory.Streams = map[snapshot.StreamKey]*verdict.Stream{}
	site := func(domain string) (*snapshot.Server, *verdict.Stream) {
		server := &snapshot.Server{Site: snapshot.Site{Domain: domain}, JetStream: true, Standalone: true, Promotes: true, StreamsListed: true}
		stream := &verdict.Stream{
			Key: snapshot.StreamKey{Scope: snapshot.Scope{Site: server.Site, Account: "APP"}, Name: "ORDERS"}, JetStream: server.Site,
			Config: &snapshot.Config{Replicas: 1}, State: snapshot.Known(snapshot.State{Messages: 10, FirstSeq: 1, LastSeq: 10}),
			Durables: snapshot.Known([]snapshot.Durable{}),
		}
		e.Servers, e.Inventory.Streams[stream.Key] = append(e.Servers, server), stream
		return server, stream
	}
	_, e.origin = site("primary")
	e.dr, e.mirror = site("dr")
	id := snapshot.LinkID{Kind: snapshot.Mirror, Origin: "ORDERS"}
	e.origin.NeedsCopy, e.origin.Config.Subjects, e.mirror.Config.Links = true, []string{"orders.>"}, []snapshot.LinkConfig{{ID: id}}
	e.Links = []verdict.Verdict{{
		Key: snapshot.LinkKey{Copy: e.mirror.Key, LinkID: id}, Origin: &e.origin.Key, Config: &e.mirror.Config.Links[0], Lacks: snapshot.Known(false),
	}}
	e.link = &e.Links[0]
	return e
}

func TestWhetherTheSiteCouldCarryOn(t *testing.T) {
	cut := func(e *estate) { e.link.State, e.link.Severity = verdict.Disconnected, verdict.Critical }
	targetDown := func(e *estate) { e.Targets = []snapshot.Target{{Name: "edge", Err: errors.New("refused")}} }
	shorterLived := func(e *estate) { e.mirror.Config.MaxAge = time.Hour }
	for _, row := range []struct {
		why    string
		change func(*estate)
		want   readiness.Verdict
		// worst is the check that the first finding comes from.
		worst readiness.Kind
	}{
		{"a fresh mirror with its origin's settings", func(*estate) {}, readiness.Ready, ""},
		{"a stream with no copy would be lost", func(e *estate) { e.Links = nil }, readiness.NotReady, readiness.NoCopy},
		{"its copy may be on a server that was not read", func(e *estate) { e.Links, e.dr.StreamsListed = nil, false }, readiness.Unknown, readiness.NoCopy},
		{"a cut link", cut, readiness.NotReady, readiness.NotFresh},
		{"on_unverified = ok is no proof", func(e *estate) { e.link.State = verdict.Unverified }, readiness.Unknown, readiness.NotFresh},
		{"a filter leaves messages behind", func(e *estate) { e.link.Config.Transforms = []snapshot.Transform{{Source: "orders.eu"}} }, readiness.Warnings, readiness.PartialCopy},
		{"the copy keeps less than its origin", shorterLived, readiness.Warnings, readiness.WeakerCopy},
		{"a work queue's copy would hand out finished work", func(e *estate) { e.origin.Config.Retention = snapshot.WorkQueue }, readiness.Warnings, readiness.RetentionDiffers},
		{"consumers are not copied", func(e *estate) { e.origin.Durables.Value = []snapshot.Durable{{Name: "w", Resume: 4}} }, readiness.Warnings, readiness.ConsumerMissing},
		{"consumers that were not read may be missing", func(e *estate) { e.origin.Durables.Known = false }, readiness.Unknown, readiness.ConsumerMissing},
		{"an old server cannot promote a mirror", func(e *estate) { e.dr.Promotes = false }, readiness.Warnings, readiness.CannotPromote},
		{"one server of three has no quorum alone", func(e *estate) { e.dr.Standalone, e.dr.MetaSize, e.dr.MetaLeader = false, 3, "p" }, readiness.NotReady, readiness.MetaQuorum},
		{"what is out of view may be worse than a warning", func(e *estate) { targetDown(e); shorterLived(e) }, readiness.Unknown, readiness.NoCopy},
		{"but it cannot undo a proven fault", func(e *estate) { targetDown(e); cut(e) }, readiness.NotReady, readiness.NotFresh},
	} {
		e := newEstate()
		row.change(e)
		answer, err := readiness.Check(&e.Assessment, "dr", &globs.Copies{})
		require.NoError(t, err, row.why)
		var worst readiness.Kind
		if len(answer.Findings) > 0 {
			worst = answer.Findings[0].Check
		}
		assert.Equal(t, row.want, answer.Verdict, row.why)
		assert.Equal(t, row.worst, worst, row.why)
	}
}

func TestAMisspeltSiteListsTheRealOnes(t *testing.T) {
	_, err := readiness.Check(&newEstate().Assessment, "DR", &globs.Copies{})
	require.EqualError(t, err, `no site in view is called "DR"; the known sites are dr, primary`)
}
