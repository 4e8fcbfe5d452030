package drill_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

type (
	kind string
	flaw string
)

const (
	plain    kind = "stream"
	counters kind = "counters"
	queue    kind = "work queue"
	interest kind = "interest stream"
	bucket   kind = "bucket"
	objects  kind = "object store"

	wellBuilt       flaw = "well built"
	throughRelay    flaw = "well built, through a relay"
	noCopy          flaw = "no copy"
	onlySourced     flaw = "a source for a copy"
	otherAccount    flaw = "a copy in another account"
	otherName       flaw = "a copy under another name"
	filtered        flaw = "a filtered copy"
	renamed         flaw = "a copy that rewrites subjects"
	bare            flaw = "a copy with default settings"
	interestCopy    flaw = "an interest copy"
	limitsCopy      flaw = "a limits copy"
	smallCopy       flaw = "a copy of few messages"
	undeletable     flaw = "a copy that denies deletes"
	sealedCopy      flaw = "a sealed copy"
	subjectsTaken   flaw = "subjects that a third stream has"
	emptied         flaw = "a purged copy"
	holed           flaw = "a copy with a hole"
	consumerAhead   flaw = "a consumer at the copy that starts at its end"
	consumerBehind  flaw = "a consumer at the copy that starts at its start"
	consumerDrifted flaw = "a consumer at the copy with another filter"
	dependent       flaw = "another stream that sources the origin"
)

var flawsOf = map[kind][]flaw{
	plain: {
		throughRelay, noCopy, onlySourced, otherAccount, filtered, renamed, bare, interestCopy, smallCopy, undeletable,
		sealedCopy, subjectsTaken, emptied, holed, consumerAhead, consumerBehind, consumerDrifted, dependent,
	},
	counters: {wellBuilt},
	queue:    {limitsCopy, bare, onlySourced},
	interest: {interestCopy, bare},
	bucket:   {otherName, bare, throughRelay, emptied},
	objects:  {otherName, bare},
}

// estate is one stream, with its copy and its applications.
type estate struct {
	*world
	// name is in every subject and stream name, so that estates can share servers.
	name   string
	random *rand.Rand
	kind   kind
	flaw   flaw
	// released is true if the released natslag and its manual fail it over.
	released bool
	// retriesLate is true if a publisher repeats, after the failover, a publish from before it.
	retriesLate bool

	// config is the origin's, as the applications rely on it.
	config jetstream.StreamConfig
	// The stream lives at home under streamName. Its copy is at away, under copyName.
	home, away           *site
	streamName, copyName string

	ledger
	failures []failure
}

func (e *estate) String() string { return fmt.Sprintf("%s (%s, %s)", e.name, e.kind, e.flaw) }

func (e *estate) chance(percent int) bool { return e.random.IntN(100) < percent }

func pick[T any](e *estate, from ...T) T { return from[e.random.IntN(len(from))] }

// newEstate gives the same one for the same seed, whichever natslag is to fail it over.
func newEstate(w *world, seed uint64, released bool) *estate {
	e := &estate{world: w, name: fmt.Sprint("e", seed), random: rand.New(rand.NewPCG(seed, 0)), released: released, home: w.primary, away: w.dr}
	if released {
		e.name += "r"
	}
	e.kind, e.flaw = pick(e, plain, plain, plain, plain, plain, plain, plain, plain, queue, queue, interest, bucket, bucket, objects), wellBuilt
	e.retriesLate = e.chance(25)
	if e.chance(3) {
		e.kind = counters
	}
	if e.chance(50) {
		e.flaw = pick(e, flawsOf[e.kind]...)
	}
	// Each of these can be built in only one of the two topologies.
	switch {
	case e.flaw == otherAccount && !w.oneJetStream():
		e.flaw = onlySourced
	case e.flaw == subjectsTaken && w.oneJetStream():
		e.flaw = sealedCopy
	case e.isStore() && w.oneJetStream():
		e.flaw = otherName
	}
	return e
}

func (e *estate) isStore() bool { return e.kind == bucket || e.kind == objects }

func (e *estate) subject(token string) string { return e.name + "." + token }

