package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	nriNamespace      = harness.ReleaseNamespace + "-nri"
	mappingAnnotation = vaultref.Prefix + "nri-mapping"
)

// The subtests run in order, because they share one Vault and the first one stops the NRI plugin.
func TestCredentialsFromVault(t *testing.T) {
	t.Parallel()
	d := newDatabaseFixture(t)
	t.Run("a pod's credentials never reach etcd, and end with the pod", d.testPodCredentials)
	t.Run("a scan uploads without a Secret", d.testScanCredentials)
}

func (d databaseFixture) testPodCredentials(t *testing.T) {
	pod := d.newPod()
	cluster.Add(t, pod)
	credentials := awaitCredentials(t, pod, 0)
	if placeholder := pod.Spec.Containers[0].Env[1].Value; !inEtcd(t, placeholder) {
		t.Error("etcd lacks the placeholder, so the search for the passwords proves nothing")
	}
	if inEtcd(t, credentials.password) || inEtcd(t, credentials.urlPassword()) {
		t.Error("etcd contains a password")
	}

	d.expectACopiedMappingIsRejected(t, pod)
	d.expectNoStartWithoutThePlugin(t)

	// After the plugin's restart, a restarted container gets the same credentials.
	exitContainer(t, pod, 1)
	expectEqual(t, "the URL after a restart", credentials.url, awaitCredentials(t, pod, 1).url)
	expectEqual(t, "leases", 2, len(d.vault.Leases(t, d.role)))
	connected := cluster.Metric(t, nriNamespace, "nri", "vdbi_nri_connected", "node", "node1")
	expectEqual(t, "vdbi_nri_connected", 1, connected)

	exitContainer(t, pod, 0)
	d.vault.DB.AwaitRefusal(t, credentials.url)
	d.vault.AwaitLeases(t, d.role, 0)
}

// expectACopiedMappingIsRejected copies a pod's placeholders and annotation to a pod in another namespace.
func (d databaseFixture) expectACopiedMappingIsRejected(t *testing.T, original *corev1.Pod) {
	forged := harness.NewPod(cluster.Namespace(t), d.clientImage)
	forged.Spec.Containers[0].Env = original.Spec.Containers[0].Env
	forged.Annotations = map[string]string{mappingAnnotation: original.Annotations[mappingAnnotation]}
	cluster.Add(t, forged)
	cluster.AwaitEvent(t, forged, "Failed", forged.Namespace+"/default")
	refresh(t, forged)
	expectEqual(t, "the forged pod's phase", corev1.PodPending, forged.Status.Phase)
	cluster.Remove(t, forged)
}

// expectNoStartWithoutThePlugin takes the NRI plugin off the node, and then puts it back.
func (d databaseFixture) expectNoStartWithoutThePlugin(t *testing.T) {
	patchNodeSelector := func(selector string) {
		patch := `{"spec": {"template": {"spec": {"nodeSelector": ` + selector + `}}}}`
		kubectlIn(t, nriNamespace, "patch", "daemonset/stocktake-nri", "--patch", patch)
	}
	patchNodeSelector(`{"away": "yes"}`)
	kubectlIn(t, nriNamespace, "wait", "pods", "--all", "--for=delete", "--timeout=2m")

	blocked := d.newPod()
	cluster.Add(t, blocked)
	cluster.AwaitEvent(t, blocked, "Failed", `required plugin "vault-db-injector" not present`)
	podsOnNode := cluster.Metric(t, harness.ReleaseNamespace, "injector", "vdbi_nri_pods", "node", "node1")
	expectEqual(t, "vdbi_nri_pods, which the alert reads", 2, podsOnNode)
	cluster.Remove(t, blocked)

	patchNodeSelector(`{"away": null}`)
	kubectlIn(t, nriNamespace, "rollout", "status", "daemonset/stocktake-nri", "--timeout=2m")
}

