package transport

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/wire"
)

// Peer is the server at the other end of a connection. The client library blanks all this when the
// connection drops, which can be in the middle of a read.
type Peer struct {
	ID, Name, Cluster, Domain, Version string
	// Host is the name under which it was dialled.
	Host, Port   string
	HasJetStream bool
	// Reconnects is the connection's count when it reached this server.
	Reconnects uint64
}

// User is who a connection is logged in as.
type User struct {
	System               bool
	Account, AccountName string
	// AccountIsSure is true if the server said so, and not only the config.
	AccountIsSure bool
	publish       wire.Permissions
}

// Identify finds the connection's peer and user. account, if set, overrides the one that the server tells.
func (c *Conn) Identify(ctx context.Context, account string) error {
	if err := c.notePeer(); err != nil {
		return err
	}
	var info wire.UserInfo
	if wire.AtLeast(c.Peer.Version, 10) {
		if _, err := c.askPeer(ctx, userInfoSubject, &info); err != nil {
			return err
		}
	}
	c.User = User{System: c.IsSystemAccount(), Account: cmp.Or(account, info.Data.Account), publish: info.Data.Permissions.Publish}
	if c.User.Account == info.Data.Account {
		c.User.AccountName, c.User.AccountIsSure = info.Data.AccountName, c.User.Account != ""
	}

	subject := serverSubject(c.Peer.ID, "STATSZ")
	if c.User.System || !c.User.publish.Allows(subject) {
		return nil
	}
	var err error
	c.User.System, err = c.askPeer(ctx, subject, &wire.UserInfo{})
	return err
}

// notePeer fails if the connection does not last while it is looked at.
func (c *Conn) notePeer() error {
	now := Peer{Reconnects: c.Stats().Reconnects}
	now.ID, now.Name, now.Version = c.ConnectedServerId(), c.ConnectedServerName(), c.ConnectedServerVersion()
	now.Cluster, now.Domain = c.ConnectedClusterName(), c.ConnectedDomain()
	now.HasJetStream, _ = c.ConnectedServerJetStream()
	_, now.Port, _ = net.SplitHostPort(c.ConnectedAddr())
	if u, err := url.Parse(c.ConnectedUrlRedacted()); err == nil {
		now.Host = u.Hostname()
	}
	if !c.IsConnected() || c.Stats().Reconnects != now.Reconnects {
		return errors.New("the connection was lost")
	}
	c.Peer = now
	return nil
}

// askPeer reports whether the connected server answered. Silence is an error, since it is no answer to rely on.
//
// Other servers answer too, with the wrong account or permissions: the far end of a leaf, and on 2.10 the
// rest of the cluster. There only the first answer gets through, so it asks again.
func (c *Conn) askPeer(ctx context.Context, subject string, into *wire.UserInfo) (answered bool, err error) {
	for tries := 10; tries > 0 && !answered && err == nil; tries-- {
		patience := 3 * time.Second
		err = c.requestMany(ctx, nats.NewMsg(subject), func() time.Duration { return patience }, func(reply *nats.Msg) bool {
			var info wire.UserInfo
			answered = wire.Decode(reply.Data, &info) == nil && info.Server.ID == c.Peer.ID
			if answered {
				*into = info
			}
			patience = 250 * time.Millisecond
			return !answered
		})
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, ErrDenied) {
		return false, c.inboxError()
	}
	return answered, err
}
