package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// uninstallOperation names an uninstall in metrics and in a recorded failure.
const uninstallOperation = "uninstall"

// uninstall deletes the release and its objects, and then revokes the identity's permissions.
func (rc *reconciliation) uninstall(ctx context.Context) error {
	// A release that belongs to something else is left alone, and does not block the deletion.
	err := rc.findRelease(ctx)
	if err != nil && reasons.Of(err) != reasons.NameTaken {
		return err
	}
	objects, err := rc.trustedObjects()
	if err != nil && reasons.Of(err) != reasons.UnknownKind {
		return err
	}

	namespaceActive, namespaceErr := rc.isNamespaceActive(ctx)
	grantErr := rc.grant(ctx, objects)
	if err := errors.Join(namespaceErr, grantErr); err != nil {
		return err
	}

	// Helm cannot run a hook in a terminating namespace. It also cannot read a manifest with a kind that is
	// no longer served. objects is empty in that case, and also if the last revision is not trusted.
	useHelm := namespaceActive && len(objects) > 0

	done := rc.Metrics.StartOperation(ctx, rc.object.GetKind(), uninstallOperation)
	err = rc.deleteRelease(useHelm)
	if err == nil {
		err = rc.deleteObjects(ctx, rc.status.Managed)
	}
	done(err)
	if err != nil {
		return reasons.ReleaseFailed.Errorf("The uninstall failed: %v", err)
	}
	return rc.identity.Revoke(ctx)
}

func (rc *reconciliation) isNamespaceActive(ctx context.Context) (bool, error) {
	ref := v1alpha1.ObjectRef{APIVersion: "v1", Resource: "namespaces", Name: rc.key.Namespace}
	namespace, err := rc.Cluster.Get(ctx, ref)
	return namespace != nil && namespace.GetDeletionTimestamp() == nil, err
}

// deleteRelease runs a Helm uninstall if useHelm is true. Otherwise it deletes only the release's history.
func (rc *reconciliation) deleteRelease(useHelm bool) error {
	if rc.lastRevision == nil {
		return nil
	}
	if !useHelm {
		return rc.release.DeleteHistory()
	}

	if rc.lastFailure().blocks(uninstallOperation, time.Now()) {
		return rc.backOff()
	}
	if err := rc.release.Uninstall(); err != nil {
		rc.recordFailure(uninstallOperation, err)
		return err
	}
	return nil
}

func (rc *reconciliation) deleteObjects(ctx context.Context, refs []v1alpha1.ObjectRef) error {
	for _, ref := range refs {
		if err := rc.deleteObject(ctx, ref); err != nil {
			return fmt.Errorf("deleting the %s: %w", ref, err)
		}
	}
	return nil
}

// deleteObject skips an object that no longer belongs to the instance, or that has helm.sh/resource-policy: keep.
func (rc *reconciliation) deleteObject(ctx context.Context, ref v1alpha1.ObjectRef) error {
	live, err := rc.Cluster.Get(ctx, ref)
	if err != nil {
		return err
	}
	if !rc.owns(live) || live.GetDeletionTimestamp() != nil {
		return nil
	}
	if live.GetAnnotations()[kube.ResourcePolicyAnno] == kube.KeepPolicy {
		return nil
	}

	options := metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     &metav1.Preconditions{UID: new(live.GetUID())},
	}
	return rc.retryWhileForbidden(func() error {
		return client.IgnoreNotFound(rc.release.Impersonated.For(ref).Delete(ctx, ref.Name, options))
	})
}
