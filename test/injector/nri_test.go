package injector

import (
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestNRIMode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "--set", "injector.nri.policy.extraPaths={/data//runtime/,/var/lib/kubelet/plugins/vault}")
	f.startNode(t)

	t.Run("in parallel", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"containers share one credential, which ends with the pod": f.testLifecycle,
			"each mode reaches only its containers":                    f.testModes,
			"admission reports why it denies a pod":                    f.testAdmission,
			"a forged annotation gets no credential":                   f.testForgedAnnotation,
			"a malformed annotation gets no credential":                f.testMalformedAnnotation,
			"a lease is renewed after the pod loses its metadata":      f.testRenewal,
			"an expired credential is replaced":                        f.testExpiry,
			"a secret that lacked a field is read again":               f.testCorrectedSecret,
			"a revoked credential is replaced":                         f.testRevocation,
			"other pods cannot mount a path that holds credentials":    f.testHostPathPolicy,
			"a credential ends when its role no longer allows the pod": f.testWithdrawnRole,
			"a static secret is evicted when its role is deleted":      f.testWithdrawnStaticSecret,
			"a role's CIDRs must contain the pod or its node":          f.testBoundCIDRs,
			"a node cannot revoke the credentials of other nodes":      f.testNodePermissions,
			"a malformed record does not affect the pod's other ones":  f.testMalformedRecord,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})

	// These tests disrupt Vault or the add-on, or read all of its tokens, so they run one at a time.
	t.Run("the add-on has only the example's policies", f.testExamplePolicies)
	t.Run("a role that cannot be read revokes nothing", f.testUnreadableRole)
	t.Run("a container is refused while Vault is down or slow", f.testVaultFaults)
	t.Run("a slow failure is reported on the next attempt", f.testSlowFailure)
	t.Run("a failure to write the lease record leaks no lease", f.testRecordFailure)
	t.Run("credentials survive restarts of the add-on", f.testRestarts)
	t.Run("the plugin uses the injector's role until it has its own", f.testSharedRole)
	t.Run("the example's script revokes everything after an uninstall", f.testUninstall)
}

func (f *fixture) testLifecycle(t *testing.T) {
	pod, role := f.addPod(t)
	checkEqual(t, "required plugins", `["vault-db-injector"]`, pod.Annotations["required-plugins.noderesource.dev"])
	f.checkLeaseCount(t, role, 0)

	// Containers that are created concurrently all get the same credential.
	urls := make([]string, 4)
	var group sync.WaitGroup
	for i := range urls {
		group.Go(func() { urls[i] = f.startPod(t, pod) })
	}
	group.Wait()
	dbURL := urls[0]
	testenv.Check(t, f.vault.DB.Login(dbURL))
	checkEqual(t, "database URLs", slices.Repeat([]string{dbURL}, len(urls)), urls)

	userinfo := testenv.Must(url.Parse(dbURL))(t).User
	password, _ := userinfo.Password()
	want := adjustment{Env: map[string]string{"DBUSER": userinfo.Username(), "DBPASSWORD": password}}
	checkEqual(t, "sidecar", want, testenv.Must(f.createContainer(t, pod, 1))(t))
	f.vault.AwaitLeases(t, role, 1)
	f.awaitCached(t, pod, true)
	checkEqual(t, "mode of the cache file", fs.FileMode(0o600), testenv.Must(os.Stat(f.cacheFile))(t).Mode())

	// Only the removal of the pod's current sandbox evicts the credential.
	earlierSandbox := sandboxOf(pod)
	earlierSandbox.Id = "earlier"
	f.removeSandbox(t, earlierSandbox)
	f.awaitCached(t, pod, true)
	f.removeSandbox(t, sandboxOf(pod))
	f.awaitCached(t, pod, false)

	f.markSucceeded(t, pod)
	f.vault.DB.AwaitRefusal(t, dbURL)
	f.awaitRecords(t, string(pod.UID), 0)
	f.awaitRefused(t, pod, "no unfinished pod")

	const vaultTokenPrefix = "hvs."
	logs := f.Services["nri"].Log() + f.Services["injector"].Log()
	if strings.Contains(logs, password) || strings.Contains(logs, vaultTokenPrefix) {
		t.Errorf("the logs contain a password or a Vault token: %s", logs)
	}
}

