package lease

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// PodCache restricts the manager's cache to the pods that have the injector's label, and to the fields that the
// controller reads. It drops the environment variables, which hold credentials in legacy mode.
var PodCache = cache.ByObject{
	Label:     labels.SelectorFromSet(labels.Set{vaultref.Label: "true"}),
	Transform: trimPod,
}

func trimPod(item any) (any, error) {
	pod, ok := item.(*corev1.Pod)
	if !ok {
		return item, nil
	}

	annotations := map[string]string{mapping.RequestIDAnnotation: pod.Annotations[mapping.RequestIDAnnotation]}
	if _, ok := pod.Annotations[mapping.Annotation]; ok {
		annotations[mapping.Annotation] = "" // Only the presence of this annotation matters.
	}

	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         pod.Namespace,
			Name:              pod.Name,
			UID:               pod.UID,
			ResourceVersion:   pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp,
			Annotations:       annotations,
		},
		Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, ServiceAccountName: pod.Spec.ServiceAccountName},
		Status: corev1.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs, HostIPs: pod.Status.HostIPs},
	}, nil
}

// getPod returns a nil pod only if the API server has no pod of that name. It falls back to an uncached read, because
// a pod whose label was removed is not in the cache.
func (r *Reconciler) getPod(ctx context.Context, ref vault.PodRef) (*corev1.Pod, error) {
	key := client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}

	var cached corev1.Pod
	if err := r.cache.Get(ctx, key, &cached); err == nil && cached.UID == ref.UID {
		return &cached, nil
	}

	var live corev1.Pod
	if err := r.apiReader.Get(ctx, key, &live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &live, nil
}

// linkToPod stores the pod's name and UID in a record from legacy mode, because the pod had no UID at admission. It
// finds the pod by its request ID annotation. Users can edit that annotation, so it is ignored once the link is stored.
func (r *Reconciler) linkToPod(ctx context.Context, record *trackedRecord) error {
	var list corev1.PodList
	hasRequestID := client.MatchingFields{mapping.RequestIDAnnotation: record.Owner}
	if err := r.cache.List(ctx, &list, client.InNamespace(record.Pod.Namespace), hasRequestID); err != nil {
		return err
	}
	candidates := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return podstate.ServiceAccount(&pod) != record.Pod.ServiceAccount
	})
	if len(candidates) == 0 {
		return nil
	}
	oldest := slices.MinFunc(candidates, func(a, b corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})

	linked := *record.LeaseRecord
	linked.Pod.Name = oldest.Name
	linked.Pod.UID = oldest.UID
	if err := r.Vault.SaveRecord(ctx, &linked); err != nil {
		return err
	}
	record.LeaseRecord = &linked
	return nil
}

// ownersForPod returns the owners under which a pod's records may be stored.
func ownersForPod(_ context.Context, pod *corev1.Pod) []string {
	return append(indexByRequestID(pod), string(pod.UID))
}

// indexByRequestID returns the pod's request ID, if it has a valid one. The ID becomes part of a Vault path, so like
// the name of a role it must be a single path segment.
func indexByRequestID(pod client.Object) []string {
	id, err := vaultref.Role(pod.GetAnnotations()[mapping.RequestIDAnnotation])
	if err != nil {
		return nil
	}
	return []string{id}
}
