package injector

import (
	"errors"
	"net/http"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Vault's default policy can renew and look up leases, so it would hide a gap in the example's policies.
func (f *fixture) testExamplePolicies(t *testing.T) {
	pod, _ := f.addPod(t)
	f.startPod(t, pod)

	policies := map[string]bool{}
	for _, accessor := range f.addonTokenAccessors(t) {
		token := testenv.Must(f.vault.Auth().Token().LookupAccessor(accessor))(t)
		for _, policy := range testenv.Must(token.TokenPolicies())(t) {
			policies[policy] = true
		}
	}
	checkEqual(t, "policies", map[string]bool{injectorPolicy: true, pluginPolicy: true}, policies)
}

// loginAsPlugin returns nil if the role does not accept the plugin's ServiceAccount.
func (f *fixture) loginAsPlugin(t *testing.T, role string) *api.Client {
	jwt := testenv.Must(f.Token(pluginNamespace, "stocktake-nri"))(t)
	response, err := f.vault.Logical().Write("auth/kubernetes/login", harness.Fields{"role": role, "jwt": jwt})
	if err != nil {
		return nil
	}
	t.Cleanup(func() { testenv.Check(t, f.vault.Auth().Token().RevokeAccessor(response.Auth.Accessor)) })
	node := testenv.Must(f.vault.Clone())(t)
	node.SetToken(response.Auth.ClientToken)
	return node
}

// To revoke a credential, a node would need its lease ID or its token's accessor, or the permission to revoke a prefix.
func (f *fixture) testNodePermissions(t *testing.T) {
	pod, role := f.addPod(t)
	dbURL := f.startPod(t, pod)
	owner := string(pod.UID)
	record := owner + "/" + f.vault.List(t, recordListPath+owner)[0]

	if f.loginAsPlugin(t, injectorPolicy) != nil {
		t.Error("the plugin's ServiceAccount can log in as the injector")
	}
	node := f.loginAsPlugin(t, pluginPolicy)
	if node == nil {
		t.Fatal("the plugin has no role of its own")
	}

	checkForbidden := func(action string, err error) {
		response, ok := errors.AsType[*api.ResponseError](err)
		if !ok || response.StatusCode != http.StatusForbidden {
			t.Errorf("%s: got %v, want 403", action, err)
		}
	}
	leases := "databases/creds/" + role
	for _, path := range []string{
		recordListPath, recordListPath + owner, "auth/token/accessors", "sys/leases/lookup/" + leases,
	} {
		_, err := node.Logical().List(path)
		checkForbidden("listing "+path, err)
	}
	_, err := node.Logical().Read(recordDataPath + record)
	checkForbidden("reading a record", err)
	checkForbidden("revoking a prefix", node.Sys().RevokePrefix(leases))

	asInjector := &api.TokenCreateRequest{Policies: []string{injectorPolicy}}
	if _, err := node.Auth().Token().CreateWithRole(asInjector, "stocktake-injector"); err == nil {
		t.Error("the plugin can create a token with the injector's policy")
	}
	testenv.Check(t, node.Sys().Revoke(leases)) // Vault reports success for an ID that is not a lease.
	testenv.Check(t, f.vault.DB.Login(dbURL))
}

// Any node can add a record to any pod's folder.
func (f *fixture) testMalformedRecord(t *testing.T) {
	pod, role := f.addPodWithTTL(t, "9s", "1h")
	record := string(pod.UID) + "/0-malformed"
	f.vault.Write(t, recordDataPath+record, harness.Fields{"data": harness.Fields{"pod": 1}})
	defer func() { testenv.Must(f.vault.Logical().Delete(recordListPath + record))(t) }()

	dbURL := f.startPod(t, pod)
	f.awaitRenewal(t, role)
	f.markSucceeded(t, pod)
	f.vault.DB.AwaitRefusal(t, dbURL)
	f.awaitRecords(t, string(pod.UID), 1)
}

// An earlier version of the example's script created one role for both ServiceAccounts.
func (f *fixture) testSharedRole(t *testing.T) {
	f.deleteAuthRole(t, pluginPolicy)
	f.vault.Write(t, authRolePath+injectorPolicy, harness.Fields{
		"bound_service_account_names":      "stocktake-injector,stocktake-nri",
		"bound_service_account_namespaces": harness.ReleaseNamespace + "," + pluginNamespace,
		"token_no_default_policy":          false,
	})
	checkPluginWorks := func() {
		testenv.Check(t, f.Services["nri"].Stop())
		testenv.Check(t, f.Services["nri"].Start())
		f.awaitPluginConnected(t)
		pod, _ := f.addPod(t)
		testenv.Check(t, f.vault.DB.Login(f.startPod(t, pod)))
	}
	checkPluginWorks()
	f.awaitLog(t, "nri", "Vault has no role for the node plugin")

	// Running the script again separates the roles.
	testenv.Check(t, f.vault.RunExample("vault.sh"))
	checkPluginWorks()
	f.testNodePermissions(t)
}
