package console

import (
	"strings"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// A gauge is a bar. Its widths are in thousandths of the cap.
type gauge struct {
	Name, Spent, Held, Left string
	SpentWidth, HeldWidth   int
}

func newGauge(name string, use gate.Usage) gauge {
	g := gauge{Name: name, Spent: quantity(use.Limit, use.Spent), Held: quantity(use.Limit, use.Held), Left: quantity(use.Limit, use.Left)}
	g.SpentWidth = share(use.Spent, use.Cap(), 1000)
	g.HeldWidth = min(share(use.Held, use.Cap(), 1000), 1000-g.SpentWidth)
	return g
}

// share is only for drawing. Whatever is above zero gets a sliver that can be seen.
func share(part, whole int64, scale int) int {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return max(scale/100, int(float64(min(part, whole))/float64(whole)*float64(scale)))
}

func quantity(limit config.Limit, n int64) string {
	if limit.Count > 0 {
		return count(n, "call", "calls")
	}
	return money.FromMinor(n, limit.Each.Currency()+limit.Total.Currency()).Grouped()
}

func limitName(limit config.Limit) string {
	name := quantity(limit, limit.Cap())
	if limit.Per == 0 {
		return name + " in one payment"
	}
	if name += " in " + span(limit.Per); limit.By != "" {
		name += " for each " + limit.By
	}
	return name
}

// A scope is the limits of one funding account, connector or tool.
type scope struct {
	Kind, Name string
	Limits     []limitView
	Charts     []chart
}

type limitView struct {
	Name, Note string
	Gauges     []gauge
}

// A chart is what left the gate on each day. Its bars stand in a box 100 high, 10 apart.
type chart struct {
	Title, Total, Highest, From string
	Width                       int
	Bars                        []chartBar
}

type chartBar struct {
	X, Y, Height int
	Label        string
}

type limitsPage struct {
	Scopes []*scope
	Pages  pages
}

func (c console) limits(x *exchange) error {
	gauges, last, err := c.gate.Gauges(x.Context(), x.who, x.query("after"), pageSize)
	if err != nil {
		return err
	}
	var scopes []*scope
	charted := map[string]bool{}
	for i, g := range gauges {
		if i == 0 || g.Scope != gauges[i-1].Scope {
			kind, name, _ := strings.Cut(g.Scope, " ")
			scopes = append(scopes, &scope{Kind: capitalised(kind), Name: iban.Group(name)})
		}
		s := scopes[len(scopes)-1]
		s.Limits = append(s.Limits, newLimitView(g))
		// Windows of different lengths share a meter, and so a chart.
		if meter := g.Scope + " " + g.Total.Currency(); g.Days != nil && !charted[meter] {
			charted[meter], s.Charts = true, append(s.Charts, newChart(g))
		}
	}
	return x.page("limits", "Limits", limitsPage{scopes, x.pagesAfter(last)})
}

func newLimitView(g gate.Gauge) limitView {
	view := limitView{Name: limitName(g.Limit)}
	switch {
	case g.Per == 0:
		view.Note = "A larger payment is denied."
		return view
	case g.By == config.BySupplier && len(g.Uses) == 0:
		view.Note = "No recent supplier has used any of it."
	case g.By == config.BySupplier:
		view.Note = "The recent suppliers with the least room."
	case g.By != "":
		view.Note = "A held action’s page shows its own room."
	}
	for _, use := range g.Uses {
		view.Gauges = append(view.Gauges, newGauge(use.Supplier, use))
	}
	return view
}

func newChart(g gate.Gauge) chart {
	const dayFormat = "2 Jan"
	var total, highest int64
	for _, day := range g.Days {
		total, highest = total+day.Sent, max(highest, day.Sent)
	}
	ch := chart{Title: "Sent", Total: quantity(g.Limit, total), From: g.Days[0].Date.Format(dayFormat), Width: 10 * len(g.Days)}
	if g.Count > 0 {
		ch.Title = "Called"
	}
	ch.Title += " in the last " + count(int64(len(g.Days)), "day", "days")
	for i, day := range g.Days {
		if height := share(day.Sent, highest, 100); height > 0 {
			ch.Highest = quantity(g.Limit, highest)
			ch.Bars = append(ch.Bars, chartBar{10*i + 1, 100 - height, height, day.Date.Format(dayFormat) + ": " + quantity(g.Limit, day.Sent)})
		}
	}
	return ch
}
