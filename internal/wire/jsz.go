package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Jsz is all of /jsz but its accounts.
type Jsz struct {
	ID        string    `json:"server_id"`
	Now       time.Time `json:"now"`
	Disabled  bool      `json:"disabled"`
	API       apiStats  `json:"api"`
	Accounts  int       `json:"accounts"`
	Streams   int       `json:"streams"`
	Consumers int       `json:"consumers"`
	Meta      *struct {
		Leader  string  `json:"leader"`
		Size    int     `json:"cluster_size"`
		Pending *number `json:"pending"`
	} `json:"meta_cluster"`

	storage storageUse
}

// storageUse is a server's or an account's.
type storageUse struct {
	memory, file number
	limits       struct {
		Memory number `json:"max_memory"`
		File   number `json:"max_storage"`
	}
}

func (s *storageUse) storage() snapshot.Storage {
	return snapshot.Storage{Memory: usage(s.memory, s.limits.Memory), File: usage(s.file, s.limits.File)}
}

// usage leaves out a figure near 2^64. That is how the server writes "no limit", and a count that went below 0.
func usage(used, limit number) snapshot.Usage {
	const tooLarge = 1 << 62
	if min(used, limit) < 0 || max(used, limit) >= tooLarge {
		return snapshot.Usage{}
	}
	return snapshot.Usage{Used: uint64(used), Limit: uint64(limit)}
}

// AddStats gives the server its JetStream figures.
func (j *Jsz) AddStats(server *snapshot.Server, version string, warnings *findings.List) {
	server.Storage = j.storage.storage()
	server.Stats.APITotal = figure(warnings, j.API.Total, "API total", server.Label)
	server.Stats.APIErrors = figure(warnings, j.API.Errors, "API errors", server.Label)
	// 2.9 does not count it.
	if AtLeast(version, 10) {
		server.Stats.APIInflight = figure(warnings, &j.API.Inflight, "API inflight", server.Label)
	}
	if j.Meta != nil {
		server.MetaLeader, server.MetaSize = j.Meta.Leader, j.Meta.Size
		server.Stats.MetaPending = figure(warnings, j.Meta.Pending, "meta pending", server.Label)
	}
}

const (
	// maxValueBytes bounds what is held at once of a reply that is decoded as it arrives.
	maxValueBytes = 32 << 20
	// minRowBytes turns the limit on a reply into one on its rows, which tiny rows would dodge.
	minRowBytes = 1024
)

// jszVisitor takes the rows of /jsz, which is too large to hold whole.
type jszVisitor interface {
	// stream takes one row's JSON, which is valid only during the call.
	stream(row []byte)
	// account says whose the rows since the last call were.
	account(id, name string, storage snapshot.Storage)
}

// jszWalker decodes /jsz one stream at a time, so one odd stream costs only itself.
type jszWalker struct {
	Jsz
	// listed counts the accounts.
	listed int

	body    io.Reader
	decoder *jsontext.Decoder
	visitor jszVisitor
	limit   int64
	// What has been read: in all, of the value under way, and in rows.
	bytes, valueBytes, rows int64
	readErr                 error
}

// defaultPage is how many accounts a server gives when it is not told.
const defaultPage = 1024

