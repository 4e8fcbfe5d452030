// Package v1 reads version 1 of the state file, which is frozen. After the header line it is an S2 stream of
// values in Go's gob encoding: the state without its copies, and then the copies in batches.
package v1

import (
	"encoding/gob"
	"errors"
	"io"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/natslag/natslag/internal/record"
)

// These are the numbers that version 1 stored for each enum.
var (
	retentions = map[int]record.Retention{0: record.Limits, 1: record.Interest, 2: record.WorkQueue}
	livenesses = map[int]record.Liveness{1: record.Silent, 2: record.Retrying, 3: record.Returning, 4: record.Alive, 5: record.Steady}
	conflicts  = map[int]record.ConflictKind{
		1: record.NewHistory, 2: record.TwoTimestamps, 3: record.Ahead, 4: record.OlderThanOrigin, 5: record.TooFewMessages,
	}
	states = map[int]record.LinkState{
		0: record.Fresh, 1: record.CatchingUp, 2: record.FallingBehind, 3: record.Stalled, 4: record.Disconnected,
		5: record.Diverged, 6: record.NoLeader, 7: record.Unverified, 8: record.Unobserved,
	}
	severities = map[int]record.Severity{0: record.OK, 1: record.Unknown, 2: record.Warning, 3: record.Critical}
)

// Read takes what follows the header line, and unpacks no more than maxSize bytes of it.
func Read(body io.Reader, maxSize int64) ([]*record.History, error) {
	unpacked := &io.LimitedReader{R: s2.NewReader(body), N: maxSize}
	decoder := gob.NewDecoder(unpacked)
	var saved state
	if err := decoder.Decode(&saved); err != nil {
		return nil, err
	}
	if saved.History == nil {
		return nil, errors.New("it has no history")
	}
	c := &converter{
		now: saved.Clock.Now, shift: time.Duration(saved.Clock.Wall.UnixNano() - saved.Clock.Now), old: saved.History,
		sites: map[site]*record.History{}, originsFiled: map[siteOrigin]bool{},
	}
	c.addServers(saved.Clock.Servers)
	c.addJoins()
	c.addStreams()
	for {
		var batch []copied
		err := decoder.Decode(&batch)
		if errors.Is(err, io.EOF) && unpacked.N > 0 {
			return c.histories, nil
		}
		if err != nil {
			return nil, err
		}
		for i := range batch {
			c.addCopy(&batch[i])
		}
	}
}
