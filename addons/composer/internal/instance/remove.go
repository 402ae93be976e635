package instance

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// discard deletes those of the objects that are still the instance's, and that Helm would not keep.
func (p *pass) discard(ctx context.Context, refs []v1alpha1.ObjectRef) error {
	for _, ref := range refs {
		live, err := p.Cluster.Get(ctx, ref)
		if err == nil && p.owns(live) && live.GetDeletionTimestamp() == nil && live.GetAnnotations()[kube.ResourcePolicyAnno] != kube.KeepPolicy {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: &metav1.Preconditions{UID: new(live.GetUID())}}
			err = p.onceGranted(func() error { return client.IgnoreNotFound(p.release.As.For(ref).Delete(ctx, ref.Name, options)) })
		}
		if err != nil {
			return fmt.Errorf("deleting the %s: %w", ref, err)
		}
	}
	return nil
}

// remove uninstalls the release, and last takes the instance's rights away.
func (p *pass) remove(ctx context.Context) (err error) {
	if p.last, err = p.release.Last(); err != nil && reasons.Of(err) != reasons.NameTaken {
		return err
	}
	objects, err := p.trusted()
	if err != nil && reasons.Of(err) != reasons.UnknownKind {
		return err
	}
	// Helm can neither read a release with a kind that has gone, nor run a hook in a namespace that is going.
	namespace, failed := p.Cluster.Get(ctx, v1alpha1.ObjectRef{APIVersion: "v1", Resource: "namespaces", Name: p.key.Namespace})
	throughHelm := len(objects) > 0 && namespace != nil && namespace.GetDeletionTimestamp() == nil
	if err = errors.Join(failed, p.grant(ctx, objects)); err != nil {
		return err
	}
	done := p.Metrics.Operation(ctx, p.object.GetKind(), "uninstall")
	if throughHelm {
		err = p.withBackoff("uninstall", p.release.Uninstall)
	} else if p.last != nil {
		err = p.release.Purge()
	}
	if err == nil {
		err = p.discard(ctx, p.status.Managed)
	}
	if done(err); err != nil {
		return reasons.ReleaseFailed.Errorf("The uninstall failed: %v", err)
	}
	return p.identity.Set(ctx, nil)
}
