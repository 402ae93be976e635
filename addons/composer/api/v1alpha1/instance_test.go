package v1alpha1

import "testing"

func TestAChartVersionBecomesAValidCRDVersionName(t *testing.T) {
	for _, tc := range []struct{ chartVersion, want string }{
		{chartVersion: "1.2.3", want: "v1-2-3"},
		{chartVersion: " v1.2.3 ", want: "v1-2-3"},
		{chartVersion: "3.0.0-RC.1+b_7", want: "v3-0-0-rc-1-b-7"},
		{chartVersion: "v1-2-3", want: "v1-2-3"},
	} {
		if got := APIVersionOf(tc.chartVersion); got != tc.want {
			t.Errorf("APIVersionOf(%q) = %q, want %q", tc.chartVersion, got, tc.want)
		}
	}
}
