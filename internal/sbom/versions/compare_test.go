package versions

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestVersionsAreOrderedByTheRulesOfTheirEcosystem(t *testing.T) {
	const (
		semantic = "1.0.0-alpha 1.0.0-alpha.2 1.0.0-alpha.10 1.0.0 1.9.0 1.10.0"
		loose    = "1.1rc1 1.1 1.1.1 1.1.1k 1.1.1w 1.9 1.10 3.0.2"
	)
	tests := []struct {
		purlType  string
		isJVM     bool
		ascending string
	}{
		{purlType: "deb", ascending: "0:1.0~rc1-1 0:1.0-1 0:1.0-1+deb12u1 0:1.0-10 0:1.0a-1 0:10.0-1 1:0.9-1"},
		{purlType: "rpm", ascending: "0:1.0~rc1-1 0:1.0-1.el9 0:1.0-10.el9 0:1.0a-1 0:1.10-1 1:0.9-1"},
		{purlType: "alpm", ascending: "0:1.0a-1 0:1.0rc1-1 0:1.0-1 0:1.0-2 0:1.0.1-1 1:0.9-1"},
		{purlType: "apk", ascending: "1.2.3_rc1-r0 1.2.3-r0 1.2.3-r10 1.2.3_p1-r0 1.10-r0"},
		{purlType: "ebuild", ascending: "1.2_beta1-r0 1.2-r1 1.2-r10 1.2_p1-r0 1.10-r0"},
		{purlType: "bitnami", ascending: "1.2.3-0 1.2.3-2 1.2.3-10 1.10.0-0"},
		{purlType: "luarocks", ascending: "1.2-1 1.2-10 1.10-1"},
		{purlType: "brew", ascending: "1.2_1 1.2_10 1.10_1"},
		{purlType: "pypi", ascending: "1.0.dev1 1.0a1 1.0rc1 1.0 1.0.post1 1.10 1!0.1"},
		{purlType: "conda", ascending: "1.0.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.1.1k 1.10"},
		{purlType: "maven", ascending: "2.0-beta9 2.0-rc1 2.0-SNAPSHOT 2.0 2.0-sp1 2.9.1 2.17.0 2.17.1"},
		{
			purlType:  "golang",
			ascending: "v0.1.0 v0.1.1-0.20200101000000-abcdef123456 v0.1.1 go1.22rc2 go1.22.1 1.23 v2.0.0+incompatible",
		},
		{purlType: "gem", ascending: "1.0.0.a 1.0.0.beta.2 1.0.0.rc1 1.0.0 1.0.0.1 1.10.0"},
		{
			purlType:  "composer",
			ascending: "2.4.4-dev 2.4.4-alpha1 2.4.4-beta2 2.4.4-RC1 2.4.4 2.4.4-p9 2.4.4-p10 v2.4.7 2.4.7-patch1 2.10.0",
		},
		{purlType: "pear", ascending: "1.0.0a1 1.0.0RC1 1.0.0 1.10.0"},
		{purlType: "cpan", ascending: "1.001 1.02 1.10 1.11_01 1.9 v2.0.1"},
		{purlType: "cran", ascending: "1.2 1.2-3 1.2.4 1.2-10 1.10"},
		{purlType: "opam", ascending: "1.0~beta 1.0 1.0.1 1.10"},
		{purlType: "nuget", ascending: "1.0.0-Alpha 1.0.0-beta 1.0.0 1.0.0.1 1.10.0"},
		{
			purlType:  "generic",
			isJVM:     true,
			ascending: "1.7.0_80 8u91 1.8.0_341 8.0.352 8u361 11.0.2 17-ea 17 17.0.9 17.0.10",
		},
		{purlType: "npm", ascending: semantic},
		{purlType: "cargo", ascending: semantic},
		{purlType: "hex", ascending: semantic},
		{purlType: "pub", ascending: semantic},
		{purlType: "swift", ascending: semantic},
		{purlType: "cocoapods", ascending: semantic},
		{purlType: "terraform", ascending: semantic},
		{purlType: "generic", ascending: loose},
		{purlType: "", ascending: loose},
		{purlType: "nix", ascending: loose},
		{purlType: "conan", ascending: loose},
		{purlType: "otp", ascending: loose},
		{purlType: "hackage", ascending: loose},
		{purlType: "swiplpack", ascending: loose},
		{purlType: "wordpress-plugin", ascending: loose},
	}
	for _, tt := range tests {
		t.Run(tt.purlType, func(t *testing.T) {
			scheme := SchemeOf(tt.purlType, tt.isJVM)
			ascending := strings.Fields(tt.ascending)
			for i, version := range ascending {
				for j, bound := range ascending {
					expectOrder(t, scheme, version, bound, i-j)
				}
			}
		})
	}
}

// expectOrder checks every operator. order is negative if the version is older than the bound, and positive if newer.
func expectOrder(t *testing.T, scheme Scheme, version, bound string, order int) {
	t.Helper()
	tests := []struct {
		operator string
		inRange  bool
	}{
		{operator: "<", inRange: order < 0},
		{operator: "<=", inRange: order <= 0},
		{operator: "=", inRange: order == 0},
		{operator: "!=", inRange: order != 0},
		{operator: ">=", inRange: order >= 0},
		{operator: ">", inRange: order > 0},
	}
	for _, tt := range tests {
		got := testenv.Must(Parse(tt.operator+bound))(t).Match(scheme, version)
		// 1.1.1 is a possible match for "=1.1", because it only adds detail to the bound.
		addsDetail := got == Possible && strings.HasSuffix(tt.operator, "=") && strings.HasPrefix(version, bound)

		if tt.inRange && got < Upstream {
			t.Errorf("%s %s %s has the fit %d, want a match", version, tt.operator, bound, got)
		}
		if !tt.inRange && got != Outside && !addsDetail {
			t.Errorf("%s %s %s has the fit %d, want no match", version, tt.operator, bound, got)
		}
	}
}
