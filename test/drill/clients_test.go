package drill_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// This file is what applications do: work before a failover, and expect to go on doing after it.

// failure is something that an application could not do.
type failure struct {
	what string
	// namedBy has the warnings that would foretell it. The Detail of each is a part of the real one's.
	namedBy []finding
}

func (e *estate) fail(what string, namedBy ...finding) {
	e.failures = append(e.failures, failure{what, namedBy})
}

func describe(failures []failure) (text string) {
	for _, f := range failures {
		text += "[" + f.what + "]"
	}
	return text
}

// try reports whether the call worked.
func (e *estate) try(what string, call func(context.Context) error, namedBy ...finding) bool {
	err := retry(clientPatience, call)
	if err != nil {
		e.fail(what+": "+err.Error(), namedBy...)
	}
	return err == nil
}

var (
	isBehind      = finding{Check: "not_fresh", Detail: "lose"}
	lacksMessages = []finding{{Check: "partial_copy"}, {Check: "weaker_copy", Detail: "max_"}, isBehind}
)

func differs(setting string) finding { return finding{Check: "settings_differ", Detail: setting} }

// send publishes a message that no reader counts. headers has a name and then its value, for each.
func (e *estate) send(ctx context.Context, token string, headers ...string) (*jetstream.PubAck, error) {
	message := nats.NewMsg(e.subject(token))
	for pair := range slices.Chunk(headers, 2) {
		message.Header.Set(pair[0], pair[1])
	}
	return e.home.JS.PublishMsg(ctx, message)
}

func (e *estate) sends(token string, headers ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := e.send(ctx, token, headers...)
		return err
	}
}

func (e *estate) retriedID() string { return fmt.Sprint(e.name, "-retried-", e.rounds) }

// work uses the stream at its home, and ends with the copy level.
func (e *estate) work() {
	e.rounds++
	switch e.kind {
	case bucket, objects:
		e.setUp("using the store", e.changeStore)
	case counters:
		e.setUp("counting", e.sends("total", "Nats-Incr", "+1"))
	default:
		e.setUp("a publish with an id", e.sends("a", jetstream.MsgIDHeader, e.retriedID()))
		if e.config.AllowRollup {
			e.setUp("a state", e.sends("state"))
			e.setUp("a rollup", e.sends("state", jetstream.MsgRollup, jetstream.MsgRollupSubject))
		}
		if e.config.AllowMsgTTL {
			e.setUp("a TTL", e.sends("brief", jetstream.MsgTTLHeader, "1s"))
		}
		e.publishSome(15)
	}
	e.awaitCopy()
	e.awaitExpiry()
	e.readSome()
	e.setUp("reading the origin", func(ctx context.Context) (err error) {
		e.held, err = contents(ctx, e.home, e.streamName)
		return err
	})
}

func (e *estate) awaitExpiry() {
	e.setUp("waiting for a TTL", func(context.Context) error {
		err := request(e.home, "$JS.API.STREAM.MSG.GET."+e.streamName, fmt.Appendf(nil, `{"last_by_subj":%q}`, e.subject("brief")), nil)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return errors.Join(err, errNotYet)
	})
}

// workAlone goes on while the link is cut. All of that is lost with the site, and one reader gets past the copy's end.
func (e *estate) workAlone() {
	if e.kind != plain || e.flaw != wellBuilt {
		return
	}
	copied := len(e.published)
	e.publishSome(3)
	e.setUp("consuming", func(context.Context) error {
		_, err := e.take(e.readers[0], 1000, always)
		return err
	})
	for _, r := range e.readers {
		maps.DeleteFunc(r.owed, func(number int, _ bool) bool { return number >= copied })
	}
}

// carryOn does at the new home all that worked at the old one.
func (e *estate) carryOn(mayRepeat map[string]*int) {
	switch e.kind {
	case bucket, objects:
		_ = e.try("reading the store", e.readStore, lacksMessages...) && e.try("changing the store", e.changeStore) && e.try("reading it again", e.readStore)
		return
	case counters:
		e.try("counting", e.sends("total", "Nats-Incr", "+1"))
		return
	case plain:
		e.checkHistory()
	default:
	}
	for _, token := range tokens {
		if err := e.publish(clientPatience, token); err != nil {
			e.fail("publishing: "+err.Error(), finding{Check: "cannot_promote"})
			return
		}
	}
	for _, r := range e.readers {
		e.checkReader(r, mayRepeat[r.config.Durable])
	}
	e.checkPublishes()
	e.checkSettings()
}

