package grant

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
)

func TestAGrantAllowsOnlyWhatItCovers(t *testing.T) {
	key := &v1beta1.GarageKey{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "app"}}
	to := func(kind, namespace string) Reference {
		return FromKey(key, kind, v1beta1.Ref{Namespace: namespace, Name: "target"})
	}
	toCluster := to(v1beta1.KindCluster, "storage")

	tests := []struct {
		name      string
		targets   []v1beta1.GrantTo
		problem   string
		reference Reference
		allowed   bool
	}{
		{name: "one namespace needs no grant", reference: to(v1beta1.KindKey, "tenant"), allowed: true},
		{name: "clusters are covered by default", reference: toCluster, allowed: true},
		{name: "buckets are covered by default", reference: to(v1beta1.KindBucket, "storage"), allowed: true},
		{name: "keys are not covered by default", reference: to(v1beta1.KindKey, "storage")},
		{name: "other namespaces are not covered", reference: to(v1beta1.KindCluster, "other")},
		{name: "a grant with unknown fields allows nothing", problem: "unknown field", reference: toCluster},
		{name: "an unmanaged bucket is not covered by default", reference: toUnmanagedBucket(toCluster, "id")},
		{
			name:      "an unmanaged bucket is covered by its ID",
			targets:   []v1beta1.GrantTo{{Kind: v1beta1.KindBucket, Name: "id"}},
			reference: toUnmanagedBucket(toCluster, "id"),
			allowed:   true,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			snapshot := Snapshot{Grants: []v1beta1.GarageReferenceGrant{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "storage"},
				Spec: v1beta1.GarageReferenceGrantSpec{
					From:    []v1beta1.GrantFrom{{Kind: v1beta1.KindKey, Namespace: "tenant"}},
					To:      test.targets,
					Problem: test.problem,
				},
			}}}

			err := snapshot.Authorize(test.reference)
			if test.allowed && err != nil {
				t.Errorf("the reference was rejected: %v", err)
			}
			if !test.allowed && reasons.Of(err) != reasons.ReferenceNotGranted {
				t.Errorf("got %v, want the reason ReferenceNotGranted", err)
			}
		})
	}
}
