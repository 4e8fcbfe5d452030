package drill_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// answer is what `ready --json` prints.
type answer struct {
	Findings []finding
	Streams  []struct {
		Stream    string
		Consumers []struct {
			Name      string
			Resume    uint64 `json:"resume_seq"`
			MayRepeat *int   `json:"may_repeat"`
		}
	}
	Plan []step
}

type finding struct{ Check, Severity, Stream, Detail string }

type step struct {
	Phase, Site, Stream, Request string
	Body                         json.RawMessage
}

// about gives the findings on one origin, and on the whole site.
func (a *answer) about(stream string) []finding {
	return slices.DeleteFunc(slices.Clone(a.Findings), func(f finding) bool { return f.Stream != stream && f.Stream != "" })
}

func (a *answer) steps(stream string, phases ...string) []step {
	return slices.DeleteFunc(slices.Clone(a.Plan), func(s step) bool { return s.Stream != stream || !slices.Contains(phases, s.Phase) })
}

func (a *answer) consumers(stream string) (resume map[string]uint64, mayRepeat map[string]*int) {
	resume, mayRepeat = map[string]uint64{}, map[string]*int{}
	for _, s := range a.Streams {
		for _, c := range s.Consumers {
			if s.Stream == stream {
				resume[c.Name], mayRepeat[c.Name] = c.Resume, c.MayRepeat
			}
		}
	}
	return resume, mayRepeat
}

// carryOut sends the steps as they stand, and stops at the first refusal.
func (e *estate) carryOut(steps []step) bool {
	for _, s := range steps {
		at := e.primary
		if s.Site == e.dr.Name {
			at = e.dr
		}
		send := func(context.Context) error { return request(at, s.Request, s.Body, nil) }
		if stream, deletes := strings.CutPrefix(s.Request, "$JS.API.STREAM.DELETE."); deletes {
			send = func(context.Context) error { return deleteStream(at, stream) }
		}
		if stream, creates := strings.CutPrefix(s.Request, "$JS.API.STREAM.CREATE."); creates {
			send = func(context.Context) error { return createMirror(at, stream, s.Body) }
		}
		if !e.try(s.Phase+" "+s.Request, send) {
			return false
		}
	}
	return true
}

// failOver moves the stream to its other site, and lets the applications loose on it.
func (e *estate) failOver(a *answer, originLives bool) {
	steps := a.steps(e.streamName, "stop", "discard", "promote", "consumers")
	resume, mayRepeat := a.consumers(e.streamName)
	var moved bool
	switch {
	case len(steps) > 0:
		moved = e.carryOut(steps)
	case e.flaw == onlySourced && !e.released:
		e.fail("there is no plan", finding{Check: "cannot_promote", Detail: "through a source"})
	default:
		moved = e.failOverByHand(resume, originLives)
	}
	e.home, e.away, e.streamName, e.copyName = e.away, e.home, e.copyName, e.streamName
	if moved {
		e.carryOn(mayRepeat)
	}
}

func (e *estate) update(at *site, stream string, change func(*jetstream.StreamConfig), namedBy ...finding) bool {
	return e.try("updating "+stream, func(ctx context.Context) error {
		info, err := infoOf(at, stream)
		if err != nil {
			return err
		}
		change(&info.Config)
		_, err = at.JS.UpdateStream(ctx, info.Config)
		return err
	}, namedBy...)
}

// failOverByHand follows the released manual. Where today's natslag gives no plan, it also does the best that an
// operator could, so that a critical finding is not borne out merely because nothing was tried.
func (e *estate) failOverByHand(resume map[string]uint64, originLives bool) bool {
	if originLives {
		e.update(e.home, e.streamName, func(c *jetstream.StreamConfig) { c.Subjects = []string{"retired." + e.name} })
	} else if e.oneJetStream() && !e.released {
		e.try("deleting the origin", func(context.Context) error { return deleteStream(e.away, e.streamName) })
	}
	promote := func(c *jetstream.StreamConfig) {
		if !e.released {
			*c = e.config
			c.Name, c.Placement = e.copyName, e.away.placement
			c.Retention = jetstream.LimitsPolicy
		}
		c.Mirror, c.Subjects = nil, e.config.Subjects
	}
	if !e.update(e.away, e.copyName, promote, finding{Check: "cannot_promote"}) {
		return false
	}
	for _, r := range e.readers {
		config := r.config
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, resume[config.Durable]
		if config.OptStartSeq == 0 {
			config.DeliverPolicy = jetstream.DeliverNewPolicy
		}
		if !e.try("making "+config.Durable, func(ctx context.Context) error {
			if _, err := e.away.JS.Consumer(ctx, e.copyName, config.Durable); err == nil {
				return nil
			}
			_, err := e.away.JS.CreateConsumer(ctx, e.copyName, config)
			return err
		}) {
			return false
		}
	}
	return true
}

// reverse makes the old origin a mirror of the new one, by the plan that moved it.
func (e *estate) reverse(a *answer) {
	e.flaw = wellBuilt
	if !e.released {
		steps := a.steps(e.copyName, "reverse")
		if len(steps) == 0 {
			e.fail("the plan has no way back")
		}
		e.carryOut(steps)
		return
	}
	e.setUp("deleting the old origin", func(context.Context) error { return deleteStream(e.away, e.copyName) })
	e.create(e.away, jetstream.StreamConfig{Name: e.copyName, Replicas: e.config.Replicas, Mirror: &jetstream.StreamSource{Name: e.streamName, External: e.home.api}})
}
