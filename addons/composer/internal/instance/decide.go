package instance

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// This file holds the decisions of the controller. Nothing in it does I/O or reads the clock.

// action is what a reconcile does with a release.
type action string

// The values of actionInstall and actionUpgrade appear in metrics and messages.
const (
	actionInstall action = "install"
	actionUpgrade action = "upgrade"
	// actionNone means that the release is up to date, and needs at most drift repair.
	actionNone action = "none"
	// actionBackOff means that the release needs a new revision, but the last attempt failed too recently.
	actionBackOff action = "back off"
)

// releaseState is the input of decide.
type releaseState struct {
	status       v1alpha1.InstanceStatus
	lastRevision *release.Revision
	// installed is true if any revision has been deployed successfully.
	installed bool
	// inputsDigest identifies the desired chart, values and permissions.
	inputsDigest string
	lastFailure  failure
}

// decide asks for a new revision only if the inputs have changed, or if the last revision is not
// the one that the composer deployed.
func decide(state releaseState, now time.Time) action {
	inputsChanged := state.inputsDigest != state.status.InputsDigest
	switch {
	case !inputsChanged && isDeployed(state.lastRevision, state.status):
		return actionNone
	case state.lastFailure.blocks(state.inputsDigest, now):
		return actionBackOff
	case state.installed:
		return actionUpgrade
	default:
		// A failed install is retried as an install, because an upgrade would skip the install hooks.
		return actionInstall
	}
}

// isTrusted reports whether a stored revision has the digest that the composer recorded in the status.
func isTrusted(revision *release.Revision, status v1alpha1.InstanceStatus) bool {
	return revision != nil && release.Digest(revision) == status.Digest
}

// isDeployed reports whether a revision is trusted and was deployed successfully.
func isDeployed(revision *release.Revision, status v1alpha1.InstanceStatus) bool {
	return isTrusted(revision, status) && revision.Info.Status == common.StatusDeployed
}

// targetVersion returns the chart version that an instance should run. That is the definition's current version,
// unless the upgrade policy pins the instance to deployedVersion. A rollback is a move to an older current version.
func targetVersion(
	definition *v1alpha1.CompositionDefinition, instance metav1.Object, deployedVersion string,
) (v1alpha1.ChartVersion, error) {
	versions := definition.Status.Versions
	current := versions[len(versions)-1]

	policy := definition.Spec.UpgradePolicy
	isNew := deployedVersion == ""
	requested := namesVersion(v1alpha1.UpgradeAnnotation, current.Version, instance, definition)
	if isNew || policy.Automatic() || (policy == v1alpha1.UpgradeManual && requested) {
		return current, nil
	}

	for _, version := range versions {
		if version.Version == deployedVersion {
			return version, nil
		}
	}
	return v1alpha1.ChartVersion{}, reasons.ChartUnavailable.Errorf(
		"The definition no longer lists chart version %s. With upgradePolicy Manual, annotate the instance with %s=%s.",
		deployedVersion, v1alpha1.UpgradeAnnotation, current.Version)
}

// namesVersion reports whether the annotation of any of the objects names the version,
// in the form of a chart version (1.2.3) or of an API version (v1-2-3).
func namesVersion(annotation, version string, objects ...metav1.Object) bool {
	return slices.ContainsFunc(objects, func(object metav1.Object) bool {
		return v1alpha1.APIVersionOf(object.GetAnnotations()[annotation]) == v1alpha1.APIVersionOf(version)
	})
}

func isPaused(instance metav1.Object) bool {
	return isAnnotationTrue(instance, v1alpha1.PausedAnnotation)
}

func isGracefullyPaused(instance metav1.Object) bool {
	return isAnnotationTrue(instance, v1alpha1.GracefullyPausedAnnotation)
}

func isAnnotationTrue(object metav1.Object, annotation string) bool {
	value, _ := strconv.ParseBool(strings.TrimSpace(object.GetAnnotations()[annotation]))
	return value
}

// isGracefulPauseApplied reports whether the single upgrade that starts a graceful pause has succeeded.
func isGracefulPauseApplied(instance metav1.Object, status v1alpha1.InstanceStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return isGracefullyPaused(instance) && ready != nil && ready.Reason == v1alpha1.ReasonGracefullyPaused
}
