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
	for _, text := range []string{"<", "^1.2", "1.x", "1.*", "<1 ||", "latest", "<<1", "1.X", "1.0, 2.0"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
	if _, err := testenv.Must(Parse("<2"))(t).Holds("maven", "UNKNOWN"); err == nil {
		t.Error("UNKNOWN has a place in the order")
	}
}

func TestVersionsAsAdvisoriesWriteThem(t *testing.T) {
	for _, c := range []struct {
		kind, version, text string
		holds, nearly       bool
	}{
		{"deb", "1:9.2p1-2", ">=8.5p1, <9.8p1", false, true}, {"deb", "5.6.0-0.2", "5.6.0 || 5.6.1", false, true}, {"deb", "1:1.2.13+dfsg-1", "1.2.13", false, true},
		{"rpm", "1:3.0.7-20.el9", "<3.0.7-27.el9", false, true}, {"apk", "8.4.0-r1", "<=8.4.0", false, true},
		{"deb", "1:9.2p1-3", "<1:9.2p1-3", false, false}, {"deb", "5.6.0-2", "<5.6.0-2", false, false}, {"deb", "1:9.9-1", "<9.8", false, false},
		{"npm", "1.0.0-rc1", "1.0.0", false, false}, {"pypi", "2.1.0+cpu", "<=2.1.0", true, false}, {"pypi", "2.1.0+cpu", "2.1.0+gpu", false, false},
	} {
		r := testenv.Must(Parse(c.text))(t)
		if holds, nearly := testenv.Must(r.Holds(c.kind, c.version))(t), r.Nearly(c.kind, c.version); holds != c.holds || nearly != c.nearly {
			t.Errorf("%+v: got %t and %t", c, holds, nearly)
		}
	}
}
