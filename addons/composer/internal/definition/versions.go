package definition

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// recentVersions is how many of the latest chart versions stay served even if no instance runs them.
// Users' manifests may still name them in apiVersion.
const recentVersions = 10

// listInstances returns the definition's instances. It returns nil if the status names no version to list them through.
func (r *Reconciler) listInstances(ctx context.Context, d *definition) (*unstructured.UnstructuredList, error) {
	if d.Status.Resource == "" {
		return nil, nil
	}
	instances, err := r.Dynamic.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return instances, nil
}

// versionsInUse returns the chart versions that the instances run.
func versionsInUse(instances *unstructured.UnstructuredList) sets.Set[string] {
	if instances == nil {
		return nil
	}
	inUse := sets.New[string]()
	for _, instance := range instances.Items {
		version, _, _ := unstructured.NestedString(instance.Object, "status", "helmChartVersion")
		inUse.Insert(version)
	}
	return inUse
}

func specsOf(instances *unstructured.UnstructuredList) []map[string]any {
	var specs []map[string]any
	for _, instance := range instances.Items {
		if spec, ok := instance.Object["spec"].(map[string]any); ok {
			specs = append(specs, spec)
		}
	}
	return specs
}

// versionsToServe returns the earlier versions that are recent or in use, followed by the current version.
// It rejects new content under a version that the upgrade policy pins instances to.
func versionsToServe(
	d *definition, current v1alpha1.ChartVersion, inUse sets.Set[string],
) ([]v1alpha1.ChartVersion, error) {
	var versions []v1alpha1.ChartVersion
	for i, earlier := range d.Status.Versions {
		if v1alpha1.APIVersionOf(earlier.Version) != v1alpha1.APIVersionOf(current.Version) {
			isRecent := len(d.Status.Versions)-i < recentVersions
			if isRecent || inUse.Has(earlier.Version) {
				versions = append(versions, earlier)
			}
			continue
		}

		isPinned := inUse.Has(earlier.Version) && !d.Spec.UpgradePolicy.Automatic()
		if isPinned && earlier.Digest != current.Digest {
			return nil, reasons.InvalidChart.Errorf("The content of chart version %s has changed, "+
				"which would upgrade its instances despite upgradePolicy. Publish the change as a new version.",
				earlier.Version)
		}
	}
	return append(versions, current), nil
}

func apiVersionsOf(versions []v1alpha1.ChartVersion) []string {
	var names []string
	for _, version := range versions {
		names = append(names, v1alpha1.APIVersionOf(version.Version))
	}
	return names
}
