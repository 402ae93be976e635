package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
)

// store is how a scan's output limits its Jobs.
type store struct {
	oneNode bool
	// oneJob is set when a second Job could only wait, in a slot that another scan could use.
	oneJob hold
	// keys are what a Job gets of a Secret that is beside the scan.
	keys map[string][]byte
	// cache is set when its Jobs use the layer cache.
	cache, cacheOneNode bool
}

func (r *reconciler) lookAtStore(ctx context.Context, secrets *credential.Reader, q *queue) (*store, error) {
	destination, namespace := q.plan.Output, r.settings.Namespace
	if destination.Type == kusari.OutputPVC {
		return r.lookAtClaim(ctx, destination)
	} else if destination.Secret == "" {
		return &store{}, nil
	} else if q.plan.SecretInScanNamespace {
		namespace = q.scan.Namespace
	}
	field := fmt.Sprintf("spec.output.%s.credentialsSecretName is %q", destination.Type, destination.Secret)
	missing := fmt.Sprintf("%s: the namespace %s has no such Secret; create it there, or correct the name", field, namespace)
	secret, err := secrets.Secret(ctx, namespace, destination.Secret)
	switch copied := namespace != r.settings.Namespace; {
	case apierrors.IsNotFound(err) && copied:
		return nil, unbuildable{errors.New(missing)}
	case apierrors.IsNotFound(err): // as for a claim
		return &store{oneJob: hold(missing + ".")}, nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", field, err)
	case !copied:
		return &store{}, nil
	}
	keys, err := credential.ForStore(destination, secret)
	if err != nil {
		return nil, unbuildable{fmt.Errorf("%s: %w", field, err)}
	}
	return &store{keys: keys}, nil
}

func (r *reconciler) lookAtClaim(ctx context.Context, destination output.Destination) (*store, error) {
	var claim corev1.PersistentVolumeClaim
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: r.settings.Namespace, Name: destination.Root}, &claim); {
	case apierrors.IsNotFound(err): // one Job still starts: it runs as soon as the claim is there, or fails with the cause
		return &store{oneNode: true, oneJob: hold(fmt.Sprintf(
			"spec.output.pvc.claimName is %q: the namespace %s has no such claim; create it there, or correct the name.", destination.Root, r.settings.Namespace))}, nil
	case err != nil:
		return nil, err
	case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod):
		return &store{oneJob: "The claim is ReadWriteOncePod, so one Job runs at a time."}, nil
	case claim.Status.Phase != corev1.ClaimBound:
		return &store{oneNode: true, oneJob: hold(fmt.Sprintf("The claim %s is not bound yet.", claim.Name))}, nil
	}
	return &store{oneNode: !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany)}, nil
}

// lookAtCache lets Jobs go without a cache that they could not mount. A tenant's get none, since an
// image that only names a cached layer would be given its packages.
func (r *reconciler) lookAtCache(ctx context.Context, q *queue) (use, oneNode bool) {
	name := r.settings.Cache.ClaimName
	if name == "" || q.plan.ScannerImage != "" || q.scan.Grants != nil {
		return false, false
	}
	var claim corev1.PersistentVolumeClaim
	err := r.live.Get(ctx, client.ObjectKey{Namespace: r.settings.Namespace, Name: name}, &claim)
	if err == nil && (claim.DeletionTimestamp != nil || slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) || name == q.plan.Output.Root) {
		err = errors.New("it is being deleted, is ReadWriteOncePod, or is the scan's output")
	}
	if err != nil {
		log.FromContext(ctx).Info("Scanning without the layer cache", "claim", name, "cause", err.Error())
		return false, false
	}
	return true, !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany)
}
