package snapshot

import (
	"slices"
	"time"
)

// Server is one nats-server, as its monitoring data shows it.
type Server struct {
	// ID changes at each restart. Name is what other servers call it, and Label is its stable tag.
	ID    string
	Name  string
	Label string
	Site  Site
	// Target names the one that showed it.
	Target string
	// Standalone is true for a server whose JetStream is not clustered.
	Standalone bool
	JetStream  bool
	// NamesConsumers is true when its sync consumers say which copy they serve, as from 2.14.
	NamesConsumers bool
	// TellsIdentity is true when it tells a source that its origin was made again, as from 2.15.
	TellsIdentity bool
	// Promotes is true when it can make a mirror a stream of its own, as from 2.12.
	Promotes   bool
	MetaLeader string
	MetaSize   int
	// StreamsListed is true when every stream on the server is in the snapshot.
	StreamsListed bool
	// Accounts are those that have JetStream.
	Accounts []Account
	// Routed counts the other servers of its cluster that it is connected to.
	Routed int

	Uptime Maybe[time.Duration]
	Cores  int
	// MaxPayload is the largest message that it takes from a client or a leaf connection, or 0 if that is not known.
	MaxPayload uint64
	// ChecksLeafPayload is false before 2.11, where a larger message from a leaf connection passes.
	ChecksLeafPayload bool
	Storage           Storage
	Stats             ServerStats

	// GatewayNames are the other clusters that it is configured to reach.
	GatewayNames []string
	Gateways     Maybe[[]Gateway]
	// LeafRemotes are the hubs that it is configured to dial.
	LeafRemotes []LeafRemote
	Leafs       Maybe[[]Leaf]
}

// OtherClusters names those that the server has, or should have, a gateway to.
func (s *Server) OtherClusters() []string {
	names := slices.Clone(s.GatewayNames)
	for _, gateway := range s.Gateways.Value {
		names = append(names, gateway.Name)
	}
	return names
}

// Storage is what a server or an account has used of JetStream.
type Storage struct{ Memory, File Usage }

// Usage is in bytes. A Limit of 0 is none, or is not known.
type Usage struct{ Used, Limit uint64 }

// Account is known by its ID. In operator mode its Name differs.
type Account struct{ ID, Name string }

// ServerStats are a server's own figures. Counters are cumulative.
type ServerStats struct {
	APIInflight, APITotal, APIErrors, MetaPending Maybe[int64]

	SlowConsumers, SlowGateways, SlowRoutes, SlowLeafs, SlowClients Maybe[int64]

	// StaleLeafs counts the leaf connections that it closed for unanswered pings.
	StaleLeafs Maybe[int64]

	Connections, MemBytes Maybe[int64]
	CPUPercent            Maybe[float64]
}

// Traffic describes live connections to another server.
type Traffic struct {
	RTT      Maybe[time.Duration]
	InBytes  int64
	OutBytes int64
}

// Gateway sums up a server's connections with one other cluster.
type Gateway struct {
	Name         string
	Outbound     bool
	Inbound      int
	PendingBytes int64
	Traffic
}

// LeafRemote is one entry of a server's `leafnodes.remotes`.
type LeafRemote struct {
	Account string
	Label   string
}

// Leaf is one live leaf connection.
type Leaf struct {
	Account string
	// Peer is the name of the server at the other end. Label stays the same over reconnects.
	Peer  string
	Label string
	// Socket changes at a reconnect, except at the end that dials before 2.11.
	Socket Socket
	Traffic
}

// Socket is the server's number for a connection, and the port at its far end.
type Socket struct {
	ID   uint64
	Port int
}
