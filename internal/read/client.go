package read

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"github.com/natslag/natslag/internal/snapshot"
)

// clientReader connects as a NATS client, and reads as much as its user is able to.
type clientReader struct {
	target  Target
	conn    *connection
	lookups singleflight.Group
	// user is nil until it is known who is connected.
	user    *user
	system  systemReader
	account accountReader
}

type user struct {
	system               bool
	account, accountName string
	// accountIsSure is true if the server said so, and not only the config.
	accountIsSure bool
	// publish is empty where the server does not tell the permissions.
	publish permissions
}

func newClientReader(target Target, options Options) *clientReader {
	return &clientReader{
		target:  target,
		system:  systemReader{replyLimit: options.ReplyLimit, clock: options.clock},
		account: newAccountReader(target.Access, options),
	}
}

func (c *clientReader) read(ctx context.Context, result *reading) error {
	// The library reconnects by itself. Dialling too picks up rotated files, and says what is wrong.
	if c.conn == nil || !c.conn.IsConnected() || c.conn.inboxError() != nil {
		login, err := lookUp(ctx, &c.lookups, func() ([]nats.Option, error) { return loginOptions(c.target) })
		if err != nil {
			return err
		}
		conn, err := dial(ctx, c.target, login)
		if err != nil {
			return err
		}
		c.close()
		c.conn = conn
	}
	if c.user == nil || c.conn.peer.reconnects != c.conn.Stats().Reconnects {
		var err error
		if c.user, err = c.identify(ctx); err != nil {
			return err
		}
	}

	var err error
	if c.user.system {
		err = c.system.read(ctx, c.conn, c.user, result)
	} else {
		err = c.account.read(ctx, c.conn, c.user, result)
	}
	if errors.Is(err, errDenied) || errors.Is(err, nats.ErrNoResponders) {
		// The user's permissions may be mended by a reload.
		c.user = nil
	}
	return err
}

func (c *clientReader) close() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.user = nil, nil
}

type wireUserInfo struct {
	Server struct {
		ID string `json:"id"`
	} `json:"server"`
	Data struct {
		Account     string `json:"account"`
		AccountName string `json:"account_name"`
		Permissions struct {
			Publish permissions `json:"publish"`
		} `json:"permissions"`
	} `json:"data"`
}

type permissions struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
}

// allow is asked before a request that is not needed, to keep a violation out of the server's log.
func (p *permissions) allow(subject string) bool {
	matches := func(pattern string) bool { return snapshot.SubjectsOverlap(pattern, subject) }
	return (len(p.Allow) == 0 || slices.ContainsFunc(p.Allow, matches)) && !slices.ContainsFunc(p.Deny, matches)
}

// identify finds the user's account, and whether that is the system account.
func (c *clientReader) identify(ctx context.Context) (*user, error) {
	access := &c.target.Access
	if err := c.conn.notePeer(); err != nil {
		return nil, err
	}
	found := &user{}

	var info wireUserInfo
	if atLeast(c.conn.peer.version, 10) {
		if _, err := c.askPeer(ctx, "$SYS.REQ.USER.INFO", &info); err != nil {
			return nil, err
		}
	}
	found.account, found.publish = cmp.Or(access.Account, info.Data.Account), info.Data.Permissions.Publish
	if found.account == info.Data.Account {
		found.accountName, found.accountIsSure = info.Data.AccountName, found.account != ""
	}

	subject := serverSubject(c.conn.peer.id, "STATSZ")
	if found.system = c.conn.IsSystemAccount(); found.system || !found.publish.allow(subject) {
		return found, nil
	}
	var err error
	if found.system, err = c.askPeer(ctx, subject, &wireUserInfo{}); err != nil {
		return nil, err
	}
	return found, nil
}

// askPeer reports whether the connected server answered. Silence is an error, since it is no answer to rely on.
//
// Other servers answer too, with the wrong account or permissions: the far end of a leaf, and on 2.10 the
// rest of the cluster. There only the first answer gets through, so it asks again.
func (c *clientReader) askPeer(ctx context.Context, subject string, into *wireUserInfo) (answered bool, err error) {
	for tries := 10; tries > 0 && !answered && err == nil; tries-- {
		patience := 3 * time.Second
		err = c.conn.requestMany(ctx, nats.NewMsg(subject), func() time.Duration { return patience }, func(reply *nats.Msg) bool {
			var info wireUserInfo
			if answered = decode(reply.Data, &info) == nil && info.Server.ID == c.conn.peer.id; answered {
				*into = info
			}
			patience = 250 * time.Millisecond
			return !answered
		})
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, errDenied) {
		return false, c.conn.inboxError()
	}
	return answered, err
}
