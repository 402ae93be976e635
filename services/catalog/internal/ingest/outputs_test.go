package ingest

import (
	"context"
	"io/fs"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// stubOutput is a stand-in for a bucket. It counts how often it is opened and asked for a version.
type stubOutput struct {
	output.Store
	openErr, versionErr error
	opens, requests     int
}

func (s *stubOutput) open(context.Context, *kusari.NamespaceScan, string) (output.Store, error) {
	s.opens++
	return s, s.openErr
}

func (s *stubOutput) Version(context.Context, string) (string, error) {
	s.requests++
	return "etag", s.versionErr
}

var storedSBOM = &stocktake.SBOM{Location: "s3://sboms/app.json"}

func TestASecondLookupReusesAnOutputUntilItExpires(t *testing.T) {
	unavailable := stubOutput{versionErr: &report.Failure{}}
	tests := []struct {
		name   string
		output stubOutput
		// elapsed and edits are what happens between the two lookups.
		elapsed time.Duration
		edits   int64

		wantOpens, wantRequests int
		wantErr                 bool
	}{
		{name: "within the TTL", elapsed: outputTTL - time.Second, wantOpens: 1, wantRequests: 2},
		{name: "after the TTL", elapsed: outputTTL + time.Second, wantOpens: 2, wantRequests: 2},
		{name: "after an edit of the scan", edits: 1, wantOpens: 2, wantRequests: 2},
		{
			name:         "an unresponsive output is not asked again",
			output:       unavailable,
			wantOpens:    1,
			wantRequests: 1,
			wantErr:      true,
		},
		{
			name:         "an unresponsive output is retried after the TTL",
			output:       unavailable,
			elapsed:      outputTTL + time.Second,
			wantOpens:    2,
			wantRequests: 2,
			wantErr:      true,
		},
		{
			name:         "a missing SBOM does not affect the output",
			output:       stubOutput{versionErr: fs.ErrNotExist},
			wantOpens:    1,
			wantRequests: 2,
			wantErr:      true,
		},
		{
			name:      "a forbidden Secret is not requested again",
			output:    stubOutput{openErr: apierrors.NewForbidden(schema.GroupResource{}, "keys", fs.ErrPermission)},
			elapsed:   time.Hour,
			wantOpens: 1,
			wantErr:   true,
		},
		{name: "a failure to open is not cached", output: stubOutput{openErr: fs.ErrPermission}, wantOpens: 2, wantErr: true},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			clk := clocktesting.NewFakeClock(time.Unix(0, 0))
			outputs := newOutputCache(tc.output.open, clk)
			var scan kusari.NamespaceScan

			_, _, _ = outputs.locate(t.Context(), &scan, storedSBOM)
			clk.Step(tc.elapsed)
			scan.Generation += tc.edits
			_, _, err := outputs.locate(t.Context(), &scan, storedSBOM)

			if (err != nil) != tc.wantErr {
				t.Errorf("got the error %v, want an error: %t", err, tc.wantErr)
			}
			if tc.output.opens != tc.wantOpens || tc.output.requests != tc.wantRequests {
				t.Errorf("got %d opens and %d requests, want %d and %d",
					tc.output.opens, tc.output.requests, tc.wantOpens, tc.wantRequests)
			}
		})
	}
}

func TestADeniedVersionRequestForcesARead(t *testing.T) {
	stub := &stubOutput{versionErr: &report.Failure{Permanent: true}}
	outputs := newOutputCache(stub.open, clocktesting.NewFakeClock(time.Unix(0, 0)))

	_, first, err := outputs.locate(t.Context(), &kusari.NamespaceScan{}, storedSBOM)
	testenv.Check(t, err)
	_, second, err := outputs.locate(t.Context(), &kusari.NamespaceScan{}, storedSBOM)
	testenv.Check(t, err)

	if first == second {
		t.Errorf("both lookups returned the version %q, so the SBOM would not be read again", first)
	}
}
