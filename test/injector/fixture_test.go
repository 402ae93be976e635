// Package injector tests the injector add-on against a real API server, Vault and PostgreSQL. The container runtime is
// simulated with the NRI library that containerd embeds, so no containers run.
package injector

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/containerd/nri/pkg/adaptation"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const (
	nodeName          = "node1"
	mappingAnnotation = vaultref.Prefix + "nri-mapping"

	// Each of these policies has a role of the same name.
	injectorPolicy = "stocktake-injector"
	pluginPolicy   = "stocktake-injector-nri"

	pluginNamespace = harness.ReleaseNamespace + "-nri"

	// The lease records are listed under recordListPath, and read under recordDataPath.
	recordListPath = "vault-injector/metadata/kubernetes/stocktake/"
	recordDataPath = "vault-injector/data/kubernetes/stocktake/"
	// allOwners makes awaitRecords count the owners that have records.
	allOwners = ""
)

// fixture is a control plane with Vault, PostgreSQL and the injector.
type fixture struct {
	*rig.Rig
	vault *harness.Vault
	// vaultProxy carries the add-on's connections to Vault, so that a test can break them.
	vaultProxy *rig.FaultProxy

	// runtime and cacheFile are set by startNode.
	runtime   *adaptation.Adaptation
	cacheFile string
}

func newFixture(t *testing.T, helmFlags ...string) *fixture {
	f := &fixture{Rig: rig.For(t)}
	vaultAddress := testenv.Must(testenv.FreeAddress())(t)
	f.vault = f.StartVault(t, harness.StartPostgres(t, "127.0.0.1"), vaultAddress, "")
	f.vaultProxy = rig.NewFaultProxy(t, vaultAddress)

	helmFlags = append(helmFlags, "--set", "injector.vault.address=http://"+f.vaultProxy.Address)
	injectorFlags := []string{"--sweep=1s", "--grace=5s"}
	testenv.Check(t, f.StartWebhookAddon(harness.ReleaseNamespace, "injector", injectorFlags, helmFlags...))
	return f
}

// newPod returns a pod on the node, with two containers and the injector's label. annotations alternates between a
// key without its prefix and a value.
func newPod(namespace string, annotations ...string) *corev1.Pod {
	pod := harness.NewPod(namespace, "app", "sidecar")
	pod.Spec.NodeName = nodeName
	return harness.OptIn(pod, annotations...)
}

// addPod creates a namespace, a database role for it, and a pod that uses the role. The lease outlasts any test.
func (f *fixture) addPod(t *testing.T) (pod *corev1.Pod, role string) {
	return f.addPodWithTTL(t, "1h", "2h")
}

func (f *fixture) addPodWithTTL(t *testing.T, ttl, maxTTL string) (pod *corev1.Pod, role string) {
	namespace := f.Namespace(t)
	role = f.vault.DatabaseRole(t, namespace, ttl, maxTTL)
	pod = newPod(namespace, "db.role", role)
	f.Add(t, pod)
	return pod, role
}

func (f *fixture) markSucceeded(t *testing.T, pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	testenv.Check(t, f.Status().Update(t.Context(), pod))
}

func (f *fixture) databaseURL(user, password string) string {
	return f.vault.DB.URL(url.UserPassword(user, password).String())
}

// checkAdmissionFails checks that creating the pod fails with an error that contains cause.
func (f *fixture) checkAdmissionFails(t *testing.T, pod *corev1.Pod, cause string) {
	t.Helper()
	if err := f.Create(t.Context(), pod); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("creating the pod: got error %v, want %q", err, cause)
	}
}

func (f *fixture) checkLeaseCount(t *testing.T, role string, want int) {
	t.Helper()
	if leases := f.vault.Leases(t, role); len(leases) != want {
		t.Errorf("got leases %v, want %d", leases, want)
	}
}

func (f *fixture) awaitRecords(t *testing.T, owner string, want int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if records := f.vault.List(t, recordListPath+owner); len(records) != want {
			return fmt.Errorf("got lease records %v, want %d", records, want)
		}
		return nil
	})
}

// awaitRenewal waits until the role's lease has been renewed at a time after its current expiry.
func (f *fixture) awaitRenewal(t *testing.T, role string) {
	t.Helper()
	leaseID := "databases/creds/" + role + "/" + f.vault.Leases(t, role)[0]
	timestamp := func(field string) string {
		text, _ := testenv.Must(f.vault.Sys().Lookup(leaseID))(t).Data[field].(string)
		return text
	}

	expiry := timestamp("expire_time")
	testenv.Eventually(t, func() error {
		if renewed := timestamp("last_renewal"); renewed < expiry {
			return fmt.Errorf("the lease was last renewed at %q, want after %s", renewed, expiry)
		}
		return nil
	})
}

// awaitLog waits until the log of a service contains text.
func (f *fixture) awaitLog(t *testing.T, service, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !strings.Contains(f.Services[service].Log(), text) {
			return fmt.Errorf("the %s has not logged %q", service, text)
		}
		return nil
	})
}

func checkEqual(t *testing.T, subject string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", subject, diff)
	}
}
