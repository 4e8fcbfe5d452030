package risk_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

const mb = 1 << 20

type change func(*risk.Link)

func streamAt(site string) *snapshot.Stream {
	server := &snapshot.Server{
		Name: site, Label: site, Site: snapshot.Site{Domain: site, Cluster: site},
		MaxPayload: mb, ChecksLeafPayload: true, NamesConsumers: true, Gateways: snapshot.Known[[]snapshot.Gateway](nil),
	}
	return &snapshot.Stream{
		Key:  snapshot.StreamKey{Scope: snapshot.Scope{Site: server.Site, Account: "APP"}, Name: "S"},
		Role: snapshot.Leader, LeaderName: site, Holders: []*snapshot.Server{server}, Config: &snapshot.Config{},
		State: snapshot.State{FirstSeq: 1, LastSeq: 80, Messages: 80, Bytes: 8000},
	}
}

// link is a fresh mirror across a leaf connection, with no risk until it is changed.
func link(seconds int, changes ...change) *risk.Link {
	l := &risk.Link{
		Config: &snapshot.LinkConfig{}, Copy: streamAt("edge"), Origin: streamAt("hub"),
		Now: snapshot.Instant(time.Hour).Add(time.Duration(seconds) * time.Second), WarningAfter: time.Minute, FirstReading: seconds == 0,
	}
	l.Key, l.OriginKey = snapshot.LinkKey{Copy: l.Copy.Key, LinkID: snapshot.LinkID{Kind: snapshot.Mirror}}, &l.Origin.Key
	for _, apply := range changes {
		apply(l)
	}
	return l
}

// row wants no risk if says is empty. gathers are a minute apart, and the last one counts.
type row struct {
	why     string
	gathers [][]change
	says    string
	effect  risk.Effect
}

func once(changes ...change) [][]change { return [][]change{changes} }

func check(t *testing.T, cause verdict.Cause, rows []row) {
	t.Helper()
	t.Parallel()
	for _, test := range rows {
		var memory *risk.Memory
		for i, changes := range test.gathers {
			memory = risk.Next(memory, link(60*i, changes...))
		}
		if test.says == "" {
			assert.Empty(t, memory.Findings(), test.why)
		} else if assert.Len(t, memory.Findings(), 1, test.why) {
			found := memory.Findings()[0]
			assert.Equal(t, cause, found.Cause, test.why)
			assert.Contains(t, found.Evidence(), test.says, test.why)
			assert.Equal(t, test.effect, found.Effect, test.why)
			assert.NotEmpty(t, found.Next, test.why)
		}
	}
}

func asUsers(l *risk.Link)      { l.Copy.Holders, l.Origin.Holders = nil, nil }
func originAway(l *risk.Link)   { l.Origin = nil }
func disconnected(l *risk.Link) { l.State = verdict.Disconnected }

func TestImportMissing(t *testing.T) {
	deliver, flow := snapshot.Import{Local: "deliver.>", Account: "SHOP"}, snapshot.Import{Service: true, Local: "$JS.FC.S.>", Account: "SHOP"}
	imports := func(all ...snapshot.Import) change {
		return func(l *risk.Link) {
			l.Config.DeliverPrefix, l.Imports = "deliver.bi", risk.Imports{In: l.Key.Copy.Scope, All: all, Exporter: "SHOP"}
		}
	}
	none := func(l *risk.Link) { l.Key.API, l.Imports = "shop.API", risk.Imports{NoneCarries: true} }
	sameServer := func(l *risk.Link) { l.OriginKey.Scope = snapshot.Scope{Site: l.Key.Copy.Site, Account: "SHOP"} }
	check(t, verdict.ImportMissing, []row{
		{why: "a link in one account needs none", gathers: once()},
		{why: "all three are there", gathers: once(imports(deliver, flow))},
		{"flow control is absent", once(imports(deliver)), "service import of $JS.FC.>", risk.Stalls},
		{"or of the wrong type", once(imports(deliver, snapshot.Import{Local: "$JS.FC.>", Account: "SHOP"})), "imports that as a stream", risk.Stalls},
		{"or for another account's streams", once(imports(deliver, snapshot.Import{Service: true, Local: "$JS.FC.HR.>", Account: "HR"})), "$JS.FC.>", risk.Stalls},
		{"the messages have no way", once(imports(flow), disconnected), "stream import of deliver.bi.>", risk.NoDelivery},
		{why: "messages that arrive have another", gathers: once(imports())},
		{"the requests have no way", once(none, disconnected), "service import of shop.API.CONSUMER.>", risk.NoContact},
		{"a link outlives that import until it needs a consumer", once(none, sameServer), "shop.API.CONSUMER.>", risk.NoContact},
		{why: "a mapping can serve the prefix of a link that works", gathers: once(none)},
	})
}

