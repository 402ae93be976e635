package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func kubectl(t *testing.T, in *rig.Rig, args string) string {
	t.Helper()
	return string(testenv.Must(in.ControlPlane.Run("kubectl", strings.Fields(args)...))(t))
}

func runIn(t *testing.T, in *rig.Rig, namespace string, images ...string) {
	t.Helper()
	pod := harness.NewPod(namespace, images...)
	in.Add(t, pod)
	testenv.Check(t, standin.Run(t.Context(), in, pod))
}

// This is how Argo CD installs a chart. The cluster has no StorageClass.
func TestARenderedNamespacedInstallWorksAndDoesNotDrift(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	watched, other := own.Namespace(t), own.Namespace(t)
	render := func() string {
		file := filepath.Join(t.TempDir(), "chart.yaml")
		testenv.Check(t, os.WriteFile(file, testenv.Must(harness.Run("helm", "template", "stocktake", harness.Chart(), "--namespace", harness.ReleaseNamespace, "--kube-version", "1.34.0",
			"--set", "watchNamespaces={"+watched+"},proxy.https=http://me:password@proxy.test,monitoring.dashboard=true"))(t), 0o600))
		return file
	}
	kubectl(t, own, "create namespace stocktake")
	kubectl(t, own, "label namespace stocktake pod-security.kubernetes.io/warn=restricted")
	kubectl(t, own, `create secret generic stocktake-nats-watcher -n stocktake --from-literal password=supplied"$pass`)
	kubectl(t, own, "apply --warnings-as-errors -f "+render())
	testenv.Check(t, own.Start(harness.ReleaseNamespace))
	testenv.Check(t, own.ControlPlane.AwaitCRDs())

	runIn(t, own, watched, "reg.test/app:1")
	scan, beyond := harness.NewScan(watched), harness.NewScan(watched)
	beyond.Name, beyond.Spec.Target.Namespaces = "beyond", []string{other}
	own.Add(t, scan, beyond)
	own.Await(t, scan, harness.Completed(1, 1))
	own.Await(t, beyond, harness.State{Reason: kusari.ReasonRBACInsufficient, Message: other})
	own.Await(t, beyond, harness.State{Reason: kusari.ReasonRBACInsufficient, Message: "watchNamespaces"})
	if bound := kubectl(t, own, "get clusterroles,clusterrolebindings -l app.kubernetes.io/part-of=stocktake -o name"); bound != "" {
		t.Errorf("it has %s", bound)
	}

	secrets := kubectl(t, own, "get secrets -n stocktake -o yaml")
	kubectl(t, own, "diff -f "+render())
	kubectl(t, own, "apply -f "+render())
	if testenv.Check(t, own.InitNATS()); kubectl(t, own, "get secrets -n stocktake -o yaml") != secrets {
		t.Error("a Secret changed")
	}
	if options := kubectl(t, own, `get crd -o jsonpath={..argocd\.argoproj\.io/sync-options}`); strings.Count(options, "Prune=false") != 4 {
		t.Errorf("the CRDs have %q", options)
	}
}

// This runs the commands of docs/concepts/security.md.
func TestAnAdminOfNamespacesCanInstall(t *testing.T) {
	t.Parallel()
	own, dir := rig.For(t), t.TempDir()
	testenv.Check(t, os.Symlink(filepath.Join(testenv.Root(), "deploy"), filepath.Join(dir, "deploy")))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "values.yaml"), []byte("{watchNamespaces: [prod, staging], store: {enabled: true}}"), 0o600))
	for _, namespace := range []string{harness.ReleaseNamespace, "prod", "staging"} {
		kubectl(t, own, "create namespace "+namespace)
		for _, part := range []string{"view", "edit", "admin"} { // no controller here sums them up as admin
			kubectl(t, own, fmt.Sprintf("create rolebinding %s --namespace %s --clusterrole system:aggregate-to-%[1]s --user alice", part, namespace))
		}
	}
	page := testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "docs/concepts/security.md")))(t)
	follow := func(start, user string) error {
		block := regexp.MustCompile("(?s)```sh\n(" + start + ".*?)```").FindSubmatch(page)
		if block == nil {
			t.Fatalf("no block starts with %q", start)
		}
		command := exec.Command("bash", "-eo", "pipefail", "-c", strings.ReplaceAll(string(block[1]), " --wait", "")) // no pod runs here
		command.Dir, command.Env = dir, append(os.Environ(), "KUBECONFIG="+own.ControlPlane.Kubeconfig, "HELM_KUBEASUSER="+user)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	testenv.Check(t, follow("helm template stocktake", ""))
	testenv.Check(t, follow("helm install stocktake", "alice"))
	testenv.Check(t, own.Start(harness.ReleaseNamespace))
	runIn(t, own, "prod", "reg.test/app:1")
	scan := harness.NewScan("prod")
	own.Add(t, scan)
	own.Await(t, scan, harness.Completed(1, 1))
}

func TestChangingTheShardsMidRunLosesNothing(t *testing.T) {
	t.Parallel()
	own := rig.For(t)
	testenv.Check(t, own.Install(harness.ReleaseNamespace))
	namespace := own.Namespace(t)
	runIn(t, own, namespace, images(2)...)
	var scans []*kusari.NamespaceScan
	inSecond := 0
	release := own.Node.Hold(namespace)
	for i := 0; inSecond < 2 || len(scans)-inSecond < 2; i++ {
		scan := harness.NewScan(namespace)
		scan.Name = fmt.Sprint("scan-", i)
		if own.Add(t, scan); (statemsg.Shard{Index: 1, Count: 2}).Contains(string(scan.UID)) {
			inSecond++
		}
		scans = append(scans, scan)
	}
	for i, shards := range []int{2, 1} {
		run := int64(i + 1)
		own.Await(t, scans[0], harness.State{Reason: kusari.ReasonScanning, Run: run})
		testenv.Check(t, own.Upgrade("--set", fmt.Sprintf("scheduler.shards=%d,aggregator.shards=%[1]d", shards)))
		release()
		for _, scan := range scans {
			own.Await(t, scan, harness.Completed(run, 2))
			own.ExpectCreated(t, scan, 2*int(run))
		}
		release = own.Node.Hold(namespace)
		for _, scan := range scans {
			own.Rescan(t, scan)
		}
		if shards == 2 {
			first, second := own.Services["aggregator"].Metric("stocktake_images_scanned_total"), own.Services["aggregator-1"].Metric("stocktake_images_scanned_total")
			if first != float64(2*(len(scans)-inSecond)) || second != float64(2*inSecond) {
				t.Errorf("the shards recorded %v and %v images; the second has %d of %d scans", first, second, inSecond, len(scans))
			}
		}
	}
}

func TestAnUpgradeAddsTheFieldsOfANewerCRD(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, 1)
	const field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/suspend"
	kubectl(t, cluster, `patch crd namespacescans.kusari.dev --field-manager helm --type json -p [{"op":"remove","path":"`+field+`"}]`)
	flags := []string{"--force-conflicts"}
	if strings.HasPrefix(string(testenv.Must(harness.Run("helm", "version", "--short"))(t)), "v3") {
		flags = nil
	}
	testenv.Check(t, cluster.Upgrade(flags...))
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	if cluster.ExpectCreated(t, scan, 1); !strings.Contains(kubectl(t, cluster, "get crd namespacescans.kusari.dev -o json"), `"suspend": {`) {
		t.Error("the CRD was not upgraded")
	}
}
