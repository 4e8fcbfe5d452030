package wire

import (
	"regexp"
	"strings"

	"github.com/natslag/natslag/internal/snapshot"
)

// Healthz is the only page that names a stream which its server failed to load.
type Healthz struct {
	// Status is empty in a reply that is not the server's, such as a proxy's own.
	Status string `json:"status"`
	// Error is only the first. Errors has them all, if details were asked for.
	Error  string `json:"error"`
	Errors []struct {
		Error string `json:"error"`
	} `json:"errors"`
}

// 2.9 names the stream only in this text.
var unhealthyStream = regexp.MustCompile(`^JetStream stream '(.+) > ([^ ]+)' `)

// UnhealthyStreams gives those that the reply names. all is false if the server stopped short of checking
// every stream: at its first error, or for a reason such as having no meta leader.
func (h *Healthz) UnhealthyStreams() (streams []snapshot.AccountStream, all bool) {
	texts := []string{h.Error}
	for _, one := range h.Errors {
		texts = append(texts, one.Error)
	}
	all = h.Status == "ok" || len(h.Errors) > 0
	for _, text := range texts {
		match := unhealthyStream.FindStringSubmatch(text)
		if match != nil && checkNames(match[1:]...) == nil {
			streams = append(streams, snapshot.AccountStream{Account: match[1], Name: match[2]})
		} else if text != "" && !strings.HasPrefix(text, "JetStream consumer ") {
			all = false
		}
	}
	return streams, all
}
