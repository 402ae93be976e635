// Package timerange reads the times in a question about the past, as people type them.
package timerange

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	// maxClockSkew is how far in the future a time may be, and still be taken for now.
	maxClockSkew  = time.Minute
	maxTextLength = 100
)

var errNotATime = errors.New("give a date (2026-03-03), a time (2026-03-03T14:30:00Z) or a duration before now (30d)")

// Parse returns the range that a question covers, in whole seconds and never beyond now. A time without a zone is in
// the location of now. An error calls each field by its name in lower case, after the prefix.
func Parse(when catalogapi.When, now time.Time, prefix string) (catalogapi.TimeRange, error) {
	now = now.Truncate(time.Second)
	parse := func(name, text string) (catalogapi.TimeRange, error) {
		parsed, err := parseOne(text, now)
		if err != nil {
			err = fmt.Errorf("%s%s is %.60q: %w", prefix, name, text, err)
		}
		return parsed, err
	}

	switch {
	case when.At != "" && (when.Since != "" || when.Until != ""):
		return catalogapi.TimeRange{}, fmt.Errorf("give either %[1]sat, or %[1]ssince with or without %[1]suntil", prefix)
	case when.At != "":
		return parse("at", when.At)
	case when.Since == "":
		return catalogapi.TimeRange{}, fmt.Errorf("%[1]suntil needs %[1]ssince", prefix)
	}

	since, sinceErr := parse("since", when.Since)
	until, untilErr := parse("until", cmp.Or(when.Until, "now"))
	err := cmp.Or(sinceErr, untilErr)
	if err == nil && until.To.Before(since.From) {
		err = fmt.Errorf("%[1]suntil is before %[1]ssince", prefix)
	}
	return catalogapi.TimeRange{From: since.From, To: until.To}, err
}

// parseOne returns the whole day for a date, and otherwise one moment.
func parseOne(text string, now time.Time) (catalogapi.TimeRange, error) {
	if len(text) > maxTextLength {
		return catalogapi.TimeRange{}, errNotATime
	}
	text = strings.Join(strings.Fields(text), " ")

	var from, to time.Time
	if date, isDate := parseDate(text, now); isDate {
		from, to = startOfDay(date, now.Location()), startOfDay(date.AddDate(0, 0, 1), now.Location()).Add(-time.Second)
	} else {
		var err error
		if from, err = parseMoment(text, now); err != nil {
			return catalogapi.TimeRange{}, err
		}
		to = from
	}
	if from.After(now.Add(maxClockSkew)) {
		return catalogapi.TimeRange{}, fmt.Errorf("that is %s, which is in the future", Format(from))
	}

	limit := func(t time.Time) time.Time {
		if t.After(now) {
			return now
		}
		return t.Truncate(time.Second).In(now.Location())
	}
	return catalogapi.TimeRange{From: limit(from), To: limit(to)}, nil
}

// parseDate returns a date as its midnight in UTC, where every day has one.
func parseDate(text string, now time.Time) (date time.Time, ok bool) {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	switch strings.ToLower(text) {
	case "today":
		return today, true
	case "yesterday":
		return today.AddDate(0, 0, -1), true
	}
	date, err := time.Parse("2006-1-2", text)
	return date, err == nil
}

// startOfDay returns the first moment that has a date in a location. Where the clocks skip or repeat midnight,
// time.Date may choose either of the two offsets.
func startOfDay(date time.Time, location *time.Location) time.Time {
	start := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, location)
	if start.Day() != date.Day() {
		_, clockChange := start.ZoneBounds()
		return clockChange
	}
	if before := start.Add(-time.Second); before.Day() == date.Day() {
		_, offset := before.Zone()
		return date.Add(-time.Duration(offset) * time.Second).In(location)
	}
	return start
}

// layouts has no other zone by name than UTC, because such names are ambiguous.
var layouts = func() (all []string) {
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07"} {
			all = append(all, "2006-1-2"+clock+zone)
		}
	}
	return all
}()

func parseMoment(text string, now time.Time) (time.Time, error) {
	if strings.EqualFold(text, "now") {
		return now, nil
	}
	stamp := strings.NewReplacer("UTC", "Z", "GMT", "Z").Replace(strings.ToUpper(text))
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return moment, nil
		}
	}
	ago, err := schedule.ParseDuration(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago"))
	if err != nil || strings.HasPrefix(text, "+") {
		return time.Time{}, errNotATime
	}
	return now.Add(-ago), nil
}

// Format returns a time with its zone, in a form that Parse reads.
func Format(t time.Time) string {
	if _, offset := t.Zone(); offset == 0 {
		return t.Format(time.DateTime) + " UTC"
	}
	return t.Format(time.DateTime + " -07:00")
}

// Describe returns "at TIME" or "from TIME to TIME".
func Describe(r catalogapi.TimeRange) string {
	if r.From.Equal(r.To) {
		return "at " + Format(r.From)
	}
	return "from " + Format(r.From) + " to " + Format(r.To)
}
