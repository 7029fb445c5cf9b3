package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"text/template"
)

//go:embed chart.svg.tmpl
var chartTemplate string

type (
	barGroup struct {
		Title string
		Bars  []bar
		Y     int
	}
	bar struct {
		load, Label string
		Ours        bool
		Figure      string
		Y, Width    int
	}
)

func chartGroups() []barGroup {
	return []barGroup{
		{Title: "Decisions a second", Bars: []bar{
			{load: "decision", Label: "Countersign, each one fsynced", Ours: true},
			{load: "opa", Label: "OPA, with an unsynced log"},
		}},
		{Title: "MCP calls a second", Bars: []bar{
			{load: "mcp", Label: "Countersign, checked and fsynced twice", Ours: true},
			{load: "proxy", Label: "Bare Go proxy, no checks and no log"},
		}},
	}
}

// drawChart puts all bars on one scale, on a card of its own so that it reads on any page.
func (r *report) drawChart() error {
	if r.chart == "" {
		return nil
	}
	const longestBar = 340
	groups, most := chartGroups(), 0.0
	for _, group := range groups {
		for _, b := range group.Bars {
			s := r.find(b.load, busy)
			if s == nil {
				return fmt.Errorf("-chart needs %s measured at %d connections", b.load, busy)
			}
			most = max(most, s.perSecond())
		}
	}
	y := 30
	for i := range groups {
		groups[i].Y, y = y, y+12
		for j := range groups[i].Bars {
			b := &groups[i].Bars[j]
			rate := r.find(b.load, busy).perSecond()
			b.Figure, b.Width, b.Y, y = english.Sprintf("%.0f", rate), int(longestBar*rate/most), y, y+26
		}
		y += 26
	}
	var svg bytes.Buffer
	err := template.Must(template.New("chart").Parse(chartTemplate)).Execute(&svg, struct {
		Groups                            []barGroup
		Height, Inner, Connections, Cores int
	}{groups, y + 6, y + 5, busy, runtime.NumCPU()})
	return errors.Join(err, os.WriteFile(r.chart, svg.Bytes(), 0o644))
}
