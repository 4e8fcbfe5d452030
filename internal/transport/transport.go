// Package transport makes requests to servers, and keeps large replies off leaf connections. It knows no link.
package transport

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/snapshot"
)

var (
	// ErrNoReply is for a request that timed out.
	ErrNoReply = errors.New("timed out with no reply")
	// ErrDenied is for a request that the user's permissions do not allow.
	ErrDenied = error(snapshot.SetupError("missing permission"))
)

// Refused reports whether a request was turned away, so that asking again would be of no use.
func Refused(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code != http.StatusTooManyRequests && status.code < http.StatusInternalServerError
	}
	return errors.Is(err, ErrDenied) || errors.Is(err, nats.ErrNoResponders)
}

// Each calls do for every item, for at most limit of them at once.
func Each[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait() // No goroutine fails.
}

// EachIn is Each with a limit for each group, so that far sites are waited for together and not in turn.
func EachIn[T any, G comparable](items []T, groupOf func(T) G, limit int, do func(T)) {
	groups := map[G][]T{}
	for _, item := range items {
		key := groupOf(item)
		groups[key] = append(groups[key], item)
	}
	var all sync.WaitGroup
	for _, group := range groups {
		all.Go(func() { Each(group, limit, do) })
	}
	all.Wait()
}

// PartOfTheTime ends after a fraction of the time that ctx has left.
func PartOfTheTime(ctx context.Context, parts, of time.Duration) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set {
		return context.WithTimeout(ctx, time.Until(deadline)*parts/of)
	}
	return context.WithCancel(ctx)
}
