package e2e

import (
	"bufio"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var plugin = harness.Plugin{filepath.Join(testenv.Root(), ".local", "bin", "kubectl"), "sbom"}

// follow starts a command that does not end, and returns its lines. If it is silent, the test's own timeout ends the wait.
func follow(t *testing.T, args ...string) *bufio.Scanner {
	command := plugin.Command(t, args...)
	out := testenv.Must(command.StdoutPipe())(t)
	command.Stderr = t.Output()
	testenv.Check(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return bufio.NewScanner(out)
}

func TestThePluginReadsEachStoreAndFormat(t *testing.T) {
	t.Parallel()
	endpoint, host, namespace := garage.Start(t, nodeIP, onNode...), startRegistry(t), cluster.Namespace(t)
	cluster.Add(t, keySecret(namespace+"-s3", garage.KeySecret), harness.NewPullSecret(harness.ReleaseNamespace, namespace+"-oci", host, password))
	events := follow(t, "events", "pvc", "--follow", "-n", namespace)
	// A catalog that is not there.
	without := append(plugin[:2:2], "--catalog=http://"+testenv.Must(testenv.FreeAddress())(t))
	refs := map[kusari.OutputType]string{}
	for format, store := range map[kusari.ScanFormat]kusari.Output{
		kusari.FormatCycloneDX: {Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms"}},
		kusari.FormatSPDX23:    {Type: kusari.OutputS3, S3: &kusari.S3Output{Bucket: garage.Bucket, Region: garage.Region, Endpoint: endpoint, CredentialsSecretName: namespace + "-s3"}},
		kusari.FormatSPDX3:     {Type: kusari.OutputOCI, OCI: &kusari.OCIOutput{Registry: host, Repository: "sboms", CredentialsSecretName: namespace + "-oci"}},
	} {
		name := string(store.Type)
		refs[store.Type] = push(t, namespace, name, "1")
		pod, scan := harness.NewPod(namespace, refs[store.Type]), harness.NewScan(namespace)
		pod.Name, pod.Labels = name, map[string]string{"store": name}
		scan.Name, scan.Spec.Target.LabelSelector, scan.Spec.ScanFormat, scan.Spec.Output = name, "store="+name, format, store
		start(t, pod)
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.Completed(1, 1))
		plugin.Await(t, "find "+packageOf(refs[store.Type])+" --version >=1.0~rc1", 0, refs[store.Type]+" "+namespace+" Pod/"+name+" c0 yes /var/lib/dpkg/status")
		for _, how := range []harness.Plugin{plugin, without} {
			out, notes, code := how.Run(t, "get", "pod/"+name, "-n", namespace)
			if reachable := len(how) == len(plugin) || store.Type != kusari.OutputPVC; reachable != (code == 0 && output.Checksum([]byte(out)) == cluster.ImageScans(t, scan)[0].Status.SBOM.Checksum) {
				t.Errorf("%v from %s: %d, %.200s, %s", how, name, code, out, notes)
			}
		}
	}
	plugin.Await(t, "diff "+refs[kusari.OutputS3]+" "+refs[kusari.OutputOCI], 1, "added "+namespace+"-oci deb", "removed "+namespace+"-s3 deb", "!busybox")
	plugin.Await(t, "rescan pvc --wait -n "+namespace, 0, "1 of 1 scanned", "ScanCompleted")
	plugin.Await(t, "status --watch --fail-under 100 -n "+namespace, 0, "s3 ScanCompleted 1/1 (100%)")
	plugin.Await(t, "doctor -n "+namespace, 0, "ok NATS", "ok rights", "ok scan "+namespace+"/oci")
	plugin.Await(t, "events s3 -o json -n "+namespace, 0, `"type":"scan.completed"`, "!/pvc")
	plugin.Await(t, "get deploy/worker --image debian -n demo -o wide", 0, "pkg:deb/debian/libc6@")
	for !strings.Contains(events.Text(), "run 2  Succeeded") {
		if !events.Scan() {
			t.Fatal("events ended before the rescan's")
		}
	}
}