func TestLossyOrigin(t *testing.T) {
	queue := func(l *risk.Link) { l.Origin.Config.Retention = snapshot.WorkQueue }
	interest := func(l *risk.Link) { l.Origin.Config.Retention = snapshot.Interest }
	oldOrigin := func(l *risk.Link) { l.Origin.Host().NamesConsumers = false }
	check(t, verdict.LossyOrigin, []row{
		{why: "from 2.14 a queue waits for its copy", gathers: once(queue)},
		{why: "limits retention always does", gathers: once(oldOrigin)},
		{"an old queue", once(queue, oldOrigin), "once it is sent", risk.Skips},
		{"an old copy does not ask it to wait", once(interest, func(l *risk.Link) { l.Copy.Host().NamesConsumers = false }), "once it is sent", risk.Skips},
		{"a user can see the version too", once(queue, asUsers, func(l *risk.Link) { l.Origin.Config.DropsWhenSent = true }), "2.14", risk.Skips},
		{why: "a version that is not known is not old", gathers: once(queue, asUsers)},
		{"it stands while the origin is away, and explains nothing", [][]change{{queue, oldOrigin}, {originAway}}, "2.14", risk.NoEffectYet},
		{why: "an upgrade ends it", gathers: [][]change{{queue, oldOrigin}, {originAway}, {queue}}},
	})
}

func TestMaxPayloadDiffers(t *testing.T) {
	larger := func(l *risk.Link) { l.Origin.Host().MaxPayload = 4 * mb }
	sizes := func(copied, origin uint64) change {
		return func(l *risk.Link) { l.Copy.Config.MaxMessageSize, l.Origin.Config.MaxMessageSize = copied, origin }
	}
	gateway := func(l *risk.Link) { l.Origin.Key.Domain, l.Copy.Host().GatewayNames = "edge", []string{"hub"} }
	check(t, verdict.MaxPayloadDiffers, []row{
		{"the hub takes more than the leaf", once(larger), "up to 4194304 bytes, and the copy's server has a max_payload of 1048576", risk.NoEffectYet},
		{"and the copy lacks enough bytes for such a message", once(larger, func(l *risk.Link) { l.Origin.State.Bytes += 2 * mb }), "max_payload", risk.DropsLeaf},
		{"2.10 lets it pass", once(larger, func(l *risk.Link) { l.Origin.State.Bytes, l.Copy.Host().ChecksLeafPayload = 2*mb, false }), "is upgraded", risk.NoEffectYet},
		{"bytes that it has do not count", once(larger, func(l *risk.Link) { l.Origin.State.Bytes, l.Copy.State.Bytes = 2*mb, 2*mb }), "max_payload", risk.NoEffectYet},
		{why: "the origin's own limit keeps such a message out", gathers: once(larger, sizes(0, 1000))},
		{why: "a gateway carries any size", gathers: once(larger, gateway)},
		{why: "the leaf takes more than the hub", gathers: once(func(l *risk.Link) { l.Copy.Host().MaxPayload = 4 * mb })},
		{"the copy has a limit of its own", once(sizes(300, 0)), "max_msg_size of 300", risk.RefusesOne},
		{"a user sees that too", once(sizes(300, 1000), asUsers), "up to 1000 bytes", risk.RefusesOne},
		{why: "both have the same", gathers: once(sizes(300, 300))},
		{why: "the origin's server allows no more than the copy", gathers: once(sizes(mb, 0))},
	})
}

func TestStorageLow(t *testing.T) {
	account := func(used, limit uint64) change {
		return func(l *risk.Link) {
			l.Copy.AccountStorage = &snapshot.Storage{File: snapshot.Usage{Used: used, Limit: limit}}
		}
	}
	follower := func(used, limit uint64) change {
		return func(l *risk.Link) {
			l.Copy.Holders = append(l.Copy.Holders, &snapshot.Server{Label: "edge-2", Storage: snapshot.Storage{File: snapshot.Usage{Used: used, Limit: limit}}})
		}
	}
	replicated := func(l *risk.Link) { l.Copy.Replicated = true }
	check(t, verdict.StorageLow, []row{
		{why: "under nine tenths", gathers: once(account(899*mb, 1000*mb))},
		{"at nine tenths", once(account(900*mb, 1000*mb)), "Account APP at edge has used 90% of its file storage", risk.NoEffectYet},
		{"the next message may not fit", once(account(999*mb, 1000*mb)), "99%", risk.RefusesAll},
		{"a replicated mirror copies on", once(account(600, 100), replicated), "600%", risk.NoEffectYet},
		{"but not past a server's limit, which has less room", once(account(950*mb, 1000*mb), follower(mb, mb), replicated), "Server edge-2", risk.RefusesAll},
		{why: "no limit", gathers: once(account(mb, 0))},
		{why: "a copy in memory needs no file", gathers: once(account(mb, mb), func(l *risk.Link) { l.Copy.Config.InMemory = true })},
	})
}

