package instance

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/rbac"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
)

// rbacPropagationBackoff waits about 2.5 seconds in total.
var rbacPropagationBackoff = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 9}

// grant allows the instance's identity to apply the objects, and to delete every other object in status.managed.
func (rc *reconciliation) grant(ctx context.Context, objects []manifest.Object) error {
	rules := rbac.Derive(objects, rc.status.Managed)
	if len(rules) > 0 {
		rules.AddExtra(rc.definition.Spec.Permissions.Rules, rc.key.Namespace, rc.release.Name)
	}
	return rc.identity.Grant(ctx, rules)
}

// restorePermissions reduces the identity's permissions to what the last trusted revision needs.
func (rc *reconciliation) restorePermissions(ctx context.Context) error {
	objects, err := rc.trustedObjects()
	return errors.Join(err, rc.grant(ctx, objects))
}

// trustedObjects returns the objects and hooks of the last revision, or nil if that revision is not trusted.
func (rc *reconciliation) trustedObjects() ([]manifest.Object, error) {
	if !isTrusted(rc.lastRevision, rc.status) {
		return nil, nil
	}
	return manifest.Parse(release.ManifestWithHooks(rc.lastRevision), rc.Cluster, rc.key.Namespace)
}

// apply runs a server-side apply as the instance's identity, with the same field manager as Helm.
func (rc *reconciliation) apply(
	ctx context.Context, object manifest.Object, dryRun ...string,
) (*unstructured.Unstructured, error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{
		FieldManager:    v1alpha1.Manager,
		Force:           new(true),
		FieldValidation: metav1.FieldValidationStrict,
		DryRun:          dryRun,
	}

	var applied *unstructured.Unstructured
	resource := rc.release.Impersonated.For(object.Ref)
	err = rc.retryWhileForbidden(func() (err error) {
		applied, err = resource.Patch(ctx, object.Ref.Name, types.ApplyPatchType, data, options)
		return err
	})
	return applied, err
}

// retryWhileForbidden retries an impersonated request, because the API server takes a moment to see a new binding.
func (rc *reconciliation) retryWhileForbidden(request func() error) error {
	isIdentityForbidden := func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), rc.identity.User())
	}
	return retry.OnError(rbacPropagationBackoff, isIdentityForbidden, request)
}
