package report

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// object has a point's tags and fields, under their names in the catalogue.
type object map[string]any

type document struct {
	Time       time.Time   `json:"time"`
	Summary    jsonSummary `json:"summary"`
	Links      []object    `json:"links"`
	Domains    []object    `json:"domains"`
	Coverage   []object    `json:"coverage"`
	Promotions []object    `json:"promotions"`
	Targets    []object    `json:"targets"`
	Gateways   []object    `json:"gateways"`
	Warnings   []string    `json:"warnings"`
}

type jsonSummary struct {
	Copies      int `json:"copies"`
	CopiesFresh int `json:"copies_fresh"`
	Links       int `json:"links"`
	LinksFresh  int `json:"links_fresh"`
	// WorstRPO is left out unless every link has a recovery point.
	WorstRPO   *float64 `json:"worst_rpo_seconds,omitempty"`
	Complete   bool     `json:"complete"`
	HistoryAge *float64 `json:"history_age_seconds,omitempty"`
}

func flatten(point *metrics.Point) object {
	flat := object{}
	for _, tag := range point.Tags {
		flat[tag.Name] = tag.Value
	}
	for _, value := range point.Values {
		flat[value.Name] = value.Boxed()
	}
	return flat
}

// WriteJSON prints one object, with the links worst first.
func WriteJSON(out io.Writer, a *verdict.Assessment, indent bool) error {
	s := Summarise(a)
	doc := document{
		Time:    a.Time.UTC(),
		Summary: jsonSummary{Copies: s.Copies, CopiesFresh: s.FreshCopies, Links: s.Links, LinksFresh: s.Fresh, Complete: !s.Partial},
		Links:   []object{}, Domains: []object{}, Coverage: []object{}, Promotions: []object{}, Targets: []object{}, Gateways: []object{},
		Warnings: append([]string{}, slices.Concat(ViewProblems(a), Unmatched(a), NoMetaLeader(a), a.Notes)...),
	}
	// A script that waits for 0 must not get it from a part of the links.
	unprovenZero := s.WorstRPO.Value == 0 && s.MayLackLinks
	if s.WorstRPO.Known && s.WithoutRPO == 0 && !unprovenZero {
		doc.Summary.WorstRPO = new(s.WorstRPO.Value.Seconds())
	}
	doc.Summary.HistoryAge = secondsIfKnown(a.HistoryAge)
	for _, v := range WorstFirst(a) {
		link := flatten(metrics.LinkPoint(v))
		link["state"], link["cause"], link["evidence"] = v.State.String(), v.Cause, append([]string{}, v.Evidence...)
		if len(v.Risks) > 0 {
			link["risks"] = risksAsJSON(v)
		}
		if v.OriginSite != "" {
			link["origin_site"] = v.OriginSite
		}
		if v.Cause != "" {
			link["next"], link["since_seconds"] = v.Next, v.Since.Seconds()
		}
		doc.Links = append(doc.Links, link)
	}
	metrics.Each(&verdict.Assessment{Domains: a.Domains, Targets: a.Targets, Gateways: a.Gateways, Coverage: a.Coverage, Promotions: a.Promotions}, func(point *metrics.Point) {
		switch point.Measurement {
		case metrics.Domain:
			doc.Domains = append(doc.Domains, flatten(point))
		case metrics.Coverage:
			doc.Coverage = append(doc.Coverage, flatten(point))
		case metrics.Promotion:
			doc.Promotions = append(doc.Promotions, flatten(point))
		case metrics.Target:
			doc.Targets = append(doc.Targets, flatten(point))
		case metrics.Gateway:
			doc.Gateways = append(doc.Gateways, flatten(point))
		}
	})

	return encode(out, doc, indent)
}

func encode[T any](out io.Writer, doc T, indent bool) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(doc)
}