func without(all, these []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(these, one) })
}

func (e *estate) checkHistory() {
	var held []string
	if !e.try("reading", func(ctx context.Context) (err error) {
		held, err = contents(ctx, e.home, e.streamName)
		return err
	}) {
		return
	}
	if lost := without(e.held, held); len(lost) > 0 {
		e.fail(fmt.Sprintf("it lacks %q", lost), lacksMessages...)
	} else if len(held) > len(e.held) {
		e.fail("it holds messages that the origin had removed", differs("allow_msg_ttl"), differs("allow_rollup_hdrs"))
	}
}

func (e *estate) checkPublishes() {
	retries := func(id string) func(context.Context) error {
		return func(ctx context.Context) error {
			ack, err := e.send(ctx, "a", jetstream.MsgIDHeader, id)
			if err == nil && !ack.Duplicate {
				return errors.New("it was stored twice")
			}
			return err
		}
	}
	e.try("a retry", retries(e.idOf(len(e.published)-1)))
	if e.retriesLate {
		e.try("a retry across the failover", retries(e.retriedID()), differs("duplicate_window"), finding{Check: "ids_not_copied"}, isBehind)
	}
	if e.config.AllowMsgTTL {
		e.try("a TTL", e.sends("lasting", jetstream.MsgTTLHeader, "1h"))
	}
	if e.config.AllowRollup {
		e.try("a rollup", e.sends("state", jetstream.MsgRollup, jetstream.MsgRollupSubject))
	}
	if e.config.AllowAtomicPublish {
		e.try("an atomic batch", e.sends("a", "Nats-Batch-Id", e.retriedID(), "Nats-Batch-Sequence", "1", "Nats-Batch-Commit", "1"))
	}
	if e.config.AllowMsgSchedules {
		e.try("a schedule", e.sends("later", "Nats-Schedule", "@at 2200-01-01T00:00:00Z", "Nats-Schedule-Target", e.subject("a")))
	}
	if e.config.RePublish != nil {
		e.try("republishing", func(ctx context.Context) error { return e.expectOn(ctx, "feed."+e.subject("a")) })
	}
}

// expectOn publishes, and waits for a message on another subject.
func (e *estate) expectOn(ctx context.Context, subject string) error {
	feed, err := e.home.Conn.SubscribeSync(subject)
	if err != nil {
		return err
	}
	defer feed.Unsubscribe() //nolint:errcheck // The connection ends with the test.
	if _, err = e.send(ctx, "a"); err == nil {
		_, err = feed.NextMsg(time.Second)
	}
	return err
}

// checkSettings provokes those that show in what becomes of a message.
func (e *estate) checkSettings() {
	get := func(subject string) error {
		return request(e.home, "$JS.API.STREAM.MSG.GET."+e.streamName, fmt.Appendf(nil, `{"last_by_subj":%q}`, subject), nil)
	}
	if e.kind != plain {
		e.try("removing finished messages", func(context.Context) error {
			// Every reader has finished with this one.
			err := request(e.home, "$JS.API.STREAM.MSG.GET."+e.streamName, fmt.Appendf(nil, `{"seq":%d}`, e.lastOn["c"]), nil)
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				return nil
			}
			return errors.Join(err, errNotYet)
		}, finding{Check: "retention_differs", Detail: "has limits retention"})
		return
	}
	if e.config.SubjectTransform != nil {
		e.try("a transform", func(ctx context.Context) error { return errors.Join(e.sends("raw")(ctx), get(e.subject("cooked"))) })
	}
	if e.config.AllowDirect {
		e.try("a direct get", func(ctx context.Context) error {
			_, err := e.home.Conn.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+e.streamName, []byte(`{"seq":1}`))
			return err
		})
	}
	e.try("deleting", func(ctx context.Context) error {
		ack, err := e.send(ctx, "mistake")
		if err != nil {
			return err
		}
		err = request(e.home, "$JS.API.STREAM.MSG.DELETE."+e.streamName, fmt.Appendf(nil, `{"seq":%d,"no_erase":true}`, ack.Sequence), nil)
		switch {
		case !e.config.DenyDelete || mayPass(err):
			return err
		case err == nil:
			return errors.New("it is allowed")
		default:
			return nil
		}
	}, differs("deny_delete"))
	if e.flaw == dependent {
		e.try("the stream that sources it", func(context.Context) error {
			held, err := contents(context.Background(), e.dr, "DEPENDENT_"+e.name)
			if err == nil && !slices.Contains(held, e.lastMessage()) {
				return errors.New("it gets nothing")
			}
			return err
		}, finding{Check: "dependent_link"})
	}
}

