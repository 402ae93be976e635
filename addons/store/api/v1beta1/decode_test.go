package v1beta1

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOneObjectInAnOldShapeDoesNotBreakTheList(t *testing.T) {
	var list GarageKeyList
	err := json.Unmarshal([]byte(`{"items": [
		{"spec": {"clusterRef": {"name": "a"}, "bucketPermissions": [{"bucketRef": "old"}]}},
		{"spec": {"clusterRef": {"name": "b"}}}]}`), &list)
	if err != nil {
		t.Fatal(err)
	}
	if old, good := list.Items[0].Spec, list.Items[1].Spec; !strings.Contains(old.Problem, "bucketRef") || old.ClusterRef.Name != "a" || good.Problem != "" {
		t.Errorf("got %+v and %+v", old, good)
	}
}