func (f *fixture) testModes(t *testing.T) {
	namespace := f.Namespace(t)
	role := f.vault.DatabaseRole(t, namespace, "1h", "2h")
	kvPath := "secret/data/" + namespace
	namespaceGlob := namespace[:len(namespace)-2] + "*"
	f.vault.Allow(t, role+"-kv", namespaceGlob, "*", kvPath)
	f.vault.Write(t, kvPath, harness.Fields{"data": harness.Fields{"key": "a b"}})

	pod := newPod(namespace, "role", role,
		"a.mode", "uri", "a.env-key-uri", "URL, ALSO", "a.template", f.vault.DB.URL(""), "a.containers", "c0",
		"b.env-key-dbuser", "WHO", "b.containers", "c0",
		"c.role", role+"-kv", "c.path", kvPath, "c.mode", "json", "c.env-key-json", "KV", "c.containers", "c1")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "EXISTING", Value: "kept"}, {Name: "URL", Value: "replaced"}}
	f.Add(t, pod)

	first := &pod.Spec.Containers[0]
	var names []string
	for _, variable := range first.Env {
		names = append(names, variable.Name)
	}
	checkEqual(t, "environment variables", []string{"URL", "ALSO", "WHO", "DBPASSWORD", "EXISTING"}, names)

	first.Args = []string{"psql", first.Env[0].Value} // The kubelet would expand $(URL) to this.
	got := f.startContainer(t, pod, 0)
	dbURL := got.Env["URL"]
	testenv.Check(t, f.vault.DB.Login(dbURL))
	testenv.Check(t, f.vault.DB.Login(f.databaseURL(got.Env["WHO"], got.Env["DBPASSWORD"])))
	checkEqual(t, "first container", adjustment{
		Env:  map[string]string{"URL": dbURL, "ALSO": dbURL, "WHO": got.Env["WHO"], "DBPASSWORD": got.Env["DBPASSWORD"]},
		Args: []string{"psql", dbURL},
	}, got)
	if testenv.Must(url.Parse(dbURL))(t).User.Username() == got.Env["WHO"] {
		t.Error("two credentials share one database user")
	}

	wantSecond := adjustment{Env: map[string]string{"KV": `{"key":"a b"}`}}
	checkEqual(t, "second container", wantSecond, f.startContainer(t, pod, 1))
	f.awaitRecords(t, string(pod.UID), 2) // The KV secret has no lease, and so no record.

	// The runtime sends no event for a pod that is force-deleted.
	f.Remove(t, pod)
	f.awaitCached(t, pod, false)
	f.vault.AwaitLeases(t, role, 0)
}

func (f *fixture) testRenewal(t *testing.T) {
	pod, role := f.addPodWithTTL(t, "9s", "1h")
	dbURL := f.startPod(t, pod)
	asSeenByRuntime := pod.DeepCopy()

	f.Edit(t, pod, func() {
		pod.Labels = nil
		pod.Annotations = nil
	})
	f.awaitRenewal(t, role)
	checkEqual(t, "credential after a restart", dbURL, f.startPod(t, asSeenByRuntime))
	testenv.Check(t, f.vault.DB.Login(dbURL))

	f.Remove(t, pod)
	f.awaitRecords(t, string(pod.UID), 0)
	f.vault.DB.AwaitRefusal(t, dbURL)
}

func (f *fixture) testExpiry(t *testing.T) {
	pod, role := f.addPodWithTTL(t, "8s", "10s")
	dbURL := f.startPod(t, pod)

	f.AwaitEvent(t, pod, "CredentialExpiring", "max_ttl")
	f.AwaitEvent(t, pod, "CredentialExpired", role)
	f.vault.DB.AwaitRefusal(t, dbURL)

	testenv.Check(t, f.vault.DB.Login(f.startPod(t, pod)))
}

func (f *fixture) testCorrectedSecret(t *testing.T) {
	namespace := f.Namespace(t)
	role := "app-" + namespace
	path := "secret/data/" + namespace
	f.vault.Allow(t, role, namespace, "default", path)
	f.vault.Write(t, path, harness.Fields{"data": harness.Fields{"username": "me"}})

	pod := newPod(namespace, "db.role", role, "db.path", path)
	f.Add(t, pod)
	f.awaitRefused(t, pod, "has no field password")

	f.vault.Write(t, path, harness.Fields{"data": harness.Fields{"username": "me", "password": "corrected"}})
	checkEqual(t, "credential", f.databaseURL("me", "corrected"), f.startPod(t, pod))
}

func (f *fixture) testRevocation(t *testing.T) {
	pod, role := f.addPod(t)
	dbURL := f.startPod(t, pod)

	testenv.Check(t, f.vault.Sys().RevokePrefix("databases/creds/"+role))
	f.vault.DB.AwaitRefusal(t, dbURL)
	f.awaitCached(t, pod, false)

	testenv.Check(t, f.vault.DB.Login(f.startPod(t, pod)))
}
