package injector

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/containerd/nri/pkg/adaptation"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestNRIMode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.startNode(t)
	t.Run("at once", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"containers share one credential, which ends with the pod": w.testLife,
			"each form reaches only its containers":                    w.testForms,
			"admission names each mistake":                             w.testAdmission,
			"a forged annotation gets nothing":                         w.testForgery,
			"a lease is renewed whatever the pod's metadata says":      w.testRenewal,
			"an expired credential is replaced":                        w.testExpiry,
			"a secret that lacked a field is read again":               w.testMendedSecret,
			"a revoked credential is replaced":                         w.testRevoked,
			"other pods cannot mount the socket":                       w.testPolicy,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
		}
	})
	t.Run("a slow or absent Vault", w.testVaultFaults)
	t.Run("a refusal that comes late is still told", w.testLateRefusal)
	t.Run("a failed record", w.testFailedRecord)
	t.Run("restarts", w.testRestarts)
}

func (w *world) testLife(t *testing.T) {
	pod, role := w.addPod(t, "1h", "2h")
	if required := pod.Annotations["required-plugins.noderesource.dev"]; required != `["vault-db-injector"]` || len(w.vault.Leases(t, role)) > 0 {
		t.Errorf("admission required %s, and made the leases %v", required, w.vault.Leases(t, role))
	}
	logins := make([]string, 4)
	var group sync.WaitGroup
	for i := range logins {
		group.Go(func() { logins[i] = w.start(t, pod) })
	}
	group.Wait()
	testenv.Check(t, w.vault.DB.Login(logins[0]))
	if sidecar := testenv.Must(w.create(t, pod, 1))(t); strings.Count(fmt.Sprint(logins), w.loginOf(sidecar["DBUSER"], sidecar["DBPASSWORD"])) != 4 || len(sidecar) != 2 {
		t.Errorf("the containers got %v and %v", logins, sidecar)
	}
	w.vault.AwaitLeases(t, role, 1)
	w.awaitCached(t, pod, true)
	if mode := testenv.Must(os.Stat(w.cache))(t).Mode(); mode != 0o600 {
		t.Errorf("the cache's mode is %s", mode)
	}

	earlier := sandboxOf(pod)
	earlier.Id = "earlier"
	testenv.Check(t, w.runtime.RemovePodSandbox(t.Context(), &adaptation.RemovePodSandboxRequest{Pod: earlier}))
	w.awaitCached(t, pod, true)
	testenv.Check(t, w.runtime.RemovePodSandbox(t.Context(), &adaptation.RemovePodSandboxRequest{Pod: sandboxOf(pod)}))
	w.awaitCached(t, pod, false)

	w.finish(t, pod)
	w.vault.DB.AwaitRefusal(t, logins[0])
	w.awaitRecords(t, string(pod.UID), 0)
	w.refuses(t, pod, "no unfinished pod")
	password, _ := testenv.Must(url.Parse(logins[0]))(t).User.Password()
	if logs := w.Services["nri"].Log() + w.Services["injector"].Log(); strings.Contains(logs, password) || strings.Contains(logs, "hvs.") {
		t.Errorf("a secret is in the logs: %s", logs)
	}
}

func (w *world) testForms(t *testing.T) {
	namespace := w.Namespace(t)
	role := w.vault.DatabaseRole(t, namespace, "1h", "2h")
	w.vault.Allow(t, role+"-kv", namespace[:len(namespace)-2]+"*", "*", "secret/data/"+namespace)
	w.vault.Write(t, "secret/data/"+namespace, harness.Fields{"data": harness.Fields{"key": "a b"}})
	pod := newPod(namespace, "role", role, "a.mode", "uri", "a.env-key-uri", "URL, ALSO", "a.template", w.vault.DB.URL(""), "a.containers", "c0",
		"b.env-key-dbuser", "WHO", "b.containers", "c0", "c.role", role+"-kv", "c.path", "secret/data/"+namespace, "c.mode", "json", "c.env-key-json", "KV", "c.containers", "c1")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "OWN", Value: "kept"}, {Name: "URL", Value: "replaced"}}
	w.Add(t, pod)
	first := &pod.Spec.Containers[0]
	if names := fmt.Sprint(len(first.Env), first.Env[0].Name, first.Env[4].Name); names != "5URLOWN" {
		t.Errorf("the variables are %v", first.Env)
	}
	first.Args = []string{"psql", first.Env[0].Value} // as kubelet expands $(URL)
	w.start(t, pod)
	env := testenv.Must(w.create(t, pod, 0))(t)
	testenv.Check(t, w.vault.DB.Login(env["URL"]))
	testenv.Check(t, w.vault.DB.Login(w.loginOf(env["WHO"], env["DBPASSWORD"])))
	if len(env) != 5 || env["ALSO"] != env["URL"] || env["args"] != "psql "+env["URL"] || strings.Contains(env["URL"], env["WHO"]) {
		t.Errorf("the first container got %v", env)
	}
	testenv.Eventually(t, func() (err error) { env, err = w.create(t, pod, 1); return err })
	if fmt.Sprint(env) != `map[KV:{"key":"a b"}]` {
		t.Errorf("the second container got %v", env)
	}
	w.awaitRecords(t, string(pod.UID), 2) // a KV's secret has no lease

	// The runtime says nothing of a pod that is deleted by force.
	w.Remove(t, pod)
	w.awaitCached(t, pod, false)
	w.vault.AwaitLeases(t, role, 0)
}

