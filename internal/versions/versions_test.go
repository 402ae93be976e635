package versions

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestEachEcosystemHasItsOwnOrder(t *testing.T) {
	for kind, ascending := range map[string]string{
		"deb":     "1.0~rc1-1 1.0-1 1.0-1+deb12u1 1.0-10 1.0a-1 10.0 1:0.9",
		"rpm":     "1.0~rc1-1 1.0-1.el9 1.0-10.el9 1.0a-1 1.10-1 1:0.9-1",
		"apk":     "1.2.3_rc1-r0 1.2.3-r0 1.2.3-r10 1.2.3_p1-r0 1.10-r0",
		"pypi":    "1.0.dev1 1.0a1 1.0rc1 1.0 1.0.post1 1.10 1!0.1",
		"maven":   "2.0-beta9 2.0-rc1 2.0-SNAPSHOT 2.0 2.0-sp1 2.9.1 2.17.0 2.17.1",
		"npm":     "1.0.0-alpha 1.0.0-alpha.2 1.0.0-alpha.10 1.0.0 1.9.0 1.10.0",
		"golang":  "v0.0.0-20200101000000-abcdef123456 v0.1.0 go1.22.1 1.23 v2.0.0+incompatible",
		"generic": "1.1.1 1.1.1k 1.1.1w 3.0.2",
	} {
		all := strings.Fields(ascending)
		for i, version := range all {
			for j, bound := range all {
				for operator, want := range map[string]bool{"<": i < j, "<=": i <= j, "": i == j, "!=": i != j, ">=": i >= j, ">": i > j} {
					if got := testenv.Must(testenv.Must(Parse(operator+bound))(t).Holds(kind, version))(t); got != want {
						t.Errorf("%s: %s %s %s is %t", kind, version, operator, bound, got)
					}
				}
			}
		}
	}
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]bool{"": true, ">=2.0, <2.17.1": true, ">= 2.0 < 2.14": false, "<2 || ==2.14.1": true, "2.14": false} {
		if got := testenv.Must(testenv.Must(Parse(text))(t).Holds("maven", "2.14.1"))(t); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
	for _, text := range []string{"<", "^1.2", "1.x", "1.*", "<1 ||", "latest", "<<1"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
	if _, err := testenv.Must(Parse("<2"))(t).Holds("maven", "UNKNOWN"); err == nil {
		t.Error("UNKNOWN has a place in the order")
	}
}
