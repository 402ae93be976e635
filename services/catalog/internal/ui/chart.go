package ui

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-analyze/charts/chartdraw"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
)

// chart shows stacked bars over time.
type chart struct {
	// Range says which time it covers.
	Range string
	// Drawings has one for a desktop and one for a phone, because text would shrink with a single one.
	Drawings []drawing
	Legend   []legendEntry
	// HasUnseen is true if any bar's time has a gap in the history.
	HasUnseen bool
}

type legendEntry struct {
	Title, Tone string
	// Latest is the value of the last bar.
	Latest part
}

type drawing struct {
	Class         string
	Width, Height int
	SVG           template.HTML
	// Columns lie over the bars, to give each a link and a tooltip.
	Columns []chartColumn
}

type chartColumn struct {
	chartBar
	X, Y, Width, Height int
}

// chartBar is one moment or period.
type chartBar struct {
	at time.Time
	// values has one for each of the chart's tones, bottom first.
	values     []int
	Unseen     bool
	Title, URL string
}

type chartSize struct {
	class                 string
	width, height, labels int
}

var (
	partWidth  = chartSize{class: "desktop", width: 720, height: 240, labels: 6}
	fullWidth  = chartSize{class: "desktop", width: 1100, height: 190, labels: 8}
	phoneWidth = chartSize{class: "phone", width: 330, height: 180, labels: 3}
)

// newChart needs at least one bar.
func newChart(desktop chartSize, covered catalogapi.TimeRange, tones []string, bars []chartBar) (*chart, error) {
	c := &chart{Range: timerange.Describe(covered)}
	c.HasUnseen = slices.ContainsFunc(bars, func(b chartBar) bool { return b.Unseen })
	series, highest := stackedSeries(tones, bars)
	yAxis := countAxis(highest)
	series = append(gridLines(yAxis.Ticks, len(bars)), series...)

	for _, size := range []chartSize{desktop, phoneWidth} {
		d := drawing{Class: size.class, Width: size.width, Height: size.height}
		plot := chartdraw.Chart{
			Width: size.width, Height: size.height, Series: series,
			Background: chartdraw.Style{ClassName: "blank", Padding: chartdraw.NewBox(10, 4, 14, 2)},
			Canvas:     classed("blank"),
			XAxis:      chartdraw.XAxis{Style: classed("axis"), Ticks: timeTicks(bars, size.labels)},
			YAxis:      yAxis,
			Elements: []chartdraw.Renderable{func(_ chartdraw.Renderer, box chartdraw.Box, _ chartdraw.Style) {
				d.Columns = columnsOver(box, bars)
			}},
		}
		plot.YAxisSecondary.Style.Hidden = true
		plot.XAxis.GridMajorStyle.Hidden, plot.XAxis.GridMinorStyle.Hidden = true, true

		var svg strings.Builder
		if err := plot.Render(chartdraw.SVG, &svg); err != nil {
			return nil, fmt.Errorf("drawing a chart: %w", err)
		}
		d.SVG = template.HTML(svg.String()) // Its only texts are numbers and times.
		c.Drawings = append(c.Drawings, d)
	}
	return c, nil
}

// classed leaves the colours to the stylesheet. Without a class the library writes a style attribute, which the content
// security policy forbids.
func classed(class string) chartdraw.Style { return chartdraw.Style{ClassName: class} }

// stackedSeries has the tallest series first, so that each is drawn over the one before.
func stackedSeries(tones []string, bars []chartBar) (series []chartdraw.Series, highest int) {
	totals := make([]float64, len(bars))
	for i, tone := range tones {
		values := chartdraw.ContinuousSeries{}
		for x := range bars {
			totals[x] += float64(bars[x].values[i])
			values.XValues = append(values.XValues, float64(x))
		}
		values.YValues = slices.Clone(totals)
		series = append(series, chartdraw.HistogramSeries{Style: classed("bar " + tone), InnerSeries: values})
	}
	slices.Reverse(series)
	return series, int(slices.Max(totals))
}

// countAxis has whole, round numbers.
func countAxis(highest int) chartdraw.YAxis {
	const maxSteps = 4
	step := 1
	for i := 0; step*maxSteps < highest; i++ {
		step = []int{2, 5, 10}[i%3] * int(math.Pow10(i/3))
	}
	axis := chartdraw.YAxis{Style: classed("axis"), AxisType: chartdraw.YAxisSecondary}
	axis.Zero.Style.Hidden, axis.GridMajorStyle.Hidden, axis.GridMinorStyle.Hidden = true, true, true
	for value := 0; value < max(highest, 1)+step; value += step {
		axis.Ticks = append(axis.Ticks, chartdraw.Tick{Value: float64(value), Label: formatNumber(value)})
	}
	return axis
}

// gridLines returns series, because the library's own grid takes no class.
func gridLines(ticks []chartdraw.Tick, bars int) (lines []chartdraw.Series) {
	for _, tick := range ticks {
		lines = append(lines, chartdraw.ContinuousSeries{
			Style: classed("grid"), XValues: []float64{-0.5, float64(bars) - 0.5}, YValues: []float64{tick.Value, tick.Value},
		})
	}
	return lines
}

// timeTicks labels evenly spaced bars. The ticks at both ends only set the range.
func timeTicks(bars []chartBar, labels int) []chartdraw.Tick {
	layout := time.TimeOnly
	switch length := bars[len(bars)-1].at.Sub(bars[0].at); {
	case length > 7*24*time.Hour:
		layout = "2 Jan"
	case length > 24*time.Hour:
		layout = "2 Jan 15:04"
	case length > time.Hour:
		layout = "15:04"
	}

	ticks, every := []chartdraw.Tick{{Value: -0.5}}, (len(bars)+labels-1)/labels
	for x := every / 2; x < len(bars); x += every {
		ticks = append(ticks, chartdraw.Tick{Value: float64(x), Label: bars[x].at.UTC().Format(layout)})
	}
	return append(ticks, chartdraw.Tick{Value: float64(len(bars)) - 0.5})
}

func columnsOver(box chartdraw.Box, bars []chartBar) []chartColumn {
	columns := make([]chartColumn, len(bars))
	edge := func(i int) int { return box.Left + box.Width()*i/len(bars) }
	for i, b := range bars {
		columns[i] = chartColumn{chartBar: b, X: edge(i), Y: box.Top, Width: edge(i+1) - edge(i), Height: box.Height()}
	}
	return columns
}

// whyNoChart explains an error of the history, which must not keep a page from answering about the present.
func whyNoChart(err error) string {
	if isNotFound(err) {
		return "The history has nothing about this yet. Clear the filters, or come back once a pod has run."
	}
	return "This cannot be drawn. " + asSentence(httperror.From(err).Message)
}
