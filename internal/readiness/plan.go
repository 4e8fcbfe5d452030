package readiness

import (
	"slices"

	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Phase is a part of the plan that can be run by itself.
type Phase int

// The phases, in their order.
const (
	// Stop takes the origin's subjects away.
	Stop Phase = iota
	// Discard deletes a dead origin that holds the subjects. It destroys data.
	Discard
	// Promote ends the mirror, and gives it the origin's subjects and settings.
	Promote
	// Consumers makes them so that they skip nothing.
	Consumers
	// Reverse replaces the old origin with a mirror of the new one. It destroys data.
	Reverse
)

func (p Phase) String() string {
	return [...]string{"stop", "discard", "promote", "consumers", "reverse"}[p]
}

// Role is what a stream is at some point of a failover.
type Role string

// The roles.
const (
	Active  Role = "active"
	Stopped Role = "stopped"
	Mirror  Role = "mirror"
	Absent  Role = "absent"
	Silent  Role = "silent"
)

// Step is one request to the JetStream API.
type Step struct {
	Phase Phase
	// Origin is the stream that is failed over.
	Origin snapshot.StreamKey
	// At is where the request is sent, and Stream is the one that it acts on.
	At      snapshot.Scope
	Stream  string
	Request string
	// Body is nil for a request that has none.
	Body settings.Values

	// A step with roles is sent only while its stream has one of SendIf, and is done already if it has one of DoneIf.
	SendIf, DoneIf []Role
	// NeedsActive, if set, must have taken over before the step is sent.
	NeedsActive *snapshot.StreamKey
}

func (p *pair) step(phase Phase, on snapshot.StreamKey, verb string, body settings.Values) Step {
	return Step{Phase: phase, Origin: p.origin.Key, At: on.Scope, Stream: on.Name, Request: snapshot.LocalAPI + "." + verb + "." + on.Name, Body: body}
}

func (s Step) sentIf(roles ...Role) Step {
	s.SendIf = roles
	return s
}

func (s Step) doneIf(roles ...Role) Step {
	s.DoneIf = roles
	return s
}

// planFor is for a mirror that is in view, and that the server would promote.
func planFor(e *estate, p *pair) []Step {
	promoted := p.copySettings.With("subjects", p.subjects()).With("mirror_direct", nil)
	if p.originSettings != nil {
		promoted = settings.Promoted(p.originSettings, p.copySettings, p.bucketKind() != "")
	}
	if !e.takesBatches() {
		promoted = promoted.With("allow_batched", nil)
	}
	// One update does it all, so a refusal leaves the mirror as it was.
	promote := p.step(Promote, p.copy.Key, "STREAM.UPDATE", promoted).sentIf(Mirror).doneIf(Active, Stopped)
	return slices.Concat(freeSubjects(p), []Step{promote}, makeConsumers(p, promoted), reverse(p))
}

// freeSubjects keeps the origin from storing what is meant for the copy.
func freeSubjects(p *pair) []Step {
	switch {
	case len(p.subjects()) == 0:
		return nil
	case p.origin.State.Known && p.originSettings != nil:
		return []Step{p.step(Stop, p.origin.Key, "STREAM.UPDATE", settings.Stopped(p.originSettings)).sentIf(Active).doneIf(Stopped, Mirror)}
	case !p.origin.State.Known && len(originHoldsSubjects(p)) > 0:
		// A dead stream refuses an update. Any site of its JetStream can delete it.
		discard := p.step(Discard, p.origin.Key, "STREAM.DELETE", nil).sentIf(Silent).doneIf(Absent, Mirror)
		discard.At = p.copy.Key.Scope
		return []Step{discard}
	default:
		return nil
	}
}

func makeConsumers(p *pair, promoted settings.Values) (steps []Step) {
	if !p.origin.Durables.Known || p.wrongQueue() {
		return nil
	}
	madeAll := true
	for _, durable := range p.origin.Durables.Value {
		config := settings.Parse(durable.Config)
		switch {
		case p.atCopy(durable.Name) != nil:
		case config == nil || !p.copy.Durables.Known:
			madeAll = false
		default:
			steps = append(steps, makeConsumer(p, durable, config)...)
		}
	}
	// Interest retention drops at once whatever no consumer is waiting for.
	if madeAll && p.origin.Config.Retention == snapshot.Interest && p.copy.Config.Retention == snapshot.Limits {
		steps = append(steps, p.step(Consumers, p.copy.Key, "STREAM.UPDATE", promoted.With("retention", "interest")).sentIf(Active).doneIf(Stopped))
	}
	return steps
}

func makeConsumer(p *pair, durable snapshot.Durable, config settings.Values) (steps []Step) {
	// The copy will use the sequences past its end again, for new messages.
	start := min(durable.Resume, p.copy.State.Value.LastSeq+1)
	if p.copyIsQueue() {
		// A work queue's consumer must start at the first message, so remove the ones that it has finished.
		if start > 1 && p.mayPurge() {
			steps = purgeBefore(p, start, filtersOf(config))
		}
		start = 0
	}
	replicas := p.copy.Config.Replicas
	if p.origin.Config.Consumed() || p.copy.Config.Consumed() {
		// There a consumer must have as many replicas as its stream.
		replicas = 0
	}
	create := p.step(Consumers, p.copy.Key, "CONSUMER.CREATE", settings.Values{"stream_name": p.copy.Key.Name, "config": settings.Resumed(config, start, replicas)})
	create.Request += "." + durable.Name
	return append(steps, create)
}

func purgeBefore(p *pair, start uint64, filters []string) (steps []Step) {
	purge := settings.Values{"seq": start}
	if len(filters) == 0 {
		return []Step{p.step(Consumers, p.copy.Key, "STREAM.PURGE", purge)}
	}
	for _, filter := range filters {
		steps = append(steps, p.step(Consumers, p.copy.Key, "STREAM.PURGE", purge.With("filter", filter)))
	}
	return steps
}

// reverse gives no steps where it cannot tell how the old site reaches the new one, or would lose the origin's sources.
func reverse(p *pair) []Step {
	var api string
	if !p.oneJetStream() {
		_, joinedByDomain := snapshot.DomainOf(p.link().Key.API)
		if !joinedByDomain || p.copy.Key.Domain == "" {
			return nil
		}
		api = "$JS." + p.copy.Key.Domain + ".API"
	}
	if p.originSettings == nil || len(p.origin.Config.Links) > 0 {
		return nil
	}
	remove := p.step(Reverse, p.origin.Key, "STREAM.DELETE", nil).sentIf(Active, Stopped).doneIf(Mirror, Absent)
	remove.NeedsActive = &p.copy.Key
	create := p.step(Reverse, p.origin.Key, "STREAM.CREATE", settings.Reversed(p.originSettings, p.copy.Key.Name, api)).sentIf(Absent).doneIf(Mirror)
	return []Step{remove, create}
}
