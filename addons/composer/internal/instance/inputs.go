package instance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// inputs holds everything that determines a revision. Its JSON encoding is hashed into status.inputsDigest,
// so renaming, reordering or adding a field upgrades every release.
type inputs struct {
	Chart v1alpha1.ChartVersion
	// Spec is the instance's spec, which becomes the chart's values.
	Spec map[string]any
	// Globals are the values that the composer adds under "global".
	Globals     map[string]any
	Permissions v1alpha1.Permissions
	// KindGlobals are further values under "global", which describe the generated kind and the installation.
	// They are not hashed, so that a release which was deployed without them is not upgraded just to get them.
	KindGlobals map[string]any `json:"-"`
}

func (in inputs) allGlobals() map[string]any {
	globals := map[string]any{}
	maps.Copy(globals, in.Globals)
	maps.Copy(globals, in.KindGlobals)
	return globals
}

// digest identifies the chart by its content alone, so that moving a chart to another URL causes no upgrade.
func (in inputs) digest() string {
	in.Chart.Chart = v1alpha1.Chart{}
	data, _ := json.Marshal(in) // The maps hold only JSON values, so encoding cannot fail.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func (rc *reconciliation) desiredInputs(ctx context.Context) (inputs, error) {
	version, err := targetVersion(rc.definition, rc.object, rc.status.HelmChartVersion)
	if err != nil {
		return inputs{}, err
	}

	generated, err := rc.generatedCRD(ctx)
	if err != nil {
		return inputs{}, err
	}
	spec := rc.copySpec()
	hasVersion := crd.PruneByCRD(generated, v1alpha1.APIVersionOf(version.Version), spec)
	if !hasVersion {
		return inputs{}, fmt.Errorf("the CRD does not have version %s yet", version.Version)
	}

	globals := rc.instanceInfo()
	globals["gracefullyPaused"] = strconv.FormatBool(isGracefullyPaused(rc.object))
	return inputs{
		Chart:       version,
		Spec:        spec,
		Globals:     globals,
		Permissions: rc.definition.Spec.Permissions,
		KindGlobals: rc.kindGlobals(version),
	}, nil
}

func (rc *reconciliation) generatedCRD(ctx context.Context) (*apiextensions.CustomResourceDefinition, error) {
	generated := &apiextensions.CustomResourceDefinition{}
	err := rc.client.Get(ctx, client.ObjectKey{Name: crd.Name(rc.key.Resource)}, generated)
	return generated, err
}

func (rc *reconciliation) copySpec() map[string]any {
	spec, _, _ := unstructured.NestedMap(rc.object.Object, "spec")
	return spec
}

// kindGlobals takes the API version from the chart that is deployed, which for a pinned instance is not the newest.
func (rc *reconciliation) kindGlobals(version v1alpha1.ChartVersion) map[string]any {
	apiVersion := v1alpha1.APIVersionOf(version.Version)
	return map[string]any{
		"compositionApiVersion":       v1alpha1.InstanceGroup + "/" + apiVersion,
		"compositionGroup":            v1alpha1.InstanceGroup,
		"compositionInstalledVersion": apiVersion,
		"compositionKind":             rc.object.GetKind(),
		"compositionResource":         rc.key.Resource,
		"krateoNamespace":             cmp.Or(rc.krateoNamespace, rc.composerNamespace),
	}
}

// instanceInfo returns the values that identify the instance to charts and RESTActions.
func (rc *reconciliation) instanceInfo() map[string]any {
	return map[string]any{
		"compositionName":      rc.key.Name,
		"compositionNamespace": rc.key.Namespace,
		"compositionId":        string(rc.object.GetUID()),
	}
}

// withGlobals returns a copy of spec with globals merged into its "global" key. The globals take precedence.
func withGlobals(spec, globals map[string]any) map[string]any {
	values := map[string]any{}
	maps.Copy(values, runtime.DeepCopyJSON(spec))

	merged, _ := values["global"].(map[string]any)
	if merged == nil {
		merged = map[string]any{}
	}
	maps.Copy(merged, globals)
	values["global"] = merged
	return values
}

// chartLoader returns a new copy of a chart on every call.
// A copy can be used only once, because Helm removes the disabled dependencies from it.
type chartLoader func() (*chart.Chart, error)

// validateValues checks the spec against the chart's full JSON Schema. A schema may require the composer's
// globals, allow only those that describe the instance, or forbid them all. The spec is valid if it passes in any case.
func validateValues(load chartLoader, in inputs) error {
	var violation error
	for _, values := range []map[string]any{
		withGlobals(in.Spec, in.allGlobals()), withGlobals(in.Spec, in.Globals), runtime.DeepCopyJSON(in.Spec),
	} {
		c, err := load()
		if err != nil {
			return err
		}
		violation = validateAgainstSchema(c, values)
		if violation == nil {
			return nil
		}
	}
	return reasons.InvalidSpec.Errorf(
		"The spec is not valid for version %s of the chart: %s", in.Chart.Version, summarize(violation))
}

func validateAgainstSchema(c *chart.Chart, values map[string]any) error {
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return err
	}
	merged, err := util.CoalesceValues(c, values)
	if err != nil {
		return err
	}
	return util.ValidateAgainstSchema(c, merged)
}