func (w *world) testAdmission(t *testing.T) {
	namespace := w.Namespace(t)
	role := w.vault.DatabaseRole(t, namespace, "1h", "2h")
	w.vault.Allow(t, role+"-others", namespace, "other", "none")
	w.vault.Allow(t, role+"-elsewhere", "other", "default", "none")
	w.vault.Write(t, "auth/kubernetes/role/"+role+"-bare", harness.Fields{"bound_service_account_names": "*", "bound_service_account_namespaces": "*", "token_policies": role})
	for want, annotations := range map[string][]string{
		"asks for 0 credentials":                  {},
		"there is no role":                        {"db.role", "app-absent"},
		"others does not bind the ServiceAccount": {"a.role", role, "b.role", role + "-others", "b.env-key-dbuser", "U", "b.env-key-dbpassword", "P"},
		"elsewhere does not bind":                 {"db.role", role + "-elsewhere"},
		"lacks the policy of its own name":        {"db.role", role + "-bare"},
		`db.role is "../../sys/mounts"`:           {"db.role", "../../sys/mounts"},
		`cluster is "a/../b"`:                     {"db.role", role, "cluster", "a/../b"},
		"db.rolle is not known":                   {"db.rolle", role},
		`db.mode is "file"`:                       {"db.role", role, "db.mode", "file"},
		"env-key-uri needs the mode uri":          {"db.role", role, "db.env-key-uri", "URL", "db.template", "pg://db"},
		"env-key-json needs the mode json":        {"db.role", role, "mode", "classic", "db.env-key-json", "ALL"},
		"db.template is wrong":                    {"db.role", role, "db.mode", "uri", "db.env-key-uri", "URL", "db.template", "db:5432"},
		`db.env-key-uri is ""`:                    {"db.role", role, "db.mode", "uri", "db.template", "pg://db"},
		"the pod has only c0, c1":                 {"db.role", role, "db.containers", "c2"},
		"the variable DBUSER twice":               {"a.role", role, "b.role", role},
	} {
		if err := w.Create(t.Context(), newPod(namespace, annotations...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", annotations, err, want)
		}
	}
}

func (w *world) testForgery(t *testing.T) {
	victim, role := w.addPod(t, "1h", "2h")
	namespace, stolen := w.Namespace(t), victim.Annotations[mappingAnnotation]
	w.AddYAML(t, victim.Namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}")
	// Without the label, the webhook never sees it.
	forge := func(namespace, account, annotation string) *corev1.Pod {
		pod := harness.NewPod(namespace, "app")
		pod.Annotations, pod.Spec.NodeName, pod.Spec.ServiceAccountName = map[string]string{mappingAnnotation: annotation}, node, account
		pod.Spec.Containers[0].Env = victim.Spec.Containers[0].Env
		w.Add(t, pod)
		return pod
	}
	w.refuses(t, forge(namespace, "default", stolen), "and the pod has "+namespace+"/default")
	w.refuses(t, forge(victim.Namespace, "other", stolen), "and the pod has "+victim.Namespace+"/other")
	w.refuses(t, forge(namespace, "default", strings.Replace(stolen, `"`+victim.Namespace, `"`+namespace, 1)), "does not bind the ServiceAccount default in the namespace "+namespace)
	impostor := victim.DeepCopy()
	impostor.UID = "another"
	w.refuses(t, impostor, "no unfinished pod")

	w.refuses(t, forge(namespace, "default", `{"schema":1,"wrap_token":"hvs.old"}`), "unsupported nri-mapping schema version 1")
	w.refuses(t, forge(namespace, "default", strings.Replace(stolen, `"databases"`, `"../sys"`, 1)), "is not a path in Vault")
	unlisted := victim.DeepCopy()
	unlisted.Spec.Containers[0].Env[0].Value = "__VDBI_PH_" + strings.Repeat("0", 64) + "___"
	w.refuses(t, unlisted, "does not list one of the container's placeholders")
	delete(unlisted.Annotations, mappingAnnotation)
	w.refuses(t, unlisted, "is missing or malformed")

	failures := func(reason string) float64 {
		return w.Services["nri"].Metric(`vdbi_nri_unwrap_failures_total{reason="` + reason)
	}
	if leases := w.vault.Leases(t, role); len(leases) > 0 || failures("fetch_error") < 4 || failures("malformed_annotation") < 4 {
		t.Errorf("the leases are %v, and the failures %v and %v", leases, failures("fetch_error"), failures("malformed_annotation"))
	}
}

func (w *world) testRenewal(t *testing.T) {
	pod, role := w.addPod(t, "9s", "1h")
	login := w.start(t, pod)
	started := pod.DeepCopy()
	w.Edit(t, pod, func() { pod.Labels, pod.Annotations = nil, nil })
	w.awaitRenewal(t, role)
	if again := w.start(t, started); again != login {
		t.Errorf("a restart got %s, not %s", again, login)
	}
	testenv.Check(t, w.vault.DB.Login(login))
	w.Remove(t, pod)
	w.awaitRecords(t, string(pod.UID), 0)
	w.vault.DB.AwaitRefusal(t, login)
}

func (w *world) testExpiry(t *testing.T) {
	pod, role := w.addPod(t, "8s", "10s")
	login := w.start(t, pod)
	w.AwaitEvent(t, pod, "CredentialExpiring", "max_ttl")
	w.AwaitEvent(t, pod, "CredentialExpired", role)
	w.vault.DB.AwaitRefusal(t, login)
	testenv.Check(t, w.vault.DB.Login(w.start(t, pod)))
}

func (w *world) testLateRefusal(t *testing.T) {
	pod, role := w.addPod(t, "1h", "2h")
	w.vault.Write(t, "databases/roles/"+role, harness.Fields{"creation_statements": "SELECT pg_sleep(5); SELECT no_such_function()"})
	w.refuses(t, pod, "The last try failed: reading databases/creds/"+role+": Vault answered 500")
}

func (w *world) testMendedSecret(t *testing.T) {
	namespace := w.Namespace(t)
	role, path := "app-"+namespace, "secret/data/"+namespace
	w.vault.Allow(t, role, namespace, "default", path)
	w.vault.Write(t, path, harness.Fields{"data": harness.Fields{"username": "me"}})
	pod := newPod(namespace, "db.role", role, "db.path", path)
	w.Add(t, pod)
	w.refuses(t, pod, "has no field password")
	w.vault.Write(t, path, harness.Fields{"data": harness.Fields{"username": "me", "password": "mended"}})
	if login := w.start(t, pod); login != w.loginOf("me", "mended") {
		t.Errorf("it got %s", login)
	}
}

func (w *world) testRevoked(t *testing.T) {
	pod, role := w.addPod(t, "1h", "2h")
	login := w.start(t, pod)
	testenv.Check(t, w.vault.Sys().RevokePrefix("databases/creds/"+role))
	w.vault.DB.AwaitRefusal(t, login)
	w.awaitCached(t, pod, false)
	testenv.Check(t, w.vault.DB.Login(w.start(t, pod)))
}

func (w *world) testPolicy(t *testing.T) {
	namespace := w.Namespace(t)
	mounts := func(namespace, path string) error {
		pod := harness.NewPod(namespace, "app")
		pod.Spec.Volumes = []corev1.Volume{{Name: "plain"}, {Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}}}
		return w.Create(t.Context(), pod, client.DryRunAll)
	}
	for _, path := range []string{"/var/run/nri/nri.sock", "//run/./nri/", "/opt/nri/plugins", "/opt", "/", "/var", "/run/" + vaultref.Label} {
		testenv.Eventually(t, func() error {
			if err := mounts(namespace, path); err == nil || !strings.Contains(err.Error(), "exemptNamespaces") {
				return fmt.Errorf("%s gave %w", path, err)
			}
			return nil
		})
	}
	for _, allowed := range [][2]string{{namespace, "/var/log"}, {namespace, "/opt/nright"}, {"kube-system", "/"}, {harness.ReleaseNamespace + "-nri", "/var/run/nri"}} {
		testenv.Check(t, mounts(allowed[0], allowed[1]))
	}
}
