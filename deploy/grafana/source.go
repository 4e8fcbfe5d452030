package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

// source says what the panels ask for in one database's language.
type source struct {
	// plugin is the type of Grafana's data source.
	plugin, title string

	accounts, streams string

	// Each of these gives one number, for the end of the time range.
	worstRPO, linksWithoutRPO, targetsMissed string
	linksIn                                  func(verdict.State) string
	critical                                 func(*metrics.Measurement) string
	objective                                objective
	domainsUp, domainsAway, domainsInTrouble string

	// current gives a field of each series, for the end of the time range.
	current func(of *metrics.Measurement, field string) string

	history func(series) string
	// target wraps a query. In a legend, {{name}} is a tag's value.
	target func(id, query, legend string, instant bool) cog.Builder[variants.Dataquery]
}

func (s source) file() string { return "natslag-" + s.plugin + ".json" }

func (s source) ref() common.DataSourceRef {
	return common.DataSourceRef{Type: &s.plugin, Uid: new("${datasource}")}
}

// ofLinks reports whether the dashboard's variables select among a measurement's series.
func ofLinks(of *metrics.Measurement) bool { return of == metrics.Link || of == metrics.Risk }

// series is one field over time.
type series struct {
	of     *metrics.Measurement
	field  string
	step   step
	legend string
}

// step is what stands for the gathers within one step of a graph.
type step int

const (
	latest step = iota
	highest
	lowest
	mean
	rise
)
