package testbed

import (
	"io"
	"slices"
	"time"
)

// chunkSize is the most that a proxy reads at a time.
const chunkSize = 16 << 10

// delayLine reads ahead, so that many chunks can be on their way at once, as on a long wire.
type delayLine struct {
	from   io.ReadCloser
	chunks chan chunk
}

type chunk struct {
	data []byte
	due  time.Time
}

// delayed gives each chunk so long after it came. It must be read chunkSize bytes at a time.
func delayed(from io.ReadCloser, delay time.Duration) io.ReadCloser {
	if delay == 0 {
		return from
	}
	const maxOnTheWay = 1024
	line := &delayLine{from, make(chan chunk, maxOnTheWay)}
	go func() {
		defer close(line.chunks)
		for buffer := make([]byte, chunkSize); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			line.chunks <- chunk{slices.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	return line
}

func (l *delayLine) Read(into []byte) (int, error) {
	next, open := <-l.chunks
	if !open {
		return 0, io.EOF
	}
	time.Sleep(time.Until(next.due))
	return copy(into, next.data), nil
}

// Close drops what is on its way.
func (l *delayLine) Close() error {
	err := l.from.Close()
	for open := true; open; {
		_, open = <-l.chunks
	}
	return err
}
