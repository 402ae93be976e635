package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var plugin = harness.Plugin{filepath.Join(testenv.Root(), ".local", "bin", "kubectl"), "sbom"}

// kubectl runs a command that must succeed.
func kubectl(t *testing.T, args ...string) {
	t.Helper()
	testenv.Must(harness.Run("kubectl", args...))(t)
}

// kubectlIn runs a command that must succeed, in a namespace.
func kubectlIn(t *testing.T, namespace string, args ...string) {
	t.Helper()
	kubectl(t, append([]string{"--namespace", namespace}, args...)...)
}

// helm runs a command that must succeed, in the release namespace.
func helm(t *testing.T, args ...string) []byte {
	t.Helper()
	return testenv.Must(harness.Run("helm", append(args, "--namespace", harness.ReleaseNamespace)...))(t)
}

// upgradeRelease sets chart values, and waits until the new pods are ready.
func upgradeRelease(t *testing.T, values string) {
	t.Helper()
	helm(t, "upgrade", "stocktake", harness.Chart(), "--reuse-values", "--set", values, "--wait")
}

func objectMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// defaultScan names the chart's default scan, which hack/e2e.sh has narrowed to the namespaces demo and tutorial.
func defaultScan() *kusari.NamespaceScan {
	return &kusari.NamespaceScan{ObjectMeta: objectMeta(harness.ReleaseNamespace, "stocktake-default")}
}

// get reads an object of type T.
func get[T any, P interface {
	*T
	client.Object
}](t *testing.T, namespace, name string) P {
	t.Helper()
	object := P(new(T))
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object))
	return object
}

// refresh reads the current version of an object into it.
func refresh(t *testing.T, object client.Object) {
	t.Helper()
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object))
}

// listNames returns "Kind/name" for every matching object of the kinds, each given with its API version.
func listNames(t *testing.T, kinds []metav1.TypeMeta, options ...client.ListOption) (names []string, err error) {
	for _, kind := range kinds {
		list := metav1.PartialObjectMetadataList{
			TypeMeta: metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: kind.Kind + "List"},
		}
		if err := cluster.List(t.Context(), &list, options...); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			names = append(names, kind.Kind+"/"+item.Name)
		}
	}
	return names, nil
}

// readRepoFile reads a file by its path from the root of the repository.
func readRepoFile(t *testing.T, path string) string {
	t.Helper()
	return string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(), path)))(t))
}

func expectEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
