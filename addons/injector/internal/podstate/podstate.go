// Package podstate defines a pod's identity and lifetime, on which the webhook, the node plugin and the lease
// controller must agree.
package podstate

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// IsActive reports whether the pod has the given UID and may still run containers. pod is nil if it does not exist.
// A terminating pod stays active until its containers have stopped.
func IsActive(pod *corev1.Pod, uid types.UID) bool {
	if pod == nil || pod.UID != uid {
		return false
	}
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// ServiceAccount returns the name of the ServiceAccount that the pod runs as.
func ServiceAccount(pod *corev1.Pod) string { return cmp.Or(pod.Spec.ServiceAccountName, "default") }
