package read

import (
	"errors"
	"net"
)

// peer is the server at the other end of a connection. The client library blanks all this when the
// connection drops, which can be in the middle of a read.
type peer struct {
	id, name, cluster, domain, version string
	// host is the name under which it was dialled.
	host, port   string
	hasJetStream bool
	// reconnects is the connection's count when it reached this server.
	reconnects uint64
}

// notePeer fails if the connection does not last while it is looked at.
func (c *connection) notePeer() error {
	now := peer{reconnects: c.Stats().Reconnects}
	now.id, now.name, now.version = c.ConnectedServerId(), c.ConnectedServerName(), c.ConnectedServerVersion()
	now.cluster, now.domain = c.ConnectedClusterName(), c.ConnectedDomain()
	now.hasJetStream, _ = c.ConnectedServerJetStream()
	_, now.port, _ = net.SplitHostPort(c.ConnectedAddr())
	if u, _, err := parseURL(c.ConnectedUrlRedacted()); err == nil {
		now.host = u.Hostname()
	}
	if !c.IsConnected() || c.Stats().Reconnects != now.reconnects {
		return errors.New("the connection was lost")
	}
	c.peer = now
	return nil
}
