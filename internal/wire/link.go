package wire

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// linkSpec is what a link's config and its status have in common.
type linkSpec struct {
	Name     string `json:"name"`
	External struct {
		API     string `json:"api"`
		Deliver string `json:"deliver"`
	} `json:"external"`
	Filter     string             `json:"filter_subject"`
	Transforms []subjectTransform `json:"subject_transforms"`
}

type subjectTransform struct {
	Source      string `json:"src"`
	Destination string `json:"dest"`
}

type linkStatus struct {
	linkSpec
	Lag    uint64        `json:"lag"`
	Active time.Duration `json:"active"`
	Seq    uint64        `json:"seq"`
	Error  *api.ApiError `json:"error"`
}

type linkConfig struct {
	linkSpec
	StartSeq  uint64    `json:"opt_start_seq"`
	StartTime time.Time `json:"opt_start_time"`
	Consumer  struct {
		Name string `json:"name"`
	} `json:"consumer"`
}

func (w *linkStatus) status(kind snapshot.Kind, stream string, warnings *findings.List) snapshot.LinkStatus {
	status := snapshot.LinkStatus{
		ID:     w.id(kind),
		Lag:    count(warnings, w.Lag, "lag of stream ", stream),
		Active: snapshot.Maybe[time.Duration]{Value: max(w.Active, 0), Known: w.Active >= 0},
		Seq:    snapshot.Maybe[uint64]{Value: w.Seq, Known: w.Seq > 0 && w.Seq < plausible},
	}
	if w.Error != nil {
		status.ErrorCode = cmp.Or(int(w.Error.ErrCode), w.Error.Code)
		status.ErrorText = words.Clip(w.Error.Description, maxQuoteBytes)
	}
	return status
}

func (w *linkSpec) transforms() []snapshot.Transform {
	var all []snapshot.Transform
	if w.Filter != "" {
		all = append(all, snapshot.Transform{Source: w.Filter})
	}
	for _, t := range w.Transforms {
		all = append(all, t.transform())
	}
	return all
}

func (t subjectTransform) transform() snapshot.Transform {
	return snapshot.Transform{Source: cmp.Or(t.Source, ">"), Destination: t.Destination}
}

// id spells a filter as itself, and transforms as sorted "source=>destination" words.
func (w *linkSpec) id(kind snapshot.Kind) snapshot.LinkID {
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

func (w *linkConfig) config(kind snapshot.Kind) snapshot.LinkConfig {
	return snapshot.LinkConfig{
		// Many copies pull from one origin. They share its name.
		ID: unique.Make(w.id(kind)).Value(), Transforms: w.transforms(),
		StartSeq: w.StartSeq, StartTime: snapshot.StampOf(w.StartTime),
		DeliverPrefix: w.External.Deliver, Consumer: w.Consumer.Name,
	}
}

// alignLinks gives each status the identity of the link that it describes, and reports whether
// the config and the statuses name the same links.
//
// A status can lack its filter: always on 2.9, which also folds sources of one name into one row,
// and for a mirror that is not set up yet.
func alignLinks(stream *snapshot.Stream) bool {
	configured := stream.Config.Links
	if slices.EqualFunc(stream.Links, configured, func(s snapshot.LinkStatus, c snapshot.LinkConfig) bool { return s.ID == c.ID }) {
		// The config's strings outlive the gather, and two that are the same string compare at once.
		for i := range configured {
			stream.Links[i].ID = configured[i].ID
		}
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
	silentLonger := a.Active.Known && b.Active.Value > a.Active.Value
	if silentLonger || !b.Active.Known {
		a = b
	}
	a.Seq = snapshot.Maybe[uint64]{}
	return a
}