func walkJsz(body io.Reader, limit int64, visitor jszVisitor) (*Jsz, error) {
	buffered := bufio.NewReaderSize(body, 64<<10)
	w := &jszWalker{body: buffered, visitor: visitor, limit: limit}
	if start, _ := buffered.Peek(32); len(start) > 0 && strings.HasPrefix(strings.TrimSpace(string(start)), "<") {
		return nil, errWebPage
	}
	w.decoder = jsontext.NewDecoder(w, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := w.object(w.topField)
	var syntax *jsontext.SyntacticError
	switch {
	case w.readErr != nil:
		return nil, w.readErr
	case w.bytes == 0:
		return nil, errEmpty
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrCutOff
	case errors.As(err, &syntax):
		return nil, notJSON(syntax.Err.Error(), syntax.ByteOffset)
	case err != nil:
		return nil, err
	case w.ID == "":
		return nil, errNoServerID
	case w.listed == defaultPage && w.Accounts > defaultPage:
		return nil, errors.New("it lists only the first 1024 accounts; is a proxy dropping the query?")
	}
	// Reading to the end lets an HTTP connection be used again.
	_, _ = io.CopyN(io.Discard, buffered, 1<<10)
	return new(w.Jsz), nil
}

// Read keeps to its first error, since the decoder reads on after one.
func (w *jszWalker) Read(p []byte) (int, error) {
	if w.readErr != nil {
		return 0, w.readErr
	}
	n, err := w.body.Read(p)
	w.bytes, w.valueBytes = w.bytes+int64(n), w.valueBytes+int64(n)
	if w.bytes > w.limit {
		err = tooLarge(w.limit)
	} else if w.valueBytes > maxValueBytes {
		err = fmt.Errorf("the reply is too large: one value in it passes %d MiB", maxValueBytes>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		w.readErr = err
	}
	return n, err
}

func (w *jszWalker) next() ([]byte, error) {
	w.valueBytes = 0
	return w.decoder.ReadValue()
}

func field[T any](w *jszWalker, into *T) error {
	value, err := w.next()
	if err != nil {
		return err
	}
	return Decode(value, into)
}

// nested walks an object or an array, and takes null for an empty one.
func (w *jszWalker) nested(open, end jsontext.Kind, member func() error) error {
	token, err := w.decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	} else if token.Kind() != open {
		return errWrongShape
	}
	for w.decoder.PeekKind() != end {
		if err := member(); err != nil {
			return err
		}
	}
	_, err = w.decoder.ReadToken()
	return err
}

func (w *jszWalker) object(member func(key string) error) error {
	return w.nested('{', '}', func() error {
		key, err := w.decoder.ReadToken()
		if err != nil {
			return err
		}
		return member(key.String())
	})
}

func (w *jszWalker) array(member func() error) error {
	return w.nested('[', ']', func() error {
		w.rows++
		if w.rows*minRowBytes > w.limit {
			return fmt.Errorf("the reply has more streams than max_reply_size allows (%d)", w.rows-1)
		}
		return member()
	})
}

func (w *jszWalker) topField(key string) error {
	switch key {
	case "data":
		// The system account's envelope.
		return w.object(w.jszField)
	case "error":
		var reply api.ApiError
		if field(w, &reply) != nil {
			return errWrongShape
		}
		return serverSays(&reply)
	default:
		return w.jszField(key)
	}
}

func (w *jszWalker) jszField(key string) error {
	switch key {
	case "server_id":
		return field(w, &w.ID)
	case "now":
		return field(w, &w.Now)
	case "disabled":
		return field(w, &w.Disabled)
	case "api":
		return field(w, &w.API)
	case "accounts":
		return field(w, &w.Accounts)
	case "streams":
		return field(w, &w.Streams)
	case "memory":
		return field(w, &w.storage.memory)
	case "storage":
		return field(w, &w.storage.file)
	case "config":
		return field(w, &w.storage.limits)
	case "meta_cluster":
		return field(w, &w.Meta)
	case "account_details":
		return w.array(w.account)
	default:
		_, err := w.next()
		return err
	}
}

func (w *jszWalker) account() error {
	var id, name string
	var use storageUse
	err := w.object(func(key string) error {
		switch key {
		case "id":
			return field(w, &id)
		case "name":
			return field(w, &name)
		case "memory":
			return field(w, &use.memory)
		case "storage":
			return field(w, &use.file)
		// For an account, the server gives the limits under these names. It gives none that are set by tier.
		case "reserved_memory":
			return field(w, &use.limits.Memory)
		case "reserved_storage":
			return field(w, &use.limits.File)
		case "stream_detail":
			return w.array(func() error {
				row, err := w.next()
				if err == nil {
					w.visitor.stream(row)
				}
				return err
			})
		default:
			_, err := w.next()
			return err
		}
	})
	w.listed++
	w.visitor.account(id, name, use.storage())
	return err
}
