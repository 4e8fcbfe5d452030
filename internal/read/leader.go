package read

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// shortestElection is how long followers wait for a leader before they may choose another.
const shortestElection = 4 * time.Second

// ledBy reports whether the server's word counts as the leader's, for a stream or a consumer.
func (c *wireCluster) ledBy(server string) bool { return c.Leader == server && c.hearsMajority() }

// hearsMajority is false for a leader that may have been replaced. It goes on calling itself the
// leader for up to 20 s.
func (c *wireCluster) hearsMajority() bool {
	heard := 1
	for _, peer := range c.Replicas {
		// A peer that was never heard has `active` 0.
		if !peer.Offline && peer.Active < shortestElection && (peer.Active > 0 || peer.Current) {
			heard++
		}
	}
	return 2*heard > len(c.Replicas)+1
}

// lacksItsPeers finds a replica that restarted with no meta leader. However stale it is, it names
// itself the leader and lists no others.
func lacksItsPeers(config *snapshot.Config, peers int) bool {
	return config != nil && config.Replicas > 1 && peers == 0
}
