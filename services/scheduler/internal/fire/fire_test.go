package fire

import (
	"fmt"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
)

func TestDecide(t *testing.T) {
	const uid = "00000000-0000-0000-0000-000000000007" // five seconds of jitter
	spec := []byte(`{"target":{"namespaces":["a"]},"schedule":{"interval":"1h"},"scanFormat":"cyclonedx-json","output":{"type":"pvc","pvc":{"claimName":"c"}}}`)
	hash := scanspec.FromMessage(&statemsg.Scan{Spec: spec}).ConfigHash()
	end := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	open := statemsg.Run{Number: 3, Cause: "Created", ConfigHash: hash, RequestedAt: "first"}
	done := open
	done.FinishedAt, done.SucceededAt = end, end

	for name, c := range map[string]struct {
		run       statemsg.Run
		requested string
		elapsed   time.Duration
		want      string
	}{
		"a new scan runs at once":             {statemsg.Run{}, "", 0, "1 Created"},
		"a restart halfway starts nothing":    {done, "", 30 * time.Minute, "3 Created"},
		"the jitter is waited for":            {done, "", time.Hour + 4*time.Second, "3 Created"},
		"the interval has passed":             {done, "", time.Hour + 5*time.Second, "4 Schedule"},
		"five missed windows give one run":    {done, "", 5*time.Hour + time.Minute, "4 Schedule"},
		"a request starts a run":              {done, "second", 0, "4 Requested"},
		"a request is served once":            {done, "first", 0, "3 Created"},
		"a request waits for the current run": {open, "second", 9 * time.Hour, "3 Created"},
		"a new output does not wait":          {statemsg.Run{Number: 3, ConfigHash: "old"}, "", 0, "4 ConfigChanged"},
	} {
		fire := Decide(uid, &statemsg.Scan{Spec: spec, Run: c.run, RequestedAt: c.requested}, end.Add(c.elapsed))
		if got := fmt.Sprint(fire.Run.Number, " ", fire.Run.Cause); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if fire := Decide(uid, &statemsg.Scan{Spec: spec, Problem: &statemsg.Problem{}}, end); fire != nil {
		t.Errorf("a scan with a problem got %+v", fire)
	}
}
