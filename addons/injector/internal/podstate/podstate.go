// Package podstate defines a pod's identity and lifetime, on which the webhook, the node plugin and the lease
// controller must agree.
package podstate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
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

// Subject returns what a Vault role must allow for the pod. sandboxIPs are the pod's addresses according to the
// container runtime, which knows them before the kubelet reports them.
func Subject(pod *corev1.Pod, sandboxIPs ...string) vault.Subject {
	addresses := slices.Clone(sandboxIPs)
	for _, podIP := range pod.Status.PodIPs {
		addresses = append(addresses, podIP.IP)
	}
	for _, hostIP := range pod.Status.HostIPs {
		addresses = append(addresses, hostIP.IP)
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	return vault.Subject{Namespace: pod.Namespace, ServiceAccount: ServiceAccount(pod), Addresses: addresses}
}

// RecheckSubject is like Subject, for a credential that the pod already has. A pod may have one before its status has
// an address, and must not lose it for that reason.
func RecheckSubject(pod *corev1.Pod) vault.Subject {
	subject := Subject(pod)
	subject.AddressesPending = len(pod.Status.PodIPs) == 0
	return subject
}
