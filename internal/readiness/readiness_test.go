package readiness_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	primary, dr    *snapshot.Server
	asked          readiness.Question
}

func whole(members string) snapshot.WholeConfig {
	return snapshot.WholeConfig{Saved: "{" + members + "}"}
}

func newEstate() *estate {
	e := &estate{asked: readiness.Question{Site: "dr"}}
	e.Inventory.Streams = map[snapshot.StreamKey]*verdict.Stream{}
	e.primary, e.dr = e.addServer("primary"), e.addServer("dr")
	e.origin, e.mirror = e.addStream(e.primary, "ORDERS"), e.addStream(e.dr, "ORDERS")
	e.origin.NeedsCopy, e.origin.Config.Subjects, e.origin.Config.Whole = true, []string{"orders.>"}, whole(`"subjects":["orders.>"]`)
	e.Links = make([]verdict.Verdict, 0, 2)
	e.link = e.addLink(e.mirror, snapshot.Mirror)
	return e
}

func (e *estate) addServer(name string) *snapshot.Server {
	server := &snapshot.Server{
		Name: name, Site: snapshot.Site{Domain: name, Cluster: name}, JetStream: true, Standalone: true, Promotes: true, NamesConsumers: true, StreamsListed: true,
	}
	e.Servers = append(e.Servers, server)
	return server
}

func (e *estate) addStream(on *snapshot.Server, name string) *verdict.Stream {
	stream := &verdict.Stream{
		Key: snapshot.StreamKey{Scope: snapshot.Scope{Site: on.Site, Account: "APP"}, Name: name}, JetStream: on.Site,
		Config: &snapshot.Config{Replicas: 1, Whole: whole("")}, State: snapshot.Known(snapshot.State{Messages: 10, FirstSeq: 1, LastSeq: 10}),
		Durables: snapshot.Known([]snapshot.Durable{}),
	}
	e.Inventory.Streams[stream.Key] = stream
	return stream
}

func (e *estate) addLink(to *verdict.Stream, kind snapshot.Kind) *verdict.Verdict {
	id := snapshot.LinkID{Kind: kind, Origin: "ORDERS", API: "$JS.primary.API"}
	to.Config.Links = []snapshot.LinkConfig{{ID: id}}
	e.Links = append(e.Links, verdict.Verdict{
		Key: snapshot.LinkKey{Copy: to.Key, LinkID: id}, Origin: &e.origin.Key, Config: &to.Config.Links[0], Lacks: snapshot.Known(false),
	})
	return &e.Links[len(e.Links)-1]
}

func (e *estate) answer(t *testing.T) *readiness.Answer {
	t.Helper()
	// A change may have given a stream another key.
	byKey := map[snapshot.StreamKey]*verdict.Stream{}
	for _, stream := range e.Inventory.Streams {
		byKey[stream.Key] = stream
	}
	e.Inventory.Streams = byKey
	answer, err := readiness.Check(&e.Assessment, e.asked)
	require.NoError(t, err)
	return answer
}

// A change makes the estate differ from the well-built one.
type change func(*estate)

func all(changes ...change) change {
	return func(e *estate) {
		for _, apply := range changes {
			apply(e)
		}
	}
}

func configs(origin, mirror string) change {
	return func(e *estate) { e.origin.Config.Whole, e.mirror.Config.Whole = whole(origin), whole(mirror) }
}

func retentions(origin, mirror snapshot.Retention) change {
	return func(e *estate) { e.origin.Config.Retention, e.mirror.Config.Retention = origin, mirror }
}

func consumerAt(resume uint64, config string) change {
	return func(e *estate) {
		e.origin.Durables.Value = []snapshot.Durable{{Name: "w", Resume: resume, Config: whole(config)}}
	}
}

func twinAt(resume uint64, config string) change {
	return func(e *estate) {
		e.mirror.Durables.Value = []snapshot.Durable{{Name: "w", Resume: resume, Config: whole(config)}}
	}
}

func oneJetStream(e *estate) { e.origin.JetStream = e.mirror.JetStream }

func originLost(e *estate) { e.origin.State.Known = false }

func accept(texts ...string) change {
	return func(e *estate) { e.asked.Accepted, _ = readiness.ParseAccepted(texts) }
}

