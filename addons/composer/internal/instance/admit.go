package instance

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/policy"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// admit authorizes a rendered manifest, grants the permissions to apply it, and tests it with a server-side
// dry run. It returns the manifest that Helm should apply. A rejected manifest leaves the cluster unchanged.
func (rc *reconciliation) admit(ctx context.Context, text string, objectPolicy policy.Policy) (*bytes.Buffer, error) {
	objects, err := manifest.Parse(text, rc.Cluster, rc.key.Namespace)
	if err != nil {
		return nil, err
	}
	if err := objectPolicy.Authorize(objects); err != nil {
		return nil, err
	}

	var toDryRun, existing []manifest.Object
	for _, object := range objects {
		live, err := rc.checkOwnership(ctx, object.Ref)
		if err != nil {
			return nil, err
		}
		rc.addOwnerMetadata(object)
		if live != nil {
			keepKrateoLabels(object, live)
			existing = append(existing, manifest.Object{Unstructured: live, Ref: object.Ref})
		}

		// Helm deletes an existing hook and creates it again, so a dry run of an update would prove nothing.
		if live == nil || !object.IsHook() {
			toDryRun = append(toDryRun, object)
		}
	}

	if err := rc.grant(ctx, objects); err != nil {
		return nil, errors.Join(err, rc.restorePermissions(ctx))
	}
	if err := rc.dryRun(ctx, toDryRun); err != nil {
		return nil, errors.Join(err, rc.restorePermissions(ctx))
	}

	if err := rc.recordManaged(ctx, objects); err != nil {
		return nil, err
	}
	if err := rc.takeOverKrateoFields(ctx, existing); err != nil {
		return nil, err
	}
	return manifest.Encode(objects)
}

// checkOwnership returns the live object, or nil if there is none. It fails if the object belongs to something else.
func (rc *reconciliation) checkOwnership(
	ctx context.Context, ref v1alpha1.ObjectRef,
) (*unstructured.Unstructured, error) {
	live, err := rc.Cluster.Get(ctx, ref)
	if live == nil || err != nil {
		return nil, err
	}
	if !rc.owns(live) && !rc.isManaged(ref) {
		return nil, owned.NameTakenError{Kind: ref.Kind, Name: path.Join(ref.Namespace, ref.Name)}
	}
	return live, nil
}

func (rc *reconciliation) isManaged(ref v1alpha1.ObjectRef) bool {
	return slices.ContainsFunc(rc.status.Managed, ref.Is)
}

// addOwnerMetadata marks an object as belonging to the instance. It also adds Helm's ownership metadata,
// because drift repair applies the stored manifest and would otherwise remove that metadata.
func (rc *reconciliation) addOwnerMetadata(object manifest.Object) {
	ownerLabels := labels.Set{v1alpha1.InstanceLabel: rc.key.id()}
	ownerAnnotations := labels.Set{v1alpha1.OwnerAnnotation: rc.key.String()}
	if !object.IsHook() {
		ownerLabels[owned.Label] = "Helm"
		ownerAnnotations[helmReleaseAnnotation] = rc.release.Name
		ownerAnnotations["meta.helm.sh/release-namespace"] = rc.key.Namespace
	}

	object.SetLabels(labels.Merge(object.GetLabels(), ownerLabels))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), ownerAnnotations))
}

func (rc *reconciliation) dryRun(ctx context.Context, objects []manifest.Object) error {
	for _, object := range objects {
		_, err := rc.apply(ctx, object, metav1.DryRunAll)
		if err != nil && !isMissingDependency(err, object, objects) {
			return reasons.DryRunRefused.Errorf("The API server would refuse the %s: %s", object.Ref, summarize(err))
		}
	}
	return nil
}

// isMissingDependency reports whether a dry run failed only because another object of the release,
// such as a Namespace or a ServiceAccount, does not exist yet.
func isMissingDependency(err error, object manifest.Object, all []manifest.Object) bool {
	return slices.ContainsFunc(all, func(other manifest.Object) bool {
		return !other.Ref.Is(object.Ref) && strings.Contains(err.Error(), `"`+other.Ref.Name+`" not found`)
	})
}

// recordManaged writes the objects to status.managed before Helm creates them,
// so that they can be cleaned up even if the composer crashes.
func (rc *reconciliation) recordManaged(ctx context.Context, objects []manifest.Object) error {
	for _, ref := range manifest.ManagedRefs(objects) {
		others := slices.DeleteFunc(rc.status.Managed, ref.Is)
		rc.status.Managed = append(others, ref)
	}
	rc.markDeploying()
	return rc.patchStatus(ctx, rc.storedProjection())
}
