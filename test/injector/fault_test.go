package injector

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func (w *world) testVaultFaults(t *testing.T) {
	running, _ := w.addPod(t, "1h", "2h")
	login := w.start(t, running)
	pod, role := w.addPod(t, "1h", "2h")

	mend := w.toVault.Cut()
	w.refuses(t, pod, "Vault did not answer")
	if err := w.Create(t.Context(), newPod(pod.Namespace, "db.role", role)); err == nil || !strings.Contains(err.Error(), "Vault did not answer") {
		t.Errorf("admission gave %v", err)
	}
	if again := w.start(t, running); again != login {
		t.Errorf("a restart got %s, not %s", again, login)
	}
	mend()

	// Had the runtime's timeout passed, it would have let the container start.
	mend = w.toVault.Stall()
	for range 3 {
		w.refuses(t, pod, "has not answered for databases/creds/"+role)
	}
	mend()
	testenv.Check(t, w.vault.DB.Login(w.start(t, pod)))
	if leases := w.vault.Leases(t, role); len(leases) != 1 {
		t.Errorf("the leases are %v", leases)
	}

	refused, role := w.addPod(t, "1h", "2h")
	w.vault.Allow(t, role, refused.Namespace, "default", "elsewhere")
	w.refuses(t, refused, "reading databases/creds/"+role+": Vault answered 403")
	w.awaitRecords(t, string(refused.UID), 0)
}

func (w *world) testFailedRecord(t *testing.T) {
	pod, role := w.addPod(t, "1h", "2h")
	policy := testenv.Must(w.vault.Sys().GetPolicy("stocktake-injector"))(t)
	change := func(pairs ...string) {
		testenv.Check(t, w.vault.Sys().PutPolicy("stocktake-injector", strings.NewReplacer(pairs...).Replace(policy)))
	}
	defer change()

	change(`"create", "update", "read"`, `"read"`)
	w.refuses(t, pod, "recording a lease in vault-injector: Vault answered 403")
	if leases := w.vault.Leases(t, role); len(leases) > 0 {
		t.Errorf("with no record there are the leases %v", leases)
	}

	// The lease is then neither noted nor revoked, as if the plugin had died just after reading it.
	change(`"create", "update", "read"`, `"create", "read"`, "revoke", "absent")
	w.refuses(t, pod, "recording a lease")
	if len(w.vault.Leases(t, role)) == 0 {
		t.Error("no lease was left to find")
	}
	change()
	w.vault.AwaitLeases(t, role, 0)
	w.awaitRecords(t, string(pod.UID), 0)
}

func (w *world) testRestarts(t *testing.T) {
	pod, role := w.addPod(t, "1h", "2h")
	login, plugin, injector := w.start(t, pod), w.Services["nri"], w.Services["injector"]
	logins := func() (accessors []string) {
		for _, accessor := range w.vault.List(t, "auth/token/accessors") {
			if found, err := w.vault.Auth().Token().LookupAccessor(accessor); err == nil && found.Data["path"] == "auth/kubernetes/login" {
				accessors = append(accessors, accessor)
			}
		}
		return accessors
	}
	if len(logins()) != 2 {
		t.Errorf("two processes have the logins %v", logins())
	}
	for _, accessor := range logins() {
		testenv.Check(t, w.vault.Auth().Token().RevokeAccessor(accessor))
	}
	later, _ := w.addPod(t, "1h", "2h")
	w.start(t, later)

	testenv.Check(t, plugin.Stop())
	testenv.Check(t, injector.Stop())
	if len(logins()) > 0 {
		t.Errorf("the logins %v are left", logins())
	}
	testenv.Check(t, plugin.Start())
	w.awaitPlugin(t)
	// The runtime drops a plugin that hangs, which has to connect again.
	testenv.Check(t, plugin.Signal(syscall.SIGSTOP))
	testenv.Must(w.create(t, harness.NewPod("none", "app"), 0))(t)
	testenv.Check(t, plugin.Signal(syscall.SIGCONT))
	w.awaitPlugin(t)
	if again := w.start(t, pod); again != login || w.vault.DB.Login(login) != nil {
		t.Errorf("a restart got %s, not %s", again, login)
	}

	w.Add(t, harness.NewPod(pod.Namespace, "app"))
	if err := w.Create(t.Context(), newPod(pod.Namespace, "db.role", role)); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
		t.Errorf("with no webhook, a pod that opted in gave %v", err)
	}
	// No pod is left that could lead the keeper to their records.
	w.Remove(t, pod)
	w.Remove(t, later)
	testenv.Check(t, injector.Start())
	w.vault.DB.AwaitRefusal(t, login)
	w.awaitRecords(t, "", 0)
	if left := fmt.Sprint(w.vault.List(t, "sys/leases/lookup/databases/creds")); left != "[]" {
		t.Errorf("these roles still have leases: %s", left)
	}
}
