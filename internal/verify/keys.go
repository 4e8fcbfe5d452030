package verify

import (
	"context"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// expiryMargin allows for two servers that expire one message at nearly the same time.
const expiryMargin = 2 * time.Second

// countRemovedFromOrigin counts a message that only the copy holds. That is what an archive is for,
// but a reader of a bucket would get a value for a key that is gone.
func (l *link) countRemovedFromOrigin(ctx context.Context, have snapshot.Stored, seq uint64) error {
	served, err := l.servesRemovedKey(ctx, have, seq)
	if served {
		l.RemovedKeys.add(seq)
	} else {
		l.RemovedFromOrigin++
	}
	return err
}

func (l *link) servesRemovedKey(ctx context.Context, have snapshot.Stored, seq uint64) (bool, error) {
	ofBucket := strings.HasPrefix(l.config.ID.Origin, "KV_") && strings.HasPrefix(have.Subject, "$KV.")
	if !ofBucket || have.Tombstone {
		return false, nil
	}
	if expired(l.copy.stream.Config, have.TTL, l.copy.age(have.Time)+expiryMargin) != "" {
		return false, nil
	}
	newer, err := l.copy.first(ctx, have.Seq+1, have.Subject)
	if err != nil || newer.Seq > 0 {
		return false, err
	}
	// A newer value may be on its way.
	newer, err = l.origin.first(ctx, seq+1, l.originSubject(have.Subject))
	return err == nil && newer.Seq == 0, err
}

// originSubject undoes the transform with which one bucket sources another.
func (l *link) originSubject(stored string) string {
	for _, t := range l.config.Transforms {
		if t.Destination != "" && snapshot.Covers(t.Destination, stored) {
			return snapshot.Transform{Source: t.Destination, Destination: t.Source}.Apply(stored)
		}
	}
	return stored
}
