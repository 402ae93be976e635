package timerange

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

var now = time.Date(2026, time.March, 10, 12, 0, 0, 500, time.FixedZone("CET", 3600))

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	const halfPastTwo = "at 2026-03-03 14:30:00 +01:00"
	for when, want := range map[catalogapi.When]string{
		{At: "2026-03-03"}:                       "from 2026-03-03 00:00:00 +01:00 to 2026-03-03 23:59:59 +01:00",
		{At: "Yesterday"}:                        "from 2026-03-09 00:00:00 +01:00 to 2026-03-09 23:59:59 +01:00",
		{At: "today"}:                            "from 2026-03-10 00:00:00 +01:00 to 2026-03-10 12:00:00 +01:00",
		{At: "2026-03-03T13:30:00Z"}:             halfPastTwo,
		{At: "2026-03-03t13:30:00.25z"}:          halfPastTwo,
		{At: " 2026-3-3  14:30 "}:                halfPastTwo,
		{At: "2026-03-03 13:30:00 UTC"}:          halfPastTwo,
		{At: "2026-03-03 08:30:00 -0500"}:        halfPastTwo,
		{At: "2026-03-03 14:30:00 +01:00"}:       halfPastTwo,
		{At: "90 minutes ago"}:                   "at 2026-03-10 10:30:00 +01:00",
		{At: "2026-03-10T11:00:30Z"}:             "at 2026-03-10 12:00:00 +01:00",
		{Since: "30d"}:                           "from 2026-02-08 12:00:00 +01:00 to 2026-03-10 12:00:00 +01:00",
		{Since: "-1w", Until: "1d"}:              "from 2026-03-03 12:00:00 +01:00 to 2026-03-09 12:00:00 +01:00",
		{Since: "2026-03-03", Until: "2026-3-4"}: "from 2026-03-03 00:00:00 +01:00 to 2026-03-04 23:59:59 +01:00",
	} {
		if got, err := Parse(when, now, "--"); err != nil || Describe(got) != want {
			t.Errorf("%+v: got %s and the error %v, want %s", when, Describe(got), err, want)
		}
	}
}

func TestAnAmbiguousTimeIsRefusedWithItsCause(t *testing.T) {
	for when, want := range map[catalogapi.When]string{
		{At: "03/04/2026"}:             `--at is "03/04/2026": give a date`,
		{At: "2026-02-30"}:             "give a date",
		{At: "2026-03-03 14:30 CST"}:   "give a date",
		{Since: "30"}:                  `--since is "30": give a date`,
		{Since: "3M"}:                  "give a date",
		{Since: "+1d"}:                 "give a date",
		{Since: "2026-03-11"}:          "in the future",
		{At: "1d", Since: "2d"}:        "give either --at",
		{Until: "1d"}:                  "--until needs --since",
		{Since: "1d", Until: "2d"}:     "--until is before --since",
		{At: strings.Repeat("1s", 99)}: "give a date",
	} {
		if _, err := Parse(when, now, "--"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got the error %v, want one with %q", when, err, want)
		}
	}
}

func TestADateIsItsWholeDayWhenTheClocksChange(t *testing.T) {
	for _, tc := range []struct{ zone, now, at, from, to string }{
		// The clocks skip midnight.
		{"America/Santiago", "2026-12-01 12:00", "2026-09-05", "09-05 00:00:00 -04", "09-05 23:59:59 -04"},
		{"America/Santiago", "2026-12-01 12:00", "2026-09-06", "09-06 01:00:00 -03", "09-06 23:59:59 -03"},
		{"America/Santiago", "2026-09-07 00:30", "yesterday", "09-06 01:00:00 -03", "09-06 23:59:59 -03"},
		{"Asia/Beirut", "2026-12-01 12:00", "2025-03-30", "03-30 01:00:00 +03", "03-30 23:59:59 +03"},
		// They repeat the last hour of a day, or the first.
		{"America/Santiago", "2026-12-01 12:00", "2026-04-04", "04-04 00:00:00 -03", "04-04 23:59:59 -04"},
		{"America/Havana", "2026-12-01 12:00", "2025-11-02", "11-02 00:00:00 -04", "11-02 23:59:59 -05"},
		{"Asia/Amman", "2026-12-01 12:00", "2021-10-29", "10-29 00:00:00 +03", "10-29 23:59:59 +02"},
		// They change within a day.
		{"Europe/Berlin", "2026-12-01 12:00", "2026-03-29", "03-29 00:00:00 +01", "03-29 23:59:59 +02"},
		{"Europe/Berlin", "2026-12-01 12:00", "2026-10-25", "10-25 00:00:00 +02", "10-25 23:59:59 +01"},
	} {
		zone, err := time.LoadLocation(tc.zone)
		if err != nil {
			t.Fatal(err)
		}
		localNow, _ := time.ParseInLocation("2006-01-02 15:04", tc.now, zone)
		got, err := Parse(catalogapi.When{At: tc.at}, localNow, "")
		const layout = "01-02 15:04:05 -07"
		if err != nil || got.From.Format(layout) != tc.from || got.To.Format(layout) != tc.to {
			t.Errorf("%+v: got %s and the error %v", tc, Describe(got), err)
		}
	}
}
