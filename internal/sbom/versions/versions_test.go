package versions

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func fit(t *testing.T, kind, version, text string) Fit {
	t.Helper()
	kind, jvm := strings.CutSuffix(kind, "+jvm")
	return testenv.Must(Parse(text))(t).Match(SchemeOf(kind, jvm), version)
}

func TestEachEcosystemHasItsOwnOrder(t *testing.T) {
	const semantic, loose = "1.0.0-alpha 1.0.0-alpha.2 1.0.0-alpha.10 1.0.0 1.9.0 1.10.0", "1.1rc1 1.1 1.1.1 1.1.1k 1.1.1w 1.9 1.10 3.0.2"
	for kind, ascending := range map[string]string{
		"deb":         "0:1.0~rc1-1 0:1.0-1 0:1.0-1+deb12u1 0:1.0-10 0:1.0a-1 0:10.0-1 1:0.9-1",
		"rpm":         "0:1.0~rc1-1 0:1.0-1.el9 0:1.0-10.el9 0:1.0a-1 0:1.10-1 1:0.9-1",
		"alpm":        "0:1.0a-1 0:1.0rc1-1 0:1.0-1 0:1.0-2 0:1.0.1-1 1:0.9-1",
		"apk":         "1.2.3_rc1-r0 1.2.3-r0 1.2.3-r10 1.2.3_p1-r0 1.10-r0",
		"ebuild":      "1.2_beta1-r0 1.2-r1 1.2-r10 1.2_p1-r0 1.10-r0",
		"bitnami":     "1.2.3-0 1.2.3-2 1.2.3-10 1.10.0-0",
		"luarocks":    "1.2-1 1.2-10 1.10-1",
		"brew":        "1.2_1 1.2_10 1.10_1",
		"pypi":        "1.0.dev1 1.0a1 1.0rc1 1.0 1.0.post1 1.10 1!0.1",
		"conda":       "1.0.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.1.1k 1.10",
		"maven":       "2.0-beta9 2.0-rc1 2.0-SNAPSHOT 2.0 2.0-sp1 2.9.1 2.17.0 2.17.1",
		"golang":      "v0.1.0 v0.1.1-0.20200101000000-abcdef123456 v0.1.1 go1.22rc2 go1.22.1 1.23 v2.0.0+incompatible",
		"gem":         "1.0.0.a 1.0.0.beta.2 1.0.0.rc1 1.0.0 1.0.0.1 1.10.0",
		"composer":    "2.4.4-dev 2.4.4-alpha1 2.4.4-beta2 2.4.4-RC1 2.4.4 2.4.4-p9 2.4.4-p10 v2.4.7 2.4.7-patch1 2.10.0",
		"pear":        "1.0.0a1 1.0.0RC1 1.0.0 1.10.0",
		"cpan":        "1.001 1.02 1.10 1.11_01 1.9 v2.0.1",
		"cran":        "1.2 1.2-3 1.2.4 1.2-10 1.10",
		"opam":        "1.0~beta 1.0 1.0.1 1.10",
		"nuget":       "1.0.0-Alpha 1.0.0-beta 1.0.0 1.0.0.1 1.10.0",
		"generic+jvm": "1.7.0_80 8u91 1.8.0_341 8.0.352 8u361 11.0.2 17-ea 17 17.0.9 17.0.10",

		"npm": semantic, "cargo": semantic, "hex": semantic, "pub": semantic, "swift": semantic, "cocoapods": semantic, "terraform": semantic,
		"generic": loose, "": loose, "nix": loose, "conan": loose, "otp": loose, "hackage": loose, "swiplpack": loose, "wordpress-plugin": loose,
	} {
		all := strings.Fields(ascending)
		for i, version := range all {
			for j, bound := range all {
				for operator, want := range map[string]bool{"<": i < j, "<=": i <= j, "=": i == j, "!=": i != j, ">=": i >= j, ">": i > j} {
					got := fit(t, kind, version, operator+bound)
					refined := got == Possible && strings.HasSuffix(operator, "=") && strings.HasPrefix(version, bound)
					if want && got < Upstream || !want && got != Outside && !refined {
						t.Errorf("%s: %s %s %s is %d", kind, version, operator, bound, got)
					}
				}
			}
		}
	}
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]Fit{
		"": Exact, "*": Exact, ">=2.0, <2.17.1": Exact, ">= 2.0 < 2.14": Outside, "<2 || ==2.14.1": Exact, "2.14.10": Outside, "2.14": Possible, "2.1": Outside,
		"2.x": Exact, "2.14.*": Exact, "2.13.X": Outside, "[2.0,2.15)": Exact, "(,2.14.1)": Outside, "[1.0,1.2],[2.14.1,)": Exact,
		"2.0-beta9 - 2.14.1": Exact, "2.0 through 2.14.0": Outside, "2.0–2.15": Exact, ">=2 and <3": Exact, "1.0 or 2.14.1": Exact, ">=2.0-beta9, <2.0": Outside,
	} {
		if got := fit(t, "maven", "2.14.1", text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestARangeThatCannotBeMeantIsAnErrorThatShowsTheRightForm(t *testing.T) {
	for text, want := range map[string]string{
		"<": "as in", "^1.2": "as in", "~1.2": "as in", "<1.x": "as in", "<1 ||": "as in", "latest": "as in", "<<1": "as in", "=>1": "as in", "2.0+": "as in", "2.0..2.5": "as in",
		"1.0, 2.0": "1.2 || 1.3", "<0.2.4, >=1.0.0": "'<0.2.4 || >=1.0.0'", ">=2.17, <2.3": "||", ">1, <1.0": "||", ">=2.0, <2.3.1, >=2.4, <2.12.2": "||", "[2,1]": "||",
		">=8u361, <1.8.0_352": "||", "2.0-2.19.0": "'>=2.0, <=2.19.0'", "2.0-beta9-2.14.1": "'>=2.0-beta9, <=2.14.1'",
	} {
		r, err := Parse(text)
		if err == nil {
			err = r.Ambiguous()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	for _, text := range []string{"5.6.0-0.2", "=1.0-1.1", ">=9, <1:9.8", ">=1, <=1.0", ">=8, <1.8.0_361", ">=1.0, <1.0-2"} {
		if err := testenv.Must(Parse(text))(t).Ambiguous(); err != nil {
			t.Error(err)
		}
	}
}

func TestVersionsAsAdvisoriesWriteThem(t *testing.T) {
	const commit = "v0.0.0-20250101000000-abcdefabcdef"
	for _, c := range []struct {
		kind, version, text string
		want                Fit
	}{
		{"deb", "5.6.0-0.2", "5.6.0 || 5.6.1", Upstream}, {"deb", "1:1.2.13.dfsg-1", "<=1.2.13", Upstream}, {"deb", "1:1.2.13+dfsg-1", "1.2.13", Upstream},
		{"deb", "1:9.2p1-2", ">=8.5p1, <9.8p1", Upstream}, {"deb", "1:9.2p1-3", "<1:9.2p1-3", Outside}, {"deb", "5.6.0-2", "<5.6.0-2", Outside},
		{"deb", "1:9.9-1", "<9.8", Outside}, {"deb", "1:1.2-1", ">=2", Outside}, {"deb", "5.6.0-1", ">5.6.0", Outside}, {"deb", "2.36-9", "<3", Exact},
		{"deb", "5.6.1+really5.4.5-1", "5.6.1", Possible}, {"deb", "5.6.1+really5.4.5-1", ">=5.6.0", Outside}, {"deb", "5.6.1+really5.4.5-1", "5.4.5", Upstream},
		{"deb", "2.0-1", ">=2.0-beta9", Upstream}, {"deb", "2.0~beta1-1", "<2.0-beta9", Exact}, {"deb", "1.2.0-1", "1.2", Upstream}, {"deb", "1:1.2-1", "1:1.2", Upstream},
		{"deb", "1.1.1n-0+deb11u5", "1.1.1", Possible}, {"deb", "1.1.1n-0+deb11u5", "<1.1.1o", Exact}, {"deb", "20230311+deb12u1", "20230311", Upstream},
		{"rpm", "1:3.0.7-20.el9", "<3.0.7-27.el9", Upstream}, {"rpm", "1:3.0.7-27.el9", "3.0.7-27", Possible},
		{"apk", "8.4.0-r1", "<=8.4.0", Upstream}, {"apk", "9.3_p2-r0", "9.3p2", Upstream}, {"bitnami", "7.2.4-3", "7.2.4", Upstream},

		{"generic+jvm", "17.0.9+9", "17.0.9", Exact}, {"generic+jvm", "17.0.9+9", "<=17.0.9", Exact}, {"generic+jvm", "17.0.9+9", "<17.0.9+10", Exact},
		{"generic+jvm", "1.8.0_352-b08", ">=8, <8.0.361", Exact}, {"generic+jvm", "1.8.0_352-b08", "<8u341", Outside}, {"generic+jvm", "1.8.0_352-b08", "8u352", Exact},
		{"generic+jvm", "1.8.0_352-b08", "8", Possible}, {"generic+jvm", "1.8.0_352-b08", "1.8", Possible}, {"generic+jvm", "21.0.1+12-LTS", "21.0.1", Exact},
		{"deb+jvm", "17.0.9+9-1~deb12u1", "17.0.9", Upstream}, {"deb+jvm", "8u352-ga-1~22.04", "<1.8.0_361", Upstream},
		{"rpm+jvm", "1:1.8.0.352.b08-2.el8", "8u352", Upstream}, {"apk+jvm", "8.352.08-r0", "<8u341", Outside}, {"rpm+jvm", "1:17.0.9.0.9-2.el9", "<=17.0.9", Upstream},

		{"composer", "2.4.7", "<2.4.7-p1", Exact}, {"composer", "2.4.4-p9", "<2.4.4-p10", Exact}, {"composer", "2.4.7-p1", "<=2.4.7", Outside},
		{"composer", "dev-main", "<1", Possible}, {"composer", "2.x-dev", "<1", Possible}, {"composer", "1.0.0+no-version-set", ">2", Possible},
		{"golang", commit + "+dirty", ">=1.2, <1.3", Possible}, {"golang", commit + "+dirty", "<1.3", Possible}, {"golang", commit, "1.2.3", Possible},
		{"golang", commit, "<0.0.0-20240101000000-abcdefabcdef", Outside}, {"golang", "(devel)", "<1", Possible}, {"golang", "go1.22.1 X:boringcrypto", "1.22.1", Exact},
		{"golang", "v2.1.0+incompatible", "2.1.0", Exact}, {"maven", "UNKNOWN", "<2", Possible}, {"npm", "", "1.0.0", Possible}, {"npm", "0.0.0-development", ">1", Possible},
		{"maven", "9.0.0.M1", "9.x", Upstream}, {"npm", "15.0.0-canary.5", "15.x", Upstream}, {"pypi", "4.2rc1", "4.2.x", Upstream}, {"maven", "2.9.10.8", "<=2.9.10", Possible},
		{"maven", "31.1-jre", "<=31.1", Possible}, {"maven", "4.3.30.RELEASE", "4.3.30", Exact}, {"maven", "2.0.0", "2", Exact},
		{"npm", "1.0.0-rc1", "1.0.0", Outside}, {"npm", "4.17.20", "4.17.2", Outside}, {"npm", "4.17.20", "<=4.17", Possible},
		{"pypi", "2.1.0+cpu", "<=2.1.0", Upstream}, {"pypi", "2.1.0+cpu", "2.1.0+gpu", Outside}, {"pypi", "2.1", "2.1.0", Exact},
		{"gem", "1.13.0-x86_64-linux", ">=1.13.0", Upstream}, {"generic", "1.28.3+k3s1", "1.28.3", Upstream},
	} {
		if got := fit(t, c.kind, c.version, c.text); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
