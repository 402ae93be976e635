package instance

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

func (p *pass) set(condition string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	lifecycle.SetCondition(p.object, &p.status.Conditions, metav1.Condition{Type: condition, Status: status, Reason: reason, Message: strings.ReplaceAll(message, "\n", "; ")})
}

// pause leaves Ready as it is, since nothing is looked at.
func (p *pass) pause() {
	p.set(v1alpha1.ConditionSynced, false, "ReconcilePaused", "Nothing is changed or deleted while it has the annotation "+v1alpha1.PausedAnnotation+".")
}

// restsGracefully says whether the one upgrade of a graceful pause has been made.
func (p *pass) restsGracefully() bool {
	ready := meta.FindStatusCondition(p.status.Conditions, v1alpha1.ConditionReady)
	return p.has(v1alpha1.GracefullyPausedAnnotation) && ready != nil && ready.Reason == v1alpha1.ReasonGracefullyPaused
}

func (p *pass) conclude(err error) {
	switch {
	case err != nil:
		reason := v1alpha1.ReasonUnavailable
		if p.status.Digest == "" {
			reason = v1alpha1.ReasonCreating
		}
		p.set(v1alpha1.ConditionReady, false, reason, err.Error())
		p.set(v1alpha1.ConditionSynced, false, string(reasons.Of(err)), err.Error())
		if p.wake.Next().IsZero() {
			p.wake.At(time.Now().Add(p.Retry))
		}
		return
	case p.has(v1alpha1.GracefullyPausedAnnotation):
		p.set(v1alpha1.ConditionReady, false, v1alpha1.ReasonGracefullyPaused, "The chart has been told, and nothing more is changed.")
	default:
		p.set(v1alpha1.ConditionReady, true, v1alpha1.ReasonAvailable, "")
	}
	p.set(v1alpha1.ConditionSynced, true, "ReconcileSuccess", "")
}

// finish writes the status. No projection can keep the rest of it from being written.
func (p *pass) finish(ctx context.Context) error {
	p.status.ObservedGeneration = p.object.GetGeneration()
	before := p.projected()
	if p.has(v1alpha1.PausedAnnotation) || p.has(v1alpha1.GracefullyPausedAnnotation) || p.object.GetDeletionTimestamp() != nil {
		return p.save(ctx, before)
	}
	err := p.save(ctx, p.project(ctx, before))
	if err != nil {
		p.set(v1alpha1.ConditionProjected, false, "Degraded", "The fields could not be written: "+err.Error())
		p.wake.At(time.Now().Add(p.Retry))
		return p.save(ctx, before)
	}
	return nil
}

func (p *pass) storedStatus() map[string]any {
	status, _ := p.object.Object["status"].(map[string]any)
	return status
}

// projected returns the stored fields that are not the composer's own.
func (p *pass) projected() map[string]any {
	fields := maps.Clone(p.storedStatus())
	for _, name := range v1alpha1.InstanceStatusFields {
		delete(fields, name)
	}
	return fields
}

func (p *pass) statusWith(projected map[string]any) (map[string]any, error) {
	status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&p.status)
	if err == nil {
		maps.Copy(status, projected)
	}
	return status, err
}

// save patches, so that a user's edit cannot cost the record of what has been applied. Only the composer writes the status.
func (p *pass) save(ctx context.Context, projected map[string]any) error {
	status, err := p.statusWith(projected)
	if err != nil || equality.Semantic.DeepEqual(status, p.storedStatus()) {
		return err
	}
	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", p.object.GetUID()), jsonpatch.NewOperation("add", "/status", status),
	})
	if err == nil {
		_, err = p.Cluster.Resource(p.definition.Status.Instances()).Namespace(p.key.Namespace).Patch(ctx, p.key.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	}
	if err == nil {
		p.object.Object["status"] = status
	}
	return err
}
