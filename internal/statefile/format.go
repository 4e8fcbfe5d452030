// Package statefile keeps a collector's history on disk.
package statefile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"github.com/natslag/natslag/internal/record"
	v1 "github.com/natslag/natslag/internal/statefile/v1"
)

// The file is a header line, and then one record.Line on each line.
const (
	formatName = "natslag-state"
	version    = 2
	// A file has about 2 KB for each link, and a copy's line under 1 KB for each of its sources.
	maxSize, maxLine, maxHeader = 512 << 20, 32 << 20, 4 << 10
	// blockSize bounds the buffers that compress a Content. The default is a third of a small collector's heap.
	blockSize = 64 << 10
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

// Content is a file that is being put together. It is held compressed, since it would otherwise take more memory than the judge does.
type Content struct {
	saved      time.Time
	compressed bytes.Buffer
	body       *s2.Writer
	crc        hash.Hash32
	err        error
}

// NewContent begins a file that is saved at that time.
func NewContent(saved time.Time) *Content {
	c := &Content{saved: saved.UTC(), crc: crc32.NewIEEE()}
	c.body = s2.NewWriter(&c.compressed, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(1))
	return c
}

// Add appends lines. Their times are on a collector's clock, and toHost is what takes them to the host's.
func (c *Content) Add(lines iter.Seq[record.Line], toHost time.Duration) {
	out := jsontext.NewEncoder(io.MultiWriter(c.body, c.crc), shifted(toHost), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for line := range lines {
		c.err = cmp.Or(c.err, json.MarshalEncode(out, &line))
	}
}

// shifted moves each record.Time. That slows every field, so it is spared where the clocks differ only by the time between reading them.
func shifted(by time.Duration) json.Options {
	if by.Abs() < time.Millisecond {
		return json.JoinOptions()
	}
	return json.WithMarshalers(json.MarshalFunc(func(t record.Time) ([]byte, error) { return json.Marshal(record.Stamp(t.Add(by))) }))
}

// Write gives the whole file, once.
func (c *Content) Write(out io.Writer) error {
	if err := cmp.Or(c.err, c.body.Close()); err != nil {
		return err
	}
	if err := json.MarshalEncode(jsontext.NewEncoder(out), header{formatName, version, c.saved, c.crc.Sum32()}); err != nil {
		return err
	}
	_, err := io.Copy(out, c.uncompressed())
	return err
}

func (c *Content) uncompressed() io.Reader {
	return s2.NewReader(&c.compressed, s2.ReaderMaxBlockSize(blockSize))
}

// Bytes is Write, into memory.
func (c *Content) Bytes() ([]byte, error) {
	var all bytes.Buffer
	err := c.Write(&all)
	return all.Bytes(), err
}

// Histories reads the content back, for another collector in the same process.
func (c *Content) Histories() ([]*record.History, error) {
	if err := cmp.Or(c.err, c.body.Close()); err != nil {
		return nil, err
	}
	return readLines(c.uncompressed())
}

// check reads a file through once, so that nothing is decoded from a damaged one. It gives the part after the header.
func check(file *io.SectionReader) (head header, body *io.SectionReader, err error) {
	line, err := bufio.NewReaderSize(file, maxHeader).ReadSlice('\n')
	if isDiskFault(err) {
		return head, nil, err
	}
	err = json.Unmarshal(line, &head)
	if head.Format == formatName && head.Version > version {
		return head, nil, fmt.Errorf("%w: it has version %d, and this one reads up to %d", errNewer, head.Version, version)
	}
	if err != nil || head.Format != formatName || head.Version < 1 || file.Size() > maxSize {
		return head, nil, errDamaged
	}
	body, crc := io.NewSectionReader(file, int64(len(line)), file.Size()-int64(len(line))), crc32.NewIEEE()
	if _, err := io.Copy(crc, io.NewSectionReader(body, 0, body.Size())); err != nil {
		return head, nil, err
	}
	if crc.Sum32() != head.CRC {
		return head, nil, errDamaged
	}
	return head, body, nil
}

func isDiskFault(err error) bool {
	return err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull)
}

// Decode reads a file of any version that is in memory.
func Decode(data []byte) ([]*record.History, error) {
	histories, _, err := decode(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	return histories, err
}

func decode(file *io.SectionReader) (histories []*record.History, version int, err error) {
	head, body, err := check(file)
	if err != nil {
		return nil, 0, err
	}
	if head.Version == 1 {
		histories, err = v1.Read(body, maxSize)
	} else {
		histories, err = readLines(body)
	}
	if err != nil {
		return nil, 0, errDamaged
	}
	return histories, head.Version, nil
}

func readLines(body io.Reader) (histories []*record.History, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		var line record.Line
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return nil, err
		}
		switch {
		case line.Site != nil:
			histories = append(histories, &record.History{Site: *line.Site})
		case line == record.Line{}:
			// A later natslag may write kinds that this one does not know.
		case len(histories) == 0:
			return nil, errors.New("a record comes before any site")
		default:
			last := histories[len(histories)-1]
			last.Lines = append(last.Lines, line)
		}
	}
	return histories, lines.Err()
}
