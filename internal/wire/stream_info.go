package wire

import (
	"cmp"
	"errors"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

// StreamInfo is the reply to STREAM.INFO, or a row of STREAM.LIST.
type StreamInfo struct {
	streamRow
	// Type is empty in a row of a list.
	Type   string        `json:"type"`
	Domain string        `json:"domain"`
	Now    time.Time     `json:"ts"`
	Error  *api.ApiError `json:"error"`

	data []byte
}

// DecodeStreamInfo fails for an error reply. The stream itself still needs a Check.
func DecodeStreamInfo(data []byte) (*StreamInfo, error) {
	info := &StreamInfo{}
	if err := Decode(data, info); err != nil {
		return nil, err
	}
	if info.Error != nil {
		return nil, serverSays(info.Error)
	}
	info.data = data
	return info, nil
}

// StreamName is empty for a reply that has no config.
func (i *StreamInfo) StreamName() string {
	if i.Config == nil {
		return ""
	}
	return i.Config.Name
}

// named gives the row as /jsz would have it.
func (i *StreamInfo) named() *streamRow {
	row := i.streamRow
	row.Name = i.StreamName()
	return &row
}

// Check refuses a stream that says too little to be believed, or too much to be kept.
func (i *StreamInfo) Check() error { return cmp.Or(i.named().check(), checkNames(i.Domain)) }

// Stream converts a reply that passed its Check, and came in that window. The key lacks its scope.
func (i *StreamInfo) Stream(window snapshot.Window, warnings *findings.List) *snapshot.Stream {
	// A server answers only if it takes itself for the leader, or knows of none.
	replica := i.named().replica(i.Cluster.claimBy(i.Cluster.Leader, i.Cluster.Name != ""), warnings)
	replica.Configure(replica.Config)
	if i.Type != "" && i.Config.Metadata.APILevel == "" {
		// From 2.11 this reply always has the level. A list may not.
		replica.Config.DropsWhenSent = true
	}
	replica.Clock = snapshot.Clock{Window: window, Now: snapshot.StampOf(i.Now)}
	return &replica.Stream
}

// Page is a part of a list of streams or consumers.
type Page[Row any] struct {
	api.JSApiIterableResponse
	Type      string            `json:"type"`
	Error     *api.ApiError     `json:"error"`
	Rows      []Row             `json:"streams"`
	Consumers []string          `json:"consumers"`
	Missing   []string          `json:"missing"`
	Offline   map[string]string `json:"offline"`

	data []byte
}

// DecodePage leaves a row that does not fit empty, so that it costs only itself.
func DecodePage[Row any](data []byte) (*Page[Row], error) {
	page := &Page[Row]{}
	err := Decode(data, page)
	if errors.Is(err, errWrongShape) {
		var raw Page[json.RawMessage]
		err = Decode(data, &raw)
		page = &Page[Row]{raw.JSApiIterableResponse, raw.Type, raw.Error, decodeRows[Row](raw.Rows), raw.Consumers, raw.Missing, raw.Offline, nil}
	}
	switch {
	case err != nil:
		return nil, err
	case page.Error != nil:
		// It can come with `total: 0`, which must not pass for an empty account.
		return nil, serverSays(page.Error)
	case page.Type == "":
		return nil, errWrongShape
	}
	page.data = data
	return page, nil
}

// decodeRows parses each row by itself. A row that does not fit is left as a zero T.
func decodeRows[T any](raw []json.RawMessage) []T {
	rows := make([]T, len(raw))
	for i := range raw {
		var row T
		if Decode(raw[i], &row) == nil {
			rows[i] = row
		}
	}
	return rows
}
