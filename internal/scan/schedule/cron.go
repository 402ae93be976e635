package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const cronExample = `"0 2 * * *"`

// ParseCron reads a five-field expression, or a name such as @daily, in a time zone.
func ParseCron(text string, zone *time.Location) (Schedule, error) {
	expression, err := normalizeCron(text)
	if err != nil {
		return nil, err
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return nil, fmt.Errorf("%w; write minute hour day month weekday, as in %s", err, cronExample)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("it is not a cron expression; write one such as " + cronExample)
	}

	// The cron library searches five years ahead. The five years from 2000 include a leap day.
	spec.Location = time.UTC
	if spec.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("that date never comes; choose a day that the month has")
	}

	// Only a schedule that names particular hours needs special handling of daylight saving time.
	const everyHour = 1<<24 - 1
	if spec.Hour&everyHour != everyHour {
		return wallClock{inUTC: spec, zone: zone}, nil
	}
	spec.Location = zone
	return spec, nil
}

// normalizeCron rewrites an expression for the cron library, and rejects the library's extensions.
func normalizeCron(text string) (string, error) {
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "TZ="):
		return "", errors.New("it names a time zone; put that in schedule.timeZone")
	case len(fields) > 0 && strings.EqualFold(fields[0], "@every"):
		return "", errors.New("@every is not a cron expression; set schedule.interval instead")
	case len(fields) == 1 && strings.HasPrefix(fields[0], "@"):
		return strings.ToLower(fields[0]), nil
	case len(fields) != 5:
		const format = "it has %d fields; write five (minute hour day month weekday), as in %s"
		return "", fmt.Errorf(format, len(fields), cronExample)
	}

	weekdays := strings.Split(fields[4], ",")
	for i, item := range weekdays {
		weekdays[i] = expandSundayRange(item)
	}
	fields[4] = strings.Join(weekdays, ",")
	return strings.Join(fields, " "), nil
}

// expandSundayRange rewrites a weekday range that ends in 7 or SUN, which the cron library rejects, as a list:
// "FRI-SUN" becomes "5,6,0". It returns any other item unchanged.
func expandSundayRange(item string) string {
	span, stepText, hasStep := strings.Cut(item, "/")
	fromText, toText, isRange := strings.Cut(span, "-")
	if !isRange {
		toText = fromText
	}
	from := parseWeekday(fromText)
	step := 1
	if hasStep {
		step, _ = strconv.Atoi(stepText) // An invalid step is out of range below, and the library reports it.
	}

	endsOnSunday := toText == "7" || (from > 0 && strings.EqualFold(toText, "sun"))
	if !endsOnSunday || from < 0 || step < 1 || step > 7 {
		return item
	}

	var days []string
	for day := from; day <= 7; day += step {
		days = append(days, strconv.Itoa(day%7))
	}
	return strings.Join(days, ",")
}

// parseWeekday returns 0 to 7 for a day's number or name, and -1 for anything else.
func parseWeekday(text string) int {
	for day := range 8 {
		name := time.Weekday(day % 7).String()[:3]
		if text == strconv.Itoa(day) || strings.EqualFold(text, name) {
			return day
		}
	}
	return -1
}