// changeStore sets a key twice, and removes another.
func (e *estate) changeStore(ctx context.Context) error {
	if e.values == nil {
		e.values = map[string]string{}
	}
	key, value := fmt.Sprint("key", len(e.values)), fmt.Sprint("value", e.random.Int())
	err := e.writeStore(ctx, key, value)
	if err == nil {
		e.values[key], e.values["changing"] = value, value
	}
	return err
}

func (e *estate) writeStore(ctx context.Context, key, value string) error {
	if e.kind == objects {
		store, err := e.home.JS.ObjectStore(ctx, e.name)
		for _, name := range []string{key, "changing", "removed"} {
			if err == nil {
				_, err = store.PutString(ctx, name, value)
			}
		}
		if err != nil {
			return err
		}
		if err = store.Delete(ctx, "removed"); errors.Is(err, jetstream.ErrObjectNotFound) {
			// It asks any replica first, and one may be a moment behind.
			return errors.Join(err, errNotYet)
		}
		return err
	}
	store, err := e.home.JS.KeyValue(ctx, e.name)
	for _, name := range []string{key, "changing", "changing", "removed"} {
		if err == nil {
			_, err = store.PutString(ctx, name, value)
		}
	}
	if err == nil && e.config.AllowMsgTTL {
		return store.Purge(ctx, "removed", jetstream.PurgeTTL(time.Hour))
	} else if err == nil {
		return store.Purge(ctx, "removed")
	}
	return err
}

// readStore gets every key, and then lists or watches them all.
func (e *estate) readStore(ctx context.Context) error {
	read := e.readBucket
	if e.kind == objects {
		read = e.readObjects
	}
	got, listed, err := read(ctx)
	if err != nil {
		return err
	}
	if !maps.Equal(got, e.values) || !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(maps.Keys(e.values))) {
		// A replica may answer, and be a moment behind.
		return fmt.Errorf("%w: it has %v and lists %s, against %v", errNotYet, got, strings.Join(listed, " "), e.values)
	}
	return nil
}

func (e *estate) readBucket(ctx context.Context) (got map[string]string, listed []string, err error) {
	store, err := e.home.JS.KeyValue(ctx, e.name)
	if err != nil {
		return nil, nil, err
	}
	got = map[string]string{}
	for key := range e.values {
		if entry, err := store.Get(ctx, key); err == nil {
			got[key] = string(entry.Value())
		}
	}
	// Without its marker, a watcher that saw the key's value never learns that it is gone.
	if past, err := store.History(ctx, "removed"); err != nil || past[len(past)-1].Operation() != jetstream.KeyValuePurge {
		return nil, nil, fmt.Errorf("%w: a purged key has no marker", errNotYet)
	}
	watcher, err := store.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return nil, nil, err
	}
	for entry := range watcher.Updates() {
		if entry == nil {
			break
		}
		listed = append(listed, entry.Key())
	}
	_ = watcher.Stop() // Its consumer also goes by itself.
	return got, listed, ctx.Err()
}

func (e *estate) readObjects(ctx context.Context) (got map[string]string, listed []string, err error) {
	store, err := e.home.JS.ObjectStore(ctx, e.name)
	if err != nil {
		return nil, nil, err
	}
	got = map[string]string{}
	for key := range e.values {
		if value, err := store.GetString(ctx, key); err == nil {
			got[key] = value
		}
	}
	infos, err := store.List(ctx)
	for _, info := range infos {
		listed = append(listed, info.Name)
	}
	return got, listed, err
}
