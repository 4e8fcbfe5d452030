// Package statefile keeps a collector's history on disk.
package statefile

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
)

// State is all that a collector carries over a restart. It has names, sequences, times and stream
// limits, and no credential or payload.
type State struct {
	Clock   snapshot.Timekeeping
	History *freshness.History
}

// The file is one line of JSON, and then an S2 stream of values in Go's gob encoding: the State without
// its copies, and the copies in batches. Gob matches fields by name, so one may be added freely. To rename
// one or change its meaning, raise the version, and go on reading this one.
const (
	formatName = "natslag-state"
	version    = 1
	// These keep a save from needing as much memory again as the history has.
	batchSize, blockSize = 128, 64 << 10
)

type header struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Saved   time.Time `json:"saved"`
	// CRC is of the rest of the file.
	CRC uint32 `json:"crc32"`
}

var (
	errDamaged = errors.New("it is damaged, or is no state file")
	errNewer   = errors.New("it is from a newer natslag")
)

// Encode gives a file's content.
func Encode(state *State) ([]byte, error) {
	var body bytes.Buffer
	compressed := s2.NewWriter(&body, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(1))
	encoder, rest := gob.NewEncoder(compressed), *state.History
	rest.Copies = nil
	err := encoder.Encode(&State{state.Clock, &rest})
	for batch := range slices.Chunk(state.History.Copies, batchSize) {
		err = cmp.Or(err, encoder.Encode(batch))
	}
	err = cmp.Or(err, compressed.Close())
	line, errLine := json.Marshal(header{formatName, version, state.Clock.Wall.UTC(), crc32.ChecksumIEEE(body.Bytes())})
	return slices.Concat(line, []byte("\n"), body.Bytes()), cmp.Or(err, errLine)
}

func checkHeader(data []byte) (body []byte, err error) {
	line, body, _ := bytes.Cut(data, []byte("\n"))
	var head header
	switch err := json.Unmarshal(line, &head); {
	case head.Format == formatName && head.Version > version:
		return nil, fmt.Errorf("%w: it has version %d, and this one reads %d", errNewer, head.Version, version)
	case err != nil, head.Format != formatName, head.Version != version, head.CRC != crc32.ChecksumIEEE(body):
		return nil, errDamaged
	}
	return body, nil
}

// Decode reads a file's content.
func Decode(data []byte) (*State, error) {
	body, err := checkHeader(data)
	if err != nil {
		return nil, err
	}
	var state State
	decoder := gob.NewDecoder(s2.NewReader(bytes.NewReader(body), s2.ReaderAllocBlock(blockSize)))
	if decoder.Decode(&state) != nil || state.History == nil {
		return nil, errDamaged
	}
	for {
		var batch []freshness.SavedCopy
		if err := decoder.Decode(&batch); errors.Is(err, io.EOF) {
			return &state, nil
		} else if err != nil {
			return nil, errDamaged
		}
		state.History.Copies = append(state.History.Copies, batch...)
	}
}
