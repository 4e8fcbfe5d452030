package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// SourceHeader is what a sourced message says about where it came from.
type SourceHeader struct {
	// origin is the stream's name, then ":" and a hash for an external API or a named consumer.
	origin string
	Seq    uint64
	// filters and destinations are lists joined by form feeds. Both are absent on 2.9.
	filters, destinations string
	// OriginID changes when the origin is made again. It is empty unless both ends ran 2.15 or later.
	OriginID string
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
	if len(words) >= 6 {
		header.OriginID = words[5]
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

// OriginID is what a source header gives for an origin that was created then.
func OriginID(created snapshot.Stamp) string {
	return shortHash(created.Time().Format(time.RFC3339Nano))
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

// Sources are a copy's links, by the name that their messages' headers give.
type Sources map[string][]*snapshot.LinkConfig

// SourcesOf is empty for a mirror, whose messages may carry the headers of its origin's sources.
func SourcesOf(config *snapshot.Config) Sources {
	sources := Sources{}
	// Two sources that differ only in their consumer have one ID. The first stands for it.
	seen := map[snapshot.LinkID]bool{}
	for i := range config.Links {
		link := &config.Links[i]
		if link.ID.Kind == snapshot.Source && !seen[link.ID] {
			sources[headerName(link)], seen[link.ID] = append(sources[headerName(link)], link), true
		}
	}
	return sources
}

// Trace says which link a message came through. It gives nil for a message of any other writer.
func (s Sources) Trace(m Message) *snapshot.Provenance {
	header, parsed := m.Source()
	if !parsed {
		return nil
	}
	through := func(link *snapshot.LinkConfig, earlierFilter bool) *snapshot.Provenance {
		return &snapshot.Provenance{Link: &link.ID, OriginSeq: header.Seq, OriginID: header.OriginID, EarlierFilter: earlierFilter}
	}
	named := s[header.origin]
	for _, link := range named {
		if header.IsFrom(link) {
			return through(link, false)
		}
	}
	if len(named) == 1 {
		return through(named[0], header.NamesItsLink())
	}
	if header.NamesItsLink() {
		return nil
	}
	// 2.9 records no filter and has no transforms, so there the subject tells one origin's links apart.
	for _, name := range append([]string{header.origin}, slices.Sorted(maps.Keys(s))...) {
		for _, link := range s[name] {
			sameOrigin := name == header.origin || link.ID.Origin == header.origin
			if sameOrigin && link.StoredAs(&snapshot.Config{}, m.Subject) != "" {
				return through(link, false)
			}
		}
	}
	return nil
}
