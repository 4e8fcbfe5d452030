package read

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	// follower is nil without follow_domains.
	follower *follower
}

func newClientReader(from target.Target, options Options) *clientReader {
	prefix := cmp.Or(strings.TrimSuffix(from.Access.APIPrefix, "."), snapshot.LocalAPI)
	if from.Access.Domain != "" {
		prefix = domainAPI(from.Access.Domain)
	}
	c := &clientReader{target: from, system: systemReader{options: options}, account: accountReader{clock: options.Clock, prefix: prefix}}
	if from.Access.Follow.Matches != nil {
		c.follower = &follower{follow: from.Access.Follow, hub: &c.account, domains: map[string]*followed{}, imported: map[string]bool{}}
	}
	return c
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
	// Every leaf answers a user that asks who it is, so a domain that is away is no reason to.
	domainAway := slices.ContainsFunc(result.Asked, func(d snapshot.AskedDomain) bool { return !d.Answered })
	if transport.Refused(err) && !domainAway {
		// The user's permissions may be mended by a reload.
		c.identified = false
	}
	return err
}

func (c *clientReader) readAccount(ctx context.Context, result *reading) error {
	if c.conn.User.Account == "" {
		result.warnings.Add("the server does not say which account this user is in: set `account`, or allow $SYS.REQ.USER.INFO on 2.10 and later")
	}
	if c.follower != nil {
		c.follower.begin(ctx, result)
	}
	// A domain's silence says something about the domain only if the connection works.
	domain, isDomain := snapshot.DomainOf(c.account.prefix)
	if isDomain && c.conn.FlushWithContext(ctx) != nil {
		return transport.ErrNoReply
	}
	account, err := c.account.read(ctx, result)
	if isDomain && c.conn.Usable() && !errors.Is(err, transport.ErrDenied) {
		result.Asked = []snapshot.AskedDomain{{Name: domain, Answered: !isSilence(err), Expected: true}}
	}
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
	c.account.use(c.conn)
	if err == nil && c.follower != nil {
		err = c.follower.use(c.conn)
	}
	c.identified = err == nil
	return err
}

func (c *clientReader) close() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.identified = nil, false
}
