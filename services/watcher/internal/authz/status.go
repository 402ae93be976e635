package authz

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// maxInUseBy bounds status.inUseBy.
const maxInUseBy = 1000

// reconcileStatus updates the status of every ScanGrant.
func (a *Authorizer) reconcileStatus(ctx context.Context, _ allGrants) (reconcile.Result, error) {
	policy, err := a.loadPolicy(ctx)
	if err != nil {
		return service.Result(0, err)
	}
	scans, err := a.listScans(ctx)
	if err != nil {
		return service.Result(0, err)
	}

	var errs []error
	for _, grant := range policy.statusUpdates(scans) {
		errs = append(errs, client.IgnoreNotFound(a.client.Status().Update(ctx, grant)))
	}
	return service.Result(0, errors.Join(errs...))
}

// statusUpdates returns an updated copy of each grant whose status is out of date. It authorizes every scan
// again instead of remembering decisions, so that a new leader never reports a grant as unused by mistake.
func (p *policy) statusUpdates(scans []kusari.NamespaceScan) (updates []*stocktake.ScanGrant) {
	scansByGrant := map[types.UID][]string{}
	for i := range scans {
		scan := &scans[i]
		for _, grant := range p.authorize(scan).UsedGrants {
			scansByGrant[grant.UID] = append(scansByGrant[grant.UID], scan.Namespace+"/"+scan.Name)
		}
	}

	for i := range p.grants {
		grant := p.grants[i].DeepCopy()
		inUseBy := scansByGrant[grant.UID]
		slices.Sort(inUseBy)
		inUseBy = slices.Compact(inUseBy)
		inUseBy = inUseBy[:min(len(inUseBy), maxInUseBy)]

		conditionChanged := meta.SetStatusCondition(&grant.Status.Conditions, p.validCondition(grant))
		if conditionChanged || !slices.Equal(inUseBy, grant.Status.InUseBy) {
			grant.Status.InUseBy = inUseBy
			updates = append(updates, grant)
		}
	}
	return updates
}

// validCondition names the entries of a grant that can match nothing. The other entries still apply.
func (p *policy) validCondition(grant *stocktake.ScanGrant) metav1.Condition {
	var errs []string
	for i, from := range grant.Spec.From {
		if problem := p.validateFrom(from); problem != "" {
			errs = append(errs, fmt.Sprintf("spec.from[%d].%s.", i, problem))
		}
	}
	for i, to := range grant.Spec.To {
		if to.Kind != stocktake.GrantScannerImage || to.Name == "" {
			continue
		}
		if _, err := imageref.ParsePattern(to.Name); err != nil {
			errs = append(errs, fmt.Sprintf("spec.to[%d].name is %.100q: %v.", i, to.Name, err))
		}
	}

	condition := metav1.Condition{
		Type:               stocktake.ConditionValid,
		Status:             metav1.ConditionTrue,
		Reason:             "Valid",
		ObservedGeneration: grant.Generation,
	}
	if len(errs) > 0 {
		condition.Status = metav1.ConditionFalse
		condition.Reason = "InvalidSpec"
		condition.Message = redact.Text(strings.Join(errs, " "), maxMessageBytes)
	}
	return condition
}

// validateFrom returns the name of the invalid field followed by what is wrong with it, or "".
func (p *policy) validateFrom(from stocktake.GrantFrom) string {
	if from.NamespaceSelector == nil {
		if len(validation.IsDNS1123Label(from.Namespace)) > 0 {
			const format = "namespace is %.100q: give one namespace's exact name, or use namespaceSelector"
			return fmt.Sprintf(format, from.Namespace)
		}
		return ""
	}

	if _, err := metav1.LabelSelectorAsSelector(from.NamespaceSelector); err != nil {
		return fmt.Sprintf("namespaceSelector matches nothing: %v", err)
	}
	if p.namespaces == nil {
		return "namespaceSelector matches nothing under the chart's watchNamespaces: name each namespace"
	}
	return ""
}
