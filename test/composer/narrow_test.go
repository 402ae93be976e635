package composer

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// awaitUnknownField waits until strict validation, which is kubectl's default, rejects a field of the instance's spec.
func (f *fixture) awaitUnknownField(instance *unstructured.Unstructured, field string) {
	f.Helper()
	patch := client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"`+field+`": {}}}`))
	testenv.Eventually(f.T, func() error {
		err := f.Patch(f.Context(), instance.DeepCopy(), patch, client.DryRunAll, client.FieldValidation("Strict"))
		if err == nil || !strings.Contains(err.Error(), "unknown field") {
			return errors.Join(err, errors.New("spec."+field+" is not rejected as unknown"))
		}
		return nil
	})
}

func TestTheCRDAcceptsAFormerValueOnlyWhileAnInstanceHasIt(t *testing.T) {
	t.Parallel()
	f := newReadyFixture(t, pvcChart("persistence", true), "")
	one, expectPVC := f.addInstanceWithPVC()
	// The changed field makes the composer download a republished version again.
	republish := func(note string) {
		f.updateDefinition(f.publish("1.0.0", pvcChart("storage", false)) +
			", statusDataTemplate: [{forPath: " + note + ", expression: text}]")
	}

	republish("first")
	f.awaitNotSynced(one, "UpgradeHeld", "spec.persistence.size")
	republish("second")
	f.awaitUnknownField(one, "storrage")
	f.patchSpec(one, "greeting: hi")
	f.AwaitField(t, one, "spec.persistence.size", "1Gi")
	f.awaitNotSynced(one, "UpgradeHeld", "spec.persistence.size")

	f.patchSpec(one, renamePersistence)
	f.awaitReady(one)
	republish("third")
	f.awaitUnknownField(one, "persistence")
	expectPVC()
}