func (d databaseFixture) testScanCredentials(t *testing.T) {
	const role, path = "app-sboms", "secret/data/sboms"
	endpoint, keyID, secretKey := garage.StartWithKey(t, nodeIP, harness.OnNode...)
	namespace := cluster.Namespace(t)
	d.vault.Write(t, path, harness.Fields{"data": harness.Fields{"access_key": keyID, "secret_key": secretKey}})
	d.vault.Allow(t, role, harness.ReleaseNamespace, "stocktake-job", path)
	ref := pushImage(t, namespace, "app", "1")
	runImages(t, namespace, ref)

	scan := harness.NewScan(namespace)
	scan.Spec.MikebomImage = scannerImage(t)
	scan.Spec.Output = kusari.Output{
		Type:               kusari.OutputS3,
		S3:                 &kusari.S3Output{Bucket: garage.Bucket, Region: garage.Region, Endpoint: endpoint},
		Vault:              &kusari.VaultCredentials{Role: role, Path: path},
		ConsumerSecretName: "reader",
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	stored := cluster.ImageScans(t, scan)[0].Status.SBOM
	servers := outputServers{s3Endpoint: endpoint}
	expectChecksum(t, stored.Location, stored.Checksum, servers.download(t, stored.Location, ""))
	if inEtcd(t, secretKey) {
		t.Error("etcd contains the secret key")
	}

	var pods corev1.PodList
	testenv.Check(t, cluster.List(t.Context(), &pods, client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)}))
	if spec := pods.Items[0].Spec; hasPlaceholder(spec.InitContainers) || !hasPlaceholder(spec.Containers) {
		t.Errorf("only the output-upload container should have a placeholder: %+v", spec)
	}

	// The SBOM is read with the consumer's Secret, since the key in Vault is only for the Job.
	reader := newS3Secret("reader", garage.KeySecret)
	reader.Namespace = namespace
	cluster.Add(t, reader)
	sbom := harness.AwaitJSON[json.RawMessage](t, plugin, "get "+ref+" -n "+namespace, harness.ExitOK)
	expectPackage(t, sbom, kusari.FormatCycloneDX, packageOf(ref))
}

// hasPlaceholder searches every field of the containers, because a placeholder must not appear in any of them.
func hasPlaceholder(containers []corev1.Container) bool {
	return vaultref.Placeholder.MatchString(fmt.Sprint(containers))
}

// This test is serial because it upgrades the release.
func TestLongTheInjectorsUpgradeThroughLegacyMode(t *testing.T) {
	d := newDatabaseFixture(t)
	legacyPod := d.switchModeAndAddPod(t, false)
	legacy := awaitCredentials(t, legacyPod, 0)
	// In a pod's spec, a literal $ is escaped as $$.
	if !inEtcd(t, strings.ReplaceAll(legacy.password, "$", "$$")) {
		t.Error("in legacy mode etcd should contain the password")
	}

	upgradeRelease(t, "injector.resources.requests.cpu=11m") // This restarts the injector.
	nriPod := d.switchModeAndAddPod(t, true)
	awaitCredentials(t, nriPod, 0)

	// The legacy pod's credentials still work, and are still revoked when it ends.
	exitContainer(t, legacyPod, 1)
	expectEqual(t, "the URL after the upgrade", legacy.url, awaitCredentials(t, legacyPod, 1).url)
	exitContainer(t, legacyPod, 0)
	d.vault.DB.AwaitRefusal(t, legacy.url)
}

// switchModeAndAddPod upgrades the release, and returns a pod that was admitted in the new mode. The old webhook may
// still answer for a while, so it replaces the pod until that happens.
func (d databaseFixture) switchModeAndAddPod(t *testing.T, nriEnabled bool) (pod *corev1.Pod) {
	t.Helper()
	upgradeRelease(t, fmt.Sprint("injector.nri.enabled=", nriEnabled))
	testenv.Eventually(t, func() error {
		pod = d.newPod()
		if err := cluster.Create(t.Context(), pod); err != nil {
			return err
		}
		if _, hasMapping := pod.Annotations[mappingAnnotation]; hasMapping != nriEnabled {
			cluster.Remove(t, pod)
			return fmt.Errorf("the pod was admitted in the old mode: %v", pod.Annotations)
		}
		return nil
	})
	t.Cleanup(func() { cluster.Remove(t, pod) })
	return pod
}
