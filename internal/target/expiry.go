package target

import (
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
)

// LoginExpiry gives the time at which the user JWT in the options ends. It reads a credentials file again at each call.
// The time is zero for a login that does not end or cannot be read, which connecting then reports.
func LoginExpiry(login []nats.Option) (never time.Time) {
	var options nats.Options
	for _, apply := range login {
		if apply(&options) != nil {
			return never
		}
	}
	if options.UserJWT == nil {
		return never
	}
	token, err := options.UserJWT()
	if err != nil {
		return never
	}
	claims, err := jwt.DecodeUserClaims(token)
	if err != nil || claims.Expires == 0 {
		return never
	}
	return time.Unix(claims.Expires, 0).UTC()
}
