// Package verify compares a copy with its origins, message by message. It holds only digests, a few at a time.
package verify

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// MessageReader reads one stream.
type MessageReader interface {
	// Next gives the first message from a sequence on whose subject matches. Its Seq is 0 if there is none.
	Next(ctx context.Context, from uint64, filter string) (snapshot.Stored, error)
	// Stream fails unless it has the word of a leader that hears its peers.
	Stream(ctx context.Context) (*snapshot.Stream, error)
	// Consumer gives an empty Name if there is no such consumer.
	Consumer(ctx context.Context, name string) (snapshot.Delivery, error)
	ConsumerNames(ctx context.Context) ([]string, error)
	LargestMessage() uint64
	// Identity is what a source's messages call a stream that was created then.
	Identity(created snapshot.Stamp) string
	// MayRecover reports whether a request that failed so is worth making again.
	MayRecover(err error) bool
}

// Options say how much to compare, and how fast.
type Options struct {
	// Last is how many of the origin's sequences are compared, back from the position. 0 is all.
	Last uint64
	// Rate is the most messages that are read at each end in a second. 0 is no limit.
	Rate int
	// Wait is how long a link may take to deliver what its origin held at the start.
	Wait time.Duration
	// Retry is how long a request is made again, if it fails as it would in an election.
	Retry time.Duration
	// Progress, if set, is given a link's result so far after each message.
	Progress func(*Result)
}

// Verifier compares copies, one at a time.
type Verifier struct {
	Options
	// gaveUp is true from a retry that came to nothing until a copy is read whole.
	// It keeps a dead site from costing that time again for each of its links.
	gaveUp atomic.Bool
}

// New prepares for one run over any number of copies.
func New(options Options) *Verifier { return &Verifier{Options: options} }

// Link is one of a copy's links, with the means to read its origin.
type Link struct {
	Verdict *verdict.Verdict
	Origin  MessageReader
}

// Compare reads the copy once for all its links, and gives a result for each, in their order.
// That is the result so far if ctx ends, or if a stream cannot be read.
func (v *Verifier) Compare(ctx context.Context, copied MessageReader, links []Link) []*Result {
	p := v.newPass(copied, links)
	err := p.run(ctx)
	results := make([]*Result, len(links))
	for i, l := range p.links {
		results[i] = l.Result
		if l.Err == nil {
			l.Err = err
		}
		if l.Err != nil && ctx.Err() != nil {
			l.Err = ErrInterrupted
		}
	}
	if !slices.ContainsFunc(results, func(r *Result) bool { return r.Err != nil }) {
		v.gaveUp.Store(false)
	}
	return results
}
