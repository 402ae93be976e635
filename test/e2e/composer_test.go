package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestATeamScan(t *testing.T) {
	t.Parallel()
	// The example's store is another test's, so this one has its own.
	platform, team, dir := cluster.Namespace(t), cluster.Namespace(t), t.TempDir()
	example := func(name string) string {
		text := string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), "examples/teamscan", name)))(t))
		return strings.NewReplacer("REGISTRY", registryHost, "namespace: stocktake", "namespace: "+platform).Replace(text)
	}
	testenv.Check(t, os.CopyFS(dir+"/chart", os.DirFS(filepath.Join(testenv.Root(), "examples/teamscan/chart"))))
	publish := func(version, values string) {
		testenv.Check(t, os.WriteFile(dir+"/chart/values.yaml", []byte(values), 0o600))
		testenv.Must(harness.Run("helm", "package", dir+"/chart", "--version", version, "--destination", dir))(t)
		testenv.Must(harness.Run("helm", "push", dir+"/team-scan-"+version+".tgz", "oci://"+registryHost+"/charts"))(t)
	}
	publish("1.0.0", example("chart/values.yaml"))
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, platform, "garage", "replication: {factor: 1}, storage: {replicas: 1}")
	cluster.AddYAML(t, platform, example("platform.yaml"))
	definition := harness.Named("core.krateo.io/v1alpha1", "CompositionDefinition", platform, "team-scan")
	cluster.AwaitCondition(t, definition, "Ready", "Available", "")
	testenv.Must(harness.Run("kubectl", "label", "namespace", team, "stocktake.dev/team=true"))(t)
	consumer := deploy(t, team, "consumer", "image: '"+push(t, team, "app", "1")+"'")
	testenv.Must(harness.Run("kubectl", "label", "--namespace", team, "deployment/consumer", "stocktake.dev/team-scan=sboms"))(t)

	// A member of the team has only Kubernetes' own role.
	testenv.Must(harness.Run("kubectl", "create", "rolebinding", "edit", "--namespace", team, "--clusterrole=edit", "--user=member"))(t)
	testenv.Check(t, os.WriteFile(dir+"/teamscan.yaml", []byte(strings.Replace(example("teamscan.yaml"), "namespace: demo", "namespace: "+team, 1)), 0o600))
	apply := func() *unstructured.Unstructured {
		testenv.Eventually(t, func() error {
			_, err := harness.Run("kubectl", "apply", "--as=member", "--filename", dir+"/teamscan.yaml")
			return err
		})
		instance := harness.Named("composition.krateo.io/v1-0-0", "TeamScan", team, "sboms")
		cluster.AwaitField(t, instance, "status.coverage", "1/1")
		cluster.AwaitField(t, instance, "status.scan", kusari.ReasonScanCompleted)
		return instance
	}
	instance, scan := apply(), harness.Named("kusari.dev/v1alpha1", "NamespaceScan", team, "sboms")
	cluster.AwaitField(t, scan, "status.lastScanCompletedAt", harness.Field(instance, "status.lastScanTime"))
	typed := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "sboms", UID: scan.GetUID()}}
	stored, bucket := cluster.ImageScans(t, typed)[0].Status.SBOM, harness.Field(instance, "status.bucket")
	readBack := func(key string) {
		t.Helper()
		store := reach(t, client.ObjectKeyFromObject(garage), &v1beta1.GarageKey{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: key}})
		if data := testenv.Must(store.Read(t.Context(), bucket, strings.TrimPrefix(stored.Location, "s3://"+bucket+"/")))(t); output.Checksum(data) != stored.Checksum {
			t.Errorf("%s holds %.500s", stored.Location, data)
		}
	}
	readBack("sboms-reader")
	cluster.AwaitCondition(t, harness.Named("servicebinding.io/v1", "ServiceBinding", team, "sboms"), "Ready", "Reconciled", "")
	if testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(consumer), consumer)); !strings.Contains(harness.Field(consumer, "spec"), "/bindings/sboms") {
		t.Errorf("the consumer is %s", harness.Field(consumer, "spec"))
	}

	cluster.Annotate(t, instance, "krateo.io/paused", "true")
	cluster.AwaitCondition(t, instance, "Synced", "ReconcilePaused", "")
	publish("1.1.0", strings.Replace(example("chart/values.yaml"), "0 2 * * *", "0 5 * * *", 1))
	testenv.Check(t, cluster.Merge(t, definition, "chart: {version: 1.1.0}"))
	cluster.AwaitCondition(t, definition, "Ready", "Available", "")
	testenv.Check(t, cluster.Merge(t, instance, "quota: 20Gi"))
	cluster.AwaitCondition(t, instance, "Synced", "ReconcilePaused", "")
	cluster.AwaitField(t, instance, "status.helmChartVersion", "1.0.0")
	cluster.Annotate(t, instance, "krateo.io/paused", "")
	cluster.AwaitField(t, instance, "status.helmChartVersion", "1.1.0")
	cluster.AwaitField(t, harness.Named("garage.rajsingh.info/v1beta1", "GarageBucket", team, "sboms"), "spec.quotas.maxSize", "20Gi")
	if cluster.AwaitField(t, scan, "spec.schedule.cron", "0 3 * * *"); scan.GetUID() != typed.UID {
		t.Error("the upgrade replaced the scan")
	}
	cluster.Annotate(t, instance, "krateo.io/gracefully-paused", "true")
	cluster.AwaitField(t, scan, "spec.suspend", "true")
	cluster.Annotate(t, instance, "krateo.io/gracefully-paused", "")
	cluster.AwaitField(t, scan, "spec.suspend", "false")

	remove := func(instance *unstructured.Unstructured) {
		cluster.Remove(t, instance)
		cluster.AwaitGone(t, instance)
		cluster.AwaitGone(t, scan)
		cluster.AwaitGone(t, harness.Named("v1", "Secret", team, "sboms-writer"))
		cluster.AwaitGone(t, harness.Named("v1", "Secret", team, "sboms-reader"))
	}
	remove(instance)
	if left := testenv.Must(harness.Run("kubectl", "get", "--all-namespaces", "--output=name", "--selector=composer.stocktake.dev/instance",
		"secrets,rolebindings,clusterroles,clusterrolebindings"))(t); len(left) > 0 {
		t.Errorf("these are left: %s", left)
	}
	harness.Garage[v1beta1.GarageKey](t, cluster, team, "later", "clusterRef: {name: garage, namespace: "+platform+"}, bucketPermissions: [{bucketRef: {name: sboms}, read: true}]")
	readBack("later")
	remove(apply())
}
