package versions

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

type fitCase struct {
	purlType, version string
	// text is the range, as an advisory would write it.
	text string
	want Fit
}

func (c fitCase) run(t *testing.T, isJVM bool) {
	t.Helper()
	got := testenv.Must(Parse(c.text))(t).Match(SchemeOf(c.purlType, isJVM), c.version)
	if got != c.want {
		t.Errorf("%s version %q in %q has the fit %d, want %d", c.purlType, c.version, c.text, got, c.want)
	}
}

func TestDistributionVersionMatchesAnUpstreamRange(t *testing.T) {
	tests := []fitCase{
		{purlType: "deb", version: "5.6.0-0.2", text: "5.6.0 || 5.6.1", want: Upstream},
		{purlType: "deb", version: "1:1.2.13.dfsg-1", text: "<=1.2.13", want: Upstream},
		{purlType: "deb", version: "1:1.2.13+dfsg-1", text: "1.2.13", want: Upstream},
		{purlType: "deb", version: "1:9.2p1-2", text: ">=8.5p1, <9.8p1", want: Upstream},
		{purlType: "deb", version: "1:9.2p1-3", text: "<1:9.2p1-3", want: Outside},
		{purlType: "deb", version: "5.6.0-2", text: "<5.6.0-2", want: Outside},
		{purlType: "deb", version: "1:9.9-1", text: "<9.8", want: Outside},
		{purlType: "deb", version: "1:1.2-1", text: ">=2", want: Outside},
		{purlType: "deb", version: "5.6.0-1", text: ">5.6.0", want: Outside},
		{purlType: "deb", version: "2.36-9", text: "<3", want: Exact},
		{purlType: "deb", version: "5.6.1+really5.4.5-1", text: "5.6.1", want: Possible},
		{purlType: "deb", version: "5.6.1+really5.4.5-1", text: ">=5.6.0", want: Outside},
		{purlType: "deb", version: "5.6.1+really5.4.5-1", text: "5.4.5", want: Upstream},
		{purlType: "deb", version: "2.0-1", text: ">=2.0-beta9", want: Upstream},
		{purlType: "deb", version: "2.0~beta1-1", text: "<2.0-beta9", want: Exact},
		{purlType: "deb", version: "1.2.0-1", text: "1.2", want: Upstream},
		{purlType: "deb", version: "1:1.2-1", text: "1:1.2", want: Upstream},
		{purlType: "deb", version: "1.1.1n-0+deb11u5", text: "1.1.1", want: Possible},
		{purlType: "deb", version: "1.1.1n-0+deb11u5", text: "<1.1.1o", want: Exact},
		{purlType: "deb", version: "20230311+deb12u1", text: "20230311", want: Upstream},
		{purlType: "rpm", version: "1:3.0.7-20.el9", text: "<3.0.7-27.el9", want: Upstream},
		{purlType: "rpm", version: "1:3.0.7-27.el9", text: "3.0.7-27", want: Possible},
		{purlType: "apk", version: "8.4.0-r1", text: "<=8.4.0", want: Upstream},
		{purlType: "apk", version: "9.3_p2-r0", text: "9.3p2", want: Upstream},
		{purlType: "bitnami", version: "7.2.4-3", text: "7.2.4", want: Upstream},
	}
	for _, tt := range tests {
		tt.run(t, false)
	}
}

