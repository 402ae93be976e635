package jobcreator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

// storage says how a scan's output and the layer cache affect the scan's Jobs.
type storage struct {
	// outputSingleNode is true if only one node at a time can mount the output's PVC.
	outputSingleNode bool
	// singleJobReason, if set, limits the scan to one active Job, and explains that in the scan's status.
	// A second Job could only wait, in a slot that another scan could use.
	singleJobReason string
	// secretData is copied for each Job when the output's Secret is outside the release namespace.
	secretData map[string][]byte

	useCache        bool
	cacheSingleNode bool
}

func (b *Batch) readOutput(ctx context.Context, candidate queue.Candidate) (storage, error) {
	destination := candidate.Spec.Output
	switch {
	case destination.Type == kusari.OutputPVC:
		return b.readOutputPVC(ctx, destination.Root)
	case destination.Secret != "":
		return b.readOutputSecret(ctx, candidate)
	}
	return storage{}, nil
}

func (b *Batch) readOutputPVC(ctx context.Context, name string) (storage, error) {
	pvc, err := b.getPVC(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		// One Job still starts. It runs as soon as the PVC exists, or fails with the cause.
		reason := fmt.Sprintf(
			"spec.output.pvc.claimName is %q: the namespace %s has no such PVC; create it there, or correct the name.",
			name, b.Jobs.Namespace)
		return storage{outputSingleNode: true, singleJobReason: reason}, nil
	case err != nil:
		return storage{}, err
	case hasAccessMode(pvc, corev1.ReadWriteOncePod):
		return storage{singleJobReason: "The PVC is ReadWriteOncePod, so one Job runs at a time."}, nil
	case pvc.Status.Phase != corev1.ClaimBound:
		reason := fmt.Sprintf("The PVC %s is not bound yet.", name)
		return storage{outputSingleNode: true, singleJobReason: reason}, nil
	}
	return storage{outputSingleNode: !hasAccessMode(pvc, corev1.ReadWriteMany)}, nil
}

func (b *Batch) readOutputSecret(ctx context.Context, candidate queue.Candidate) (storage, error) {
	destination := candidate.Spec.Output
	namespace := b.Jobs.Namespace
	if candidate.Spec.SecretInScanNamespace {
		namespace = candidate.Scan.Namespace
	}
	// A pod can only use a Secret in its own namespace.
	needsCopy := namespace != b.Jobs.Namespace

	field := fmt.Sprintf("spec.output.%s.credentialsSecretName is %q", destination.Type, destination.Secret)
	missing := fmt.Sprintf("%s: the namespace %s has no such Secret; create it there, or correct the name",
		field, namespace)

	secret, err := b.secrets.Secret(ctx, namespace, destination.Secret)
	switch {
	case apierrors.IsNotFound(err) && needsCopy:
		return storage{}, specError{errors.New(missing)}
	case apierrors.IsNotFound(err):
		// As with a missing PVC, one Job still starts and waits for the Secret.
		return storage{singleJobReason: missing + "."}, nil
	case err != nil:
		return storage{}, fmt.Errorf("%s: %w", field, err)
	case !needsCopy:
		return storage{}, nil
	}

	data, err := credential.ForOutput(destination, secret)
	if err != nil {
		return storage{}, specError{fmt.Errorf("%s: %w", field, err)}
	}
	return storage{secretData: data}, nil
}

// readLayerCache decides whether the scan's Jobs mount a PVC as their layer cache. Jobs run without one that they
// could not mount. A tenant's Jobs never get it, because a PVC cannot keep tenants' entries apart.
func (b *Batch) readLayerCache(ctx context.Context, candidate queue.Candidate) (use, singleNode bool) {
	name := b.Jobs.Cache.ClaimName
	customScanner := candidate.Spec.ScannerImage != ""
	tenant := candidate.Scan.Grants != nil
	if name == "" || customScanner || tenant {
		return false, false
	}

	pvc, err := b.getPVC(ctx, name)
	if err == nil {
		err = checkCachePVC(pvc, candidate.Spec.Output.Root)
	}
	if err != nil {
		log.FromContext(ctx).Info("Scanning without the layer cache", "pvc", name, "cause", err.Error())
		return false, false
	}
	return true, !hasAccessMode(pvc, corev1.ReadWriteMany)
}

func checkCachePVC(pvc *corev1.PersistentVolumeClaim, outputRoot string) error {
	switch {
	case pvc.DeletionTimestamp != nil:
		return errors.New("the PVC is being deleted")
	case hasAccessMode(pvc, corev1.ReadWriteOncePod):
		return errors.New("the PVC is ReadWriteOncePod")
	case pvc.Name == outputRoot:
		return errors.New("the PVC is also the scan's output")
	}
	return nil
}

func (b *Batch) getPVC(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	var pvc corev1.PersistentVolumeClaim
	err := b.APIReader.Get(ctx, client.ObjectKey{Namespace: b.Jobs.Namespace, Name: name}, &pvc)
	return &pvc, err
}

func hasAccessMode(pvc *corev1.PersistentVolumeClaim, mode corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(pvc.Spec.AccessModes, mode)
}
