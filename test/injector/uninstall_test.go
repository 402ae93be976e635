package injector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func (f *fixture) testUninstall(t *testing.T) {
	f.awaitRecords(t, allOwners, 0)
	pod, role := f.addPod(t)
	dbURL := f.startPod(t, pod)
	stuck, stuckRole := f.addPod(t)
	stuckURL := f.startPod(t, stuck)
	expired, expiredRole := f.addPod(t)
	f.startPod(t, expired)

	// This lease belongs to someone else, such as another cluster.
	testenv.Must(f.vault.Logical().Read("databases/creds/" + role))(t)
	defer func() { testenv.Check(t, f.vault.Sys().RevokePrefix("databases/creds/"+role)) }()

	testenv.Check(t, f.Services["nri"].Stop())
	f.uninstallWhileLeading(t)
	testenv.Check(t, f.vault.DB.Login(dbURL))
	testenv.Check(t, f.vault.Sys().RevokePrefix("databases/creds/"+expiredRole))

	// The script must not mistake an error for an empty list.
	for _, variable := range []string{"VAULT_TOKEN=wrong", "RECORD_MOUNT=absent"} {
		if err := f.vault.RunExample("revoke.sh", variable); err == nil {
			t.Errorf("the script succeeded with %s", variable)
		}
	}

	// A lease that cannot be revoked keeps its record, and does not stop the others from being revoked.
	setRevocation := func(statement string) {
		f.vault.Write(t, "databases/roles/"+stuckRole, harness.Fields{"revocation_statements": statement})
	}
	setRevocation("SELECT no_such_function()")
	err := f.vault.RunExample("revoke.sh", "VAULT_MAX_RETRIES=0")
	if err == nil || !strings.Contains(err.Error(), string(stuck.UID)) {
		t.Errorf("got error %v, want one that names the record of %s", err, stuck.UID)
	}
	f.vault.DB.AwaitRefusal(t, dbURL)
	checkEqual(t, "owners", []string{string(stuck.UID) + "/"}, f.vault.List(t, recordListPath))

	setRevocation(`DROP ROLE IF EXISTS "{{name}}"`)
	testenv.Check(t, f.vault.RunExample("revoke.sh"))
	f.vault.DB.AwaitRefusal(t, stuckURL)
	f.awaitRecords(t, allOwners, 0)
	f.checkLeaseCount(t, role, 1)
	checkEqual(t, "tokens", []string(nil), f.vault.List(t, "sys/leases/lookup/auth/token/create/stocktake-injector"))

	testenv.Check(t, f.vault.RunExample("revoke.sh")) // There is nothing left to revoke.
}

// uninstallWhileLeading checks that the injector revokes its own token, although it loses its Lease with its
// permissions and exits with an error.
func (f *fixture) uninstallWhileLeading(t *testing.T) {
	awaitTokens := func(want int) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if got := len(f.addonTokenAccessors(t)); got != want {
				return fmt.Errorf("the add-on has %d Vault tokens, want %d", got, want)
			}
			return nil
		})
	}

	testenv.Check(t, f.Services["injector"].Stop())
	leader := f.Services["injector"].Standby("--leader-elect=true")
	testenv.Check(t, leader.Start())
	defer leader.Kill()
	awaitTokens(1)

	testenv.Must(f.ControlPlane.Run("helm", "uninstall", "stocktake", "--namespace", harness.ReleaseNamespace))(t)
	awaitTokens(0)
}
