package injector

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// It also goes without a token role.
func TestLegacyMode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--set", "injector.nri.enabled=false,injector.vault.tokenRole=")
	policy := testenv.Must(w.vault.Sys().GetPolicy("stocktake-injector"))(t) + `path "auth/token/create-orphan" { capabilities = ["update", "sudo"] }`
	testenv.Check(t, w.vault.Sys().PutPolicy("stocktake-injector", policy))
	pod, role := w.addPod(t, "9s", "1h")
	env, id := pod.Spec.Containers[0].Env, pod.Annotations[vaultref.Prefix+"uuid"]
	login := w.loginOf(env[0].Value, strings.ReplaceAll(env[1].Value, "$$", "$"))
	testenv.Check(t, w.vault.DB.Login(login))
	if len(pod.Annotations) != 2 {
		t.Errorf("the annotations are %v", pod.Annotations)
	}

	testenv.Check(t, w.Create(t.Context(), newPod(pod.Namespace, "db.role", role), client.DryRunAll))
	if leases := w.vault.Leases(t, role); len(leases) != 1 {
		t.Errorf("after a dry run the leases are %v", leases)
	}
	if err := w.Create(t.Context(), newPod(pod.Namespace, "db.role", role, "db.path", "secret/data/a")); err == nil || !strings.Contains(err.Error(), "not read in legacy mode") {
		t.Errorf("a path gave %v", err)
	}

	// Once the record names the pod, the annotation neither keeps the lease nor ends it.
	testenv.Eventually(t, func() error {
		record := testenv.Must(w.vault.Logical().Read(strings.Replace(records, "metadata", "data", 1) + id + "/" + w.vault.List(t, records+id)[0]))(t)
		if !strings.Contains(fmt.Sprint(record.Data), string(pod.UID)) {
			return fmt.Errorf("the record is %v", record.Data)
		}
		return nil
	})
	w.Edit(t, pod, func() { pod.Annotations = nil })
	other := harness.NewPod(pod.Namespace, "app")
	w.Add(t, other)
	w.Edit(t, other, func() { harness.OptIn(other, "uuid", id) })
	w.awaitRenewal(t, role)

	// This one is admitted, and then refused for its name.
	twin := newPod(pod.Namespace, "db.role", role)
	if twin.Name = pod.Name; w.Create(t.Context(), twin) == nil || len(w.vault.Leases(t, role)) != 2 {
		t.Errorf("the leases are %v", w.vault.Leases(t, role))
	}
	w.finish(t, pod)
	w.awaitRecords(t, "", 0)
	w.vault.AwaitLeases(t, role, 0)
	w.vault.DB.AwaitRefusal(t, login)
}
