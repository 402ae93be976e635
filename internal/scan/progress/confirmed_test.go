package progress

import (
	"testing"
	"time"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAnSBOMIsAsOldAsTheLastRunThatKeptIt(t *testing.T) {
	const digest, tag, day = "sha256:1", "", 24 * time.Hour
	stored, lastSuccess := start.Add(-100*day), start.Add(-day)
	always := func(h *history) { h.run.IfChanged, h.run.Checks = false, false }
	tests := map[string]struct {
		digest             string
		steps              []step
		inScopeSince, want time.Time
	}{
		"a digest that needs no check":  {digest, nil, stored, start},
		"a checked tag":                 {tag, []step{succeeds}, stored, start},
		"a tag that awaits its check":   {tag, nil, stored, lastSuccess},
		"a failed check":                {tag, []step{failsWith(stocktake.ReasonNotFound)}, stored, lastSuccess},
		"a tag that has just come back": {tag, nil, start, stored},
		"a scan that keeps nothing":     {digest, []step{always}, stored, stored},
	}
	for name, tt := range tests {
		h := newHistory(builtIn, tt.digest)
		h.status.SBOM.CompletedAt = APITime(stored)
		for _, apply := range tt.steps {
			apply(h)
		}
		spec := stocktake.ImageScanSpec{Refs: h.image.Refs, Digest: tt.digest, InScopeSince: APITime(tt.inScopeSince)}
		if got := ConfirmedAt(h.run, &stocktake.ImageScan{Spec: spec, Status: h.status}, lastSuccess); !got.Equal(tt.want) {
			t.Errorf("%s: got %s, want %s", name, got, tt.want)
		}
	}
}
