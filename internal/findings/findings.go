// Package findings collects a bounded number of lines about what went wrong in a read.
package findings

import (
	"fmt"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/words"
)

// These keep a reply full of odd rows from flooding the log.
const (
	maxLines      = 20
	maxLineBytes  = 1000
	maxQuoteBytes = 400
)

// List holds each line once. It is safe for concurrent use, and its zero value is empty.
type List struct {
	mu    sync.Mutex
	lines []string
}

// Addf clips each string in args, since it may be a server's or a tenant's.
func (l *List) Addf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = words.Clip(text, maxQuoteBytes)
		}
	}
	l.Add(fmt.Sprintf(format, args...))
}

// Add takes lines as they are.
func (l *List) Add(lines ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range lines {
		line = words.Clip(line, maxLineBytes)
		if len(l.lines) < maxLines && !slices.Contains(l.lines, line) {
			l.lines = append(l.lines, line)
		}
	}
}

// Lines gives them sorted.
func (l *List) Lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(slices.Values(l.lines))
}
