package wire

import (
	"math"
	"strconv"
	"time"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

type streamConfig struct {
	Name              string            `json:"name"`
	Subjects          []string          `json:"subjects"`
	Retention         string            `json:"retention"`
	Discard           string            `json:"discard"`
	MaxMessages       int64             `json:"max_msgs"`
	MaxBytes          int64             `json:"max_bytes"`
	MaxMessageSize    int64             `json:"max_msg_size"`
	MaxPerSubject     int64             `json:"max_msgs_per_subject"`
	MaxAge            time.Duration     `json:"max_age"`
	DuplicateWindow   time.Duration     `json:"duplicate_window"`
	DiscardPerSubject bool              `json:"discard_new_per_subject"`
	MessageTTLs       bool              `json:"allow_msg_ttl"`
	MarkerTTL         time.Duration     `json:"subject_delete_marker_ttl"`
	Replicas          int               `json:"num_replicas"`
	Sealed            bool              `json:"sealed"`
	Rollups           bool              `json:"allow_rollup_hdrs"`
	Transform         *subjectTransform `json:"subject_transform"`
	Storage           string            `json:"storage"`
	Counts            bool              `json:"allow_msg_counter"`
	Mirror            *linkConfig       `json:"mirror"`
	MirrorDirect      bool              `json:"mirror_direct"`
	Sources           []linkConfig      `json:"sources"`
	Metadata          struct {
		APILevel     string `json:"_nats.level"`
		LagCritical  string `json:"io.nats.monitor.lag-critical"`
		MinSources   string `json:"io.nats.monitor.min-sources"`
		MaxSources   string `json:"io.nats.monitor.max-sources"`
		SeenCritical string `json:"io.nats.monitor.seen-critical"`
		PeerExpect   string `json:"io.nats.monitor.peer-expect"`
		PeerLag      string `json:"io.nats.monitor.peer-lag-critical"`
		PeerSeen     string `json:"io.nats.monitor.peer-seen-critical"`
	} `json:"metadata"`
}

// retention takes a policy that it does not know for the one that proves least.
func retention(name string) snapshot.Retention {
	switch name {
	case "limits":
		return snapshot.Limits
	case "workqueue":
		return snapshot.WorkQueue
	default:
		return snapshot.Interest
	}
}

func (w *streamConfig) config(warnings *findings.List) *snapshot.Config {
	result := &snapshot.Config{
		Subjects:             w.Subjects,
		Sealed:               w.Sealed,
		DiscardNew:           w.Discard == "new",
		DiscardNewPerSubject: w.DiscardPerSubject,
		MaxMessages:          uint64(max(w.MaxMessages, 0)),
		MaxBytes:             uint64(max(w.MaxBytes, 0)),
		MaxMessageSize:       uint64(max(w.MaxMessageSize, 0)),
		Replaces:             w.MaxPerSubject > 0 || w.Rollups,
		Replicas:             w.Replicas,
		Retention:            retention(w.Retention),
		MaxAge:               max(w.MaxAge, 0),
		MessageTTLs:          w.MessageTTLs,
		Rollups:              w.Rollups,
		MarkerTTL:            max(w.MarkerTTL, 0),
		DuplicateWindow:      max(w.DuplicateWindow, 0),
		MaxPerSubject:        uint64(max(w.MaxPerSubject, 0)),
		InMemory:             w.Storage == "memory",
		Counts:               w.Counts,
		MirrorDirect:         w.MirrorDirect,
	}
	// Only the JetStream API tells the server's level, and only from 2.11.
	const acknowledgingLevel, identityLevel = 4, 5
	level, _ := strconv.Atoi(w.Metadata.APILevel)
	result.DropsWhenSent, result.TellsIdentity = level > 0 && level < acknowledgingLevel, level >= identityLevel
	if w.Transform != nil {
		result.Rewrite = new(w.Transform.transform())
	}
	if w.Mirror != nil && w.Mirror.Name != "" {
		result.Links = append(result.Links, w.Mirror.config(snapshot.Mirror))
	}
	for i := range w.Sources {
		if w.Sources[i].Name != "" {
			result.Links = append(result.Links, w.Sources[i].config(snapshot.Source))
		}
	}

	// As for the nats CLI, a threshold of 0 is none.
	ignore := func(key, value, want string) {
		warnings.Addf("stream %q: ignoring metadata io.nats.monitor.%s=%q, which is not %s", w.Name, key, value, want)
	}
	wholeNumber := func(key, text string) uint64 {
		if text == "" {
			return 0
		}
		number, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			ignore(key, text, "a whole number")
			return 0
		}
		return number
	}
	if lag := wholeNumber("lag-critical", w.Metadata.LagCritical); lag > 0 {
		result.LagCritical = snapshot.Known(lag)
	}
	sources := func(key, text string) int { return int(min(wholeNumber(key, text), math.MaxInt32)) } //nolint:gosec // It is capped.
	result.MinSources, result.MaxSources = sources("min-sources", w.Metadata.MinSources), sources("max-sources", w.Metadata.MaxSources)
	duration := func(key, text string) time.Duration {
		if text == "" {
			return 0
		}
		seen, err := parseDuration(words.Clip(text, maxQuoteBytes))
		if err != nil || seen < 0 {
			ignore(key, text, "a duration")
			return 0
		}
		return seen
	}
	if seen := duration("seen-critical", w.Metadata.SeenCritical); seen > 0 {
		result.SeenCritical = snapshot.Known(seen)
	}
	result.ExpectedPeers, result.PeerLagCritical = wholeNumber("peer-expect", w.Metadata.PeerExpect), wholeNumber("peer-lag-critical", w.Metadata.PeerLag)
	result.PeerSeenCritical = duration("peer-seen-critical", w.Metadata.PeerSeen)
	return result
}
