package composer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// installWithHelm installs a release of two ConfigMaps that have the labels. Together with krateoLabels it
// stands in for Krateo's controller, which applies on the client side and labels every object.
func (f *fixture) installWithHelm(release, labels string) {
	archive := harness.ChartArchive(f.T, f.chartName, "1.0.0", harness.Files{"templates/maps.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, labels: {` + labels + `}}
data: {greeting: before, obsolete: field}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-obsolete, labels: {` + labels + `}}`})
	file := filepath.Join(f.TempDir(), "chart.tgz")
	testenv.Check(f.T, os.WriteFile(file, archive, 0o600))

	args := []string{"install", release, file, "--set", "greeting=hi", "--namespace", f.namespace}
	version := testenv.Must(harness.Run("helm", "version", "--short"))(f.T)
	if !strings.HasPrefix(string(version), "v3") {
		args = append(args, "--server-side=false")
	}
	testenv.Must(cluster.ControlPlane.Run("helm", args...))(f.T)
}

// resource returns the plural of the fixture's kind.
func (f *fixture) resource() string { return strings.ToLower(f.kind) + "s" }

func (f *fixture) krateoLabels(resource, name string) string {
	return fmt.Sprintf("krateo.io/composition-resource: %s, krateo.io/composition-namespace: %s, "+
		"krateo.io/composition-name: %s", resource, f.namespace, name)
}

// addLabeledInstance creates an instance whose label names a release, as in a manifest exported from Krateo.
func (f *fixture) addLabeledInstance(name, release string) *unstructured.Unstructured {
	instance := harness.Named("composition.krateo.io/v1-0-0", f.kind, f.namespace, name)
	instance.SetLabels(map[string]string{"krateo.io/release-name": release})
	instance.Object["spec"] = f.parseYAML("{greeting: hi}")
	testenv.Eventually(f.T, func() error { return f.Create(f.Context(), instance) })
	f.Cleanup(func() { f.Remove(f.T, instance) })
	return instance
}

// addKrateoCRD stands in for a CRD that Krateo generated. Its only version is also the storage version.
func (f *fixture) addKrateoCRD() *unstructured.Unstructured {
	return f.AddYAML(f.T, "", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.composition.krateo.io}
spec:
  group: composition.krateo.io
  scope: Namespaced
  names: {kind: %[2]s, plural: %[1]s}
  versions:
    - name: v1-0-0
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {greeting: {type: string}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}`, f.resource(), f.kind))
}

func TestAnInstanceThatKrateoCreatedAdoptsItsRelease(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	crd := f.addKrateoCRD()
	one := harness.Named("composition.krateo.io/v1-0-0", f.kind, f.namespace, "one")
	one.Object["spec"] = f.parseYAML("{greeting: hi}")
	testenv.Eventually(t, func() error { return f.Create(t.Context(), one) })
	release := "one-" + rand.SafeEncodeString(string(one.GetUID())[:8])
	f.installWithHelm(release, f.krateoLabels(f.resource(), "one"))
	one.Object["status"] = f.parseYAML(`{digest: abc, helmChartVersion: 1.0.0,
  managed: [{apiVersion: v1, resource: configmaps, name: ` + release + `, path: /api/v1}]}`)
	testenv.Check(t, f.Status().Update(t.Context(), one))

	f.definition = f.addDefinition("app", f.publish("1.0.0", basicChart))
	f.AwaitCondition(t, f.definition, "Ready", "NameTaken", "does not belong to this definition")
	f.Annotate(t, crd, "composer.stocktake.dev/owner", f.namespace+"/app")
	f.awaitReady(f.definition, one)
	f.expectEqual("helm list", map[string]string{release: f.chartName + "-1.0.0"}, f.helmList())
	f.expectRevisions(release, "1 superseded", "2 deployed")

	// What the chart no longer renders is removed, and Krateo's labels stay.
	configMap := f.configMap(release)
	f.AwaitField(t, configMap, "data.greeting", "hi")
	f.awaitValue(configMap, "data.obsolete", "null")
	f.AwaitGone(t, f.configMap(release+"-obsolete"))
	f.expectEqual("label", "one", configMap.GetLabels()["krateo.io/composition-name"])

	f.updateDefinition(f.publish("1.1.0", basicChart))
	f.awaitRendered(release, "1.1.0", "{greeting: hi}")

	f.Remove(t, one)
	f.AwaitGone(t, one)
	f.AwaitGone(t, configMap)
	f.expectRevisions(release)
}

