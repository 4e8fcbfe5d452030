package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file says which of an origin's messages a link is to copy.

// prepare reads the origin, and fixes the end of the range at its last sequence.
func (l *link) prepare(ctx context.Context, copied *snapshot.Stream) error {
	at := slices.IndexFunc(copied.Config.Links, func(c snapshot.LinkConfig) bool { return c.ID == l.Link.Key.LinkID })
	if at < 0 {
		return errors.New("the copy no longer has this mirror or source")
	}
	l.config = copied.Config.Links[at]
	l.delivery = snapshot.Delivery{Filters: l.config.Filters(), StartSeq: l.config.StartSeq, StartTime: l.config.StartTime}
	if name := l.config.Consumer; name != "" {
		err := l.origin.ask(ctx, func() (err error) {
			l.delivery, err = l.origin.Consumer(ctx, name)
			return err
		})
		if err != nil {
			return err
		}
		if l.delivery.Name == "" {
			return l.origin.explain(fmt.Errorf("it has no consumer %s", name))
		}
	}
	if err := l.origin.refresh(ctx); err != nil {
		return err
	}
	l.From, l.To, l.firstEnd = 1, l.origin.stream.State.LastSeq, copied.State.LastSeq
	return nil
}

// seek makes want the first message from a sequence on that the copy is owed.
func (l *link) seek(ctx context.Context, from uint64) error {
	from = max(from, l.delivery.StartSeq, l.origin.stream.State.FirstSeq)
	l.owed = l.origin.walk(from, l.To, oneFilter(l.delivery.Filters))
	return l.advance(ctx)
}

// advance passes over the messages that the copy is not owed, and those that it was already seen to hold.
func (l *link) advance(ctx context.Context) error {
	for {
		message, err := l.owed.next(ctx)
		if err != nil || message.Seq == 0 {
			l.want = snapshot.Stored{}
			return err
		}
		if l.held.has(message.Seq) {
			continue
		}
		owed, err := l.isOwed(ctx, message)
		if err != nil || owed {
			l.want = message
			return err
		}
	}
}

func (l *link) isOwed(ctx context.Context, message snapshot.Stored) (bool, error) {
	d := &l.delivery
	switch {
	case !d.Takes(message.Subject), message.Time < d.StartTime, l.storedAs(message) == "":
		return false, nil
	case d.Backlog == snapshot.TakesAll, message.Time >= d.Created:
		return true, nil
	case d.Backlog == snapshot.TakesNone:
		return false, nil
	}
	// Of what came before the consumer, it took only a message that no later one had followed by then.
	rivals := []string{message.Subject}
	if d.Backlog == snapshot.TakesLast {
		rivals = d.Filters
	}
	if len(rivals) == 0 {
		rivals = []string{">"}
	}
	for _, filter := range rivals {
		later, err := l.origin.first(ctx, message.Seq+1, filter)
		if err != nil {
			return false, err
		}
		if later.Seq > 0 && later.Time < d.Created {
			return false, nil
		}
	}
	return true, nil
}

// storedAs gives a pattern for the subject under which the copy stores one of the origin's messages.
func (l *link) storedAs(message snapshot.Stored) string {
	return l.config.StoredAs(l.copy.stream.Config, message.Subject)
}

// mayStore reports whether the link, as it is now, could store a message under that subject.
func (l *link) mayStore(subject string) bool {
	return snapshot.AnyOverlap(l.config.StoredSubjects(l.copy.stream.Config, nil), []string{subject})
}
