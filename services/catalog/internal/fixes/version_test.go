package fixes

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

func TestLowestFixHasEveryAdvisorysFix(t *testing.T) {
	for _, tc := range []struct {
		name, purlType, installed string
		// fixes has the versions of each advisory.
		fixes []string
		want  string
	}{
		{"by number, not by text", "npm", "4.17.4", []string{"4.17.5", "4.17.21", "4.17.12"}, "4.17.21"},
		{"Debian's order", "deb", "3.0.9-1", []string{"3.0.11-1", "3.0.11-1~deb12u2"}, "3.0.11-1"},
		{"a backport", "maven", "2.12.0", []string{"2.15.0 2.3.1 2.12.2", "2.12.4 2.17.1"}, "2.12.4"},
		{"past a backport", "maven", "2.14.1", []string{"2.15.0 2.3.1 2.12.2"}, "2.15.0"},
		{"out of a backport's series", "maven", "2.12.0", []string{"2.12.2 2.15.0", "2.14.0"}, "2.15.0"},
		{"Go's toolchain", "golang", "go1.21.1", []string{"1.20.10 1.21.3", "1.21.11 1.22.4"}, "1.21.11"},
		{"an unknown version", "npm", "UNKNOWN", []string{"1.0.0", "not-a-version"}, "1.0.0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var fixes [][]string
			for _, list := range tc.fixes {
				fixes = append(fixes, strings.Fields(list))
			}
			if got := lowestFix(versions.SchemeOf(tc.purlType, false), tc.installed, fixes); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}
