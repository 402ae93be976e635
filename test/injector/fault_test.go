package injector

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func (f *fixture) testVaultFaults(t *testing.T) {
	running, _ := f.addPod(t)
	runningURL := f.startPod(t, running)
	pending, role := f.addPod(t)

	// While Vault is down, only a container with a cached credential can start.
	restore := f.vaultProxy.Cut()
	f.awaitRefused(t, pending, "Vault did not answer")
	f.checkAdmissionFails(t, newPod(pending.Namespace, "db.role", role), "Vault did not answer")
	checkEqual(t, "credential after a restart", runningURL, f.startPod(t, running))
	restore()

	// While Vault hangs, the plugin must respond before the runtime times out and starts the container anyway.
	restore = f.vaultProxy.Stall()
	for range 3 {
		f.awaitRefused(t, pending, "has not answered for databases/creds/"+role)
	}
	restore()
	testenv.Check(t, f.vault.DB.Login(f.startPod(t, pending)))
	f.checkLeaseCount(t, role, 1)

	// A read that the role's policy denies leaves no record behind.
	denied, deniedRole := f.addPod(t)
	f.vault.Allow(t, deniedRole, denied.Namespace, "default", "elsewhere")
	f.awaitRefused(t, denied, "reading databases/creds/"+deniedRole+": Vault answered 403")
	f.awaitRecords(t, string(denied.UID), 0)
}

func (f *fixture) testSlowFailure(t *testing.T) {
	pod, role := f.addPod(t)
	f.vault.Write(t, "databases/roles/"+role, harness.Fields{
		"creation_statements": "SELECT pg_sleep(5); SELECT no_such_function()",
	})
	f.awaitRefused(t, pod, "The last try failed: reading databases/creds/"+role+": Vault answered 500")
}

func (f *fixture) testRecordFailure(t *testing.T) {
	const recordCapabilities = `"create", "update"`
	pod, role := f.addPod(t)

	original := testenv.Must(f.vault.Sys().GetPolicy(pluginPolicy))(t)
	setPolicy := func(policy string) { testenv.Check(t, f.vault.Sys().PutPolicy(pluginPolicy, policy)) }
	defer setPolicy(original)

	// If the record cannot be created, the credential is never read.
	setPolicy(strings.ReplaceAll(original, recordCapabilities, `"read"`))
	f.awaitRefused(t, pod, "recording a lease in vault-injector: Vault answered 403")
	f.checkLeaseCount(t, role, 0)

	// Now the plugin can neither add the lease to the record nor revoke it, as if it had crashed after the read.
	setPolicy(strings.NewReplacer(recordCapabilities, `"create"`, "revoke", "absent").Replace(original))
	f.awaitRefused(t, pod, "recording a lease")
	if len(f.vault.Leases(t, role)) == 0 {
		t.Error("the plugin left no lease for the lease controller to revoke")
	}

	setPolicy(original)
	f.vault.AwaitLeases(t, role, 0)
	f.awaitRecords(t, string(pod.UID), 0)
}

func (f *fixture) testRestarts(t *testing.T) {
	plugin := f.Services["nri"]
	injector := f.Services["injector"]
	pod, role := f.addPod(t)
	dbURL := f.startPod(t, pod)

	// Each process has one Vault token, and logs in again if that token is revoked.
	accessors := f.addonTokenAccessors(t)
	checkEqual(t, "number of Vault tokens", 2, len(accessors))
	for _, accessor := range accessors {
		testenv.Check(t, f.vault.Auth().Token().RevokeAccessor(accessor))
	}
	laterPod, _ := f.addPod(t)
	f.startPod(t, laterPod)

	// Each process revokes its token when it stops.
	testenv.Check(t, plugin.Stop())
	testenv.Check(t, injector.Stop())
	checkEqual(t, "number of Vault tokens after stopping", 0, len(f.addonTokenAccessors(t)))
	testenv.Check(t, plugin.Start())
	f.awaitPluginConnected(t)

	// The runtime disconnects a plugin that hangs, and the plugin then reconnects.
	testenv.Check(t, plugin.Signal(syscall.SIGSTOP))
	testenv.Must(f.createContainer(t, harness.NewPod("none", "app"), 0))(t)
	testenv.Check(t, plugin.Signal(syscall.SIGCONT))
	f.awaitPluginConnected(t)
	checkEqual(t, "credential after a restart", dbURL, f.startPod(t, pod))
	testenv.Check(t, f.vault.DB.Login(dbURL))

	// While the webhook is down, only pods with the injector's label are rejected.
	f.Add(t, harness.NewPod(pod.Namespace, "app"))
	f.checkAdmissionFails(t, newPod(pod.Namespace, "db.role", role), "failed calling webhook")

	// These pods are deleted while the lease controller is down, so only its resync can find their records.
	f.Remove(t, pod)
	f.Remove(t, laterPod)
	testenv.Check(t, injector.Start())
	f.vault.DB.AwaitRefusal(t, dbURL)
	f.awaitRecords(t, allOwners, 0)
	if roles := f.vault.List(t, "sys/leases/lookup/databases/creds"); len(roles) > 0 {
		t.Errorf("these roles still have leases: %v", roles)
	}
}

// addonTokenAccessors returns the accessors of the tokens that the add-on's processes got by logging in.
func (f *fixture) addonTokenAccessors(t *testing.T) []string {
	var accessors []string
	for _, accessor := range f.vault.List(t, "auth/token/accessors") {
		token, err := f.vault.Auth().Token().LookupAccessor(accessor)
		if err == nil && token.Data["path"] == "auth/kubernetes/login" {
			accessors = append(accessors, accessor)
		}
	}
	return accessors
}
