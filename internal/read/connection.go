package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// connection is a NATS client whose requests fail at once when the server denies them.
type connection struct {
	*nats.Conn
	peer peer

	mu      sync.Mutex
	waiting map[*waiter]struct{}
	// inboxDenied is kept, because the server says it only once.
	inboxDenied error
}

type waiter struct {
	subject string
	cancel  context.CancelCauseFunc
}

var errDenied = errors.New("missing permission")

// onError hears of denied requests, which would otherwise look like time-outs.
func (c *connection) onError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	words := err.Error()
	if at := strings.Index(words, "Permissions Violation"); at >= 0 {
		words = words[at:]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	denied := fmt.Errorf("%w: the server says: %s", errDenied, words)
	if strings.Contains(words, "for Subscription") {
		c.inboxDenied = fmt.Errorf("%w; allow it, or set inbox_prefix", denied)
	}
	for w := range c.waiting {
		if c.inboxDenied != nil {
			w.cancel(c.inboxDenied)
		} else if strings.Contains(words, strconv.Quote(w.subject)) {
			w.cancel(denied)
		}
	}
}

func (c *connection) inboxError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inboxDenied
}

// watch returns a context that ends if publishing to subject is denied.
func (c *connection) watch(ctx context.Context, subject string) (watched context.Context, done func()) {
	watched, cancel := context.WithCancelCause(ctx)
	w := &waiter{subject, cancel}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[w] = struct{}{}
	if c.inboxDenied != nil {
		cancel(c.inboxDenied)
	}
	return watched, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, w)
		cancel(nil)
	}
}

func (c *connection) request(ctx context.Context, message *nats.Msg) (*nats.Msg, error) {
	ctx, done := c.watch(ctx, message.Subject)
	defer done()
	reply, err := c.RequestMsgWithContext(ctx, message)
	if err != nil && ctx.Err() != nil {
		return nil, whyEnded(ctx)
	}
	return reply, err
}

// requestMany passes on each reply, until use returns false or wait passes with no other.
func (c *connection) requestMany(ctx context.Context, message *nats.Msg, wait func() time.Duration, use func(*nats.Msg) bool) error {
	ctx, done := c.watch(ctx, message.Subject)
	defer done()
	message.Reply = c.NewInbox()
	replies, err := c.SubscribeSync(message.Reply)
	if err != nil {
		return err
	}
	defer replies.Unsubscribe() //nolint:errcheck // It fails only when the connection is gone.
	if err := c.PublishMsg(message); err != nil {
		return err
	}
	for answered := false; ; answered = true {
		waiting, cancel := context.WithTimeout(ctx, wait())
		reply, err := replies.NextMsgWithContext(waiting)
		cancel()
		switch {
		case errors.Is(err, nats.ErrNoResponders):
			return err
		case err != nil && !answered:
			return whyEnded(ctx)
		case err != nil || !use(reply):
			return nil
		}
	}
}

func whyEnded(watched context.Context) error {
	if cause := context.Cause(watched); errors.Is(cause, errDenied) {
		return cause
	}
	return errNoReply
}

func dial(ctx context.Context, target Target, login []nats.Option) (*connection, error) {
	// Leave time to find out what kind of port stayed silent.
	patience := 5 * time.Second
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/time.Duration(len(target.Address.URLs)+1))
	}
	conn := &connection{waiting: map[*waiter]struct{}{}}
	options := append(slices.Clone(login),
		nats.Name("natslag"), nats.Timeout(patience), nats.ErrorHandler(conn.onError),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectBufSize(-1),
		nats.PingInterval(10*time.Second), nats.FlusherTimeout(patience))

	dialled := make(chan error, 1)
	go func() {
		var err error
		conn.Conn, err = nats.Connect(target.Address.String(), options...)
		dialled <- err
	}()
	select {
	case err := <-dialled:
		if err != nil {
			return nil, explainDial(ctx, target.Address, err)
		}
		return conn, nil
	case <-ctx.Done():
		go func() {
			if <-dialled == nil {
				conn.Close()
			}
		}()
		return nil, errors.New("timed out while connecting")
	}
}

const tlsFirstHint = "if the server has handshake_first, set tls_handshake_first or --tlsfirst"

func explainDial(ctx context.Context, address Address, err error) error {
	host := address.URLs[0].Host
	var timeout net.Error
	switch {
	case strings.Contains(strings.ToLower(err.Error()), "authorization violation"):
		return errors.New(`the server refused the login, saying "Authorization Violation": check the user, password, token or credentials`)
	case errors.Is(err, nats.ErrNoServers):
		return fmt.Errorf("cannot connect: connection refused (%w)", err)
	case errors.As(err, &timeout) && timeout.Timeout():
		if line := greeting(ctx, host, "GET /varz HTTP/1.0\r\n\r\n"); strings.HasPrefix(line, "HTTP/") {
			return fmt.Errorf("this is a monitoring port, not a client port: the server answers %q; use http://%s, or the client port (often 4222)", line, host)
		}
		return errors.New("timed out while connecting; " + tlsFirstHint)
	case errors.Is(err, io.EOF):
		return errors.New("the server hung up without a greeting; " + tlsFirstHint)
	default:
		return fmt.Errorf("cannot connect: %w", err)
	}
}
