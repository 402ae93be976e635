package injector

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestLegacyModeWithoutATokenRole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "--set", "injector.nri.enabled=false,injector.vault.tokenRole=")
	const allowOrphans = `path "auth/token/create-orphan" { capabilities = ["update", "sudo"] }`
	policy := testenv.Must(f.vault.Sys().GetPolicy(injectorPolicy))(t)
	testenv.Check(t, f.vault.Sys().PutPolicy(injectorPolicy, policy+allowOrphans))

	// The webhook writes the credential into the pod, and adds only the request ID annotation.
	pod, role := f.addPodWithTTL(t, "9s", "1h")
	env := pod.Spec.Containers[0].Env
	dbURL := f.databaseURL(env[0].Value, strings.ReplaceAll(env[1].Value, "$$", "$"))
	testenv.Check(t, f.vault.DB.Login(dbURL))
	requestID := pod.Annotations[vaultref.Prefix+"uuid"]
	wantAnnotations := map[string]string{vaultref.Prefix + "db.role": role, vaultref.Prefix + "uuid": requestID}
	checkEqual(t, "annotations", wantAnnotations, pod.Annotations)

	// A dry run issues nothing, and an arbitrary path is not read.
	testenv.Check(t, f.Create(t.Context(), newPod(pod.Namespace, "db.role", role), client.DryRunAll))
	f.checkLeaseCount(t, role, 1)
	withPath := newPod(pod.Namespace, "db.role", role, "db.path", "secret/data/a")
	f.checkAdmissionFails(t, withPath, "not read in legacy mode")

	// A pod has no address at admission, so a role with CIDRs is refused.
	f.vault.Allow(t, role+"-cidrs", pod.Namespace, "default", "none")
	f.vault.Write(t, authRolePath+role+"-cidrs", harness.Fields{"token_bound_cidrs": "192.0.2.0/24"})
	f.checkAdmissionFails(t, newPod(pod.Namespace, "db.role", role+"-cidrs"), "token_bound_cidrs")

	// Once the record is linked to the pod, moving the annotation to another pod does not affect the lease.
	f.awaitRecordLinked(t, requestID, pod)
	f.Edit(t, pod, func() { pod.Annotations = nil })
	other := harness.NewPod(pod.Namespace, "app")
	f.Add(t, other)
	f.Edit(t, other, func() { harness.OptIn(other, "uuid", requestID) })
	f.awaitRenewal(t, role)

	// The webhook issues a credential for this pod, which the API server then rejects as a duplicate.
	duplicate := newPod(pod.Namespace, "db.role", role)
	duplicate.Name = pod.Name
	f.checkAdmissionFails(t, duplicate, "already exists")
	f.checkLeaseCount(t, role, 2)

	f.markSucceeded(t, pod)
	f.awaitRecords(t, allOwners, 0)
	f.vault.AwaitLeases(t, role, 0)
	f.vault.DB.AwaitRefusal(t, dbURL)
}

// awaitRecordLinked waits until the lease record of an admission request holds the pod's UID.
func (f *fixture) awaitRecordLinked(t *testing.T, requestID string, pod *corev1.Pod) {
	t.Helper()
	testenv.Eventually(t, func() error {
		name := f.vault.List(t, recordListPath+requestID)[0]
		record := testenv.Must(f.vault.Logical().Read(recordDataPath + requestID + "/" + name))(t)
		if uid, _, _ := unstructured.NestedString(record.Data, "data", "pod", "uid"); uid != string(pod.UID) {
			return fmt.Errorf("the record has the pod UID %q, want %s", uid, pod.UID)
		}
		return nil
	})
}
