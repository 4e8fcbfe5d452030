package wire

import (
	"fmt"
	"math"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// Limits on what a server may send, far above real use. A few bytes of JSON can otherwise decode to
// a thousand times as many. docs/limits.md lists them.
const (
	// maxEntries bounds the objects and list items of one stream, or of one page that is held whole.
	maxEntries   = 300_000
	maxSources   = 20_000
	maxGateways  = 1024
	maxNameBytes = 512
	// maxFilterBytes is for a link's filter and transforms together.
	maxFilterBytes = 16 << 10
	// minLinkBytes turns the limit on a reply into one on its links.
	minLinkBytes = 2048

	// maxQuoteBytes bounds what is quoted of a server's text.
	maxQuoteBytes = 200
)

var errTooManyEntries = fmt.Errorf("it has over %d objects and list items", maxEntries)

// checkEntries counts them without decoding any.
func checkEntries(data []byte) error {
	if len(data) < maxEntries {
		return nil
	}
	// inList has a bit for each level of nesting, the innermost lowest. Nothing deeper than 64 is decoded.
	var inList uint64
	entries, inString := 0, false
	for i := 0; i < len(data) && entries <= maxEntries; i++ {
		switch c := data[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{':
			entries, inList = entries+1, inList<<1
		case c == '[':
			inList = inList<<1 | 1
		case c == '}', c == ']':
			inList = inList>>1 | 1<<63
		case c == ',' && inList&1 == 1:
			entries++
		}
	}
	if entries > maxEntries {
		return errTooManyEntries
	}
	return nil
}

var errLongName = fmt.Errorf("it has a name of over %d bytes", maxNameBytes)

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > maxNameBytes {
			return errLongName
		}
	}
	return nil
}

// check refuses a row that says too little to be believed, or too much to be kept.
func (w *streamRow) check() error {
	if w.Name == "" || w.State.LastSeq == nil || *w.State.LastSeq >= plausible {
		return errWrongShape
	}
	err := checkNames(w.Name, w.Cluster.Name, w.Cluster.Leader)
	checkLink := func(link *linkSpec) {
		if err == nil {
			err = link.check()
		}
	}
	sources := len(w.Sources)
	checkLink(&w.Mirror.linkSpec)
	for i := range w.Sources {
		checkLink(&w.Sources[i].linkSpec)
	}
	if config := w.Config; config != nil {
		sources = max(sources, len(config.Sources))
		if config.Mirror != nil {
			checkLink(&config.Mirror.linkSpec)
		}
		for i := range config.Sources {
			checkLink(&config.Sources[i].linkSpec)
		}
	}
	if sources > maxSources {
		return fmt.Errorf("it has over %d sources", maxSources)
	}
	return err
}

func (w *linkSpec) check() error {
	size := len(w.Filter)
	for _, transform := range w.Transforms {
		size += len(transform.Source) + len(transform.Destination) + len("=> ")
	}
	if size > maxFilterBytes {
		return fmt.Errorf("it has a filter of over %d bytes", maxFilterBytes)
	}
	return checkNames(w.Name, w.External.API, w.External.Deliver)
}

// Check refuses a reply that is not a server's, or too much to be kept.
func (v *Varz) Check() error {
	switch {
	case v.ID == "":
		return errNoServerID
	case len(v.Gateway.Gateways) > maxGateways:
		return errTooManyGateways
	}
	names := []string{v.ID, v.Name, v.Host, v.Cluster.Name, v.Gateway.Name}
	if v.JetStream.Config != nil {
		names = append(names, v.JetStream.Config.Domain)
	}
	for _, gateway := range v.Gateway.Gateways {
		names = append(names, gateway.Name)
	}
	for _, remote := range v.Leaf.Remotes {
		if len(remote.URLs) > 0 {
			names = append(names, remote.Account, remote.remote().Label)
		}
	}
	return checkNames(names...)
}

var errTooManyGateways = fmt.Errorf("it has over %d gateways", maxGateways)

// Check refuses a reply that is too much to be kept.
func (w *Gatewayz) Check() error {
	if max(len(w.Outbound), len(w.Inbound)) > maxGateways {
		return errTooManyGateways
	}
	var names []string
	for name := range w.Outbound {
		names = append(names, name)
	}
	for name := range w.Inbound {
		names = append(names, name)
	}
	return checkNames(names...)
}

// plausible is far above any true count, and far below a counter that has wrapped round.
const plausible = math.MaxInt64 / 2

// count passes on a count, unless it is plainly wrong.
func count(warnings *findings.List, value uint64, what, owner string) snapshot.Maybe[uint64] {
	if value >= plausible {
		warnings.Addf("leaving out the %s%q: the server reports an impossible value", what, owner)
		return snapshot.Maybe[uint64]{}
	}
	return snapshot.Known(value)
}

// figure passes on one of a server's figures, unless it is absent or plainly wrong.
func figure(warnings *findings.List, value *number, what, server string) snapshot.Maybe[int64] {
	if value == nil {
		return snapshot.Maybe[int64]{}
	}
	if *value < 0 || *value >= plausible {
		warnings.Addf("leaving out the %s of server %q: the server reports an impossible value", what, server)
		return snapshot.Maybe[int64]{}
	}
	return snapshot.Known(int64(*value))
}
