package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const uidWithFiveSecondsOfJitter = "00000000-0000-0000-0000-000000000007"

var fridayNoon = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func TestJitterMatchesTheOriginalOperator(t *testing.T) {
	if got := Jitter(uidWithFiveSecondsOfJitter); got != 5*time.Second {
		t.Errorf("got %s, want 5s", got)
	}
}

func TestACronExpressionGivesTheNextTriggerTime(t *testing.T) {
	tests := []struct {
		cron, zone string
		// want is in UTC.
		want string
	}{
		{cron: "0 */6 * * *", want: "Fri Jan 2 18:00"},
		{cron: "0 9 * * 1-5", want: "Mon Jan 5 09:00"},
		{cron: "0 9 * * MON-FRI", want: "Mon Jan 5 09:00"},
		{cron: "0 9 * * 7", want: "Sun Jan 4 09:00"},
		{cron: "0 9 * * 0", want: "Sun Jan 4 09:00"},
		{cron: "0 9 * * 6-7", want: "Sat Jan 3 09:00"},
		{cron: "0 9 * * fri-sun", want: "Sat Jan 3 09:00"},
		{cron: "@daily", want: "Sat Jan 3 00:00"},
		{cron: " 30  2 * * * \n", want: "Sat Jan 3 02:30"},
		{cron: "0 0 29 2 *", want: "Tue Feb 29 00:00"},
		{cron: "0 2 * * MON-SUN", zone: "Asia/Tokyo", want: "Fri Jan 2 17:00"},
	}
	for _, tt := range tests {
		t.Run(tt.cron, func(t *testing.T) {
			zone := testenv.Must(ParseZone(tt.zone))(t)
			parsed := testenv.Must(ParseCron(tt.cron, zone))(t)
			if got := parsed.Next(fridayNoon).UTC().Format("Mon Jan 2 15:04"); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAnInvalidCronExpressionIsExplained(t *testing.T) {
	tests := []struct{ cron, wantErr string }{
		{cron: "0 0 31 2 *", wantErr: "never comes"},
		{cron: "0 0 2 * * *", wantErr: "6 fields"},
		{cron: "61 * * * *", wantErr: "above maximum"},
		{cron: "@every 1h", wantErr: "schedule.interval"},
		{cron: "TZ=UTC 0 2 * * *", wantErr: "time zone"},
		{cron: "every day at noon", wantErr: "4 fields"},
	}
	for _, tt := range tests {
		t.Run(tt.cron, func(t *testing.T) {
			if _, err := ParseCron(tt.cron, time.UTC); err == nil || !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("got %v, want an error with %q", err, tt.wantErr)
			}
		})
	}
}

func TestAnIntervalAcceptsCommonNotations(t *testing.T) {
	tests := []struct {
		interval string
		want     time.Duration
	}{
		{interval: "60s", want: time.Minute},
		{interval: "1h30m", want: 90 * time.Minute},
		{interval: "1h 30m", want: 90 * time.Minute},
		{interval: " 1.5h ", want: 90 * time.Minute},
		{interval: "1d", want: 24 * time.Hour},
		{interval: "6 hours", want: 6 * time.Hour},
	}
	for _, tt := range tests {
		t.Run(tt.interval, func(t *testing.T) {
			parsed := testenv.Must(ParseInterval(tt.interval))(t)
			if got := parsed.Next(fridayNoon).Sub(fridayNoon); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAnInvalidIntervalIsExplained(t *testing.T) {
	tests := []struct{ interval, wantErr string }{
		{interval: "30s", wantErr: "minimum"},
		{interval: "500ms", wantErr: "minimum"},
		{interval: "-1h", wantErr: "not a duration"},
		{interval: "6", wantErr: "not a duration"},
		{interval: "1M", wantErr: "fixed length"},
		{interval: "9999999w", wantErr: "100 years"},
	}
	for _, tt := range tests {
		t.Run(tt.interval, func(t *testing.T) {
			if _, err := ParseInterval(tt.interval); err == nil || !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("got %v, want an error with %q", err, tt.wantErr)
			}
		})
	}
}

func TestEveryValidCronExpressionTriggersAfterItsAnchor(t *testing.T) {
	field := rapid.StringMatching(`\*|\*/[0-9]|[0-7]|[0-7]-[0-7](/[0-3])?|[1-3][0-9]|[0-7],[0-7]|[a-z,/*-]{1,4}`)
	zones := rapid.SampledFrom([]string{"", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(field, 5, 5).Draw(t, "fields"), " ")
		anchor := fridayNoon.Add(time.Duration(rapid.Int64Range(0, 1e8).Draw(t, "seconds")) * time.Second)
		zone, _ := ParseZone(zones.Draw(t, "zone"))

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

func TestADailyScheduleTriggersOnceWhenDaylightSavingTimeChanges(t *testing.T) {
	tests := []struct {
		zone, from string
		want       []string
	}{
		{zone: "europe/berlin", from: "2026-03-28", want: []string{"Mar 28 02:30", "Mar 29 03:30", "Mar 30 02:30"}},
		{zone: " Europe/Berlin ", from: "2026-10-24", want: []string{"Oct 24 02:30", "Oct 25 02:30", "Oct 26 02:30"}},
		{zone: "America/New York", from: "2026-03-07", want: []string{"Mar 7 02:30", "Mar 8 03:30", "Mar 9 02:30"}},
	}
	for _, tt := range tests {
		t.Run(tt.zone, func(t *testing.T) {
			zone := testenv.Must(ParseZone(tt.zone))(t)
			nightly := testenv.Must(ParseCron("30 2 * * *", zone))(t)

			at := testenv.Must(time.Parse(time.DateOnly, tt.from))(t)
			for _, want := range tt.want {
				at = nightly.Next(at)
				if got := at.In(zone).Format("Jan 2 15:04"); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
}
