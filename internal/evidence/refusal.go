package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Refusal is why a copy cannot store the next message.
type Refusal int

// The refusals.
const (
	Accepts Refusal = iota
	// MayRefuse is a limit that only some messages break. The server logs it, and reports nothing.
	MayRefuse
	Full
	Sealed
)

func (o *Observation) refusal() Refusal {
	config := o.Config
	switch {
	case config == nil || o.Copy == nil:
		return MayRefuse
	case config.Sealed:
		return Sealed
	case config.DiscardNew && isAtLimit(config, &o.Copy.State):
		return Full
	case config.DiscardNewPerSubject, o.takesSmallerMessages():
		return MayRefuse
	default:
		return Accepts
	}
}

func isAtLimit(config *snapshot.Config, state *snapshot.State) bool {
	// The next message's size is not known, so take twice the mean.
	next := 2 * state.Bytes / max(state.Messages, 1)
	byCount := config.MaxMessages > 0 && state.Messages >= config.MaxMessages
	bySize := config.MaxBytes > 0 && state.Bytes+next > config.MaxBytes
	return byCount || bySize
}

// takesSmallerMessages reports whether the origin can hold a message that is too large for the copy.
func (o *Observation) takesSmallerMessages() bool {
	limit := o.Config.MaxMessageSize
	if limit == 0 {
		return false
	}
	if o.Origin == nil || o.Origin.Config == nil || o.Origin.Config.MaxMessageSize == 0 {
		return true
	}
	return limit < o.Origin.Config.MaxMessageSize
}
