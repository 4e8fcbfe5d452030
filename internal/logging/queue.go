package logging

import (
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"
)

// queuedLines holds one gather's --debug lines for a large estate.
const queuedLines = 1 << 14

// Queue passes on what is written to it, and never blocks: a log that nobody reads must not stop a gather.
type Queue struct {
	lines   chan *entry
	dropped atomic.Int64
}

// entry is some text, or a request to say when all before it is written.
type entry struct {
	text    []byte
	written chan struct{}
}

// NewQueue starts writing to out.
func NewQueue(out io.Writer) *Queue {
	q := &Queue{lines: make(chan *entry, queuedLines)}
	go func() {
		for next := range q.lines {
			if count := q.dropped.Swap(0); count > 0 {
				fmt.Fprintf(out, "W! %d log lines were dropped, because the log was not being read\n", count)
			}
			if next.written != nil {
				close(next.written)
			} else {
				_, _ = out.Write(next.text) // There is nowhere to report that the log fails.
			}
		}
	}()
	return q
}

func (q *Queue) Write(text []byte) (int, error) {
	select {
	case q.lines <- &entry{text: slices.Clone(text)}:
	default:
		q.dropped.Add(1)
	}
	return len(text), nil
}

// Flush waits a moment for the rest to be written.
func (q *Queue) Flush() {
	giveUp, written := time.After(time.Second), make(chan struct{})
	select {
	case q.lines <- &entry{written: written}:
	case <-giveUp:
		return
	}
	select {
	case <-written:
	case <-giveUp:
	}
}
