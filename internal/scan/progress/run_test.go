package progress

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestTheNextRunCountsFromTheEndOfTheLastOne(t *testing.T) {
	const uid = "uid"
	fridayNoon := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	hourly := &scanspec.Spec{Schedule: testenv.Must(schedule.ParseInterval("1h"))(t)}
	jitter := schedule.Jitter(uid)
	if jitter == 0 {
		t.Fatal("the test needs a UID that has some jitter")
	}

	tests := []struct {
		name string
		run  statemsg.Run
		want time.Time
	}{
		{name: "nothing is due during a run", run: statemsg.Run{StartedAt: fridayNoon}},
		{
			name: "a failed run counts from when it finished",
			run:  statemsg.Run{FinishedAt: fridayNoon},
			want: fridayNoon.Add(time.Hour + jitter),
		},
		{
			name: "a later success postpones the next run",
			run:  statemsg.Run{FinishedAt: fridayNoon, SucceededAt: fridayNoon.Add(time.Hour)},
			want: fridayNoon.Add(2*time.Hour + jitter),
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := NextRun(tt.run, hourly, uid); !got.Equal(tt.want) {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}
