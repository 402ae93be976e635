package keep

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// Cache holds the pods that have opted in, without their variables, which in legacy mode are credentials.
var Cache = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{vaultref.Label: "true"}), Transform: func(item any) (any, error) {
	pod, ok := item.(*corev1.Pod)
	if !ok {
		return item, nil
	}
	annotations := map[string]string{mapping.RequestAnnotation: pod.Annotations[mapping.RequestAnnotation]}
	if _, mapped := pod.Annotations[mapping.Annotation]; mapped {
		annotations[mapping.Annotation] = ""
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp, Annotations: annotations,
		},
		Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, ServiceAccountName: pod.Spec.ServiceAccountName},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}, nil
}}

// podOf returns nil only if the API server has no pod of that name. One that has lost its label is in no cache.
func (k *Keeper) podOf(ctx context.Context, named vault.Pod) (*corev1.Pod, error) {
	pod, key := &corev1.Pod{}, client.ObjectKey{Namespace: named.Namespace, Name: named.Name}
	if k.cache.Get(ctx, key, pod) == nil && pod.UID == named.UID {
		return pod, nil
	}
	pod = &corev1.Pod{}
	if err := k.live.Get(ctx, key, pod); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return pod, nil
}

// adopt ties a record of legacy mode to the UID of its pod, which had none at admission. From then
// on the annotation that led to the pod, which users can edit, decides nothing.
func (k *Keeper) adopt(ctx context.Context, record *tracked) error {
	var list corev1.PodList
	if err := k.cache.List(ctx, &list, client.InNamespace(record.Pod.Namespace), client.MatchingFields{mapping.RequestAnnotation: record.Owner}); err != nil {
		return err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return podlife.Account(&pod) != record.Pod.ServiceAccount })
	if len(pods) == 0 {
		return nil
	}
	first := slices.MinFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	adopted := *record.Record
	adopted.Pod.Name, adopted.Pod.UID = first.Name, first.UID
	err := k.Vault.Save(ctx, &adopted)
	if err == nil {
		record.Record = &adopted
	}
	return err
}

// ownersOf lists the keys that a pod's records may have.
func ownersOf(_ context.Context, pod *corev1.Pod) []string {
	if id := requestOf(pod); len(id) > 0 {
		return append(id, string(pod.UID))
	}
	return []string{string(pod.UID)}
}

// requestOf returns the annotation only if it is one segment of a path, since it becomes a part of one.
func requestOf(pod client.Object) []string {
	if id, err := vaultref.Role(pod.GetAnnotations()[mapping.RequestAnnotation]); err == nil {
		return []string{id}
	}
	return nil
}
