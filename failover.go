package natslag

import (
	"context"
	"errors"
	"fmt"
	"time"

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

// Verify compares a link of the last Assess with its origin, for `natslag verify`. It needs ProbeMessages.
// Its types are internal, and no part of the stable API.
func (g Group) Verify(ctx context.Context, link *verdict.Verdict, options verify.Options) *verify.Result {
	var errs []error
	find := func(which string, open func(*Collector) (verify.Log, error)) verify.Log {
		var last error
		for _, c := range g {
			c.gathering.Lock()
			log, err := open(c)
			c.gathering.Unlock()
			if last = err; err == nil {
				return log
			}
		}
		errs = append(errs, fmt.Errorf("cannot read the %s: %w", which, last))
		return nil
	}
	origin := find("origin", func(c *Collector) (verify.Log, error) {
		if link.Origin == nil {
			return nil, errors.New("it was not found: add an account user that connects to its site")
		}
		return c.view.Messages(*link.Origin, nil, time.Duration(c.Timeout))
	})
	copied := find("copy", func(c *Collector) (verify.Log, error) {
		return c.view.Messages(link.Key.Copy, link.Config, time.Duration(c.Timeout))
	})
	if len(errs) > 0 {
		return &verify.Result{Link: link, Err: errors.Join(errs...)}
	}
	return verify.Compare(ctx, link, origin, copied, options)
}
