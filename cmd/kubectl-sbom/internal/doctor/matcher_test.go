package doctor

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestDiagnoseDatabase(t *testing.T) {
	published := &catalogapi.VulnerabilityDatabase{Source: "https://mirror.test"}
	tests := []struct {
		matching catalogapi.Matching
		want     Result
		wantText string
	}{
		{catalogapi.Matching{Database: published}, OK, "https://mirror.test"},
		{catalogapi.Matching{Problem: "no route"}, Failed, "There is none. no route. Check"},
		{catalogapi.Matching{Database: published, Stale: true, Problem: "no route"}, Failed, "stale"},
		{catalogapi.Matching{Database: published, Problem: "Cut short."}, Warning, "in use. Cut short. Check"},
		{catalogapi.Matching{Database: &catalogapi.VulnerabilityDatabase{Sample: true}}, Warning, "sample"},
	}
	for _, tc := range tests {
		if got, text := diagnoseDatabase(&tc.matching); got != tc.want || !strings.Contains(text, tc.wantText) {
			t.Errorf("got %s and %q, want %s and %q", got, text, tc.want, tc.wantText)
		}
	}
}
