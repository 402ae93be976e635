package instance

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/intent"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// change installs or upgrades. The chart is rendered once, and that very result is judged, tried and applied.
func (p *pass) change(ctx context.Context, in inputs) (err error) {
	// Helm drops the disabled dependencies from a chart that it is given, so each use loads its own.
	load := func() (*chart.Chart, error) { return p.Charts.Load(ctx, p.definition.Namespace, in.Chart) }
	loaded, err := load()
	if err != nil {
		return err
	}
	digest := in.digest()
	if err := crd.PruneByChart(loaded, in.Spec); err != nil {
		return err
	} else if err := checkValues(load, in); err != nil {
		return err
	}
	meant := intent.Intent{Namespace: p.key.Namespace, Allowed: in.Permissions.Objects, Kinds: intent.Kinds(loaded), Baseline: sync.OnceValue(func() []manifest.Object {
		plain, err := load()
		capabilities, unknown := p.Cluster.Capabilities()
		if errors.Join(err, unknown) != nil {
			return nil
		}
		options := common.ReleaseOptions{Name: p.release.Name, Namespace: p.key.Namespace, Revision: 1, IsInstall: true}
		return intent.Baseline(ctx, plain, withGlobals(nil, in.Globals), options, capabilities, p.Cluster)
	})}

	operation, rendered, refusal := "install", false, error(nil)
	installed, err := p.release.Installed(p.last)
	if err != nil {
		return err
	} else if installed {
		operation = "upgrade"
	}
	done := p.Metrics.Operation(ctx, p.object.GetKind(), operation)
	revision, err := p.release.Apply(ctx, p.last, release.Change{
		Upgrade: installed, Chart: loaded, Values: withGlobals(in.Spec, in.Globals), Lookup: p.lookup(ctx),
		Admit: func(text *bytes.Buffer) (admitted *bytes.Buffer, _ error) {
			rendered = true
			admitted, refusal = p.admit(ctx, text.String(), meant)
			return admitted, refusal
		},
	})
	switch done(err); {
	case refusal != nil:
		return refusal
	case err != nil && !rendered:
		return reasons.RenderFailed.Errorf("Rendering the chart: %s", redact.Text(err.Error(), 1500))
	case err != nil:
		p.last, _ = p.release.Last() // for projections; the error that matters is Helm's
		return reasons.ReleaseFailed.Errorf("The %s failed: %s", operation, redact.Text(err.Error(), 1500))
	}
	p.last, p.status.Digest, p.status.InputsDigest, p.status.HelmChartVersion = revision, release.Digest(revision), digest, in.Chart.Version
	return nil
}

func withGlobals(spec, globals map[string]any) map[string]any {
	values := map[string]any{}
	maps.Copy(values, runtime.DeepCopyJSON(spec))
	all, _ := values["global"].(map[string]any)
	if all == nil {
		all = map[string]any{}
	}
	maps.Copy(all, globals)
	values["global"] = all
	return values
}

// checkValues applies the whole of the chart's schema. That may forbid the composer's globals, or require them.
func checkValues(load func() (*chart.Chart, error), in inputs) (invalid error) {
	for _, values := range []map[string]any{withGlobals(in.Spec, in.Globals), runtime.DeepCopyJSON(in.Spec)} {
		loaded, err := load()
		if err != nil {
			return err
		} else if invalid = chartutil.ProcessDependencies(loaded, values); invalid != nil {
			continue
		} else if values, invalid = util.CoalesceValues(loaded, values); invalid != nil {
			continue
		} else if invalid = util.ValidateAgainstSchema(loaded, values); invalid == nil {
			return nil
		}
	}
	return reasons.InvalidSpec.Errorf("Its spec does not fit version %s of the chart: %s", in.Chart.Version, redact.Text(invalid.Error(), 1500))
}
