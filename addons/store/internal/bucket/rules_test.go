package bucket

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

func TestALifecycleRuleThatGarageWouldNotRunAsWrittenIsRejected(t *testing.T) {
	for spec, want := range map[string]string{
		"expirationDays: 1":                                         "",
		"abortIncompleteMultipartUploadDays: 1":                     "",
		"expirationDate: '2030-01-01T01:00:00+01:00'":               "",
		"filter: {prefix: a}":                                       "does nothing",
		"expirationDate: '2030-01-01T00:00:00+01:00'":               "midnight",
		"expirationDays: 1, expirationDate: '2030-01-01T00:00:00Z'": "both",
		"expirationDays: 1, filter: {prefix: 'logs '}":              "white space",

		"expirationDays: 1, filter: {objectSizeGreaterThan: 5, objectSizeLessThan: 5}": "matches no object",
	} {
		var r v1beta1.LifecycleRule
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &r); err != nil {
			t.Fatal(err)
		}
		if got := ruleProblem(r); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("the problem of {%s} is %q, want %q", spec, got, want)
		}
	}
}
