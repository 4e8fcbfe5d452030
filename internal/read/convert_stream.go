package read

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/jsm.go"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// plausible is far above any true count, and far below a counter that has wrapped round.
const plausible = math.MaxInt64 / 2

func (w *wireStream) countLinks() int {
	links := len(w.Sources)
	if w.Config != nil {
		links = max(links, len(w.Config.Sources))
	}
	if w.Mirror != nil && w.Mirror.Name != "" || w.Config != nil && w.Config.Mirror != nil {
		links++
	}
	return links
}

// fill sets all of stream that comes from the row alone.
func (w *wireStream) fill(stream *snapshot.Stream, notes *findings) {
	stream.Key.Name = w.Name
	stream.Created = snapshot.StampOf(w.Created)
	stream.State = snapshot.State{
		Messages: w.State.Messages, Bytes: w.State.Bytes,
		FirstSeq: w.State.FirstSeq, FirstTime: snapshot.StampOf(w.State.FirstTime),
		LastSeq: *w.State.LastSeq, LastTime: snapshot.StampOf(w.State.LastTime),
	}
	stream.LeaderName = w.Cluster.Leader
	stream.LeaderSince = snapshot.StampOf(w.Cluster.LeaderSince)
	stream.Replicated = len(w.Cluster.Replicas) > 0
	if stream.Role != snapshot.Leader {
		// An ex-leader keeps a stale status.
		return
	}

	var worst uint64
	for _, replica := range w.Cluster.Replicas {
		worst = max(worst, replica.Lag)
	}
	stream.RaftLag = notes.count(worst, "raft lag of stream ", w.Name)
	if w.Mirror != nil && w.Mirror.Name != "" {
		stream.Links = append(stream.Links, w.Mirror.status(snapshot.Mirror, w.Name, notes))
	}
	for i := range w.Sources {
		if w.Sources[i].Name != "" {
			stream.Links = append(stream.Links, w.Sources[i].status(snapshot.Source, w.Name, notes))
		}
	}
}

func (w *wireLinkStatus) status(kind snapshot.Kind, stream string, notes *findings) snapshot.LinkStatus {
	status := snapshot.LinkStatus{
		ID:     w.id(kind),
		Lag:    notes.count(w.Lag, "lag of stream ", stream),
		Active: snapshot.Maybe[time.Duration]{Value: max(w.Active, 0), Known: w.Active >= 0},
		Seq:    snapshot.Maybe[uint64]{Value: w.Seq, Known: w.Seq > 0 && w.Seq < plausible},
	}
	if w.Error != nil {
		status.ErrorCode = cmp.Or(int(w.Error.ErrCode), w.Error.Code)
		status.ErrorText = words.Clip(w.Error.Description, longestQuote)
	}
	return status
}

func (w *wireLink) transforms() []snapshot.Transform {
	var all []snapshot.Transform
	if w.Filter != "" {
		all = append(all, snapshot.Transform{Source: w.Filter})
	}
	for _, t := range w.Transforms {
		all = append(all, t.transform())
	}
	return all
}

func (t wireTransform) transform() snapshot.Transform {
	return snapshot.Transform{Source: cmp.Or(t.Source, ">"), Destination: t.Destination}
}

// id spells a filter as itself, and transforms as sorted "source=>destination" words.
func (w *wireLink) id(kind snapshot.Kind) snapshot.LinkID {
	var words []string
	for _, transform := range w.transforms() {
		word := transform.Source
		if transform.Destination != "" {
			word += "=>" + transform.Destination
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return snapshot.LinkID{Kind: kind, Origin: w.Name, API: w.External.API, Filter: strings.Join(slices.Compact(words), " ")}
}

func (w *wireLinkConfig) config(kind snapshot.Kind) snapshot.LinkConfig {
	return snapshot.LinkConfig{
		ID: w.id(kind), Transforms: w.transforms(),
		StartSeq: w.StartSeq, StartTime: snapshot.StampOf(w.StartTime),
		DeliverPrefix: w.External.Deliver, Consumer: w.Consumer.Name,
	}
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

func (w *wireStreamConfig) config(notes *findings) *snapshot.Config {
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
		DuplicateWindow:      max(w.DuplicateWindow, 0),
		MaxPerSubject:        uint64(max(w.MaxPerSubject, 0)),
		InMemory:             w.Storage == "memory",
		Counts:               w.Counts,
	}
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
		notes.warn("stream %q: ignoring metadata io.nats.monitor.%s=%q, which is not %s", w.Name, key, value, want)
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
	if text := w.Metadata.SeenCritical; text != "" {
		if seen, err := parseSeen(text); err != nil || seen < 0 {
			ignore("seen-critical", text, "a duration")
		} else if seen > 0 {
			result.SeenCritical = snapshot.Known(seen)
		}
	}
	return result
}

// parseSeen reads a duration as the nats CLI does, and a bare number as seconds.
func parseSeen(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return jsm.ParseDuration(words.Clip(text, longestQuote))
}

// alignLinks gives each status the identity of the link that it describes, and reports whether
// the config and the statuses name the same links.
//
// A status can lack its filter: always on 2.9, which also folds sources of one name into one row,
// and for a mirror that is not set up yet.
func alignLinks(stream *snapshot.Stream) bool {
	if stream.Config == nil {
		return len(stream.Links) == 0
	}
	configured := stream.Config.Links
	if stream.Role != snapshot.Leader ||
		slices.EqualFunc(stream.Links, configured, func(s snapshot.LinkStatus, c snapshot.LinkConfig) bool { return s.ID == c.ID }) {
		return true
	}

	rows := make(map[snapshot.LinkID]snapshot.LinkStatus, len(stream.Links))
	for _, status := range stream.Links {
		if twin, found := rows[status.ID]; found {
			status = worseStatus(twin, status)
		}
		rows[status.ID] = status
	}
	agree := true
	used := make(map[snapshot.LinkID]bool, len(rows))
	aligned := make([]snapshot.LinkStatus, 0, len(configured))
	for _, link := range configured {
		id := link.ID
		if _, found := rows[id]; !found {
			id.Filter = ""
		}
		status, found := rows[id]
		agree = agree && found
		if found {
			used[id], status.ID = true, link.ID
			aligned = append(aligned, status)
		}
	}
	for id, status := range rows {
		if !used[id] {
			agree = false
			aligned = append(aligned, status)
		}
	}
	stream.Links = aligned
	return agree
}

// worseStatus stands for two sources that differ only in their consumer, which a status omits.
func worseStatus(a, b snapshot.LinkStatus) snapshot.LinkStatus {
	if !b.Active.Known || a.Active.Known && b.Active.Value > a.Active.Value {
		a = b
	}
	a.Seq = snapshot.Maybe[uint64]{}
	return a
}