func TestARecreatedInstanceAdoptsItsRelease(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.installWithHelm("custom", f.krateoLabels(f.resource(), "labeled"))
	f.installWithHelm("hashed-b4c5d6f7", f.krateoLabels(f.resource(), "hashed"))
	f.installWithHelm("plain", f.krateoLabels(f.resource(), "plain"))

	labeled := f.addLabeledInstance("labeled", "custom")
	f.awaitReady(labeled, f.addInstance("hashed", "greeting: hi"), f.addInstance("plain", "greeting: hi"))

	// Once the release is adopted, the label no longer matters.
	f.kubectl("label", f.kind, "labeled", "krateo.io/release-name-")
	f.patchSpec(labeled, "greeting: again")
	f.AwaitField(t, f.configMap("custom"), "data.greeting", "again")

	chart := f.chartName + "-1.0.0"
	f.expectEqual("helm list", map[string]string{"custom": chart, "hashed-b4c5d6f7": chart, "plain": chart}, f.helmList())
}

func TestAnAdoptedReleaseKeepsItsObjectsWhenItsHistoryIsDeleted(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.installWithHelm("custom", f.krateoLabels(f.resource(), "one"))
	one := f.addLabeledInstance("one", "custom")
	f.awaitReady(one)
	configMap := f.configMap("custom")
	f.AwaitField(t, configMap, "data.greeting", "hi")
	uid := configMap.GetUID()

	f.kubectl("delete", "secrets", "--selector", "owner=helm")
	f.patchSpec(one, "greeting: again")
	f.AwaitField(t, configMap, "data.greeting", "again")
	f.expectEqual("the ConfigMap's UID", uid, configMap.GetUID())
	f.expectEqual("helm list", map[string]string{"custom": f.chartName + "-1.0.0"}, f.helmList())
}

func TestAnAdoptionThatWouldLoseAValueIsHeld(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.updateDefinition(f.publish("2.0.0", basicChartWith(harness.Files{
		"values.schema.json": `{"properties": {"salutation": {"type": "string"}}}`,
	})))
	f.installWithHelm("custom", f.krateoLabels(f.resource(), "one"))

	one := f.addLabeledInstance("one", "custom")
	f.awaitNotSynced(one, "UpgradeHeld", "spec.greeting")
	f.expectRevisions("custom", "1 deployed")

	// The release is the instance's all the same, so it is deleted with the instance.
	f.Remove(t, one)
	f.AwaitGone(t, one)
	f.AwaitGone(t, f.configMap("custom"))
	f.expectRevisions("custom")
}

func TestAnInstanceCannotAdoptAnotherRelease(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	f.installWithHelm("by-hand", "")
	f.installWithHelm("other-name", f.krateoLabels(f.resource(), "someone"))
	f.installWithHelm("other-kind", f.krateoLabels("databases", "wants-other-kind"))
	f.awaitReady(f.addInstance("composed", "greeting: before"))

	for _, release := range []string{"by-hand", "other-name", "other-kind", "composed"} {
		instance := f.addLabeledInstance("wants-"+release, release)
		f.awaitNotSynced(instance, "NameTaken", "krateo.io/release-name")
		f.Remove(t, instance)
		f.AwaitGone(t, instance)
		f.expectRevisions(release, "1 deployed")
		f.AwaitField(t, f.configMap(release), "data.greeting", "before")
	}

	// A release whose name only looks like one of Krateo's is ignored.
	f.installWithHelm("shop-frontend", "")
	f.awaitReady(f.addInstance("shop", ""))
	f.expectRevisions("shop-frontend", "1 deployed")
}

func TestAnAdoptedManifestGivesNoAccessToOtherObjects(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, basicChart, "")
	otherNamespace := cluster.Namespace(t)
	unrelated := f.AddYAML(t, otherNamespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: b}}")
	labels := f.krateoLabels(f.resource(), "one")
	f.installWithHelm("custom", labels)
	f.editRevision("sh.helm.release.v1.custom.v1", func(revision map[string]any) {
		revision["manifest"] = fmt.Sprintf(
			"%s\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: other, namespace: %s, labels: {%s}}",
			revision["manifest"], otherNamespace, labels)
	})

	one := f.addLabeledInstance("one", "custom")
	f.awaitReady(one)
	f.expectRevisions("custom", "1 superseded", "2 deployed")
	f.Remove(t, one)
	f.AwaitGone(t, one)
	f.AwaitField(t, unrelated, "data.a", "b")
}
