package versions

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestEveryRangeNotationIsUnderstood(t *testing.T) {
	const version = "2.14.1"
	tests := []struct {
		text string
		want Fit
	}{
		{text: "", want: Exact},
		{text: "*", want: Exact},
		{text: ">=2.0, <2.17.1", want: Exact},
		{text: ">= 2.0 < 2.14", want: Outside},
		{text: "<2 || ==2.14.1", want: Exact},
		{text: "2.14.10", want: Outside},
		{text: "2.14", want: Possible},
		{text: "2.1", want: Outside},
		{text: "2.x", want: Exact},
		{text: "2.14.*", want: Exact},
		{text: "2.13.X", want: Outside},
		{text: "[2.0,2.15)", want: Exact},
		{text: "(,2.14.1)", want: Outside},
		{text: "[1.0,1.2],[2.14.1,)", want: Exact},
		{text: "2.0-beta9 - 2.14.1", want: Exact},
		{text: "2.0 through 2.14.0", want: Outside},
		{text: "2.0–2.15", want: Exact},
		{text: ">=2 and <3", want: Exact},
		{text: "1.0 or 2.14.1", want: Exact},
		{text: ">=2.0-beta9, <2.0", want: Outside},
	}
	for _, tt := range tests {
		got := testenv.Must(Parse(tt.text))(t).Match(SchemeOf("maven", false), version)
		if got != tt.want {
			t.Errorf("%s in %q has the fit %d, want %d", version, tt.text, got, tt.want)
		}
	}
}

func TestMistakenRangeIsRejectedWithTheCorrectForm(t *testing.T) {
	tests := []struct {
		text     string
		wantHint string
	}{
		{text: "<", wantHint: "as in"},
		{text: "^1.2", wantHint: "as in"},
		{text: "~1.2", wantHint: "as in"},
		{text: "<1.x", wantHint: "as in"},
		{text: "<1 ||", wantHint: "as in"},
		{text: "latest", wantHint: "as in"},
		{text: "<<1", wantHint: "as in"},
		{text: "=>1", wantHint: "as in"},
		{text: "2.0+", wantHint: "as in"},
		{text: "2.0..2.5", wantHint: "as in"},
		{text: "1.0, 2.0", wantHint: "1.2 || 1.3"},
		{text: "<0.2.4, >=1.0.0", wantHint: "'<0.2.4 || >=1.0.0'"},
		{text: ">=2.17, <2.3", wantHint: "||"},
		{text: ">1, <1.0", wantHint: "||"},
		{text: ">=2.0, <2.3.1, >=2.4, <2.12.2", wantHint: "||"},
		{text: "[2,1]", wantHint: "||"},
		{text: ">=8u361, <1.8.0_352", wantHint: "||"},
		{text: "2.0-2.19.0", wantHint: "'>=2.0, <=2.19.0'"},
		{text: "2.0-beta9-2.14.1", wantHint: "'>=2.0-beta9, <=2.14.1'"},
	}
	for _, tt := range tests {
		parsed, err := Parse(tt.text)
		if err == nil {
			err = parsed.Ambiguous()
		}
		if err == nil || !strings.Contains(err.Error(), tt.wantHint) {
			t.Errorf("%q: got %v, want an error with %q", tt.text, err, tt.wantHint)
		}
	}
}

func TestUnusualButValidRangeIsAccepted(t *testing.T) {
	ranges := []string{"5.6.0-0.2", "=1.0-1.1", ">=9, <1:9.8", ">=1, <=1.0", ">=8, <1.8.0_361", ">=1.0, <1.0-2"}
	for _, text := range ranges {
		if err := testenv.Must(Parse(text))(t).Ambiguous(); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
