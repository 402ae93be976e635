package v1beta1

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAMalformedSpecDoesNotFailTheList(t *testing.T) {
	var list GarageKeyList
	err := json.Unmarshal([]byte(`{"items": [
		{"spec": {"clusterRef": {"name": "a"}, "bucketPermissions": [{"bucketRef": "not an object"}]}},
		{"spec": {"clusterRef": {"name": "b"}}}]}`), &list)
	if err != nil {
		t.Fatal(err)
	}

	malformed := list.Items[0].Spec
	if !strings.Contains(malformed.Problem, "bucketRef") {
		t.Errorf("the problem %q does not name the malformed field", malformed.Problem)
	}
	if malformed.ClusterRef.Name != "a" {
		t.Errorf("the well-formed clusterRef was decoded as %+v", malformed.ClusterRef)
	}
	if problem := list.Items[1].Spec.Problem; problem != "" {
		t.Errorf("the valid spec has the problem %q", problem)
	}
}
