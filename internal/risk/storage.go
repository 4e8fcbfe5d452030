package risk

import (
	"cmp"
	"fmt"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// LargestMessage is the most that NATS advises for max_payload. With less room than that, the next message may not fit.
const LargestMessage = 8 << 20

// storageLow names the limit that has the least room.
func storageLow(l *Link) Finding {
	if !hasConfig(l.Copy) {
		return Finding{}
	}
	copied := l.Copy
	var least snapshot.Usage
	var server *snapshot.Server
	for _, holder := range copied.Holders {
		if use := usageFor(copied, &holder.Storage); isLower(use, least) {
			least, server = use, holder
		}
	}
	if use := usageFor(copied, copied.AccountStorage); isLower(use, least) {
		least, server = use, nil
	}
	if least.Limit == 0 {
		return Finding{}
	}

	kind, accountOption, serverOption := "file", "max_file", "max_file_store"
	if copied.Config.InMemory {
		kind, accountOption, serverOption = "memory", "max_mem", "max_memory_store"
	}
	whose, option := fmt.Sprintf("Account %s at %s", cmp.Or(copied.AccountName, copied.Key.Account), copied.Key.Site.Name()), "the account's "+accountOption
	if server != nil {
		whose, option = "Server "+server.Label, "the server's "+serverOption
	}
	found := Finding{Risk: verdict.Risk{
		Cause:  verdict.StorageLow,
		Reason: fmt.Sprintf("%s has used %d%% of its %s storage, which is limited to %d bytes.", whose, percent(least), kind, least.Limit),
		Next:   fmt.Sprintf("Raise %s, or lower the limits of its streams. At the limit a copy stops, or refuses every publish once it is promoted.", option),
	}}
	// A replicated mirror copies on past its account's limit.
	copiesOn := server == nil && copied.Replicated && l.Key.Kind == snapshot.Mirror
	if room(least) < LargestMessage && !copiesOn {
		found.Effect = RefusesAll
	}
	return found
}

// usageFor gives that of the kind of storage that the stream is in. storage may be nil.
func usageFor(stream *snapshot.Stream, storage *snapshot.Storage) snapshot.Usage {
	switch {
	case storage == nil:
		return snapshot.Usage{}
	case stream.Config.InMemory:
		return storage.Memory
	default:
		return storage.File
	}
}

// isLower reports whether nine tenths are used, and there is less room than in the lowest so far.
func isLower(use, lowest snapshot.Usage) bool {
	if use.Limit == 0 || room(use) > use.Limit/10 {
		return false
	}
	return lowest.Limit == 0 || room(use) < room(lowest)
}

func room(use snapshot.Usage) uint64 { return use.Limit - min(use.Limit, use.Used) }

func percent(use snapshot.Usage) int { return int(100 * float64(use.Used) / float64(use.Limit)) }
