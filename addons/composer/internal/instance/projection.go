package instance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/projection"
)

// projectStatus computes the fields of the definition's statusDataTemplate.
// It reports failures in the StatusProjected condition, so they never affect Ready or Synced.
func (rc *reconciliation) projectStatus(ctx context.Context, previous map[string]any) map[string]any {
	fields := rc.definition.Spec.StatusDataTemplate
	if len(fields) == 0 {
		fields = rc.defaults.fields
	}
	if len(fields) == 0 {
		meta.RemoveStatusCondition(&rc.status.Conditions, v1alpha1.ConditionProjected)
		return nil
	}

	sources, err := rc.projectionSources(ctx, previous)
	if err != nil {
		// An expression such as a count would be wrong if it saw only some of the managed objects.
		rc.markFalse(v1alpha1.ConditionProjected, reasonDegraded, err.Error())
		rc.requeueAfter(rc.Retry)
		return previous
	}
	api, apiErr := rc.resolveAPIRef(ctx)
	sources.API = api

	result, fieldsErr := projection.Evaluate(&rc.jq, fields, sources, previous)
	if err := errors.Join(apiErr, fieldsErr); err != nil {
		rc.markFalse(v1alpha1.ConditionProjected, reasonDegraded, err.Error())
		rc.requeueAfter(rc.Poll)
	} else {
		rc.markTrue(v1alpha1.ConditionProjected, reasonProjected)
	}
	return result
}

// resolveAPIRef returns nil if there is no apiRef. A RESTAction cannot be watched, so the instance is polled.
func (rc *reconciliation) resolveAPIRef(ctx context.Context) (json.RawMessage, error) {
	configured := cmp.Or(rc.definition.Spec.APIRef, rc.defaults.apiRef)
	if configured == nil || configured.Name == "" {
		return nil, nil
	}
	ref := *configured
	ref.Namespace = cmp.Or(ref.Namespace, rc.definition.Namespace)

	status, err := rc.restActions.Resolve(ctx, ref, rc.instanceInfo())
	rc.requeueAfter(rc.Poll)
	if err != nil {
		return nil, fmt.Errorf("apiRef %s: %w", ref.Name, err)
	}
	return status, nil
}

// projectionSources gathers every source except .api.
func (rc *reconciliation) projectionSources(ctx context.Context, previous map[string]any) (projection.Sources, error) {
	status, err := rc.mergedStatus(previous)
	if err != nil {
		return projection.Sources{}, err
	}
	self := rc.object.DeepCopy()
	self.SetManagedFields(nil)
	self.Object["status"] = status

	liveObjects, err := rc.readManagedObjects(ctx)
	if err != nil {
		return projection.Sources{}, err
	}
	managed := []map[string]any{} // Expressions iterate over .managed, so it must not be null.
	for _, object := range liveObjects {
		if rc.owns(object) {
			stripForProjection(object)
			managed = append(managed, object.Object)
		}
	}

	helm := projection.Helm{URL: rc.status.HelmChartURL, Version: rc.status.HelmChartVersion, Name: rc.release.Name}
	if rc.lastRevision != nil {
		helm.Status = rc.lastRevision.Info.Status.String()
		helm.Revision = rc.lastRevision.Version
	}

	return projection.Sources{
		Self:    self.Object,
		Spec:    self.Object["spec"],
		Status:  status,
		Helm:    helm,
		Managed: managed,
	}, nil
}

// readManagedObjects returns the live objects in status.managed. The entry for a missing object is nil.
func (rc *reconciliation) readManagedObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if rc.liveObjects != nil {
		return rc.liveObjects, nil
	}

	var objects []*unstructured.Unstructured
	for _, ref := range rc.status.Managed {
		rc.watches.watchManaged(ref.GVR())
		object, err := rc.Cluster.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// stripForProjection removes the managed fields. It also removes a Secret's data, which must never reach a status.
func stripForProjection(object *unstructured.Unstructured) {
	object.SetManagedFields(nil)
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" {
		delete(object.Object, "data")
	}
}
