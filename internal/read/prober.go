package read

import (
	"context"
	"errors"

	"github.com/natslag/natslag/internal/snapshot"
)

const concurrentProbes = 8

// userFor picks the account user that can read a stream's messages without crossing a leaf.
func (v *View) userFor(stream *snapshot.Stream) *jetStreamAPI {
	if stream == nil {
		return nil
	}
	for _, user := range v.users[stream.Key] {
		if mayProbe(user, stream, v.Servers) {
			return user.api
		}
	}
	return nil
}

func (v *View) addProbes(ctx context.Context, requests []snapshot.ProbeRequest, notes *findings) {
	probes := make([]*probe, len(requests))
	for i, request := range requests {
		probes[i] = &probe{ProbeRequest: request, atCopy: v.userFor(request.Copy), atOrigin: v.userFor(request.Origin)}
	}
	eachConcurrently(probes, concurrentProbes, func(one *probe) {
		if err := one.run(ctx); errors.Is(err, errDenied) {
			notes.warn("cannot probe messages: %v", err)
		} else if err != nil && ctx.Err() != nil {
			notes.warn("not every probe was answered before the timeout")
		}
	})
	for _, one := range probes {
		if one.Copy.Probes == nil {
			one.Copy.Probes = map[snapshot.LinkID]snapshot.Probe{}
		}
		one.result.NoUserAtCopy, one.result.NoUserAtOrigin = one.atCopy == nil, one.atOrigin == nil
		one.Copy.Probes[one.Link.ID] = one.result
	}
}
