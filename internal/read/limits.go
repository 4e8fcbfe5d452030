package read

import "fmt"

// Limits on what a server may send, far above real use. A few bytes of JSON can otherwise decode to
// a thousand times as many. docs/performance.md lists them.
const (
	// mostEntries bounds the objects and list items of one stream, or of one page that is held whole.
	mostEntries  = 300_000
	mostSources  = 20_000
	mostGateways = 1024
	longestName  = 512
	// longestFilter is for a link's filter and transforms together.
	longestFilter = 16 << 10
	// leastLinkBytes turns the limit on a reply into one on its links.
	leastLinkBytes = 2048

	// What is quoted of a server's text, and of one whole finding.
	longestQuote   = 200
	longestFinding = 1000
)

var errTooManyEntries = fmt.Errorf("it has over %d objects and list items", mostEntries)

// checkEntries counts them without decoding any.
func checkEntries(data []byte) error {
	if len(data) < mostEntries {
		return nil
	}
	// inList has a bit for each level of nesting, the innermost lowest. Nothing deeper than 64 is decoded.
	var inList uint64
	entries, inString := 0, false
	for i := 0; i < len(data) && entries <= mostEntries; i++ {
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
	if entries > mostEntries {
		return errTooManyEntries
	}
	return nil
}

var errLongName = fmt.Errorf("it has a name of over %d bytes", longestName)

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > longestName {
			return errLongName
		}
	}
	return nil
}

// check refuses a row that says too little to be believed, or too much to be kept.
func (w *wireStream) check() error {
	if w.Name == "" || w.State.LastSeq == nil || *w.State.LastSeq >= plausible {
		return errWrongShape
	}
	err := checkNames(w.Name, w.Cluster.Name, w.Cluster.Leader)
	checkLink := func(link *wireLink) {
		if err == nil {
			err = link.check()
		}
	}
	sources := len(w.Sources)
	if w.Mirror != nil {
		checkLink(&w.Mirror.wireLink)
	}
	for i := range w.Sources {
		checkLink(&w.Sources[i].wireLink)
	}
	if config := w.Config; config != nil {
		sources = max(sources, len(config.Sources))
		if config.Mirror != nil {
			checkLink(&config.Mirror.wireLink)
		}
		for i := range config.Sources {
			checkLink(&config.Sources[i].wireLink)
		}
	}
	if sources > mostSources {
		return fmt.Errorf("it has over %d sources", mostSources)
	}
	return err
}

func (w *wireLink) check() error {
	size := len(w.Filter)
	for _, transform := range w.Transforms {
		size += len(transform.Source) + len(transform.Destination) + len("=> ")
	}
	if size > longestFilter {
		return fmt.Errorf("it has a filter of over %d bytes", longestFilter)
	}
	return checkNames(w.Name, w.External.API, w.External.Deliver)
}

func (v *wireVarz) check() error {
	switch {
	case v.ID == "":
		return errNoServerID
	case len(v.Gateway.Gateways) > mostGateways:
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

var errTooManyGateways = fmt.Errorf("it has over %d gateways", mostGateways)

func (w *wireGatewayz) check() error {
	if max(len(w.Outbound), len(w.Inbound)) > mostGateways {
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

// dropLongNames reports whether it left out any leaf. A leaf chooses its own name, so one must not cost the others.
func (w *wireLeafz) dropLongNames() bool {
	kept := w.Leafs[:0]
	for _, leaf := range w.Leafs {
		if checkNames(leaf.Name, leaf.Account, leaf.IP) == nil {
			kept = append(kept, leaf)
		}
	}
	dropped := len(kept) < len(w.Leafs)
	w.Leafs = kept
	return dropped
}
