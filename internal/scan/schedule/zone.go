package schedule

import (
	"errors"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Stocktake's container images have no time zone files.
)

var (
	lowerCaseWord  = regexp.MustCompile(`[a-z]+`)
	errUnknownZone = errors.New("that is not a time zone; give its name, such as Europe/Berlin or UTC")
)

// ParseZone reads the name of a time zone, in any letter case. It returns UTC for a blank name, and also
// together with an error.
func ParseZone(text string) (*time.Location, error) {
	name := strings.ReplaceAll(strings.TrimSpace(text), " ", "_")
	titleCase := lowerCaseWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		return strings.ToUpper(word[:1]) + word[1:]
	})

	// The local zone would depend on which machine reads the schedule.
	if titleCase == "Local" || titleCase == "Localtime" {
		return time.UTC, errUnknownZone
	}
	for _, candidate := range []string{name, titleCase, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(candidate); err == nil {
			return zone, nil
		}
	}
	return time.UTC, errUnknownZone
}

// wallClock triggers exactly once for each time of day in a cron schedule, even on the days when daylight
// saving time skips or repeats that time.
type wallClock struct {
	// inUTC is evaluated in UTC, which has no daylight saving time. Its results are read as local times in zone.
	inUTC Schedule
	zone  *time.Location
}

func (w wallClock) Next(anchor time.Time) time.Time {
	wall := sameClockIn(anchor.In(w.zone), time.UTC)
	for {
		wall = w.inUTC.Next(wall)
		if wall.IsZero() {
			return time.Time{}
		}

		next := sameClockIn(wall, w.zone)
		// For a skipped time, time.Date may return the hour before or the hour after. Use the hour after.
		if early := wall.Sub(sameClockIn(next, time.UTC)); early > 0 {
			next = next.Add(early)
		}
		if next.After(anchor) {
			return next
		}
	}
}

// sameClockIn returns the instant at which clocks in zone show the date and time of day that t shows.
func sameClockIn(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
