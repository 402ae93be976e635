package definition

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

func chartVersions(list string) []v1alpha1.ChartVersion {
	var versions []v1alpha1.ChartVersion
	for version := range strings.FieldsSeq(list) {
		versions = append(versions, v1alpha1.ChartVersion{Chart: v1alpha1.Chart{Version: version}, Digest: "original"})
	}
	return versions
}

func TestRecentAndUsedVersionsStayServed(t *testing.T) {
	const eleven = "1 2 3 4 5 6 7 8 9 10 11"

	for _, tc := range []struct{ name, served, current, inUse, want string }{
		{name: "the first version", current: "1", want: "1"},
		{name: "a new version goes last", served: "1 2", current: "3", want: "1 2 3"},
		{name: "a rollback moves a version to the end", served: "1 2 3", current: "2", want: "1 3 2"},
		{name: "only ten unused versions stay", served: eleven, current: "12", want: "3 4 5 6 7 8 9 10 11 12"},
		{name: "an old version in use stays", served: eleven, current: "12", inUse: "1", want: "1 3 4 5 6 7 8 9 10 11 12"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := &definition{Status: v1alpha1.DefinitionStatus{Versions: chartVersions(tc.served)}}

			got, err := versionsToServe(d, chartVersions(tc.current)[0], sets.New(tc.inUse))
			composertest.CheckReason(t, err, "")
			if diff := cmp.Diff(chartVersions(tc.want), got); diff != "" {
				t.Errorf("unexpected versions (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAVersionCannotChangeWhileInstancesArePinnedToIt(t *testing.T) {
	for _, tc := range []struct {
		name       string
		policy     v1alpha1.UpgradePolicy
		inUse      string
		digest     string
		wantReason reasons.Reason
	}{
		{name: "Manual", policy: v1alpha1.UpgradeManual, inUse: "1", digest: "new", wantReason: reasons.InvalidChart},
		{name: "Paused", policy: v1alpha1.UpgradePaused, inUse: "1", digest: "new", wantReason: reasons.InvalidChart},
		{name: "Automatic", policy: v1alpha1.UpgradeAutomatic, inUse: "1", digest: "new"},
		{name: "no instance runs it", policy: v1alpha1.UpgradePaused, digest: "new"},
		{name: "the content is the same", policy: v1alpha1.UpgradePaused, inUse: "1", digest: "original"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := &definition{
				Spec:   v1alpha1.DefinitionSpec{UpgradePolicy: tc.policy},
				Status: v1alpha1.DefinitionStatus{Versions: chartVersions("1")},
			}
			current := v1alpha1.ChartVersion{Chart: v1alpha1.Chart{Version: "1"}, Digest: tc.digest}

			_, err := versionsToServe(d, current, sets.New(tc.inUse))
			composertest.CheckReason(t, err, tc.wantReason)
		})
	}
}
