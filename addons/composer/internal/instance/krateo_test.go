package instance

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
)

func TestTheLikeliestOfKrateosReleaseNamesComesFirst(t *testing.T) {
	instance := &metav1.ObjectMeta{
		Name:   "shop",
		UID:    "0123abcd-0000-0000-0000-000000000000",
		Labels: map[string]string{krateoReleaseLabel: "custom"},
	}
	existing := sets.New("other", "shop-longer-name", "shop-22222222", "shop", "shop-4567vwxz", "custom")

	want := []string{"custom", "shop-4567vwxz", "shop", "shop-22222222"}
	if diff := cmp.Diff(want, krateoReleaseNames(instance, existing)); diff != "" {
		t.Errorf("unexpected names (-want +got):\n%s", diff)
	}
}

func TestOnlyARevisionLabeledForTheInstanceIsAdopted(t *testing.T) {
	const unlabeled = "---\n{apiVersion: v1, kind: ConfigMap}\n"
	labeled := func(resource, namespace, name string) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {labels: {%s: %s, %s: %s, %s: %s}}\n",
			krateoResourceLabel, resource, krateoNamespaceLabel, namespace, krateoNameLabel, name)
	}
	ours := labeled("apps", "team", "shop")

	for _, tc := range []struct {
		name, manifest, instanceID string
		want                       bool
	}{
		{name: "labeled for the instance", manifest: ours, want: true},
		{name: "with an unlabeled object", manifest: unlabeled + ours, want: true},
		{name: "empty"},
		{name: "malformed", manifest: ours + "---\n{"},
		{name: "unlabeled", manifest: unlabeled},
		{name: "another kind", manifest: labeled("databases", "team", "shop")},
		{name: "another namespace", manifest: labeled("apps", "other", "shop")},
		{name: "another name", manifest: labeled("apps", "team", "other")},
		{name: "with another instance's object", manifest: ours + labeled("apps", "team", "other")},
		{name: "created by the composer for another instance", manifest: ours, instanceID: "other"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			revision := &release.Revision{
				Manifest: tc.manifest,
				Labels:   map[string]string{v1alpha1.InstanceLabel: tc.instanceID},
			}
			if got := isKrateoRevisionOf(revision, Key{Resource: "apps", Namespace: "team", Name: "shop"}); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
