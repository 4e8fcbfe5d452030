package wire

import "bytes"

// OriginID is the sixth word of a message's Nats-Stream-Source header. It changes when the origin is made
// again, and is empty unless both ends ran 2.15 or later.
func (m Message) OriginID() string {
	const name = "\r\nNats-Stream-Source:"
	at := bytes.LastIndex(m.Headers, []byte(name))
	if at < 0 {
		return ""
	}
	value, _, _ := bytes.Cut(m.Headers[at+len(name):], []byte("\r\n"))
	words := bytes.Split(bytes.Trim(value, " "), []byte(" "))
	if len(words) < 6 {
		return ""
	}
	return string(words[5])
}
