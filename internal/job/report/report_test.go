package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAnErrorBecomesAnExitCodeAndABoundedReport(t *testing.T) {
	tests := []struct {
		name       string
		err        error
		wantCode   int
		wantReason stocktake.Reason
	}{{
		name:       "a long, unclassified error with a password",
		err:        errors.New("https://user:secret@reg.test " + strings.Repeat("<\"", 3000)),
		wantCode:   ExitTransient,
		wantReason: stocktake.ReasonScannerFailed,
	}, {
		name:       "a wrapped permanent failure",
		err:        fmt.Errorf("pulling: %w", Permanent(stocktake.ReasonNotFound, "404")),
		wantCode:   ExitPermanent,
		wantReason: stocktake.ReasonNotFound,
	}, {
		name:       "a usage error",
		err:        UsageError("unknown command"),
		wantCode:   ExitUsage,
		wantReason: stocktake.ReasonScannerFailed,
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "report")
			command := Command{
				DefaultReason: stocktake.ReasonScannerFailed,
				Flags:         func(*pflag.FlagSet) {},
				Run:           func(context.Context, []string) (Report, error) { return Report{}, tt.err },
			}
			code := command.Execute(t.Context(), []string{"--report", file}, io.Discard)

			data := testenv.Must(os.ReadFile(file))(t)
			reason := testenv.Must(Decode(data))(t).Failure.Reason
			if code != tt.wantCode || reason != tt.wantReason {
				t.Errorf("got exit code %d and %s, want %d and %s", code, reason, tt.wantCode, tt.wantReason)
			}
			if len(data) > MaxSize || strings.Contains(string(data), "secret") {
				t.Errorf("the report is too long or contains the password: %d bytes: %.200s", len(data), data)
			}
		})
	}
}

func TestDecodeRejectsAPathAsADigest(t *testing.T) {
	if _, err := Decode([]byte(`{"image":{"manifestDigest":"../../x","resolvedDigest":"../../x"}}`)); err == nil {
		t.Error("the report was accepted")
	}
}

func TestTheLargestReportOfASuccessFits(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	data := Report{
		Image: &Image{
			ResolvedDigest: digest,
			ManifestDigest: digest,
			Platform:       "windows/arm64/v8",
			Public:         true,
			PulledWith:     strings.Repeat("n", MaxPulledWithLength),
		},
		Stored: &Stored{
			Checksum:      digest,
			ContentHash:   digest,
			PackageCount:  1 << 30,
			Kept:          true,
			Revision:      true,
			RefCollisions: slices.Repeat([]string{strings.Repeat("a", 16)}, MaxRefCollisions),
		},
	}.Encode()
	if len(data) > MaxSize {
		t.Errorf("the report has %d bytes", len(data))
	}
}
