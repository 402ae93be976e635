package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const pluginNamespace = harness.ReleaseNamespace + "-nri"

// database is a namespace whose pods may have logins.
type database struct {
	*harness.Vault
	namespace, role, image string
}

func newDatabase(t *testing.T) database {
	d := database{Vault: cluster.StartNodeVault(t), namespace: cluster.Namespace(t)}
	d.role, d.image = d.DatabaseRole(t, d.namespace, "1h", "2h"), registryHost+"/"+d.namespace+"/psql:1"
	psql := filepath.Join(d.DB.Bin, "psql")
	files := []ociimage.File{{Name: "tmp/", Mode: 0o1777}}
	add := func(name, from string) {
		files = append(files, ociimage.File{Name: name, Mode: 0o755, Data: testenv.Must(os.ReadFile(from))(t)})
	}
	add("bin/psql", psql)
	add("busybox", testenv.Must(exec.LookPath("busybox"))(t))
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(testenv.Must(exec.Command("ldd", psql).Output())(t)), -1) {
		if strings.Contains(library, "/ld-") {
			add(library[1:], library)
		} else {
			add("libraries/"+filepath.Base(library), library)
		}
	}
	// It logs in, says how, and then waits for the code to exit with.
	const script = `/bin/psql "$URL" -qtc 'select 1' >/dev/null && echo "$URL $DBPASSWORD"; until [ -s /tmp/exit ]; do /busybox sleep 0.1; done; exit $(/busybox cat /tmp/exit)`
	config := v1.Config{User: "1000", Env: []string{"LD_LIBRARY_PATH=/libraries"}, Entrypoint: []string{"/busybox", "sh", "-c", script}}
	registry.Push(t, d.image, testenv.Must(ociimage.New(runtime.GOARCH, config, files))(t))
	return d
}

func (d database) newPod() *corev1.Pod {
	pod := harness.NewPod(d.namespace, d.image)
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	return harness.OptIn(pod, "role", d.role, "url.mode", "uri", "url.env-key-uri", "URL", "url.template", d.DB.URL(""), "plain.mode", "classic")
}

// loginOf waits until a pod has logged in, after some restarts. It returns its URL, and its other password.
func loginOf(t *testing.T, pod *corev1.Pod, restarts int32) (url, password string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		if states := pod.Status.ContainerStatuses; len(states) == 0 || states[0].RestartCount != restarts || states[0].State.Running == nil {
			return fmt.Errorf("its containers are %+v", states)
		}
		said, err := harness.Run("kubectl", "logs", "--namespace", pod.Namespace, pod.Name)
		if url, password, _ = strings.Cut(strings.TrimSpace(string(said)), " "); !strings.HasPrefix(url, "postgresql://") {
			return errors.Join(err, fmt.Errorf("it said %q", said))
		}
		return nil
	})
	return url, password
}

func exit(t *testing.T, pod *corev1.Pod, code string) {
	testenv.Must(harness.Run("kubectl", "exec", "--namespace", pod.Namespace, pod.Name, "--", "/busybox", "sh", "-c", "echo "+code+" >/tmp/exit"))(t)
}

// inEtcd searches every value that etcd holds, and its log of all that it has held.
func inEtcd(t *testing.T, text string) bool {
	var all struct{ KVs []struct{ Value []byte } }
	answer := testenv.Must(exec.Command(onNode[0], onNode[1], "curl", "--fail", "--silent", "--data", `{"key":"AA==","range_end":"AA=="}`, "http://127.0.0.1:2379/v3/kv/range").Output())(t)
	testenv.Check(t, json.Unmarshal(answer, &all))
	logs := testenv.Must(filepath.Glob(filepath.Join(filepath.Dir(os.Getenv("KUBECONFIG")), "etcd/member/wal/*.wal")))(t)
	if len(all.KVs) == 0 || len(logs) == 0 {
		t.Fatalf("etcd has %d values, and the logs %v", len(all.KVs), logs)
	}
	found := false
	for _, pair := range all.KVs {
		found = found || bytes.Contains(pair.Value, []byte(text))
	}
	for _, log := range logs {
		found = found || bytes.Contains(testenv.Must(os.ReadFile(log))(t), []byte(text))
	}
	return found
}

func TestCredentialsFromVault(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	t.Run("a pod's never touch etcd, and end with it", d.testPod)
	t.Run("a scan uploads with no Secret", d.testScan)
}

