package view

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Kind is how a target is read, which decides what it can show.
type Kind int

// The kinds of target.
const (
	// Client is a NATS user whose account is an ordinary one, or is not known yet.
	Client Kind = iota
	// System is a user of the system account, which reaches many servers.
	System
	// Port is one server's monitoring port.
	Port
	// Ports is the monitoring port at every address of a name.
	Ports
)

// Reading is what one target gave.
type Reading struct {
	Target   string
	Kind     Kind
	Duration time.Duration
	// Err is set when the target is down. The rest is then ignored.
	Err error

	Servers  []*Server
	Accounts []*Account
	// Asked has the domains that it asked for, and holds even if it is down. Each lacks its target.
	Asked []snapshot.AskedDomain
	// SilentPorts counts the addresses of a name that did not answer.
	SilentPorts int
	// ActiveServers is how many server ids the system account's own server has lately heard of.
	ActiveServers int
	// Missed says what could not be read, and Warnings what else is amiss.
	Missed, Warnings []string
}

// Server is one server's monitoring data. StreamsListed is true if its reply was whole.
type Server struct {
	*snapshot.Server
	Clock   snapshot.Clock
	Streams []*snapshot.Stream
	// DialledAt is set for the server that a system user is connected to.
	DialledAt string
	Health    Health
}

// Health is what /healthz said in this gather. The zero Health says nothing, as when it was not asked.
type Health struct {
	Unhealthy []snapshot.AccountStream
	// All is true if no other stream is unhealthy.
	All bool
}

// Account is what an ordinary user sees through one API prefix.
type Account struct {
	// Listing lacks its target and its scopes.
	Listing snapshot.Listing
	Streams []*snapshot.Stream
	// ShownBy is the id of a server whose monitoring data stands in for Streams.
	ShownBy string
	// Server names the one that the user is connected to.
	Server string
	// MayBeRenamed is true if monitoring data may show these streams in an account of another name.
	MayBeRenamed bool
	// Labels has a stable label for each server that has only its id for a name.
	Labels map[string]string
}
