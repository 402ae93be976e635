package composer

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// pvcChart renders the PVC "data" if the named value has a size. If open is true, its schema allows any other value.
func pvcChart(value string, open bool) harness.Files {
	return basicChartWith(harness.Files{
		"values.schema.json": fmt.Sprintf(`{"additionalProperties": %t, "properties": {
  "greeting": {"type": "string"},
  %q: {"type": "object", "properties": {"size": {"type": "string"}}}
}}`, open, value),
		"templates/pvc.yaml": `{{- with (.Values.` + value + `).size }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: {{ . }}}}}
{{- end }}`,
	})
}

// addInstanceWithPVC installs the instance "one" of pvcChart("persistence").
// The function that it returns checks that the PVC has not been deleted since.
func (f *fixture) addInstanceWithPVC() (one *unstructured.Unstructured, expectPVC func()) {
	one = f.addInstance("one", "persistence: {size: 1Gi}")
	f.awaitReady(one)
	pvc := harness.Named("v1", "PersistentVolumeClaim", f.namespace, "data")
	testenv.Check(f.T, f.Get(f.Context(), client.ObjectKeyFromObject(pvc), pvc))
	uid := pvc.GetUID()

	return one, func() {
		f.Helper()
		testenv.Check(f.T, f.Get(f.Context(), client.ObjectKeyFromObject(pvc), pvc))
		if pvc.GetUID() != uid || pvc.GetDeletionTimestamp() != nil {
			f.Fatal("the PVC was deleted")
		}
	}
}

const renamePersistence = "persistence: null, storage: {size: 1Gi}"

func TestAnInstanceIsHeldUntilItsSpecFollowsARenamedValue(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, policy, version string
		open, deleteHistory   bool
	}{
		{name: "automatic upgrade", policy: "Automatic", version: "2.0.0"},
		{name: "manual upgrade", policy: "Manual", version: "2.0.0"},
		{name: "rollback", policy: "Automatic", version: "0.9.0"},
		{name: "republished version", policy: "Automatic", version: "1.0.0"},
		{name: "open schema", policy: "Automatic", version: "2.0.0", open: true},
		{name: "deleted history", policy: "Automatic", version: "2.0.0", deleteHistory: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			f := newReadyFixture(t, pvcChart("persistence", tc.open), "upgradePolicy: "+tc.policy)
			one, expectPVC := f.addInstanceWithPVC()
			f.Annotate(t, one, "krateo.io/paused", "true")
			f.awaitNotSynced(one, "ReconcilePaused", "")
			if tc.deleteHistory {
				f.kubectl("delete", "secrets", "--selector", "owner=helm")
			}

			// The added field makes the composer download a republished version again.
			f.updateDefinition(f.publish(tc.version, pvcChart("storage", tc.open)) +
				", statusDataTemplate: [{forPath: note, expression: text}]")
			f.Annotate(t, one, "krateo.io/upgrade-to-version", tc.version)
			f.Annotate(t, one, "krateo.io/paused", "")
			f.awaitNotSynced(one, "UpgradeHeld", "spec.persistence.size")
			f.AwaitCondition(t, one, "Ready", "Unavailable", "spec.persistence.size")
			f.AwaitField(t, one, "status.helmChartVersion", "1.0.0")
			expectPVC()

			f.patchSpec(one, renamePersistence)
			f.awaitReady(one)
			f.AwaitField(t, one, "status.helmChartVersion", tc.version)
			expectPVC()
		})
	}
}

func TestAHoldAffectsOnlyItsInstanceAndDoesNotStopDriftRepair(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, pvcChart("persistence", false), "")
	one, expectPVC := f.addInstanceWithPVC()
	other := f.addInstance("other", "greeting: hi")
	f.awaitReady(other)

	f.updateDefinition(f.publish("2.0.0", pvcChart("storage", false)))
	f.AwaitField(t, other, "status.helmChartVersion", "2.0.0")
	f.awaitNotSynced(one, "UpgradeHeld", "spec.persistence.size")
	f.causeDrift("one")
	f.AwaitField(t, f.configMap("one"), "data.greeting", "hello")

	// Going back to the earlier version ends the hold.
	f.updateDefinition(f.publish("1.0.0", pvcChart("persistence", false)))
	f.awaitReady(one)
	f.expectRevisions("one", "1 deployed")
	expectPVC()
}

func TestAValueThatIsRenamedBeforeTheUpgradeIsNotLost(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, pvcChart("persistence", false), "upgradePolicy: Manual")
	one, expectPVC := f.addInstanceWithPVC()
	f.updateDefinition(f.publish("2.0.0", pvcChart("storage", false)))

	f.patchSpec(one, renamePersistence)
	f.awaitNotSynced(one, "UpgradeHeld", "spec.storage.size")
	expectPVC()

	f.Annotate(t, one, "krateo.io/upgrade-to-version", "2.0.0")
	f.AwaitField(t, one, "status.helmChartVersion", "2.0.0")
	expectPVC()
}

func TestAHalfAppliedDefinitionLosesNoValues(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, pvcChart("persistence", false), "")
	one, expectPVC := f.addInstanceWithPVC()

	// The definition fails after it has written the CRD, so the instance keeps the chart that the CRD no longer describes.
	broken := pvcChart("storage", false)
	broken["crds/map.yaml"] = "---\n{apiVersion: v1, kind: ConfigMap}"
	f.patchSpec(f.definition, f.publish("1.0.0", broken)+", upgradePolicy: Automatic")
	f.AwaitCondition(t, f.definition, "Ready", "InvalidChart", "only CRDs")

	f.patchSpec(one, "greeting: hi")
	f.awaitRendered("one", "1.0.0", "{greeting: hi, persistence: {size: 1Gi}}")
	expectPVC()
}
