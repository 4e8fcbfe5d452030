package read

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// sourceHeader is what a sourced message says about where it came from.
type sourceHeader struct {
	// origin is the stream's name, then ":" and a hash for an external API or a named consumer.
	origin string
	seq    uint64
	// filters and destinations are lists joined by form feeds. Both are absent on 2.9.
	filters, destinations string
}

// parseSourceHeader finds Nats-Stream-Source in a message's raw headers.
func parseSourceHeader(headers []byte) (sourceHeader, bool) {
	var value string
	// A message that was sourced twice may carry two; the copy's own is the last.
	for line := range bytes.SplitSeq(headers, []byte("\r\n")) {
		if rest, found := bytes.CutPrefix(line, []byte("Nats-Stream-Source:")); found {
			value = strings.Trim(string(rest), " ")
		}
	}
	words := strings.Split(value, " ")
	if len(words) < 2 || len(words) == 3 || words[0] == "" {
		return sourceHeader{}, false
	}
	seq, err := strconv.ParseUint(words[1], 10, 62)
	if err != nil {
		return sourceHeader{}, false
	}
	header := sourceHeader{origin: words[0], seq: seq}
	if len(words) >= 4 {
		header.filters, header.destinations = words[2], words[3]
	}
	return header, true
}

// isFrom reports whether the message came through link.
func (h sourceHeader) isFrom(link *snapshot.LinkConfig) bool {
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
