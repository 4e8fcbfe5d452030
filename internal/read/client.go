package read

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
)

// clientReader connects as a NATS client, and reads as much as its user is able to.
type clientReader struct {
	target  target.Target
	conn    *transport.Conn
	lookups singleflight.Group
	login   login
	// identified is true once the connection's peer and user are known.
	identified bool
	system     systemReader
	account    accountReader
}

func newClientReader(from target.Target, options Options) *clientReader {
	prefix := cmp.Or(strings.TrimSuffix(from.Access.APIPrefix, "."), snapshot.LocalAPI)
	if from.Access.Domain != "" {
		prefix = "$JS." + from.Access.Domain + ".API"
	}
	return &clientReader{target: from, system: systemReader{options: options}, account: accountReader{clock: options.Clock, prefix: prefix}}
}

func (c *clientReader) read(ctx context.Context, result *reading) error {
	err := c.connect(ctx)
	if err != nil {
		return err
	}
	c.warnOfExpiry(result)
	if c.conn.User.System {
		err = c.system.read(ctx, c.conn, result)
	} else {
		err = c.readAccount(ctx, result)
	}
	if transport.Refused(err) {
		// The user's permissions may be mended by a reload.
		c.identified = false
	}
	return err
}

func (c *clientReader) readAccount(ctx context.Context, result *reading) error {
	if c.conn.User.Account == "" {
		result.warnings.Add("the server does not say which account this user is in: set `account`, or allow $SYS.REQ.USER.INFO on 2.10 and later")
	}
	account, err := c.account.read(ctx, result)
	if account != nil {
		result.Accounts = []*view.Account{account}
		result.addUser(result.Target, c.account.js)
	}
	return err
}

func (c *clientReader) connect(ctx context.Context) error {
	// The library reconnects by itself. Dialling too picks up rotated files, and says what is wrong.
	if c.conn == nil || !c.conn.Usable() {
		options, err := c.target.NATSOptions(ctx, &c.lookups)
		if err != nil {
			return err
		}
		c.login = newLogin(options)
		conn, err := transport.Dial(ctx, c.target.Address, options)
		if err != nil {
			return c.login.explain(err, time.Now())
		}
		c.close()
		c.conn = conn
	}
	if c.identified && c.conn.Peer.Reconnects == c.conn.Stats().Reconnects {
		return nil
	}
	err := c.conn.Identify(ctx, c.target.Access.Account)
	c.identified = err == nil
	c.account.use(c.conn)
	return err
}

func (c *clientReader) close() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.identified = nil, false
}