func (e *estate) create(at *site, config jetstream.StreamConfig) {
	config.Placement = at.placement
	e.setUp("making "+config.Name, func(ctx context.Context) error {
		_, err := at.JS.CreateStream(ctx, config)
		return unlessMade(err)
	})
}

// unlessMade passes over the refusal of a retry whose first try took effect.
func unlessMade(err error) error {
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}

func (e *estate) makeOrigin() {
	replicas := pick(e, 1, e.replicas)
	switch e.kind {
	case bucket:
		e.streamName = "KV_" + e.name
		config := jetstream.KeyValueConfig{
			Bucket: e.name, History: pick[uint8](e, 1, 5), LimitMarkerTTL: pick(e, 0, time.Minute), Replicas: replicas, Placement: e.home.placement,
		}
		e.setUp("making the bucket", func(ctx context.Context) error {
			_, err := e.home.JS.CreateKeyValue(ctx, config)
			return unlessMade(err)
		})
	case objects:
		e.streamName = "OBJ_" + e.name
		e.setUp("making the object store", func(ctx context.Context) error {
			_, err := e.home.JS.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: e.name, Replicas: replicas, Placement: e.home.placement})
			return unlessMade(err)
		})
	default:
		e.streamName = "S_" + e.name
		e.create(e.home, e.streamConfig(replicas))
	}
	e.setUp("reading the origin", func(context.Context) error {
		info, err := infoOf(e.home, e.streamName)
		e.config = info.Config
		return err
	})
}

func (e *estate) streamConfig(replicas int) jetstream.StreamConfig {
	c := jetstream.StreamConfig{
		Name: e.streamName, Subjects: []string{e.subject(">")}, Replicas: replicas,
		Duplicates: 30 * time.Minute, MaxAge: pick(e, 0, time.Hour), Compression: pick(e, jetstream.NoCompression, jetstream.S2Compression),
		AllowDirect: e.chance(50), AllowAtomicPublish: e.chance(40), Description: "it's $(not) a {{Count}}",
	}
	if e.chance(40) {
		c.RePublish = &jetstream.RePublish{Source: e.subject(">"), Destination: "feed." + e.subject(">")}
	}
	if e.chance(30) {
		c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: e.subject("raw"), Destination: e.subject("cooked")}
	}
	switch e.kind {
	case counters:
		c.AllowMsgCounter = true
	case queue:
		c.Retention = jetstream.WorkQueuePolicy
	case interest:
		c.Retention = jetstream.InterestPolicy
	default:
		c.AllowMsgTTL, c.AllowRollup, c.AllowMsgSchedules = e.chance(40), e.chance(40), e.chance(15)
		c.DenyDelete = e.chance(20) && e.flaw != undeletable
	}
	return c
}

// mirrorOf is a copy as docs/failover.md says to build it.
func (e *estate) mirrorOf(origin string, api *jetstream.ExternalStream, name string) jetstream.StreamConfig {
	c := jetstream.StreamConfig{
		Name: name, Mirror: &jetstream.StreamSource{Name: origin, External: api}, Replicas: e.config.Replicas,
		AllowMsgTTL: e.config.AllowMsgTTL, AllowRollup: e.config.AllowRollup, Duplicates: e.config.Duplicates,
		MaxMsgsPerSubject: e.config.MaxMsgsPerSubject,
	}
	if e.kind == queue {
		c.Retention = jetstream.WorkQueuePolicy
	}
	return c
}

