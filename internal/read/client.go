package read

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
)

// clientReader connects as a NATS client, and reads as much as its user is able to.
type clientReader struct {
	target Target
	conn   *connection
	// user is nil until it is known who is connected.
	user    *user
	system  systemReader
	account accountReader
}

type user struct {
	system               bool
	account, accountName string
	// reconnects is the connection's count when the user was identified.
	reconnects uint64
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
		conn, err := dial(ctx, c.target)
		if err != nil {
			return err
		}
		c.close()
		c.conn = conn
	}
	if c.user == nil || c.user.reconnects != c.conn.Stats().Reconnects {
		var err error
		if c.user, err = c.identify(ctx); err != nil {
			return err
		}
	}

	var err error
	if c.user.system {
		err = c.system.read(ctx, c.conn, result)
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
			Publish struct {
				Allow []string `json:"allow"`
				Deny  []string `json:"deny"`
			} `json:"publish"`
		} `json:"permissions"`
	} `json:"data"`
}

func (w *wireUserInfo) mayPublish(subject string) bool {
	matches := func(pattern string) bool { return snapshot.SubjectsOverlap(pattern, subject) }
	rules := w.Data.Permissions.Publish
	return (len(rules.Allow) == 0 || slices.ContainsFunc(rules.Allow, matches)) && !slices.ContainsFunc(rules.Deny, matches)
}

// identify finds the user's account, and whether that is the system account.
func (c *clientReader) identify(ctx context.Context) (*user, error) {
	access := &c.target.Access
	found := &user{reconnects: c.conn.Stats().Reconnects}
	// ask reports whether the connected server answered. Silence is no answer to rely on.
	ask := func(subject string, into *wireUserInfo) (answered bool, err error) {
		err = c.conn.requestMany(ctx, nats.NewMsg(subject), func() time.Duration { return 3 * time.Second }, func(reply *nats.Msg) bool {
			// The server at the other end of a leaf answers too, for the account that the leaf has there.
			var info wireUserInfo
			if answered = decode(reply.Data, &info) == nil && info.Server.ID == c.conn.ConnectedServerId(); answered {
				*into = info
			}
			return !answered
		})
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, errDenied) {
			return false, c.conn.inboxError()
		}
		return answered, err
	}

	var info wireUserInfo
	if atLeast(c.conn.ConnectedServerVersion(), 2, 10) {
		if _, err := ask("$SYS.REQ.USER.INFO", &info); err != nil {
			return nil, err
		}
	}
	found.account = cmp.Or(access.Account, info.Data.Account)
	if found.account == info.Data.Account {
		found.accountName = info.Data.AccountName
	}

	// Checking the permissions first keeps a violation out of the server's log.
	subject := serverSubject(c.conn.ConnectedServerId(), "STATSZ")
	if found.system = c.conn.IsSystemAccount(); found.system || !info.mayPublish(subject) {
		return found, nil
	}
	var err error
	if found.system, err = ask(subject, &wireUserInfo{}); err != nil {
		return nil, err
	}
	return found, nil
}
