package definition

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

const (
	servedPollInterval = 100 * time.Millisecond
	servedTimeout      = 10 * time.Second
)

// serveChart downloads the definition's chart and makes the generated CRD serve it. Instances follow the
// definition's status, so the status changes only after the CRD is written. An earlier failure does not affect them.
func (r *Reconciler) serveChart(ctx context.Context, d *definition) error {
	if d.Spec.Problem != "" {
		return reasons.InvalidSpec.Errorf("%s", d.Spec.Problem)
	}
	c, current, err := r.Charts.Resolve(ctx, d.Namespace, d.Spec.Chart)
	if err != nil {
		return err
	}
	names := crd.Names(c.Name())
	if d.Status.Kind != "" && d.Status.Kind != names.Kind {
		return reasons.InvalidSpec.Errorf(
			"spec.chart would change the generated kind from %s to %s. Create another definition for the new chart.",
			d.Status.Kind, names.Kind)
	}

	generated, err := r.getOrInitCRD(ctx, d, crd.Name(names.Plural))
	if err != nil {
		return err
	}
	instances, err := r.listInstances(ctx, d)
	if err != nil {
		return err
	}
	versions, err := versionsToServe(d, current, versionsInUse(instances))
	if err != nil {
		return err
	}

	// Instances that could not be listed may still exist, as they do when a definition is restored from a backup.
	if instances != nil {
		crd.Narrow(generated, specsOf(instances))
	}
	if err := crd.Update(generated, c, apiVersionsOf(versions), d.Spec.StatusDataTemplate); err != nil {
		return err
	}
	if err := r.writeCRD(ctx, d, generated); err != nil {
		return fmt.Errorf("writing the CRD: %w", err)
	}
	if err := r.installChartCRDs(ctx, c); err != nil {
		return err
	}

	d.Status.Kind = names.Kind
	d.Status.Resource = names.Plural
	d.Status.Versions = versions
	d.Status.APIVersion = v1alpha1.InstanceGroup + "/" + v1alpha1.APIVersionOf(current.Version)
	return r.waitUntilServed(ctx, d)
}

// getOrInitCRD returns the definition's CRD. If the CRD does not exist, the result has only a name.
func (r *Reconciler) getOrInitCRD(
	ctx context.Context, d *definition, name string,
) (*apiextensions.CustomResourceDefinition, error) {
	generated := &apiextensions.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := r.Uncached.Get(ctx, client.ObjectKey{Name: name}, generated)
	if apierrors.IsNotFound(err) {
		return generated, nil
	}
	if err != nil {
		return nil, err
	}

	if !owns(d, generated) {
		return nil, reasons.NameTaken.Errorf("The CRD %s exists and does not belong to this definition. "+
			"Change the chart version in the definition that owns the CRD, or rename the chart. "+
			"To take over a CRD from Krateo, annotate it with %s=%s.",
			name, v1alpha1.OwnerAnnotation, client.ObjectKeyFromObject(d))
	}
	return generated, nil
}

func (r *Reconciler) writeCRD(
	ctx context.Context, d *definition, generated *apiextensions.CustomResourceDefinition,
) error {
	owner := client.ObjectKeyFromObject(d).String()
	metav1.SetMetaDataLabel(&generated.ObjectMeta, owned.Label, v1alpha1.Manager)
	metav1.SetMetaDataAnnotation(&generated.ObjectMeta, v1alpha1.OwnerAnnotation, owner)

	if generated.UID == "" {
		return r.Uncached.Create(ctx, generated)
	}
	return r.Uncached.Update(ctx, generated)
}

// installChartCRDs creates the CRDs in the chart's crds directory. Like Helm, it never updates an existing CRD.
func (r *Reconciler) installChartCRDs(ctx context.Context, c *chart.Chart) error {
	isNotCRD := func(object *unstructured.Unstructured) bool { return object.GetKind() != "CustomResourceDefinition" }

	for _, file := range c.CRDObjects() {
		objects, err := manifest.Decode(bytes.NewReader(file.File.Data))
		if err != nil || slices.ContainsFunc(objects, isNotCRD) {
			return reasons.InvalidChart.Errorf("The chart's file %s must contain only CRDs.", file.Name)
		}
		for _, object := range objects {
			if err := client.IgnoreAlreadyExists(r.Uncached.Create(ctx, object)); err != nil {
				return fmt.Errorf("installing %s: %w", file.Name, err)
			}
		}
	}
	return nil
}

// waitUntilServed ensures that a client can create an instance as soon as it sees that the definition is Ready.
func (r *Reconciler) waitUntilServed(ctx context.Context, d *definition) error {
	var listErr error
	isServed := func(ctx context.Context) (bool, error) {
		_, listErr = r.Dynamic.Resource(d.Status.Instances()).List(ctx, metav1.ListOptions{Limit: 1})
		return listErr == nil, nil
	}
	// The last list error explains a timeout better than the poll's error does.
	_ = wait.PollUntilContextTimeout(ctx, servedPollInterval, servedTimeout, true, isServed)

	if listErr != nil {
		return fmt.Errorf("the API server does not serve %s yet; see the conditions of the CRD %s: %w",
			d.Status.APIVersion, crd.Name(d.Status.Resource), listErr)
	}
	return nil
}
