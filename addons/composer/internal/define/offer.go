package define

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// recentVersions are served even with no instance on them, since manifests go on naming them.
const recentVersions = 10

// offer changes the status only once the CRD serves the chart, so a failure leaves the instances as they are.
func (r *Reconciler) offer(ctx context.Context, d *definition) error {
	offered, version, err := r.Charts.Resolve(ctx, d.Namespace, d.Spec.Chart)
	if err != nil {
		return err
	}
	names := crd.Names(offered.Name())
	if d.Status.Kind != "" && d.Status.Kind != names.Kind {
		return reasons.InvalidSpec.Errorf("spec.chart now gives the kind %s, and this definition has made %s. Make another definition for it.", names.Kind, d.Status.Kind)
	}
	object := &apiextensions.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crdName(names.Plural)}}
	if err := r.Direct.Get(ctx, client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
		return err
	} else if err == nil && !owns(d, object) {
		return reasons.NameTaken.Errorf("The CRD %s exists, and is not this definition's. Change the other definition's version, or rename the chart.", object.Name)
	}
	versions, err := r.versions(ctx, d, version)
	if err != nil {
		return err
	}
	var kept []string
	for _, version := range versions {
		kept = append(kept, v1alpha1.APIVersionOf(version.Version))
	}
	if err := crd.Offer(object, offered, kept, d.Spec.StatusDataTemplate); err != nil {
		return err
	} else if err := r.write(ctx, d, object); err != nil {
		return fmt.Errorf("writing the CRD: %w", err)
	} else if err := r.installCRDs(ctx, offered); err != nil {
		return err
	}
	d.Status.Kind, d.Status.Resource, d.Status.Versions = names.Kind, names.Plural, versions
	d.Status.APIVersion = v1alpha1.InstanceGroup + "/" + v1alpha1.APIVersionOf(version.Version)
	return r.awaitServed(ctx, d)
}

// versions returns those to serve: the recent ones, those in use, and last the current one.
func (r *Reconciler) versions(ctx context.Context, d *definition, current v1alpha1.ChartVersion) (kept []v1alpha1.ChartVersion, err error) {
	inUse := map[string]bool{}
	if d.Status.Resource != "" {
		instances, err := r.Instances.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{})
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		for i := 0; err == nil && i < len(instances.Items); i++ {
			version, _, _ := unstructured.NestedString(instances.Items[i].Object, "status", "helmChartVersion")
			inUse[version] = true
		}
	}
	for i, old := range d.Status.Versions {
		if v1alpha1.APIVersionOf(old.Version) != v1alpha1.APIVersionOf(current.Version) {
			if inUse[old.Version] || len(d.Status.Versions)-i < recentVersions {
				kept = append(kept, old)
			}
		} else if old.Digest != current.Digest && inUse[old.Version] && !d.Spec.UpgradePolicy.Automatic() {
			return nil, reasons.InvalidChart.Errorf("Version %s now has other content, which would reach its instances in spite of upgradePolicy. Publish it as a new version.", old.Version)
		}
	}
	return append(kept, current), nil
}

func (r *Reconciler) write(ctx context.Context, d *definition, object *apiextensions.CustomResourceDefinition) error {
	metav1.SetMetaDataLabel(&object.ObjectMeta, owned.Label, v1alpha1.Manager)
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.OwnerAnnotation, client.ObjectKeyFromObject(d).String())
	if object.UID == "" {
		return r.Direct.Create(ctx, object)
	}
	return r.Direct.Update(ctx, object)
}

// installCRDs does for a chart's crds folder what Helm does: it adds those that are missing.
func (r *Reconciler) installCRDs(ctx context.Context, offered *chart.Chart) error {
	for _, file := range offered.CRDObjects() {
		objects, err := manifest.Decode(bytes.NewReader(file.File.Data))
		if err != nil || slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() != "CustomResourceDefinition" }) {
			return reasons.InvalidChart.Errorf("The chart's %s does not hold only CRDs.", file.Name)
		}
		for _, object := range objects {
			if err := client.IgnoreAlreadyExists(r.Direct.Create(ctx, object)); err != nil {
				return fmt.Errorf("installing %s: %w", file.Name, err)
			}
		}
	}
	return nil
}

// awaitServed lets whoever sees Ready create an instance at once.
func (r *Reconciler) awaitServed(ctx context.Context, d *definition) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Second, true, func(ctx context.Context) (bool, error) {
		_, err = r.Instances.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the API server does not serve %s yet; see the conditions of the CRD %s: %w", d.Status.APIVersion, crdName(d.Status.Resource), err)
	}
	return nil
}