func (e *estate) makeCopy() {
	e.copyName = e.streamName + "_DR"
	if e.isStore() && e.flaw != otherName {
		e.copyName = e.streamName
	}
	c := e.mirrorOf(e.streamName, e.home.api, e.copyName)
	switch e.flaw {
	case noCopy:
		return
	case throughRelay:
		c.Mirror.Name = "RELAY_" + e.name
		e.create(e.home, e.mirrorOf(e.streamName, nil, c.Mirror.Name))
	case otherAccount:
		c.Mirror.External = fromBI
	case onlySourced:
		c.Mirror, c.Sources = nil, []*jetstream.StreamSource{c.Mirror}
	case filtered:
		c.Mirror.FilterSubject = e.subject("a")
	case renamed:
		c.Mirror.SubjectTransforms = []jetstream.SubjectTransformConfig{{Source: e.subject(">"), Destination: "dr." + e.subject(">")}}
	case bare:
		c.AllowMsgTTL, c.AllowRollup, c.Duplicates, c.MaxMsgsPerSubject = false, false, 0, 0
	case interestCopy:
		c.Retention = jetstream.InterestPolicy
	case limitsCopy:
		c.Retention = jetstream.LimitsPolicy
	case smallCopy:
		c.MaxMsgs = 3
	case undeletable:
		c.DenyDelete = true
	case subjectsTaken:
		e.create(e.away, jetstream.StreamConfig{Name: "THIRD_" + e.name, Subjects: []string{e.subject("audit")}})
	case dependent:
		e.create(e.away, jetstream.StreamConfig{Name: "DEPENDENT_" + e.name, Sources: []*jetstream.StreamSource{{Name: e.streamName, External: e.home.api}}})
	default:
	}
	e.create(e.copySite(), c)
}

func (e *estate) copySite() *site {
	if e.flaw == otherAccount {
		return &site{Site: e.away.Site, Client: e.otherTeam, placement: e.away.placement}
	}
	return e.away
}

// awaitCopy waits until the link has caught up, by the streams' own sequences.
func (e *estate) awaitCopy() {
	if e.flaw == noCopy {
		return
	}
	// On 2.12, a mirror stalls for good at a rollup, a TTL or a schedule that it does not allow.
	reversedByHand := e.released && e.rounds > 1
	mayStall, began := e.flaw == bare || reversedByHand || e.config.AllowMsgSchedules, time.Now()
	e.setUp("waiting for the copy", func(ctx context.Context) error {
		origin, err := infoOf(e.home, e.streamName)
		if err != nil {
			return err
		}
		copied, err := infoOf(e.copySite(), e.copyName)
		if err != nil {
			return err
		}
		var level bool
		switch e.flaw {
		case filtered:
			level = copied.State.LastSeq >= e.lastOn["a"]
		case onlySourced:
			held, _ := contents(ctx, e.away, e.copyName)
			level = slices.Contains(held, e.lastMessage())
		default:
			level = copied.State.LastSeq >= origin.State.LastSeq
		}
		if stalled := mayStall && time.Since(began) > clientPatience/2; !level && !stalled {
			return fmt.Errorf("%w: it is at %d of %d", errNotYet, copied.State.LastSeq, origin.State.LastSeq)
		}
		return nil
	})
}

// spoilCopy adds the flaws that need messages or consumers.
func (e *estate) spoilCopy() {
	if !slices.Contains([]flaw{emptied, holed, sealedCopy, consumerAhead, consumerBehind, consumerDrifted}, e.flaw) {
		return
	}
	e.setUp(string(e.flaw), func(ctx context.Context) error {
		stream, err := e.away.JS.Stream(ctx, e.copyName)
		if err != nil {
			return err
		}
		switch e.flaw {
		case emptied:
			return stream.Purge(ctx)
		case holed:
			return stream.DeleteMsg(ctx, 2)
		case sealedCopy:
			config := stream.CachedInfo().Config
			config.Sealed = true
			_, err = e.away.JS.UpdateStream(ctx, config)
			return err
		default:
		}
		config := e.readers[0].config
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverAllPolicy, 0
		if e.flaw == consumerAhead {
			config.DeliverPolicy = jetstream.DeliverNewPolicy
		}
		if e.flaw == consumerDrifted {
			config.FilterSubject, config.FilterSubjects = e.subject("c"), nil
		}
		_, err = stream.CreateConsumer(ctx, config)
		return err
	})
}

func (e *estate) build() {
	e.lastOn = map[string]uint64{}
	e.makeOrigin()
	if e.kind == plain {
		e.publishSome(4)
	}
	// Before 2.14, a work queue takes no new consumer once it has a mirror.
	if !e.isStore() && e.kind != counters {
		e.makeReaders()
	}
	e.makeCopy()
	e.work()
	e.spoilCopy()
}
