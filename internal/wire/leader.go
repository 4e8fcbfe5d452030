package wire

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

type raftGroup struct {
	Name        string    `json:"name"`
	Leader      string    `json:"leader"`
	RaftGroup   string    `json:"raft_group"`
	LeaderSince time.Time `json:"leader_since"`
	Replicas    []struct {
		Name    string        `json:"name"`
		Current bool          `json:"current"`
		Offline bool          `json:"offline"`
		Active  time.Duration `json:"active"`
		Lag     uint64        `json:"lag"`
	} `json:"replicas"`
}

// shortestElection is how long followers wait for a leader before they may choose another.
const shortestElection = 4 * time.Second

// claim is what one reply says about who leads a stream or a consumer.
type claim struct {
	clustered bool
	// hasLeader is true if the server names one, and leads if that is itself.
	hasLeader, leads bool
	// hasPeers is true if it lists other replicas, and hasMajority if it has lately heard from enough of them.
	hasPeers, hasMajority bool
}

func (g *raftGroup) claimBy(speaker string, clustered bool) claim {
	heard := 0
	for _, peer := range g.Replicas {
		everHeard := peer.Active > 0 || peer.Current
		if everHeard && !peer.Offline && peer.Active < shortestElection {
			heard++
		}
	}
	peers := len(g.Replicas)
	return claim{clustered: clustered, hasLeader: g.Leader != "", leads: g.Leader == speaker, hasPeers: peers > 0, hasMajority: 2*(heard+1) > peers+1}
}

func (g *raftGroup) latePeers() (late []snapshot.LatePeer) {
	// A leader hears from each peer every second.
	const twoHeartbeats = 2 * time.Second
	for _, peer := range g.Replicas {
		if peer.Offline || !peer.Current || peer.Lag > 0 || peer.Active > twoHeartbeats {
			late = append(late, snapshot.LatePeer{Name: peer.Name, Offline: peer.Offline, Lag: peer.Lag, Silent: max(peer.Active, 0)})
		}
	}
	return late
}

// role is the one rule for whose word counts as the leader's. replicas is the configured number, or 0 if that is not known.
func (c claim) role(replicas int) snapshot.Role {
	switch {
	case !c.clustered:
		return snapshot.Leader
	case !c.hasLeader:
		return snapshot.Leaderless
	case !c.leads:
		return snapshot.Follower
	case !c.hasMajority:
		// Without a majority it may have been replaced. It goes on calling itself the leader for up to 20 s.
		return snapshot.Leaderless
	case replicas > 1 && !c.hasPeers:
		// A replica that restarts with no meta leader names itself and lists no peers, however stale it is.
		return snapshot.Leaderless
	default:
		return snapshot.Leader
	}
}
