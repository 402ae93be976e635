package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const fiveSeconds = "00000000-0000-0000-0000-000000000007"

// friday is 2026-01-02 at noon.
var friday = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func TestJitterMatchesTheOriginalOperator(t *testing.T) {
	if got := Jitter(fiveSeconds); got != 5*time.Second {
		t.Errorf("got %s", got)
	}
}

func TestCron(t *testing.T) {
	for text, want := range map[string]string{
		"0 */6 * * *":       "Fri 18:00",
		"0 9 * * 1-5":       "Mon 09:00",
		"0 9 * * MON-FRI":   "Mon 09:00",
		"0 9 * * 7":         "Sun 09:00",
		"0 9 * * 0":         "Sun 09:00",
		"0 9 * * 6-7":       "Sat 09:00",
		"0 9 * * fri-sun":   "Sat 09:00",
		"@daily":            "Sat 00:00",
		" 30  2 * * * \n":   "Sat 02:30",
		"0 0 29 2 *":        "Tue 00:00",
		"0 0 31 2 *":        "never comes",
		"0 0 2 * * *":       "6 fields",
		"61 * * * *":        "above maximum",
		"@every 1h":         "schedule.interval",
		"TZ=UTC 0 2 * * *":  "time zone",
		"every day at noon": "4 fields",
	} {
		var got string
		if parsed, err := ParseCron(text, time.UTC); err != nil {
			got = err.Error()
		} else {
			got = parsed.Next(friday).Format("Mon 15:04")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestInterval(t *testing.T) {
	for text, want := range map[string]string{
		"60s": "1m0s", "1h30m": "1h30m0s", "1h 30m": "1h30m0s", "1d": "24h0m0s", "6 hours": "6h0m0s", " 1.5h ": "1h30m0s",
		"30s": "minimum", "500ms": "minimum", "-1h": "not a duration", "6": "not a duration", "1M": "fixed length", "9999999w": "100 years",
	} {
		var got string
		if parsed, err := ParseInterval(text); err != nil {
			got = err.Error()
		} else {
			got = parsed.Next(friday).Sub(friday).String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAfter(t *testing.T) {
	hourly := testenv.Must(ParseInterval("1h"))(t)
	for name, c := range map[string]struct {
		run  statemsg.Run
		want time.Time
	}{
		"nothing is due during a run":           {statemsg.Run{StartedAt: friday}, time.Time{}},
		"a failed run counts from its end":      {statemsg.Run{FinishedAt: friday}, friday.Add(time.Hour + 5*time.Second)},
		"a later success moves the next run on": {statemsg.Run{FinishedAt: friday, SucceededAt: friday.Add(time.Hour)}, friday.Add(2*time.Hour + 5*time.Second)},
	} {
		if got := NextRun(c.run, hourly, fiveSeconds); !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAnyAcceptedCronFiresLater(t *testing.T) {
	field := rapid.StringMatching(`\*|\*/[0-9]|[0-7]|[0-7]-[0-7](/[0-3])?|[1-3][0-9]|[0-7],[0-7]|[a-z,/*-]{1,4}`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(field, 5, 5).Draw(t, "fields"), " ")
		anchor := friday.Add(time.Duration(rapid.Int64Range(0, 1e8).Draw(t, "seconds")) * time.Second)
		zone, _ := ParseZone(rapid.SampledFrom([]string{"", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"}).Draw(t, "zone"))
		if parsed, err := ParseCron(text, zone); err == nil && !parsed.Next(anchor).After(anchor) {
			t.Fatalf("%q after %s gives %s", text, anchor, parsed.Next(anchor))
		}
	})
}

func TestDurationsAgreeWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(1, 1e6).Draw(t, "seconds")) * time.Second
		for _, text := range []string{want.String(), fmt.Sprintf("%d seconds", want/time.Second)} {
			if got, err := ParseDuration(text); got != want {
				t.Fatalf("%q gave %s, %v", text, got, err)
			}
		}
	})
}

func TestADailyScanFiresOnceOnTheDaysThatClocksChange(t *testing.T) {
	for zone, days := range map[string][]string{
		"europe/berlin":    {"2026-03-28", "Mar 28 02:30", "Mar 29 03:30", "Mar 30 02:30"},
		" Europe/Berlin ":  {"2026-10-24", "Oct 24 02:30", "Oct 25 02:30", "Oct 26 02:30"},
		"America/New York": {"2026-03-07", "Mar 7 02:30", "Mar 8 03:30", "Mar 9 02:30"},
	} {
		location := testenv.Must(ParseZone(zone))(t)
		nightly, at := testenv.Must(ParseCron("30 2 * * *", location))(t), testenv.Must(time.Parse(time.DateOnly, days[0]))(t)
		for _, want := range days[1:] {
			if at = nightly.Next(at); at.In(location).Format("Jan 2 15:04") != want {
				t.Errorf("%s: got %s, want %s", zone, at.In(location), want)
			}
		}
	}
}