func TestWhetherTheSiteCouldCarryOn(t *testing.T) {
	cut := func(e *estate) { e.link.State, e.link.Severity = verdict.Disconnected, verdict.Critical }
	targetDown := func(e *estate) { e.Targets = []snapshot.Target{{Name: "edge", Err: errors.New("refused")}} }
	lowOnStorage := func(e *estate) { e.link.Risks = []verdict.Risk{{Cause: verdict.StorageLow}} }
	shorterLived := func(e *estate) { e.mirror.Config.MaxAge = time.Hour }
	transform := func(source, destination string) change {
		return func(e *estate) {
			e.link.Config.Transforms = []snapshot.Transform{{Source: source, Destination: destination}}
		}
	}
	for _, row := range []struct {
		why    string
		change change
		// found spells the findings, worst first.
		found string
		want  readiness.Verdict
	}{
		{"a fresh mirror with its origin's settings", all(), "", readiness.Ready},
		{"a stream with no copy would be lost", func(e *estate) { e.Links = nil }, "no_copy", readiness.NotReady},
		{"its copy may be on a server that was not read", func(e *estate) { e.Links, e.dr.StreamsListed = nil, false }, "no_copy", readiness.Unknown},
		{"a cut link", cut, "not_fresh", readiness.NotReady},
		{"on_unverified = ok is no proof", func(e *estate) { e.link.State = verdict.Unverified }, "not_fresh", readiness.Unknown},
		{"what is out of view may be worse than a warning", all(targetDown, shorterLived), "no_copy weaker_copy", readiness.Unknown},
		{"but it cannot undo a proven fault", all(targetDown, cut), "not_fresh no_copy", readiness.NotReady},
		{"a filter leaves messages behind", transform("orders.eu", ""), "partial_copy", readiness.Warnings},
		{"a purged copy has nothing", func(e *estate) { e.mirror.State.Value.Messages = 0 }, "partial_copy", readiness.NotReady},
		{"a level copy that holds less", func(e *estate) { e.mirror.State.Value.Messages = 9 }, "partial_copy", readiness.Warnings},

		{"the plan carries most settings", configs(`"allow_atomic":true,"republish":{"dest":"x"}`, `"no_ack":true`), "", readiness.Ready},
		{"TTLs had to be on while it mirrored", configs(`"allow_msg_ttl":true`, ``), "settings_differ", readiness.Warnings},
		{"a shorter duplicate window forgets ids", configs(`"duplicate_window":9`, `"duplicate_window":8`), "settings_differ", readiness.Warnings},
		{"in a cluster a mirror can have none", all(configs(`"duplicate_window":9`, ``), func(e *estate) { e.dr.MetaSize, e.dr.MetaLeader = 1, "dr" }), "ids_not_copied", readiness.Warnings},
		{"a longer one forgets none", configs(`"duplicate_window":9`, `"duplicate_window":10`), "", readiness.Ready},
		{"an unknown setting that differs", configs(`"new":1`, `"new":2`), "settings_differ", readiness.Warnings},
		{"an unknown setting that is the same", configs(`"new":1`, `"new":1`), "", readiness.Ready},
		{"a schedule may be pending", configs(`"allow_msg_schedules":true`, ``), "settings_differ", readiness.Warnings},
		{"a config from an old state file", func(e *estate) { e.origin.Config.Whole.Saved = "" }, "settings_differ", readiness.Unknown},
		{"publishers rely on a limit", all(configs(`"max_msgs":5`, `"max_msgs":-1`), func(e *estate) { e.origin.Config.DiscardNew = true }), "settings_differ", readiness.Warnings},
		{"an older server has no batches", all(configs(`"allow_batched":true`, ``), func(e *estate) { e.dr.NamesConsumers = false }), "settings_differ", readiness.Warnings},
		{"work-queue retention cannot be set later", retentions(snapshot.WorkQueue, snapshot.Limits), "retention_differs", readiness.Warnings},
		{"interest retention can", retentions(snapshot.Interest, snapshot.Limits), "", readiness.Ready},

		{"an interest mirror stores nothing", retentions(snapshot.Limits, snapshot.Interest), "unusable_copy retention_differs", readiness.NotReady},
		{"rewritten subjects", transform("orders.>", "dr.orders.>"), "unusable_copy", readiness.NotReady},
		{"a transform that changes none", transform("orders.>", "orders.>"), "", readiness.Ready},
		{"another account of one JetStream", all(oneJetStream, func(e *estate) { e.origin.Key.Account = "SHOP" }), "unusable_copy", readiness.NotReady},
		{"a leaf joins accounts of any name", func(e *estate) { e.origin.Key.Account = "SHOP" }, "", readiness.Ready},
		{"a source only saves the messages", func(e *estate) { e.link.Key.Kind = snapshot.Source }, "cannot_promote", readiness.Warnings},
		{"an old server cannot promote a mirror", func(e *estate) { e.dr.Promotes = false }, "cannot_promote", readiness.NotReady},
		{"deny_purge rules out rollups", configs(`"allow_rollup_hdrs":true`, `"deny_purge":true`), "cannot_promote settings_differ settings_differ", readiness.NotReady},
		{"one JetStream gives subjects to one stream", oneJetStream, "origin_holds_subjects", readiness.Warnings},
		{"a link at a third site outlives the origin", func(e *estate) { e.addLink(e.addStream(e.addServer("edge"), "E"), snapshot.Source) }, "dependent_link", readiness.Warnings},
		{"one beside the origin does not", func(e *estate) { e.addLink(e.addStream(e.primary, "NEAR"), snapshot.Source) }, "", readiness.Ready},

		{"consumers are not copied", consumerAt(4, ``), "consumer_missing", readiness.Warnings},
		{"consumers that were not read may be missing", func(e *estate) { e.origin.Durables.Known = false }, "consumer_missing", readiness.Unknown},
		{"one at the copy that is the same", all(consumerAt(4, `"max_deliver":3`), twinAt(4, `"max_deliver":3,"deliver_policy":"new"`)), "", readiness.Ready},
		{"one that is ahead would skip", all(consumerAt(4, ``), twinAt(5, ``)), "consumer_differs", readiness.NotReady},
		{"unless nothing is left to skip", all(consumerAt(4, ``), twinAt(5, ``), func(e *estate) { e.origin.Durables.Value[0].Idle = true }), "", readiness.Ready},
		{"one that is behind would repeat", all(consumerAt(4, ``), twinAt(3, ``)), "consumer_differs", readiness.Warnings},
		{"a narrower filter would skip", all(consumerAt(4, ``), twinAt(4, `"filter_subject":"orders.eu"`)), "consumer_differs", readiness.NotReady},
		{"a wider one would not", all(consumerAt(4, `"filter_subject":"orders.eu"`), twinAt(4, ``)), "consumer_differs", readiness.Warnings},

		{"a risk is a warning", lowOnStorage, "storage_low", readiness.Warnings},
		{"that can be accepted", all(lowOnStorage, accept("storage_low")), "storage_low", readiness.Ready},
		{"an accepted warning does not count", all(shorterLived, accept("weaker_copy:ORDERS")), "weaker_copy", readiness.Ready},
		{"that of another stream does", all(shorterLived, accept("weaker_copy:OTHER")), "weaker_copy", readiness.Warnings},
		{"a critical finding cannot be accepted", all(cut, accept("not_fresh")), "not_fresh", readiness.NotReady},
		{"another domain has no origin", func(e *estate) { e.asked.Domains.Include = globs.Option("", []string{"edge"}) }, "no_copy", readiness.Unknown},
	} {
		e := newEstate()
		row.change(e)
		answer := e.answer(t)
		var found []string
		for _, finding := range answer.Findings {
			found = append(found, string(finding.Check))
			assert.NotEmpty(t, finding.Detail, row.why)
		}
		assert.Equal(t, row.found, strings.Join(found, " "), row.why)
		assert.Equal(t, row.want, answer.Verdict, row.why)
	}
}

