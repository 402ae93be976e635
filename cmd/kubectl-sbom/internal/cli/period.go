package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stocktake-k8s/stocktake/internal/timerange"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// rangeText describes a range in the local zone, with that zone's names, as in "at 2026-03-03 14:30:00 +01:00 (CET)".
func rangeText(r catalogapi.TimeRange) string {
	r.From, r.To = r.From.Local(), r.To.Local()
	text := timerange.Describe(r)

	from, _ := r.From.Zone()
	to, _ := r.To.Zone()
	// A zone without a name has its offset for one.
	if from == "UTC" || !strings.ContainsFunc(from, unicode.IsLetter) {
		return text
	}
	return text + " (" + strings.Join(slices.Compact([]string{from, to}), ", then ") + ")"
}

// cellTime formats a time in the local zone, which confirmTime has named. It returns "" for the zero time.
func cellTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// zonedTime is like cellTime, for a time that stands alone.
func zonedTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return timerange.Format(t.Local())
}

// periodCells returns the columns FROM and TO, which are empty without a period.
func periodCells(period *catalogapi.Period) (from, to string) {
	if period == nil {
		return "", ""
	}
	return cellTime(period.From), endText(*period, cellTime)
}

func endText(period catalogapi.Period, formatTime func(time.Time) string) string {
	text := formatTime(period.To)
	if period.To.IsZero() {
		text = "still running"
	} else if period.EndUnknown {
		text += " or later"
	}
	if period.Intermittent {
		text += " (intermittent)"
	}
	return text
}

// periodText describes a period in a sentence.
func periodText(period catalogapi.Period) string {
	if period.To.IsZero() {
		return "since " + zonedTime(period.From) + ", " + endText(period, zonedTime)
	}
	return "from " + zonedTime(period.From) + " to " + endText(period, zonedTime)
}

func durationText(period catalogapi.Period, now time.Time) string {
	if period.To.IsZero() {
		return duration.HumanDuration(max(now.Sub(period.From), 0)) + " so far"
	}
	text := duration.HumanDuration(period.To.Sub(period.From))
	if period.EndUnknown {
		return "at least " + text
	}
	return text
}

// spanOf returns the period from the first start to the last end, which is intermittent if there was a pause. It sorts
// the periods in place, and returns nil if there are none.
func spanOf(periods []catalogapi.Period) *catalogapi.Period {
	if len(periods) == 0 {
		return nil
	}
	slices.SortFunc(periods, func(a, b catalogapi.Period) int { return a.From.Compare(b.From) })

	span := periods[0]
	for _, next := range periods[1:] {
		span.Intermittent = span.Intermittent || next.Intermittent || endsBefore(span, next.From)
		span.EndUnknown = span.EndUnknown || next.EndUnknown
		if compareEnds(next, span) > 0 {
			span.To = next.To
		}
	}
	return &span
}

func endsBefore(period catalogapi.Period, moment time.Time) bool {
	return !period.To.IsZero() && period.To.Before(moment)
}

// compareEnds puts a period that has not ended last.
func compareEnds(a, b catalogapi.Period) int {
	if a.To.IsZero() || b.To.IsZero() {
		return b.To.Compare(a.To)
	}
	return a.To.Compare(b.To)
}

// withEarlierImages marks an image whose period includes those of the images before it.
func withEarlierImages(image string, count int) string {
	if count == 0 {
		return image
	}
	return fmt.Sprintf("%s (and %d earlier)", image, count)
}
