package instance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// helmSecretSelector selects the Secrets in which Helm stores revisions.
const helmSecretSelector = "owner=helm"

// helmReleaseAnnotation is where Helm writes the name of an object's release.
const helmReleaseAnnotation = "meta.helm.sh/release-name"

var secretsResource = corev1.SchemeGroupVersion.WithResource("secrets")

// findRelease sets rc.release and rc.lastRevision. The release has the instance's name, unless it came from Krateo.
// findRelease returns a NameTaken error if the instance has no release, and its name belongs to something else.
func (rc *reconciliation) findRelease(ctx context.Context) error {
	last, err := rc.release.Last()
	if err != nil {
		return err
	}
	if rc.release.Created(last) {
		rc.lastRevision = last
		return nil
	}

	// The entries that Krateo wrote have no kind. They must not be pruned, even if no release is adopted.
	rc.status.Managed = slices.DeleteFunc(rc.status.Managed, func(ref v1alpha1.ObjectRef) bool { return ref.Kind == "" })

	existing, adopted, err := rc.listReleases(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(sets.List(adopted), krateoReleaseNames(rc.object, existing)) {
		found, err := rc.tryRelease(ctx, name)
		if found || err != nil {
			return err
		}
	}

	labeled := rc.object.GetLabels()[krateoReleaseLabel]
	if existing.Has(labeled) {
		return reasons.NameTaken.Errorf("The label %s names the Helm release %s, which was not created for this instance. "+
			"Remove the label to get a new release.", krateoReleaseLabel, labeled)
	}
	if last != nil {
		return reasons.NameTaken.Errorf(
			"The namespace has another Helm release named %s. Give this instance another name.", rc.release.Name)
	}
	return rc.restoreReleaseName(ctx, existing)
}

// restoreReleaseName reads the name of a release whose history was deleted from the instance's live objects.
// Under any other name, the chart would create new objects, and the old ones would be pruned.
func (rc *reconciliation) restoreReleaseName(ctx context.Context, existing sets.Set[string]) error {
	for _, ref := range rc.status.Managed {
		live, err := rc.Cluster.Get(ctx, ref)
		if err != nil {
			return err
		}
		if !rc.owns(live) {
			continue
		}

		name := live.GetAnnotations()[helmReleaseAnnotation]
		if existing.Has(name) {
			return reasons.NameTaken.Errorf(
				"The %s belongs to the Helm release %s, which was not created for this instance.", ref, name)
		}
		if name != "" {
			rc.release.Name = name
			return nil
		}
	}
	return nil
}

// listReleases returns the names of the namespace's releases, and of those that have a revision for this instance.
func (rc *reconciliation) listReleases(ctx context.Context) (existing, adopted sets.Set[string], err error) {
	secrets, err := rc.watches.metadata.Resource(secretsResource).Namespace(rc.key.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: helmSecretSelector + ",name"})
	if err != nil {
		return nil, nil, err
	}

	existing, adopted = sets.New[string](), sets.New[string]()
	for _, secret := range secrets.Items {
		existing.Insert(secret.Labels["name"])
		if secret.Labels[v1alpha1.InstanceLabel] == rc.key.id() {
			adopted.Insert(secret.Labels["name"])
		}
	}
	return existing, adopted, nil
}

// tryRelease uses the named release if its last revision was created for this instance.
// A release from Krateo stays untouched until the next upgrade gives it a revision with the instance's label.
func (rc *reconciliation) tryRelease(ctx context.Context, name string) (found bool, err error) {
	candidate := rc.release
	candidate.Name = name
	last, err := candidate.Last()
	if err != nil {
		return false, err
	}
	fromKrateo := isKrateoRevisionOf(last, rc.key)
	if !fromKrateo && !candidate.Created(last) {
		return false, nil
	}

	rc.release = candidate
	rc.lastRevision = last
	if fromKrateo {
		return true, rc.adoptObjects(ctx)
	}
	return true, nil
}

// adoptObjects lists the objects of Krateo's release in status.managed.
func (rc *reconciliation) adoptObjects(ctx context.Context) error {
	revisions, err := rc.release.InEffect(rc.lastRevision)
	if err != nil {
		return err
	}

	for _, revision := range revisions {
		objects, _ := manifest.Decode(strings.NewReader(revision.Manifest)) // A malformed manifest has no objects.
		for _, object := range objects {
			if err := rc.adoptObject(ctx, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// adoptObject checks the labels of the live object, because users in the namespace can edit the stored manifest.
func (rc *reconciliation) adoptObject(ctx context.Context, stored *unstructured.Unstructured) error {
	object, err := manifest.Resolve(stored, rc.Cluster, rc.key.Namespace)
	if reasons.Of(err) == reasons.UnknownKind || reasons.Of(err) == reasons.RenderFailed {
		return nil // No such object can exist.
	}
	if err != nil {
		return err
	}

	live, err := rc.Cluster.Get(ctx, object.Ref)
	if rc.owns(live) && !rc.isManaged(object.Ref) {
		rc.status.Managed = append(rc.status.Managed, object.Ref)
	}
	return err
}

// takeOverKrateoFields makes the composer the manager of the fields that Krateo set on live objects.
// A server-side apply would otherwise never remove such a field.
func (rc *reconciliation) takeOverKrateoFields(ctx context.Context, liveObjects []manifest.Object) error {
	for _, live := range liveObjects {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live.Unstructured, krateoFieldManagers(live), v1alpha1.Manager)
		if err == nil && patch != nil {
			err = rc.retryWhileForbidden(func() error {
				_, err := rc.release.Impersonated.For(live.Ref).
					Patch(ctx, live.Ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("adopting the %s: %w", live.Ref, err)
		}
	}
	return nil
}
