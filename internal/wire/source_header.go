package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// SourceHeader is what a sourced message says about where it came from.
type SourceHeader struct {
	// origin is the stream's name, then ":" and a hash for an external API or a named consumer.
	origin string
	Seq    uint64
	// filters and destinations are lists joined by form feeds. Both are absent on 2.9.
	filters, destinations string
}

// Source finds the Nats-Stream-Source header, if the message has one.
func (m Message) Source() (SourceHeader, bool) {
	var value string
	// A message that was sourced twice may carry two; the copy's own is the last.
	for line := range bytes.SplitSeq(m.Headers, []byte("\r\n")) {
		if rest, found := bytes.CutPrefix(line, []byte("Nats-Stream-Source:")); found {
			value = strings.Trim(string(rest), " ")
		}
	}
	words := strings.Split(value, " ")
	if len(words) < 2 || len(words) == 3 || words[0] == "" {
		return SourceHeader{}, false
	}
	seq, err := strconv.ParseUint(words[1], 10, 62)
	if err != nil {
		return SourceHeader{}, false
	}
	header := SourceHeader{origin: words[0], Seq: seq}
	if len(words) >= 4 {
		header.filters, header.destinations = words[2], words[3]
	}
	return header, true
}

// IsFrom reports whether the message came through link.
func (h SourceHeader) IsFrom(link *snapshot.LinkConfig) bool {
	filters, destinations := []string{">"}, []string{">"}
	if len(link.Transforms) > 0 {
		filters, destinations = nil, nil
	}
	for _, transform := range link.Transforms {
		filters = append(filters, transform.Source)
		destinations = append(destinations, cmp.Or(transform.Destination, ">"))
	}
	return h.origin == headerName(link) && h.filters == strings.Join(filters, "\f") && h.destinations == strings.Join(destinations, "\f")
}

// headerName is how a source header names the link's origin.
func headerName(link *snapshot.LinkConfig) string {
	name := link.ID.Origin
	if link.ID.API != "" {
		name += ":" + shortHash(link.ID.API)
	}
	if link.Consumer != "" {
		name += ":C=" + shortHash(link.Consumer)
	}
	return name
}

// shortHash is the server's digest of a name: eight bytes of SHA-256, each as a base-62 digit.
func shortHash(name string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(name))
	var digest strings.Builder
	for _, b := range sum[:8] {
		digest.WriteByte(alphabet[int(b)%len(alphabet)])
	}
	return digest.String()
}

// NamesItsLink is false on 2.9, whose header does not say which of an origin's links a message came through.
func (h SourceHeader) NamesItsLink() bool { return h.filters != "" }

// CameThrough gives a test for the messages of a link. Unlike IsFrom, it allows for those from before its filter changed.
func CameThrough(link *snapshot.LinkConfig, config *snapshot.Config) func(SourceHeader) bool {
	name := headerName(link)
	// A source's filter may have changed, and 2.9 does not record it. It is needed only to tell two apart.
	hasTwin := config == nil || slices.ContainsFunc(config.Links, func(other snapshot.LinkConfig) bool {
		return other.ID != link.ID && headerName(&other) == name
	})
	return func(h SourceHeader) bool {
		if hasTwin {
			return h.IsFrom(link)
		}
		fromOldServer := !h.NamesItsLink() && h.origin == link.ID.Origin
		return h.origin == name || fromOldServer
	}
}
