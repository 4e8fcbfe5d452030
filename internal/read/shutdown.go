package read

import (
	"context"
	"errors"
	"maps"
	"time"
)

// longestShutdown is how long an account's absence is put down to one, before it is believed.
const longestShutdown = time.Minute

var errAccountGone = errors.New("an account has left its JetStream; is it shutting down?")

// shutdownWatch keeps a server that is shutting down from passing for one whose streams were deleted.
// Such a server drops its accounts from /jsz one by one, and says nothing of why.
type shutdownWatch struct {
	serverID string
	streams  int
	listedAt map[string]time.Time
}

// check takes what a server has just listed, and says why that may not be all.
func (w *shutdownWatch) check(ctx context.Context, from endpoint, read *serverReading, now time.Time) error {
	server := read.server
	if w.serverID != server.ID {
		*w = shutdownWatch{serverID: server.ID, listedAt: map[string]time.Time{}}
	}
	fewer := len(read.streams) < w.streams
	w.streams = len(read.streams)
	for _, account := range server.Accounts {
		w.listedAt[account.ID] = now
	}
	maps.DeleteFunc(w.listedAt, func(_ string, at time.Time) bool { return now.Sub(at) > longestShutdown })
	if len(w.listedAt) > len(server.Accounts) {
		return errAccountGone
	} else if !fewer {
		return nil
	}
	// An account that goes while the reply is made is listed without its streams.
	var after wireJsz
	err := fetchInto(ctx, from, jszPage, query{}, &after)
	if err == nil && (after.ID != server.ID || after.Accounts < len(server.Accounts)) {
		return errAccountGone
	}
	return err
}
