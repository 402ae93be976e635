package injector

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const authRolePath = "auth/kubernetes/role/"

func (f *fixture) deleteAuthRole(t *testing.T, role string) {
	t.Helper()
	testenv.Must(f.vault.Logical().Delete(authRolePath + role))(t)
}

func (f *fixture) testWithdrawnRole(t *testing.T) {
	tests := []struct {
		name string
		// change is nil if the role is deleted.
		change    harness.Fields
		wantCause string
	}{
		{"deleted", nil, "there is no role"},
		{"another account", harness.Fields{"bound_service_account_names": "other"}, "does not bind"},
		{"another policy", harness.Fields{"token_policies": "other"}, "token_policies"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			// The path does not end in the name of the pod's role, and the role that it does name stays.
			namespace := f.Namespace(t)
			databaseRole := f.vault.DatabaseRole(t, namespace, "1h", "2h")
			role, path := databaseRole+"-Pod", "databases/creds/"+databaseRole
			f.vault.Allow(t, role, namespace, "default", path)
			pod := newPod(namespace, "db.role", role, "db.path", path)
			f.Add(t, pod)
			dbURL := f.startPod(t, pod)
			testenv.Check(t, f.vault.DB.Login(dbURL))

			if tc.change == nil {
				f.deleteAuthRole(t, role)
			} else {
				f.vault.Write(t, authRolePath+role, tc.change)
			}
			f.vault.DB.AwaitRefusal(t, dbURL)
			f.AwaitEvent(t, pod, "CredentialRevoked", tc.wantCause)
			f.awaitRecords(t, string(pod.UID), 0)
			f.awaitCached(t, pod, false)
			f.awaitRefused(t, pod, tc.wantCause)
		})
	}
}

func (f *fixture) testWithdrawnStaticSecret(t *testing.T) {
	namespace := f.Namespace(t)
	role, path := "app-"+namespace, "secret/data/"+namespace
	f.vault.Allow(t, role, namespace, "default", path)
	f.vault.Write(t, path, harness.Fields{"data": harness.Fields{"username": "me", "password": "static"}})
	pod := newPod(namespace, "db.role", role, "db.path", path)
	f.Add(t, pod)
	f.startPod(t, pod)
	f.awaitCached(t, pod, true)

	f.deleteAuthRole(t, role)
	f.awaitCached(t, pod, false)
	f.awaitRefused(t, pod, "there is no role")
}

func (f *fixture) testUnreadableRole(t *testing.T) {
	kept, _ := f.addPod(t)
	keptURL := f.startPod(t, kept)
	withdrawn, withdrawnRole := f.addPod(t)
	withdrawnURL := f.startPod(t, withdrawn)

	// A role that is deleted during an outage takes effect afterwards, and only for its own pod.
	restore := f.vaultProxy.Cut()
	f.deleteAuthRole(t, withdrawnRole)
	f.awaitLog(t, "injector", "Vault did not answer")
	f.awaitLog(t, "nri", "Vault did not answer")
	restore()
	f.vault.DB.AwaitRefusal(t, withdrawnURL)

	// While Vault answers every request but the one for the role, leases are still renewed.
	renewed, role := f.addPodWithTTL(t, "9s", "1h")
	f.startPod(t, renewed)
	policy := testenv.Must(f.vault.Sys().GetPolicy(injectorPolicy))(t)
	defer func() { testenv.Check(t, f.vault.Sys().PutPolicy(injectorPolicy, policy)) }()
	testenv.Check(t, f.vault.Sys().PutPolicy(injectorPolicy, strings.ReplaceAll(policy, authRolePath, "absent/")))
	f.awaitLog(t, "injector", authRolePath+role+": Vault answered 403")
	f.awaitRenewal(t, role)

	testenv.Check(t, f.vault.DB.Login(keptURL))
	checkEqual(t, "credential after a restart", keptURL, f.startPod(t, kept))
}

// The addresses are only compared. Nothing connects to them.
func (f *fixture) testBoundCIDRs(t *testing.T) {
	const podIP, hostIP = "192.0.2.7", "198.51.100.1"
	namespace := f.Namespace(t)
	role := f.vault.DatabaseRole(t, namespace, "9s", "1h")
	bindTo := func(cidrs string) { f.vault.Write(t, authRolePath+role, harness.Fields{"token_bound_cidrs": cidrs}) }
	reportStatus := func(pod *corev1.Pod, podIP string) {
		pod.Status.HostIP, pod.Status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
		pod.Status.PodIP = podIP
		testenv.Check(t, f.Status().Update(t.Context(), pod))
	}

	bindTo("203.0.113.0/24")
	pod := newPod(namespace, "db.role", role)
	f.Add(t, pod)
	f.awaitRefused(t, pod, "token_bound_cidrs")

	// The runtime knows a pod's address before the kubelet reports it.
	reportStatus(pod, "")
	asSeenByRuntime := pod.DeepCopy()
	asSeenByRuntime.Status.PodIP = podIP
	f.awaitRefused(t, asSeenByRuntime, "token_bound_cidrs")
	f.checkLeaseCount(t, role, 0)
	bindTo("203.0.113.0/24,192.0.2.0/24")
	dbURL := f.startPod(t, asSeenByRuntime)
	f.awaitRenewal(t, role)

	reportStatus(pod, podIP)
	bindTo("203.0.113.0/24")
	f.AwaitEvent(t, pod, "CredentialRevoked", "token_bound_cidrs")
	f.vault.DB.AwaitRefusal(t, dbURL)
	f.awaitCached(t, pod, false)

	bindTo(hostIP + "/32")
	testenv.Check(t, f.vault.DB.Login(f.startPod(t, pod)))
}
