package instance

import (
	"context"
	"maps"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// maxNamedValues limits how many lost values a message lists.
const maxNamedValues = 20

// holdIfValuesAreLost returns an UpgradeHeld error if deploying the chart would lose values of the instance.
// Without such a value the chart may no longer render an object, such as a PVC, and Helm would delete it.
// Every new revision passes this check, whatever caused it.
func (rc *reconciliation) holdIfValuesAreLost(ctx context.Context, next *chart.Chart, in inputs) error {
	version := in.Chart.Version
	if namesVersion(v1alpha1.DropValuesAnnotation, version, rc.object, rc.definition) {
		return nil
	}
	lost, err := rc.lostValues(ctx, next, in.allGlobals())
	if err != nil || len(lost) == 0 {
		return err
	}

	named := strings.Join(lost[:min(len(lost), maxNamedValues)], ", ")
	if len(lost) > maxNamedValues {
		named += " and others"
	}
	return reasons.UpgradeHeld.Errorf("The release is left as it is, because version %s of the chart does not define %s. "+
		"Change the spec to suit that version, or annotate the instance with %s=%s to deploy without these values.",
		version, named, v1alpha1.DropValuesAnnotation, version)
}

func (rc *reconciliation) lostValues(ctx context.Context, next *chart.Chart, globals map[string]any) ([]string, error) {
	generated, err := rc.generatedCRD(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := rc.release.InEffect(rc.lastRevision)
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 {
		revisions = rc.presumedRevisions(generated)
	}

	lost := sets.New[string]()
	for _, revision := range revisions {
		change := crd.Change{
			FromValues: withoutGlobals(revision.Config, globals),
			FromChart:  revision.Chart,
			Spec:       rc.copySpec(),
			ToChart:    next,
			CRD:        generated,
		}
		paths, err := change.LostValues()
		if err != nil {
			return nil, err
		}
		lost = lost.Union(paths)
	}
	return sets.List(lost), nil
}

// presumedRevisions stands in for a history that has been deleted, while the release's objects may still exist.
// It returns nil for an instance that was never deployed.
func (rc *reconciliation) presumedRevisions(generated *apiextensions.CustomResourceDefinition) []*release.Revision {
	if rc.status.HelmChartVersion == "" {
		return nil
	}
	values := rc.copySpec()
	crd.PruneByCRD(generated, v1alpha1.APIVersionOf(rc.status.HelmChartVersion), values)
	return []*release.Revision{{Config: values}}
}

// withoutGlobals is the inverse of withGlobals. It does not modify values.
func withoutGlobals(values, globals map[string]any) map[string]any {
	global, ok := values["global"].(map[string]any)
	if !ok {
		return values
	}
	global = maps.Clone(global)
	for name := range globals {
		delete(global, name)
	}
	values = maps.Clone(values)
	values["global"] = global
	return values
}
