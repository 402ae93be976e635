package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// teamScanExample runs examples/teamscan. The example expects Garage in the release namespace, where another test
// creates and deletes one, so this copy has its own platform namespace.
type teamScanExample struct {
	platform, team string
	// dir holds a copy of the example's chart and manifest.
	dir        string
	definition *unstructured.Unstructured
}

func TestTheTeamScanExample(t *testing.T) {
	t.Parallel()
	e := &teamScanExample{platform: cluster.Namespace(t), team: cluster.Namespace(t), dir: t.TempDir()}
	e.setUpPlatform(t)
	e.setUpTeam(t)

	instance := e.applyAsMember(t)
	scan := harness.Named("kusari.dev/v1alpha1", "NamespaceScan", e.team, "sboms")
	cluster.AwaitField(t, scan, "status.lastScanCompletedAt", harness.Field(instance, "status.lastScanTime"))
	stored := cluster.ImageScans(t, get[kusari.NamespaceScan](t, e.team, "sboms"))[0].Status.SBOM
	bucket := harness.Field(instance, "status.bucket")
	expectReadableWith := func(key string) {
		t.Helper()
		service := client.ObjectKey{Namespace: e.platform, Name: "garage"}
		s3 := connectToGarage(t, service, &v1beta1.GarageKey{ObjectMeta: objectMeta(e.team, key)})
		expectSBOMInBucket(t, s3, bucket, stored)
	}
	expectReadableWith("sboms-reader")
	e.expectConsumerIsBound(t)

	e.upgradeWhilePaused(t, instance, scan)
	cluster.Annotate(t, instance, "krateo.io/gracefully-paused", "true")
	cluster.AwaitField(t, scan, "spec.suspend", "true")
	cluster.Annotate(t, instance, "krateo.io/gracefully-paused", "")
	cluster.AwaitField(t, scan, "spec.suspend", "false")

	// Deleting the instance removes its objects and keeps the SBOMs.
	e.remove(t, instance, scan)
	leftovers, err := listNames(t, []metav1.TypeMeta{
		{APIVersion: "v1", Kind: "Secret"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "RoleBinding"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole"},
		{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding"},
	}, client.HasLabels{"composer.stocktake.dev/instance"})
	testenv.Check(t, err)
	expectEqual(t, "leftover objects", nil, leftovers)
	addGarageKey(t, e.team, "later",
		"clusterRef: {name: garage, namespace: "+e.platform+"}, bucketPermissions: [{bucketRef: {name: sboms}, read: true}]")
	expectReadableWith("later")

	// The team can create the instance again.
	e.remove(t, e.applyAsMember(t), scan)
}

// file returns one of the example's files, adapted to this test's registry and platform namespace.
func (e *teamScanExample) file(t *testing.T, name string) string {
	replacer := strings.NewReplacer("REGISTRY", registryHost, "namespace: stocktake", "namespace: "+e.platform)
	return replacer.Replace(readRepoFile(t, "examples/teamscan/"+name))
}

func (e *teamScanExample) publishChart(t *testing.T, version, values string) {
	testenv.Check(t, os.WriteFile(e.dir+"/chart/values.yaml", []byte(values), 0o600))
	testenv.Must(harness.Run("helm", "package", e.dir+"/chart", "--version", version, "--destination", e.dir))(t)
	testenv.Must(harness.Run("helm", "push", e.dir+"/team-scan-"+version+".tgz", "oci://"+registryHost+"/charts"))(t)
}

func (e *teamScanExample) setUpPlatform(t *testing.T) {
	testenv.Check(t, os.CopyFS(e.dir+"/chart", os.DirFS(filepath.Join(testenv.Root(), "examples/teamscan/chart"))))
	e.publishChart(t, "1.0.0", e.file(t, "chart/values.yaml"))
	addGarageCluster(t, e.platform, "garage", singleNodeSpec)
	cluster.AddYAML(t, e.platform, e.file(t, "platform.yaml"))
	e.definition = harness.Named("core.krateo.io/v1alpha1", "CompositionDefinition", e.platform, "team-scan")
	cluster.AwaitCondition(t, e.definition, "Ready", "Available", "")
}

func (e *teamScanExample) setUpTeam(t *testing.T) {
	kubectl(t, "label", "namespace", e.team, "stocktake.dev/team=true")
	addDeployment(t, e.team, "consumer", "image: '"+pushImage(t, e.team, "app", "1")+"'")
	kubectlIn(t, e.team, "label", "deployment/consumer", "stocktake.dev/team-scan=sboms")

	// A member of the team has only Kubernetes' built-in edit role.
	kubectlIn(t, e.team, "create", "rolebinding", "edit", "--clusterrole=edit", "--user=member")
	manifest := strings.Replace(e.file(t, "teamscan.yaml"), "namespace: demo", "namespace: "+e.team, 1)
	testenv.Check(t, os.WriteFile(e.dir+"/teamscan.yaml", []byte(manifest), 0o600))
}

// applyAsMember creates the TeamScan, and waits until it reports a completed scan.
func (e *teamScanExample) applyAsMember(t *testing.T) *unstructured.Unstructured {
	testenv.Eventually(t, func() error {
		_, err := harness.Run("kubectl", "apply", "--as=member", "--filename", e.dir+"/teamscan.yaml")
		return err
	})
	instance := harness.Named("composition.krateo.io/v1-0-0", "TeamScan", e.team, "sboms")
	cluster.AwaitField(t, instance, "status.coverage", "1/1")
	cluster.AwaitField(t, instance, "status.scan", kusari.ReasonScanCompleted)
	return instance
}

func (e *teamScanExample) expectConsumerIsBound(t *testing.T) {
	binding := harness.Named("servicebinding.io/v1", "ServiceBinding", e.team, "sboms")
	cluster.AwaitCondition(t, binding, "Ready", "Reconciled", "")
	mounts := get[appsv1.Deployment](t, e.team, "consumer").Spec.Template.Spec.Containers[0].VolumeMounts
	if !slices.ContainsFunc(mounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == "/bindings/sboms" }) {
		t.Errorf("the consumer does not mount the binding: %+v", mounts)
	}
}

// upgradeWhilePaused changes both the chart and the instance's spec. Neither may take effect until the pause ends.
func (e *teamScanExample) upgradeWhilePaused(t *testing.T, instance, scan *unstructured.Unstructured) {
	scanUID := scan.GetUID()
	cluster.Annotate(t, instance, "krateo.io/paused", "true")
	cluster.AwaitCondition(t, instance, "Synced", "ReconcilePaused", "")
	e.publishChart(t, "1.1.0", strings.Replace(e.file(t, "chart/values.yaml"), "0 2 * * *", "0 5 * * *", 1))
	testenv.Check(t, cluster.Merge(t, e.definition, "chart: {version: 1.1.0}"))
	cluster.AwaitCondition(t, e.definition, "Ready", "Available", "")
	testenv.Check(t, cluster.Merge(t, instance, "quota: 20Gi"))
	cluster.AwaitCondition(t, instance, "Synced", "ReconcilePaused", "")
	cluster.AwaitField(t, instance, "status.helmChartVersion", "1.0.0")

	cluster.Annotate(t, instance, "krateo.io/paused", "")
	cluster.AwaitField(t, instance, "status.helmChartVersion", "1.1.0")
	bucket := harness.Named("garage.rajsingh.info/v1beta1", "GarageBucket", e.team, "sboms")
	cluster.AwaitField(t, bucket, "spec.quotas.maxSize", "20Gi")
	// The instance's own schedule still overrides the chart's new default.
	cluster.AwaitField(t, scan, "spec.schedule.cron", "0 3 * * *")
	if scan.GetUID() != scanUID {
		t.Error("the upgrade replaced the scan")
	}
}

func (e *teamScanExample) remove(t *testing.T, instance, scan *unstructured.Unstructured) {
	cluster.Remove(t, instance)
	cluster.AwaitGone(t, instance)
	cluster.AwaitGone(t, scan)
	cluster.AwaitGone(t, harness.Named("v1", "Secret", e.team, "sboms-writer"))
	cluster.AwaitGone(t, harness.Named("v1", "Secret", e.team, "sboms-reader"))
}
