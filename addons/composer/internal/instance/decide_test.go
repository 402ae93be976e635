package instance

import (
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/composertest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newRevision(status common.Status, manifest string) *release.Revision {
	return &release.Revision{Info: &releasev1.Info{Status: status}, Manifest: manifest}
}

func TestARevisionIsCreatedOnlyWhenOneIsNeededAndDue(t *testing.T) {
	deployed := newRevision(common.StatusDeployed, "original")
	recorded := v1alpha1.InstanceStatus{Digest: release.Digest(deployed), InputsDigest: "same"}
	recentFailure := failure{operation: "new", retryAt: now.Add(time.Second)}

	// afterInstall returns the state of an instance whose status records the revision deployed.
	afterInstall := func(last *release.Revision, inputsDigest string, lastFailure failure) releaseState {
		return releaseState{
			status:       recorded,
			lastRevision: last,
			installed:    last != nil,
			inputsDigest: inputsDigest,
			lastFailure:  lastFailure,
		}
	}

	for _, tc := range []struct {
		name  string
		state releaseState
		want  action
	}{
		{name: "a new instance", state: releaseState{inputsDigest: "new"}, want: actionInstall},
		{
			name:  "a failed install",
			state: releaseState{lastRevision: newRevision(common.StatusFailed, "original"), inputsDigest: "new"},
			want:  actionInstall,
		},
		{
			name:  "an install that failed recently",
			state: releaseState{inputsDigest: "new", lastFailure: recentFailure},
			want:  actionBackOff,
		},
		{
			name:  "an install that was never recorded in the status",
			state: releaseState{lastRevision: deployed, installed: true, inputsDigest: "new"},
			want:  actionUpgrade,
		},
		{name: "unchanged inputs", state: afterInstall(deployed, "same", failure{}), want: actionNone},
		{name: "changed inputs", state: afterInstall(deployed, "new", failure{}), want: actionUpgrade},
		{name: "a deleted release", state: afterInstall(nil, "same", failure{}), want: actionInstall},
		{
			name:  "an edited release",
			state: afterInstall(newRevision(common.StatusDeployed, "forged"), "same", failure{}),
			want:  actionUpgrade,
		},
		{
			name:  "an interrupted upgrade",
			state: afterInstall(newRevision(common.StatusPendingUpgrade, "original"), "same", failure{}),
			want:  actionUpgrade,
		},
		{name: "inputs that failed recently", state: afterInstall(deployed, "new", recentFailure), want: actionBackOff},
		{
			name:  "inputs whose backoff has ended",
			state: afterInstall(deployed, "new", failure{operation: "new", retryAt: now.Add(-time.Second)}),
			want:  actionUpgrade,
		},
		{name: "other inputs during a backoff", state: afterInstall(deployed, "newer", recentFailure), want: actionUpgrade},
		{name: "reverted inputs during a backoff", state: afterInstall(deployed, "same", recentFailure), want: actionNone},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := decide(tc.state, now); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestTheRetryDelayDoublesUpToFiveMinutes(t *testing.T) {
	for _, tc := range []struct {
		name     string
		previous failure
		want     time.Duration
	}{
		{name: "the first failure", want: 10 * time.Second},
		{name: "a repeated failure", previous: failure{operation: "a", count: 1}, want: 20 * time.Second},
		{name: "the limit", previous: failure{operation: "a", count: 5}, want: 5 * time.Minute},
		{name: "another operation", previous: failure{operation: "b", count: 5}, want: 10 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := tc.previous.next("a", nil, 10*time.Second, now)
			if delay := got.retryAt.Sub(now); delay != tc.want {
				t.Errorf("got a delay of %s, want %s", delay, tc.want)
			}
		})
	}
}

func annotated(key, value string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Annotations: map[string]string{key: value}}
}

func TestTheUpgradePolicyChoosesTheChartVersion(t *testing.T) {
	const manual, paused = v1alpha1.UpgradeManual, v1alpha1.UpgradePaused
	// The definition has been rolled back from 3.0.0, so its current version is 2.0.0.
	versions := []v1alpha1.ChartVersion{
		{Chart: v1alpha1.Chart{Version: "1.0.0"}},
		{Chart: v1alpha1.Chart{Version: "3.0.0"}},
		{Chart: v1alpha1.Chart{Version: "2.0.0"}},
	}

	for _, tc := range []struct {
		name     string
		policy   v1alpha1.UpgradePolicy
		deployed string
		// onInstance and onDefinition are the values of the upgrade annotation.
		onInstance, onDefinition string
		want                     string
		wantReason               reasons.Reason
	}{
		{name: "a new instance ignores the policy", policy: paused, want: "2.0.0"},
		{name: "the default upgrades", deployed: "1.0.0", want: "2.0.0"},
		{name: "Automatic rolls back", policy: v1alpha1.UpgradeAutomatic, deployed: "3.0.0", want: "2.0.0"},
		{name: "Manual waits", policy: manual, deployed: "1.0.0", want: "1.0.0"},
		{name: "Manual upgrades one instance", policy: manual, deployed: "1.0.0", onInstance: "2.0.0", want: "2.0.0"},
		{name: "Manual upgrades all instances", policy: manual, deployed: "1.0.0", onDefinition: "v2-0-0", want: "2.0.0"},
		{name: "Manual rolls back", policy: manual, deployed: "3.0.0", onInstance: "2.0.0", want: "2.0.0"},
		{name: "Manual ignores other versions", policy: manual, deployed: "1.0.0", onInstance: "3.0.0", want: "1.0.0"},
		{name: "Paused ignores the annotation", policy: paused, deployed: "1.0.0", onInstance: "2.0.0", want: "1.0.0"},
		{name: "a pinned version is gone", policy: paused, deployed: "0.1.0", wantReason: reasons.ChartUnavailable},
	} {
		t.Run(tc.name, func(t *testing.T) {
			definition := &v1alpha1.CompositionDefinition{
				ObjectMeta: *annotated(v1alpha1.UpgradeAnnotation, tc.onDefinition),
				Spec:       v1alpha1.DefinitionSpec{UpgradePolicy: tc.policy},
				Status:     v1alpha1.DefinitionStatus{Versions: versions},
			}

			got, err := targetVersion(definition, annotated(v1alpha1.UpgradeAnnotation, tc.onInstance), tc.deployed)
			composertest.CheckReason(t, err, tc.wantReason)
			if got.Version != tc.want {
				t.Errorf("got version %q, want %q", got.Version, tc.want)
			}
		})
	}
}

func TestAGracefulPauseStopsSyncingOnlyAfterItsUpgrade(t *testing.T) {
	for _, tc := range []struct {
		name        string
		annotation  string
		readyReason string
		want        bool
	}{
		{name: "before the upgrade", annotation: "true", readyReason: v1alpha1.ReasonAvailable},
		{name: "after a failed upgrade", annotation: "true", readyReason: v1alpha1.ReasonUnavailable},
		{name: "after the upgrade", annotation: " True ", readyReason: v1alpha1.ReasonGracefullyPaused, want: true},
		{name: "resumed", annotation: "false", readyReason: v1alpha1.ReasonGracefullyPaused},
	} {
		t.Run(tc.name, func(t *testing.T) {
			instance := annotated(v1alpha1.GracefullyPausedAnnotation, tc.annotation)
			ready := metav1.Condition{Type: v1alpha1.ConditionReady, Reason: tc.readyReason}

			got := isGracefulPauseApplied(instance, v1alpha1.InstanceStatus{Conditions: []metav1.Condition{ready}})
			if got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
