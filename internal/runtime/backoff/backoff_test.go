package backoff

import (
	"math"
	"testing"
	"time"
)

func TestTheRetryDelayDoublesUpToItsMaximum(t *testing.T) {
	defaults := Exponential{First: time.Minute, Max: 6 * time.Hour}
	const century = 100 * 365 * 24 * time.Hour
	tests := []struct {
		name     string
		backoff  Exponential
		failures int
		want     time.Duration
	}{
		{name: "no failure", backoff: defaults, failures: 0, want: time.Minute},
		{name: "first failure", backoff: defaults, failures: 1, want: time.Minute},
		{name: "second failure", backoff: defaults, failures: 2, want: 2 * time.Minute},
		{name: "third failure", backoff: defaults, failures: 3, want: 4 * time.Minute},
		{name: "last failure below the maximum", backoff: defaults, failures: 9, want: 256 * time.Minute},
		{name: "first failure at the maximum", backoff: defaults, failures: 10, want: 6 * time.Hour},
		{name: "enough failures to overflow a shift", backoff: defaults, failures: 65, want: 6 * time.Hour},
		{name: "the largest failure count", backoff: defaults, failures: math.MaxInt32, want: 6 * time.Hour},
		{
			name:     "the largest failure count and the widest range",
			backoff:  Exponential{First: time.Nanosecond, Max: century},
			failures: math.MaxInt32,
			want:     century,
		},
		{
			name:     "a doubling lands exactly on the maximum",
			backoff:  Exponential{First: time.Minute, Max: 4 * time.Minute},
			failures: 4,
			want:     4 * time.Minute,
		},
		{
			name:     "the first delay is above the maximum",
			backoff:  Exponential{First: time.Hour, Max: time.Minute},
			failures: 1,
			want:     time.Minute,
		},
		{name: "a maximum of zero", backoff: Exponential{First: time.Minute}, failures: 5, want: 0},
		{name: "a first delay of zero", backoff: Exponential{Max: time.Hour}, failures: math.MaxInt32, want: 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := tt.backoff.Delay(tt.failures); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestProportionalGrowsWithTheTimeSinceTheFirstFailure(t *testing.T) {
	backoff := Proportional{First: 2 * time.Second, Max: time.Minute, Factor: 0.5}
	for failingFor, want := range map[time.Duration]time.Duration{
		0: 2 * time.Second, 10 * time.Second: 7 * time.Second, time.Hour: time.Minute,
	} {
		if got := backoff.Delay(failingFor); got != want {
			t.Errorf("after %s: got %s, want %s", failingFor, got, want)
		}
	}
}
