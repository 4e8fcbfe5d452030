package read

import (
	"fmt"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// findings collects what went wrong while one target was read, short of the target being down.
type findings struct {
	mu                  sync.Mutex
	warnings            []string
	missed, missedNamed []string
}

// mostFindings keeps a reply full of odd rows from flooding the log.
const mostFindings = 20

// add clips each string in args, since it may be a server's or a tenant's.
func (f *findings) add(list *[]string, format string, args ...any) {
	for i, arg := range args {
		if text, is := arg.(string); is {
			args[i] = words.Clip(text, 2*longestQuote)
		}
	}
	text := words.Clip(fmt.Sprintf(format, args...), longestFinding)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(*list) < mostFindings && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// warn notes something that leaves the view complete.
func (f *findings) warn(format string, args ...any) { f.add(&f.warnings, format, args...) }

// miss notes that a server, page or stream was not read.
func (f *findings) miss(format string, args ...any) { f.add(&f.missed, format, args...) }

// missNamed is miss for servers or streams that the snapshot itself shows to be absent.
func (f *findings) missNamed(format string, args ...any) { f.add(&f.missedNamed, format, args...) }

// include takes over what another found.
func (f *findings) include(other *findings) {
	for to, texts := range map[*[]string][]string{&f.warnings: other.warnings, &f.missed: other.missed, &f.missedNamed: other.missedNamed} {
		*to = append(*to, texts[:min(len(texts), max(mostFindings-len(*to), 0))]...)
	}
}

// count passes on a count, unless it is plainly wrong.
func (f *findings) count(value uint64, what, owner string) snapshot.Maybe[uint64] {
	if value >= plausible {
		f.implausible(what, owner)
		return snapshot.Maybe[uint64]{}
	}
	return snapshot.Known(value)
}

// figure passes on one of a server's figures, unless it is absent or plainly wrong.
func (f *findings) figure(value *number, what, server string) snapshot.Maybe[int64] {
	switch {
	case value == nil:
		return snapshot.Maybe[int64]{}
	case *value < 0 || *value >= plausible:
		f.implausible(what+" of server ", server)
		return snapshot.Maybe[int64]{}
	default:
		return snapshot.Known(int64(*value))
	}
}

func (f *findings) implausible(what, owner string) {
	f.warn("leaving out the %s%q: the server reports an impossible value", what, owner)
}
