package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxDuration keeps sums of durations and times far from overflow.
const maxDuration = 100 * 365 * 24 * time.Hour

// Daily is the schedule of a scan that sets none.
const Daily = interval(24 * time.Hour)

type interval time.Duration

func (i interval) Next(anchor time.Time) time.Time { return anchor.Add(time.Duration(i)) }

// ParseInterval reads a duration of at least one minute.
func ParseInterval(text string) (Schedule, error) {
	duration, err := ParseDuration(text)
	if err != nil {
		return nil, err
	}
	if duration < time.Minute {
		return nil, errors.New("it is below the minimum; use 1m or more")
	}
	return interval(duration), nil
}

// durationTerm matches the first number and unit of a duration, such as "1.5h" or "6 hours".
var durationTerm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([\pL]+)\s*`)

// ParseDuration is like time.ParseDuration, but also accepts spaces, days, weeks and units written as words.
func ParseDuration(text string) (time.Duration, error) {
	const advice = `write numbers with units, as in "30m", "6h" or "1d"`
	var total float64
	rest := strings.TrimPrefix(strings.TrimSpace(text), "+")
	for {
		match := durationTerm.FindStringSubmatch(rest)
		if match == nil {
			return 0, errors.New("it is not a duration; " + advice)
		}
		unit := unitLength(match[2])
		if unit == 0 {
			return 0, fmt.Errorf("%.20q is not a unit of fixed length; %s", match[2], advice)
		}

		number, err := strconv.ParseFloat(match[1], 64)
		total += number * float64(unit)
		if err != nil || total > float64(maxDuration) {
			return 0, errors.New("it is over 100 years; use a shorter one")
		}

		rest = rest[len(match[0]):]
		if rest == "" {
			return time.Duration(total), nil
		}
	}
}

// unitLength returns zero for a unit that is unknown or has no fixed length.
func unitLength(name string) time.Duration {
	if name == "M" { // It could mean months or minutes.
		return 0
	}
	switch strings.ToLower(name) {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs":
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
