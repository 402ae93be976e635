package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAnErrorBecomesAnExitCodeAndABoundedReport(t *testing.T) {
	for _, c := range []struct {
		err    error
		code   int
		reason stocktake.Reason
	}{
		{errors.New("https://user:secret@reg.test " + strings.Repeat("<\"", 3000)), ExitTransient, stocktake.ReasonScannerFailed},
		{fmt.Errorf("pulling: %w", Permanent(stocktake.ReasonNotFound, "404")), ExitPermanent, stocktake.ReasonNotFound},
		{UsageError("no"), ExitUsage, stocktake.ReasonScannerFailed},
	} {
		file := filepath.Join(t.TempDir(), "report")
		code := Command{
			DefaultReason: stocktake.ReasonScannerFailed,
			Flags:         func(*pflag.FlagSet) {},
			Run:           func(context.Context, []string) (Report, error) { return Report{}, c.err },
		}.Execute(t.Context(), []string{"--report", file}, io.Discard)

		data := testenv.Must(os.ReadFile(file))(t)
		said := testenv.Must(Decode(data))(t)
		if code != c.code || said.Failure.Reason != c.reason || len(data) > MaxSize || strings.Contains(string(data), "secret") {
			t.Errorf("%.40q gave code %d and %d bytes: %.200s", c.err, code, len(data), data)
		}
	}
}

func TestADigestCannotBeAPath(t *testing.T) {
	if _, err := Decode([]byte(`{"image":{"manifestDigest":"../../x","resolvedDigest":"../../x"}}`)); err == nil {
		t.Error("it was accepted")
	}
}
