package admit

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// store is how a scan's output limits its Jobs.
type store struct {
	oneNode bool
	// oneJob is set when a second Job could only wait, in a slot that another scan could use.
	oneJob hold
}

// hold says, for status, why a scan starts no further Job for now.
type hold string

func (h hold) Error() string { return string(h) }

func (r *reconciler) lookAtStore(ctx context.Context, destination output.Destination) (*store, error) {
	if destination.Type != kusari.OutputPVC {
		return &store{}, nil
	}
	var claim corev1.PersistentVolumeClaim
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: r.settings.Namespace, Name: destination.Place}, &claim); {
	case apierrors.IsNotFound(err): // one Job still starts: it runs as soon as the claim is there, or fails with the cause
		return &store{oneNode: true, oneJob: hold(fmt.Sprintf(
			"spec.output.pvc.claimName is %q: the namespace %s has no such claim; create it there, or correct the name.", destination.Place, r.settings.Namespace))}, nil
	case err != nil:
		return nil, err
	case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod):
		return &store{oneJob: "The claim is ReadWriteOncePod, so one Job runs at a time."}, nil
	case claim.Status.Phase != corev1.ClaimBound:
		return &store{oneNode: true, oneJob: hold(fmt.Sprintf("The claim %s is not bound yet.", claim.Name))}, nil
	}
	return &store{oneNode: !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany)}, nil
}
