package timerange

import (
	"strings"
	"testing"
	"time"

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
