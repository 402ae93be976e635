// Package podlife is the one place that says who a pod is, and whether it may still have credentials.
package podlife

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Lives says whether pod, which is nil if there is none, is the one with the UID and may still run.
// One that is being deleted lives until its containers have stopped.
func Lives(pod *corev1.Pod, uid types.UID) bool {
	return pod != nil && pod.UID == uid && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Account names the pod's ServiceAccount.
func Account(pod *corev1.Pod) string { return cmp.Or(pod.Spec.ServiceAccountName, "default") }
