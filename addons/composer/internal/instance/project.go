package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/project"
)

// project returns the definition's fields, and says in a condition of their own which have failed.
func (p *pass) project(ctx context.Context, before map[string]any) map[string]any {
	fields := p.definition.Spec.StatusDataTemplate
	if len(fields) == 0 {
		fields = p.Defaults.Fields
	}
	if len(fields) == 0 {
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha1.ConditionProjected)
		return nil
	}
	sources, err := p.sources(ctx, before)
	if err != nil { // with a part of the objects, a count would be wrong
		p.set(v1alpha1.ConditionProjected, false, "Degraded", err.Error())
		p.wake.At(time.Now().Add(p.Retry))
		return before
	}
	if ref := cmp.Or(p.definition.Spec.APIRef, p.Defaults.APIRef).DeepCopy(); ref != nil && ref.Name != "" {
		ref.Namespace = cmp.Or(ref.Namespace, p.definition.Namespace)
		if sources.API, err = p.API.Resolve(ctx, *ref, p.context()); err != nil {
			err = fmt.Errorf("apiRef %s: %w", ref.Name, err)
		}
		p.wake.At(time.Now().Add(p.Poll))
	}
	result, failed := project.Fields(&p.jq, fields, sources, before)
	if err = errors.Join(err, failed); err != nil {
		p.set(v1alpha1.ConditionProjected, false, "Degraded", err.Error())
		p.wake.At(time.Now().Add(p.Poll))
	} else {
		p.set(v1alpha1.ConditionProjected, true, "Projected", "")
	}
	return result
}

func (p *pass) sources(ctx context.Context, before map[string]any) (project.Sources, error) {
	self := p.object.DeepCopy()
	self.SetManagedFields(nil)
	status, err := p.statusWith(before)
	self.Object["status"] = status
	sources := project.Sources{
		Self: self.Object, Spec: self.Object["spec"], Status: status, Managed: []map[string]any{},
		Helm: project.Helm{URL: p.status.HelmChartURL, Version: p.status.HelmChartVersion, Name: p.release.Name},
	}
	if p.last != nil {
		sources.Helm.Status, sources.Helm.Revision = p.last.Info.Status.String(), p.last.Version
	}
	live := p.live
	for i := 0; p.live == nil && err == nil && i < len(p.status.Managed); i++ {
		var object *unstructured.Unstructured
		p.watches.follow(p.status.Managed[i].GVR())
		object, err = p.Cluster.Get(ctx, p.status.Managed[i])
		live = append(live, object)
	}
	for _, object := range live {
		if !p.owns(object) {
			continue
		} else if object.SetManagedFields(nil); object.GetKind() == "Secret" && object.GetAPIVersion() == "v1" { // no credential may reach a status
			delete(object.Object, "data")
		}
		sources.Managed = append(sources.Managed, object.Object)
	}
	return sources, err
}
