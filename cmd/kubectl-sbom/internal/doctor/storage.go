package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
)

const (
	storageCheck = "storage"
	nameLabel    = "app.kubernetes.io/name"
	releaseLabel = "app.kubernetes.io/instance"
)

// checkStorage checks the PVCs of the catalog and of NATS.
func (d *doctor) checkStorage(ctx context.Context) {
	pvcs, err := d.mountedPVCs(ctx)
	if err != nil {
		d.reportError(storageCheck, err)
		return
	}

	countBefore := len(d.diagnoses)
	var classless []string
	for _, component := range []string{"catalog", "nats"} {
		if slices.ContainsFunc(pvcs[component], lacksStorageClass) {
			classless = append(classless, component)
			continue
		}
		for i := range pvcs[component] {
			d.checkBound(storageCheck, &pvcs[component][i])
		}
	}
	if len(classless) > 0 {
		d.report(Failed, storageCheck, "The cluster has no default StorageClass, so the PVCs of %s are not bound. "+
			"Mark a class as the default, or run: %s", strings.Join(classless, " and "), d.commandsToSetClass(classless))
	}
	if len(d.diagnoses) == countBefore && len(pvcs) > 0 {
		d.report(OK, storageCheck, "The PVCs are bound.")
	}
}

// mountedPVCs returns the data PVCs that the pods of the catalog and of NATS refer to, by component. It leaves out a
// PVC that does not exist, which the check of that pod explains.
func (d *doctor) mountedPVCs(ctx context.Context) (map[string][]corev1.PersistentVolumeClaim, error) {
	var pods corev1.PodList
	var pvcs corev1.PersistentVolumeClaimList
	inRelease := client.InNamespace(d.installation.Namespace)
	if err := d.List(ctx, &pods, inRelease, client.MatchingLabels{nameLabel: "stocktake"}); err != nil {
		return nil, err
	}
	if err := d.List(ctx, &pvcs, inRelease); err != nil {
		return nil, err
	}

	byComponent := map[string][]corev1.PersistentVolumeClaim{}
	for _, pvc := range pvcs.Items {
		i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return dataPVCName(&pod) == pvc.Name })
		if i >= 0 {
			component := pods.Items[i].Labels[cluster.ComponentLabel]
			byComponent[component] = append(byComponent[component], pvc)
		}
	}
	return byComponent, nil
}

func dataPVCName(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == "data" && volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// lacksStorageClass relies on Kubernetes giving the default class, if there is one, to each PVC that names none.
func lacksStorageClass(pvc corev1.PersistentVolumeClaim) bool {
	return pvc.Spec.StorageClassName == nil && pvc.Spec.VolumeName == ""
}

func (d *doctor) commandsToSetClass(components []string) string {
	namespace := d.installation.Namespace
	release := d.installation.Deployments[0].Labels[releaseLabel]
	commands := fmt.Sprintf("helm upgrade %s CHART -n %s --reuse-values", release, namespace)
	for _, component := range components {
		commands += fmt.Sprintf(" --set %s.persistence.storageClass=CLASS", component)
	}
	if !slices.Contains(components, "nats") {
		return commands
	}

	// A StatefulSet's PVC template cannot be changed.
	const remove = "kubectl delete statefulset,pvc -n %s -l %s=stocktake,%s=nats && "
	return fmt.Sprintf(remove, namespace, nameLabel, cluster.ComponentLabel) + commands
}

func (d *doctor) checkBound(check string, pvc *corev1.PersistentVolumeClaim) {
	switch {
	case pvc.DeletionTimestamp != nil:
		d.report(Warning, check, "The PVC %s has been deleted, and its data goes as soon as no pod uses it.", pvc.Name)
	case pvc.Status.Phase != corev1.ClaimBound:
		d.report(Warning, check, "The PVC %s is not bound. If that lasts, see: kubectl describe pvc -n %s %[1]s",
			pvc.Name, pvc.Namespace)
	}
}