func TestReplicaUnhealthy(t *testing.T) {
	late := func(peer snapshot.LatePeer) change {
		peer.Name = "b"
		return func(l *risk.Link) { l.Copy.Peers, l.Copy.LatePeers = []string{"b"}, []snapshot.LatePeer{peer} }
	}
	holds := func(messages, last uint64) change {
		return func(l *risk.Link) {
			state := snapshot.State{FirstSeq: 1, LastSeq: last, Messages: messages}
			l.Copy.Peers, l.Copy.Followers = []string{"b"}, []*snapshot.Stream{{State: state, Holders: []*snapshot.Server{{Name: "b"}}}}
		}
	}
	config := func(apply func(*snapshot.Config)) change { return func(l *risk.Link) { apply(l.Copy.Config) } }
	lagging, offline := late(snapshot.LatePeer{Lag: 50}), late(snapshot.LatePeer{Offline: true})
	busy := func(l *risk.Link) { l.Copy.State.LastSeq += 1000 }
	swap := func(l *risk.Link) { l.Copy, l.Origin = l.Origin, l.Copy }
	check(t, verdict.ReplicaUnhealthy, []row{
		{why: "a restart", gathers: once(late(snapshot.LatePeer{Offline: true, Silent: 10 * time.Second}))},
		{"one look shows a long silence", once(late(snapshot.LatePeer{Silent: time.Hour})), "copy's replica on b is offline", risk.NoEffectYet},
		{"one that was never heard from is timed", [][]change{{offline}, {offline}}, "is offline", risk.NoEffectYet},
		{"the origin's count too", [][]change{{offline, swap}, {offline, swap}}, "origin's replica", risk.NoEffectYet},
		{why: "it came back in between", gathers: [][]change{{offline}, {}, {offline}}},
		{"it does not reach where the leader was", [][]change{{lagging}, {lagging}}, "stays behind", risk.NoEffectYet},
		{why: "a busy stream's followers always lag", gathers: [][]change{{lagging}, {lagging, busy}}},
		{"the stream's own limit on lag", once(lagging, config(func(c *snapshot.Config) { c.PeerLagCritical = 49 })), "peer-lag-critical", risk.NoEffectYet},
		{"and on silence", once(late(snapshot.LatePeer{Silent: 4 * time.Second}), config(func(c *snapshot.Config) { c.PeerSeenCritical = 3 * time.Second })), "peer-seen-critical", risk.NoEffectYet},
		{"and its number of replicas", once(config(func(c *snapshot.Config) { c.ExpectedPeers = 3 })), "1 replica, and its io.nats.monitor.peer-expect asks for 3", risk.NoEffectYet},

		{"a follower has lost messages", once(holds(62, 80)), "on b holds fewer messages than the one on edge", risk.NoEffectYet},
		{"the leader has", once(holds(80, 80), func(l *risk.Link) { l.Copy.State.Messages = 62 }), "They hold 62 and 80", risk.LeavesHoles},
		{why: "the follower is only at another sequence", gathers: once(holds(62, 62))},
		{why: "each replica of a queue removes in its own time", gathers: once(holds(62, 80), config(func(c *snapshot.Config) { c.Retention = snapshot.WorkQueue }))},
		{why: "and so it does by age", gathers: once(holds(62, 80), config(func(c *snapshot.Config) { c.MaxAge = time.Hour }), func(l *risk.Link) { l.Copy.Followers[0].State.FirstSeq = 19 })},
		{why: "deletes fell between the readings", gathers: [][]change{{}, {holds(79, 80)}, {holds(78, 80)}}},
		{"the same difference twice", [][]change{{}, {holds(62, 80)}, {holds(62, 80)}}, "holds fewer", risk.NoEffectYet},
		{"it stands while they cannot be compared", [][]change{{holds(62, 80)}, {holds(63, 81)}}, "holds fewer", risk.NoEffectYet},
		{why: "until they agree", gathers: [][]change{{holds(62, 80)}, {holds(80, 80)}}},
		{why: "or the replica is replaced", gathers: [][]change{{holds(62, 80)}, {}}},
	})
}

func TestARiskThatHasStruckIsNoLongerAhead(t *testing.T) {
	t.Parallel()
	findings := risk.Next(nil, link(0, func(l *risk.Link) {
		l.Copy.Config.MaxMessageSize, l.Copy.Config.ExpectedPeers, l.Origin.Config.ExpectedPeers = 300, 3, 3
	})).Findings()
	for cause, want := range map[verdict.Cause][]verdict.Cause{
		"":                       {verdict.MaxPayloadDiffers, verdict.ReplicaUnhealthy},
		verdict.LeafDown:         {verdict.MaxPayloadDiffers, verdict.ReplicaUnhealthy},
		verdict.CopyRefuses:      {verdict.ReplicaUnhealthy},
		verdict.ReplicaUnhealthy: {verdict.MaxPayloadDiffers},
	} {
		var have []verdict.Cause
		for _, ahead := range risk.Ahead(findings, cause) {
			have = append(have, ahead.Cause)
		}
		require.Equal(t, want, have, cause)
	}
}