func (d database) testPod(t *testing.T) {
	pod := d.newPod()
	cluster.Add(t, pod)
	url, password := loginOf(t, pod, 0)
	if !inEtcd(t, pod.Spec.Containers[0].Env[1].Value) || inEtcd(t, password) || inEtcd(t, regexp.MustCompile(`:([^:@]+)@`).FindStringSubmatch(url)[1]) {
		t.Error("etcd should hold the placeholder, and neither password")
	}

	forged := harness.NewPod(cluster.Namespace(t), d.image)
	forged.Spec.Containers[0].Env = pod.Spec.Containers[0].Env
	forged.Annotations = map[string]string{vaultref.Prefix + "nri-mapping": pod.Annotations[vaultref.Prefix+"nri-mapping"]}
	cluster.Add(t, forged)
	cluster.AwaitEvent(t, forged, "Failed", "and the pod has "+forged.Namespace+"/default")
	if testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(forged), forged)); forged.Status.Phase != corev1.PodPending {
		t.Errorf("the forged pod is %+v", forged.Status)
	}
	cluster.Remove(t, forged)

	place := func(selector string) {
		testenv.Must(harness.Run("kubectl", "patch", "daemonset/stocktake-nri", "--namespace", pluginNamespace, "--patch", `{"spec":{"template":{"spec":{"nodeSelector":{"away":`+selector+`}}}}}`))(t)
	}
	place(`"yes"`)
	testenv.Must(harness.Run("kubectl", "wait", "pods", "--all", "--namespace", pluginNamespace, "--for=delete", "--timeout=2m"))(t)
	stranded := d.newPod()
	cluster.Add(t, stranded)
	cluster.AwaitEvent(t, stranded, "Failed", `required plugin "vault-db-injector" not present`)
	if pods := cluster.Metric(t, harness.ReleaseNamespace, "injector", `vdbi_nri_pods{node="node1"}`); pods != 2 {
		t.Errorf("the alert sees %v pods", pods)
	}
	cluster.Remove(t, stranded)
	place("null")
	testenv.Must(harness.Run("kubectl", "rollout", "status", "daemonset/stocktake-nri", "--namespace", pluginNamespace, "--timeout=2m"))(t)
	exit(t, pod, "1")
	if again, _ := loginOf(t, pod, 1); again != url || len(d.Leases(t, d.role)) != 2 || cluster.Metric(t, pluginNamespace, "nri", `vdbi_nri_connected{node="node1"}`) != 1 {
		t.Errorf("after a restart it has %s, not %s, with the leases %v", again, url, d.Leases(t, d.role))
	}

	exit(t, pod, "0")
	d.DB.AwaitRefusal(t, url)
	d.AwaitLeases(t, d.role, 0)
}

func (d database) testScan(t *testing.T) {
	endpoint, id, secret := garage.StartWithKey(t, nodeIP, onNode...)
	namespace := cluster.Namespace(t)
	d.Write(t, "secret/data/sboms", harness.Fields{"data": harness.Fields{"access_key": id, "secret_key": secret}})
	d.Allow(t, "app-sboms", harness.ReleaseNamespace, "stocktake-job", "secret/data/sboms")
	ref := push(t, namespace, "app", "1")
	run(t, namespace, ref)
	scan := harness.NewScan(namespace)
	scan.Spec.MikebomImage, scan.Spec.Output = scannerImage(t), kusari.Output{
		Type: kusari.OutputS3, S3: &kusari.S3Output{Bucket: garage.Bucket, Region: garage.Region, Endpoint: endpoint},
		Vault: &kusari.VaultCredentials{Role: "app-sboms", Path: "secret/data/sboms"}, ConsumerSecretName: "reader",
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	if stored := cluster.ImageScans(t, scan)[0].Status.SBOM; output.Checksum(fetch(t, endpoint, stored.Location, "")) != stored.Checksum || inEtcd(t, secret) {
		t.Errorf("%s is not the SBOM, or etcd has the key", stored.Location)
	}
	var pods corev1.PodList
	testenv.Check(t, cluster.List(t.Context(), &pods, client.MatchingLabels{"stocktake.dev/scan-uid": string(scan.UID)}))
	if spec := pods.Items[0].Spec; vaultref.Placeholder.MatchString(fmt.Sprint(spec.InitContainers)) || !vaultref.Placeholder.MatchString(fmt.Sprint(spec.Containers)) {
		t.Errorf("only output-upload should have a placeholder: %+v", spec)
	}

	reader := keySecret("reader", garage.KeySecret)
	reader.Namespace = namespace
	cluster.Add(t, reader)
	plugin.Await(t, "get "+ref+" -n "+namespace, 0, packageOf(ref))
}

func TestLongTheInjectorsUpgradeThroughLegacyMode(t *testing.T) {
	d := newDatabase(t)
	// admitted waits for the old webhook to go.
	admitted := func(mapped bool, values string) (pod *corev1.Pod, url, password string) {
		helm(t, "upgrade", "stocktake", harness.Chart(), "--reuse-values", "--set", values, "--wait")
		testenv.Eventually(t, func() error {
			if pod != nil {
				cluster.Remove(t, pod)
			}
			pod = d.newPod()
			if err := cluster.Create(t.Context(), pod); err != nil {
				pod = nil
				return err
			} else if _, has := pod.Annotations[vaultref.Prefix+"nri-mapping"]; has != mapped {
				return fmt.Errorf("the pod has %v", pod.Annotations)
			}
			return nil
		})
		t.Cleanup(func() { cluster.Remove(t, pod) })
		url, password = loginOf(t, pod, 0)
		return pod, url, password
	}
	legacy, url, password := admitted(false, "injector.nri.enabled=false")
	if !inEtcd(t, strings.ReplaceAll(password, "$", "$$")) {
		t.Error("in legacy mode etcd should hold the password")
	}
	helm(t, "upgrade", "stocktake", harness.Chart(), "--reuse-values", "--set", "injector.resources.requests.cpu=11m", "--wait")
	admitted(true, "injector.nri.enabled=true")
	exit(t, legacy, "1")
	if again, _ := loginOf(t, legacy, 1); again != url {
		t.Errorf("after the upgrade it has %s, not %s", again, url)
	}
	exit(t, legacy, "0")
	d.DB.AwaitRefusal(t, url)
}
