package risk

import (
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// lossyOrigin looks at both ends: the copy's server must ask for a consumer that waits, and the origin's must have one.
func lossyOrigin(l *Link) Finding {
	if !hasConfig(l.Copy) || !hasConfig(l.Origin) || !l.Origin.Config.Consumed() {
		return Finding{}
	}
	if acknowledgesCopies(l.Origin) && acknowledgesCopies(l.Copy) {
		return Finding{}
	}
	return Finding{Effect: Skips, Risk: verdict.Risk{
		Cause:  verdict.LossyOrigin,
		Reason: "The origin has work-queue or interest retention, and a server before 2.14 is at one end. The origin drops a message once it is sent, so a cut loses what is on the way.",
		Next:   "Upgrade both ends to 2.14 or later, or copy from a stream with limits retention.",
	}}
}

// acknowledgesCopies is false if the stream's server is known to be older than 2.14.
func acknowledgesCopies(stream *snapshot.Stream) bool {
	if host := stream.Host(); host != nil {
		return host.NamesConsumers
	}
	return !stream.Config.DropsWhenSent
}
