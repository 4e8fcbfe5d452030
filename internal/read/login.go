package read

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
)

// expiryNotice is how long before a login ends that it is warned of.
const expiryNotice = 7 * 24 * time.Hour

// login is what a client last connected with.
type login struct {
	options []nats.Option
	// expires is zero for one that does not.
	expires time.Time
}

func newLogin(options []nats.Option) login { return login{options, target.LoginExpiry(options)} }

func (l login) endsSoon(now time.Time) bool {
	return !l.expires.IsZero() && l.expires.Sub(now) < expiryNotice
}

// explain names the expiry, which the server reports just as it does a wrong password.
func (l login) explain(err error, now time.Time) error {
	_, refused := errors.AsType[snapshot.LoginError](err)
	if !refused || l.expires.IsZero() || l.expires.After(now) {
		return err
	}
	return snapshot.LoginError(fmt.Sprintf("the login expired at %s, so the server refused it: issue new credentials", l.expires.Format(time.RFC3339)))
}

// warnOfExpiry reads the credentials again while they end soon, since new ones may have been put in their place.
func (c *clientReader) warnOfExpiry(result *reading) {
	now := time.Now()
	if c.login.endsSoon(now) {
		c.login = newLogin(c.login.options)
	}
	if c.login.endsSoon(now) {
		result.warnings.Addf("the login of %s expires at %s: issue new credentials before then", result.Target, c.login.expires.Format(time.RFC3339))
	}
}