func TestWhoWouldBeLeftOfTheMetaGroup(t *testing.T) {
	for _, row := range []struct {
		why string
		// The group is the primary's one server, those at dr and those at a third site.
		atDR, atThird int
		change        change
		want          readiness.Verdict
	}{
		{"half is no majority", 1, 0, all(), readiness.NotReady},
		{"the site has a majority", 2, 0, all(), readiness.Ready},
		{"a tiebreaker outlives the primary", 1, 1, all(), readiness.Ready},
		{"unless it holds an origin too", 1, 1, func(e *estate) { e.addStream(e.Servers[2], "T").NeedsCopy = true }, readiness.NotReady},
		{"a tiebreaker out of view may be there", 1, 1, func(e *estate) { e.Servers, e.dr.GatewayNames = e.Servers[:2], []string{"third"} }, readiness.Unknown},
		{"a leaf of the hub's JetStream never leads", 2, 0, func(e *estate) {
			e.dr.LeafRemotes, e.Servers[2].LeafRemotes = []snapshot.LeafRemote{{}}, []snapshot.LeafRemote{{}}
		}, readiness.NotReady},
	} {
		e := newEstate()
		for _, name := range append(slices.Repeat([]string{"dr"}, row.atDR-1), slices.Repeat([]string{"third"}, row.atThird)...) {
			e.addServer(name)
		}
		for _, server := range e.Servers {
			server.Standalone, server.MetaSize, server.MetaLeader, server.Site.Domain = false, len(e.Servers), "primary", ""
		}
		e.origin.Key.Domain, e.mirror.Key.Domain, e.link.Key.Copy.Domain = "", "", ""
		row.change(e)
		findings := slices.DeleteFunc(e.answer(t).Findings, func(f readiness.Finding) bool { return f.Check != readiness.MetaQuorum })
		got := readiness.Ready
		for _, finding := range findings {
			got = map[verdict.Severity]readiness.Verdict{verdict.Unknown: readiness.Unknown, verdict.Critical: readiness.NotReady}[finding.Severity]
		}
		assert.Equal(t, row.want, got, row.why)
	}
}

