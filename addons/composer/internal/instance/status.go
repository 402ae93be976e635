package instance

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// These are reasons of the Synced condition. A failed sync takes its reason from the error.
const (
	reasonReconcileSuccess = "ReconcileSuccess"
	reasonReconcilePaused  = "ReconcilePaused"
)

// These are the reasons of the StatusProjected condition.
const (
	reasonProjected = "Projected"
	reasonDegraded  = "Degraded"
)

const maxErrorLength = 1500

// summarize redacts and shortens an error from Helm or the API server for use in a condition message.
func summarize(err error) string { return redact.Text(err.Error(), maxErrorLength) }

func (rc *reconciliation) markTrue(conditionType, reason string) {
	lifecycle.SetCondition(rc.object, &rc.status.Conditions, metav1.Condition{
		Type:   conditionType,
		Status: metav1.ConditionTrue,
		Reason: reason,
	})
}

func (rc *reconciliation) markFalse(conditionType, reason, message string) {
	lifecycle.SetCondition(rc.object, &rc.status.Conditions, metav1.Condition{
		Type:    conditionType,
		Status:  metav1.ConditionFalse,
		Reason:  reason,
		Message: strings.ReplaceAll(message, "\n", "; "),
	})
}

// markPaused does not change Ready, because the composer does not inspect the release of a paused instance.
func (rc *reconciliation) markPaused() {
	rc.markFalse(v1alpha1.ConditionSynced, reasonReconcilePaused,
		"The composer changes and deletes nothing while the instance has the annotation "+v1alpha1.PausedAnnotation+".")
}

// markDeploying sets Ready for the time that Helm works, which a hook can extend to minutes.
// An instance stays Available only if its last revision is intact.
func (rc *reconciliation) markDeploying() {
	wasReady := meta.IsStatusConditionTrue(rc.status.Conditions, v1alpha1.ConditionReady)
	last := rc.lastRevision
	switch {
	case rc.status.Digest == "":
		rc.markFalse(v1alpha1.ConditionReady, v1alpha1.ReasonCreating, "The release is being installed.")
	case wasReady && last == nil:
		rc.markFalse(v1alpha1.ConditionReady, v1alpha1.ReasonUnavailable,
			"The release was removed, and is being installed again.")
	case wasReady && last.Info.Status != common.StatusDeployed:
		rc.markFalse(v1alpha1.ConditionReady, v1alpha1.ReasonUnavailable,
			fmt.Sprintf("Revision %d of the release did not succeed, and is being replaced.", last.Version))
	}
}

// markOutcome sets Ready and Synced from the result of a sync or an uninstall.
func (rc *reconciliation) markOutcome(err error) {
	if err != nil {
		rc.markFailed(err)
		return
	}

	if isGracefullyPaused(rc.object) {
		rc.markFalse(v1alpha1.ConditionReady, v1alpha1.ReasonGracefullyPaused,
			"The release was deployed with global.gracefullyPaused set to true. The composer makes no further changes.")
	} else {
		rc.markTrue(v1alpha1.ConditionReady, v1alpha1.ReasonAvailable)
	}
	rc.markTrue(v1alpha1.ConditionSynced, reasonReconcileSuccess)
}

// markFailed reports the error, and schedules a retry unless a backoff has already scheduled one.
func (rc *reconciliation) markFailed(err error) {
	readyReason := v1alpha1.ReasonUnavailable
	if rc.status.Digest == "" {
		readyReason = v1alpha1.ReasonCreating
	}
	rc.markFalse(v1alpha1.ConditionReady, readyReason, err.Error())
	rc.markFalse(v1alpha1.ConditionSynced, string(reasons.Of(err)), err.Error())

	// Only an edit ends a hold, and it causes an event. liveObjects is nil if drift repair has still to succeed.
	isIdle := reasons.Of(err) == reasons.UpgradeHeld && rc.liveObjects != nil
	if !isIdle && rc.requeue.Next().IsZero() {
		rc.requeueAfter(rc.Retry)
	}
}

// updateStatus computes the projected fields and writes the status. If the write fails, it tries again with
// the previous projected fields, so that a bad projection cannot block the rest of the status.
func (rc *reconciliation) updateStatus(ctx context.Context) error {
	rc.status.ObservedGeneration = rc.object.GetGeneration()
	previous := rc.storedProjection()

	isDeleting := rc.object.GetDeletionTimestamp() != nil
	if isDeleting || isPaused(rc.object) || isGracefullyPaused(rc.object) {
		return rc.patchStatus(ctx, previous)
	}

	projected := rc.projectStatus(ctx, previous)
	if err := rc.patchStatus(ctx, projected); err != nil {
		rc.markFalse(v1alpha1.ConditionProjected, reasonDegraded, "The fields could not be written: "+err.Error())
		rc.requeueAfter(rc.Retry)
		return rc.patchStatus(ctx, previous)
	}
	return nil
}

// storedStatus returns the status as it was last read from or written to the API server.
func (rc *reconciliation) storedStatus() map[string]any {
	status, _ := rc.object.Object["status"].(map[string]any)
	return status
}

// storedProjection returns the fields of the stored status that came from statusDataTemplate.
func (rc *reconciliation) storedProjection() map[string]any {
	fields := maps.Clone(rc.storedStatus())
	for _, name := range v1alpha1.InstanceStatusFields {
		delete(fields, name)
	}
	return fields
}

// mergedStatus combines the composer's status fields with the projected fields.
func (rc *reconciliation) mergedStatus(projected map[string]any) (map[string]any, error) {
	status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&rc.status)
	if err != nil {
		return nil, err
	}
	maps.Copy(status, projected)
	return status, nil
}

// patchStatus replaces the status if it has changed. The patch checks the UID and not the resource version, because
// a concurrent edit of the spec must not lose the record of what was applied. No other client writes the status.
func (rc *reconciliation) patchStatus(ctx context.Context, projected map[string]any) error {
	status, err := rc.mergedStatus(projected)
	if err != nil {
		return err
	}
	if equality.Semantic.DeepEqual(status, rc.storedStatus()) {
		return nil
	}

	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", rc.object.GetUID()),
		jsonpatch.NewOperation("add", "/status", status),
	})
	if err != nil {
		return err
	}
	_, err = rc.instanceClient().Patch(ctx, rc.key.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil {
		return err
	}

	rc.object.Object["status"] = status
	return nil
}
