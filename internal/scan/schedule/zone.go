package schedule

import (
	"errors"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the images hold no zone files
)

var letters = regexp.MustCompile(`[a-z]+`)

// ParseZone reads the name of a time zone. It returns UTC for a blank one, and with an error.
func ParseZone(text string) (*time.Location, error) {
	name := strings.ReplaceAll(strings.TrimSpace(text), " ", "_")
	titled := letters.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	// Local would be whichever machine reads it.
	for _, spelling := range []string{name, titled, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil && titled != "Local" && titled != "Localtime" {
			return zone, nil
		}
	}
	return time.UTC, errors.New("that is not a time zone; give its name, such as Europe/Berlin or UTC")
}

// wallClock fires once for each time of day that a schedule names, even on the days when clocks
// skip that time or repeat it.
type wallClock struct {
	// inUTC is read as if its times were those on the wall.
	inUTC Schedule
	zone  *time.Location
}

func (w wallClock) Next(anchor time.Time) time.Time {
	for wall := w.inUTC.Next(relabel(anchor.In(w.zone), time.UTC)); !wall.IsZero(); wall = w.inUTC.Next(wall) {
		next := relabel(wall, w.zone)
		// For a skipped time, time.Date may give the hour before or the one after.
		if early := wall.Sub(relabel(next, time.UTC)); early > 0 {
			next = next.Add(early)
		}
		if next.After(anchor) {
			return next
		}
	}
	return time.Time{}
}

func relabel(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