func TestThePlan(t *testing.T) {
	const (
		stop    = "stop primary STREAM.UPDATE, "
		promote = "promote dr STREAM.UPDATE, "
		create  = "consumers dr CONSUMER.CREATE, "
		reverse = "reverse primary STREAM.DELETE, reverse primary STREAM.CREATE, "
	)
	for _, row := range []struct {
		why    string
		change change
		// bodies has a part of the JSON of the steps' bodies.
		steps, bodies string
	}{
		{"a consumer resumes", consumerAt(4, ``), stop + promote + create + reverse, `"opt_start_seq":4`},
		{"one past the copy's end takes the next message", consumerAt(40, ``), stop + promote + create + reverse, `"opt_start_seq":11`},
		{"one at the copy is left alone", all(consumerAt(4, ``), twinAt(4, ``)), stop + promote + reverse, ``},
		{
			"a work queue is purged for each consumer", all(retentions(snapshot.WorkQueue, snapshot.WorkQueue), consumerAt(4, `"filter_subject":"orders.eu"`)),
			stop + promote + "consumers dr STREAM.PURGE, " + create + reverse, `{"filter":"orders.eu","seq":4}{"config":{"deliver_policy":"all"`,
		},
		{"a stream is never purged for a queue's sake", all(retentions(snapshot.Limits, snapshot.WorkQueue), consumerAt(4, ``)), stop + promote + reverse, ``},
		{
			"interest retention comes after the consumers", all(retentions(snapshot.Interest, snapshot.Limits), consumerAt(4, ``)),
			stop + promote + create + "consumers dr STREAM.UPDATE, " + reverse, `"retention":"interest"`,
		},
		{
			"and not at all while they are unknown", all(retentions(snapshot.Interest, snapshot.Limits), func(e *estate) { e.origin.Durables.Known = false }),
			stop + promote + reverse, ``,
		},
		{"a lost origin cannot be stopped", originLost, promote + reverse, ``},
		{"in one JetStream it must be discarded", all(originLost, oneJetStream), "discard dr STREAM.DELETE, " + promote + reverse, `"mirror":{"name":"ORDERS"}`},
		{"an old state file gives only the subjects", all(originLost, func(e *estate) { e.origin.Config.Whole.Saved = "" }), promote, `{"subjects":["orders.`},
		{"a source gets none", func(e *estate) { e.link.Key.Kind = snapshot.Source }, "", ``},
		{"nor does a copy of another history", func(e *estate) { e.link.State = verdict.Diverged }, "", ``},
		{"nor one that the server would refuse", func(e *estate) { e.mirror.Config.Sealed = true }, "", ``},
	} {
		e := newEstate()
		row.change(e)
		var steps, bodies strings.Builder
		for _, step := range e.answer(t).Plan {
			fmt.Fprintf(&steps, "%s %s %s, ", step.Phase, step.At.Name(), strings.Join(strings.Split(step.Request, ".")[2:4], "."))
			body, err := json.Marshal(step.Body)
			require.NoError(t, err)
			bodies.Write(body)
		}
		assert.Equal(t, row.steps, steps.String(), row.why)
		assert.Contains(t, bodies.String(), row.bodies, row.why)
	}
}

func TestAMisspeltAcceptIsAnError(t *testing.T) {
	for _, text := range []string{"consumer_mising", "no_copy", "weaker_copy:", ""} {
		_, err := readiness.ParseAccepted([]string{text})
		assert.ErrorContains(t, err, "--accept", text)
	}
}

func TestAMisspeltSiteListsTheRealOnes(t *testing.T) {
	_, err := readiness.Check(&newEstate().Assessment, readiness.Question{Site: "DR"})
	require.EqualError(t, err, `no site in view is called "DR"; the known sites are dr, primary`)
}

func TestAWholeMirrorIsChosenOverOneThatStartedLate(t *testing.T) {
	e := newEstate()
	e.link.HistoryGap = snapshot.Known[uint64](2)
	e.addLink(e.addStream(e.dr, "WHOLE"), snapshot.Mirror)
	answer := e.answer(t)
	require.Equal(t, "$JS.API.STREAM.UPDATE.WHOLE", answer.Plan[1].Request)
}
