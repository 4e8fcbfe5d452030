package transport

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Conn is a NATS client whose requests fail at once when the server denies them.
type Conn struct {
	*nats.Conn
	// Peer and User are set by Identify.
	Peer Peer
	User User

	mu      sync.Mutex
	waiting map[*waiter]struct{}
	// inboxDenied is kept, because the server says it only once.
	inboxDenied error
}

type waiter struct {
	subject string
	cancel  context.CancelCauseFunc
}

// onError hears of denied requests, which would otherwise look like time-outs.
func (c *Conn) onError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	words := err.Error()
	if at := strings.Index(words, "Permissions Violation"); at >= 0 {
		words = words[at:]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	denied := fmt.Errorf("%w: the server says: %s", ErrDenied, words)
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

// Usable is false once the connection is lost, or may not subscribe to its replies.
func (c *Conn) Usable() bool { return c.IsConnected() && c.inboxError() == nil }

func (c *Conn) inboxError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inboxDenied
}

// watch returns a context that ends if publishing to subject is denied.
func (c *Conn) watch(ctx context.Context, subject string) (watched context.Context, done func()) {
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

func (c *Conn) request(ctx context.Context, message *nats.Msg) (*nats.Msg, error) {
	ctx, done := c.watch(ctx, message.Subject)
	defer done()
	reply, err := c.RequestMsgWithContext(ctx, message)
	if err != nil && ctx.Err() != nil {
		return nil, whyEnded(ctx)
	}
	return reply, err
}

// requestMany passes on each reply, until use returns false or wait passes with no other.
func (c *Conn) requestMany(ctx context.Context, message *nats.Msg, wait func() time.Duration, use func(*nats.Msg) bool) error {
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
	if cause := context.Cause(watched); errors.Is(cause, ErrDenied) {
		return cause
	}
	return ErrNoReply
}
