package read

import (
	"fmt"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/snapshot"
)

// findings collects what went wrong while one target was read, short of the target being down.
type findings struct {
	mu       sync.Mutex
	warnings []string
	missed   []string
}

// mostFindings keeps a reply full of odd rows from flooding the log.
const mostFindings = 20

func (f *findings) add(list *[]string, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(*list) < mostFindings && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// warn notes something that leaves the view complete.
func (f *findings) warn(text string) { f.add(&f.warnings, text) }

// miss notes that a server, page or stream was not read.
func (f *findings) miss(format string, args ...any) { f.add(&f.missed, fmt.Sprintf(format, args...)) }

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
	f.warn(fmt.Sprintf("leaving out the %s%q: the server reports an impossible value", what, owner))
}