func TestJavaRuntimeVersionMatchesInEveryNotation(t *testing.T) {
	tests := []fitCase{
		{purlType: "generic", version: "17.0.9+9", text: "17.0.9", want: Exact},
		{purlType: "generic", version: "17.0.9+9", text: "<=17.0.9", want: Exact},
		{purlType: "generic", version: "17.0.9+9", text: "<17.0.9+10", want: Exact},
		{purlType: "generic", version: "1.8.0_352-b08", text: ">=8, <8.0.361", want: Exact},
		{purlType: "generic", version: "1.8.0_352-b08", text: "<8u341", want: Outside},
		{purlType: "generic", version: "1.8.0_352-b08", text: "8u352", want: Exact},
		{purlType: "generic", version: "1.8.0_352-b08", text: "8", want: Possible},
		{purlType: "generic", version: "1.8.0_352-b08", text: "1.8", want: Possible},
		{purlType: "generic", version: "21.0.1+12-LTS", text: "21.0.1", want: Exact},
		{purlType: "deb", version: "17.0.9+9-1~deb12u1", text: "17.0.9", want: Upstream},
		{purlType: "deb", version: "8u352-ga-1~22.04", text: "<1.8.0_361", want: Upstream},
		{purlType: "rpm", version: "1:1.8.0.352.b08-2.el8", text: "8u352", want: Upstream},
		{purlType: "apk", version: "8.352.08-r0", text: "<8u341", want: Outside},
		{purlType: "rpm", version: "1:17.0.9.0.9-2.el9", text: "<=17.0.9", want: Upstream},
	}
	for _, tt := range tests {
		tt.run(t, true)
	}
}

func TestLibraryVersionMatchesDespiteSuffixesAndPlaceholders(t *testing.T) {
	const pseudoVersion = "v0.0.0-20250101000000-abcdefabcdef"
	tests := []fitCase{
		{purlType: "composer", version: "2.4.7", text: "<2.4.7-p1", want: Exact},
		{purlType: "composer", version: "2.4.4-p9", text: "<2.4.4-p10", want: Exact},
		{purlType: "composer", version: "2.4.7-p1", text: "<=2.4.7", want: Outside},
		{purlType: "composer", version: "dev-main", text: "<1", want: Possible},
		{purlType: "composer", version: "2.x-dev", text: "<1", want: Possible},
		{purlType: "composer", version: "1.0.0+no-version-set", text: ">2", want: Possible},
		{purlType: "golang", version: pseudoVersion + "+dirty", text: ">=1.2, <1.3", want: Possible},
		{purlType: "golang", version: pseudoVersion + "+dirty", text: "<1.3", want: Possible},
		{purlType: "golang", version: pseudoVersion, text: "1.2.3", want: Possible},
		{purlType: "golang", version: pseudoVersion, text: "<0.0.0-20240101000000-abcdefabcdef", want: Outside},
		{purlType: "golang", version: "(devel)", text: "<1", want: Possible},
		{purlType: "golang", version: "go1.22.1 X:boringcrypto", text: "1.22.1", want: Exact},
		{purlType: "golang", version: "v2.1.0+incompatible", text: "2.1.0", want: Exact},
		{purlType: "maven", version: "UNKNOWN", text: "<2", want: Possible},
		{purlType: "npm", version: "", text: "1.0.0", want: Possible},
		{purlType: "npm", version: "0.0.0-development", text: ">1", want: Possible},
		{purlType: "maven", version: "9.0.0.M1", text: "9.x", want: Upstream},
		{purlType: "npm", version: "15.0.0-canary.5", text: "15.x", want: Upstream},
		{purlType: "pypi", version: "4.2rc1", text: "4.2.x", want: Upstream},
		{purlType: "maven", version: "2.9.10.8", text: "<=2.9.10", want: Possible},
		{purlType: "maven", version: "31.1-jre", text: "<=31.1", want: Possible},
		{purlType: "maven", version: "4.3.30.RELEASE", text: "4.3.30", want: Exact},
		{purlType: "maven", version: "2.0.0", text: "2", want: Exact},
		{purlType: "npm", version: "1.0.0-rc1", text: "1.0.0", want: Outside},
		{purlType: "npm", version: "4.17.20", text: "4.17.2", want: Outside},
		{purlType: "npm", version: "4.17.20", text: "<=4.17", want: Possible},
		{purlType: "pypi", version: "2.1.0+cpu", text: "<=2.1.0", want: Upstream},
		{purlType: "pypi", version: "2.1.0+cpu", text: "2.1.0+gpu", want: Outside},
		{purlType: "pypi", version: "2.1", text: "2.1.0", want: Exact},
		{purlType: "gem", version: "1.13.0-x86_64-linux", text: ">=1.13.0", want: Upstream},
		{purlType: "generic", version: "1.28.3+k3s1", text: "1.28.3", want: Upstream},
	}
	for _, tt := range tests {
		tt.run(t, false)
	}
}
