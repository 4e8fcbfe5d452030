package wire

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-json"

	"github.com/natslag/natslag/internal/snapshot"
)

// WholeConfigs says which streams' whole configs to keep.
type WholeConfigs int

// The choices. A state file needs no mirror's, since a plan reads that at the site that survives.
const (
	OfNoStream WholeConfigs = iota
	OfAllButMirrors
	OfAllStreams
)

func (w WholeConfigs) include(config *streamConfig) bool {
	if config == nil {
		return false
	}
	if config.Mirror != nil {
		return w == OfAllStreams
	}
	return w != OfNoStream
}

// withConfig is any reply or row that has a config, read for that alone.
type withConfig struct {
	Config json.RawMessage `json:"config"`
}

// wholeConfigIn takes a row of /jsz, or the reply to STREAM.INFO.
func wholeConfigIn(data []byte) snapshot.WholeConfig {
	var row withConfig
	if Decode(data, &row) != nil {
		return snapshot.WholeConfig{}
	}
	return wholeConfig(row.Config)
}

// wholeConfig keeps every setting that is on, whether or not natslag knows it. The result is unknown for JSON
// that could not be written out again.
func wholeConfig(data []byte) snapshot.WholeConfig {
	config := jsontext.Value(data).Clone()
	if config.Kind() != '{' || !config.IsValid() || config.Compact() != nil {
		return snapshot.WholeConfig{}
	}
	var saved, unsaved []string
	members := jsontext.NewDecoder(bytes.NewBuffer(config))
	// The config is valid, so no read fails.
	_, _ = members.ReadToken()
	for members.PeekKind() == '"' {
		quoted, _ := members.ReadValue()
		key := string(quoted)
		value, _ := members.ReadValue()
		switch string(value) {
		case "false", "0", `""`, "null", "{}", "[]":
			continue
		}
		switch key {
		case `"mirror"`:
			// No step of a failover sends it back.
		case `"description"`, `"metadata"`, `"sources"`:
			unsaved = append(unsaved, key+":"+string(value))
		default:
			saved = append(saved, key+":"+string(value))
		}
	}
	object := func(members []string) string { return "{" + strings.Join(members, ",") + "}" }
	return snapshot.WholeConfig{Saved: object(saved), Unsaved: object(unsaved)}
}

// WholeConfig decodes the reply again, for all of the stream's settings.
func (i *StreamInfo) WholeConfig() snapshot.WholeConfig { return wholeConfigIn(i.data) }

// KeepReplies gives each row of a page its own JSON, for WholeConfig.
func KeepReplies(page *Page[StreamInfo]) {
	var raw Page[json.RawMessage]
	if Decode(page.data, &raw) != nil || len(raw.Rows) != len(page.Rows) {
		return
	}
	for i := range page.Rows {
		page.Rows[i].data = raw.Rows[i]
	}
}

// UnmarshalJSON also keeps the whole config of a durable consumer.
func (c *ConsumerConfig) UnmarshalJSON(data []byte) error {
	type fields ConsumerConfig
	if err := json.Unmarshal(data, (*fields)(c)); err != nil {
		return err
	}
	if c.Durable != "" {
		c.whole = wholeConfig(data)
	}
	return nil
}
