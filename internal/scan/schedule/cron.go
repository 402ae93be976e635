package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// ParseCron reads a five-field expression, or a name such as @daily, in a time zone.
func ParseCron(text string, zone *time.Location) (Schedule, error) {
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "TZ="):
		return nil, errors.New("it names a time zone; put that in schedule.timeZone")
	case len(fields) > 0 && strings.EqualFold(fields[0], "@every"):
		return nil, errors.New("@every is not a cron expression; set schedule.interval instead")
	case len(fields) == 1 && strings.HasPrefix(fields[0], "@"):
		fields[0] = strings.ToLower(fields[0])
	case len(fields) != 5:
		return nil, fmt.Errorf(`it has %d fields; write five (minute hour day month weekday), as in "0 2 * * *"`, len(fields))
	default:
		fields[4] = foldSunday(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf(`%w; write minute hour day month weekday, as in "0 2 * * *"`, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New(`it is not a cron expression; write one such as "0 2 * * *"`)
	}
	spec.Location = time.UTC
	// The library searches five years, which from here include a leap day.
	if spec.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("that date never comes; choose a day that the month has")
	}
	const everyHour = 1<<24 - 1
	if spec.Hour&everyHour != everyHour {
		return wallClock{spec, zone}, nil
	}
	spec.Location = zone
	return spec, nil
}

// foldSunday rewrites weekday ranges that end on Sunday as 7 or SUN, which the library refuses.
func foldSunday(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, stepText, stepped := strings.Cut(item, "/")
		fromText, toText, ranged := strings.Cut(span, "-")
		if !ranged {
			toText = fromText
		}
		from, step := weekday(fromText), 1
		if stepped {
			step, _ = strconv.Atoi(stepText)
		}
		endsOnSunday := toText == "7" || from > 0 && strings.EqualFold(toText, "sun")
		if !endsOnSunday || from < 0 || step < 1 || step > 7 {
			continue
		}
		var days []string
		for day := from; day <= 7; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// weekday returns 0 to 7 for a day's number or name, and -1 for anything else.
func weekday(text string) int {
	for day := range 8 {
		if text == strconv.Itoa(day) || strings.EqualFold(text, time.Weekday(day % 7).String()[:3]) {
			return day
		}
	}
	return -1
}
