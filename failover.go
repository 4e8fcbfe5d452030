package natslag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/verify"
)

// TakeInventory makes Assess judge every link and list every stream, for `natslag ready`. Call it before Init.
func (c *Collector) TakeInventory() {
	c.inventory = true
	// These select copies, and one that is left out would pass for a stream that has none.
	c.AccountInclude, c.AccountExclude, c.StreamInclude, c.StreamExclude = nil, nil, nil, nil
	c.DomainInclude, c.DomainExclude = nil, nil
}

// Verify compares links of the last Assess with their origins, for `natslag verify`. It needs ProbeMessages,
// and gives a result for each link, in their order. Its types are internal, and no part of the stable API.
func (g Group) Verify(ctx context.Context, links []verdict.Verdict, options verify.Options) []*verify.Result {
	for _, c := range g {
		options.Wait = max(options.Wait, time.Duration(c.Timeout))
	}
	// The first try may take a whole timeout, and an election as long again.
	options.Retry = 2 * options.Wait
	verifier := verify.New(options)
	results := make([]*verify.Result, 0, len(links))
	for len(links) > 0 {
		count := slices.IndexFunc(links, func(v verdict.Verdict) bool { return v.Key.Copy != links[0].Key.Copy })
		if count < 0 {
			count = len(links)
		}
		results, links = append(results, g.verifyCopy(ctx, verifier, links[:count])...), links[count:]
	}
	verify.RefuseEmptyRun(results)
	return results
}

// verifyCopy compares the links of one copy whose ends can both be read.
func (g Group) verifyCopy(ctx context.Context, verifier *verify.Verifier, links []verdict.Verdict) []*verify.Result {
	copied, copyErr := g.messagesOf("copy", &links[0].Key.Copy)
	results := make([]*verify.Result, len(links))
	var readable []verify.Link
	var places []int
	for i := range links {
		origin, originErr := g.messagesOf("origin", links[i].Origin)
		if err := errors.Join(originErr, copyErr); err != nil {
			results[i] = &verify.Result{Link: &links[i], Err: err}
		} else {
			readable, places = append(readable, verify.Link{Verdict: &links[i], Origin: origin}), append(places, i)
		}
	}
	if len(readable) > 0 {
		for i, result := range verifier.Compare(ctx, copied, readable) {
			results[places[i]] = result
		}
	}
	return results
}

// messagesOf finds a block that can read a stream's messages. The key is nil for an origin that was not found.
func (g Group) messagesOf(role string, key *snapshot.StreamKey) (verify.MessageReader, error) {
	err := errors.New("it was not found: add an account user that connects to its site")
	for i := 0; key != nil && i < len(g); i++ {
		var reader verify.MessageReader
		g[i].gathering.Lock()
		reader, err = g[i].view.Messages(*key, time.Duration(g[i].Timeout))
		g[i].gathering.Unlock()
		if err == nil {
			return reader, nil
		}
	}
	return nil, fmt.Errorf("cannot read the %s: %w", role, err)
}
