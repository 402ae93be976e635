package instance

import (
	"bytes"
	"context"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/policy"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// deploy loads the chart, validates the values, and installs or upgrades the release.
func (rc *reconciliation) deploy(ctx context.Context, operation action, in inputs) error {
	load := func() (*chart.Chart, error) { return rc.Charts.Load(ctx, rc.definition.Namespace, in.Chart) }
	c, err := load()
	if err != nil {
		return err
	}
	if err := rc.holdIfValuesAreLost(ctx, c, in); err != nil {
		return err
	}
	// The CRD changes before the definition's status does, so it may have pruned a value that this chart still defines.
	in.Spec = rc.copySpec()
	if err := crd.PruneByChart(c, in.Spec); err != nil {
		return err
	}
	if err := validateValues(load, in); err != nil {
		return err
	}

	objectPolicy := policy.Policy{
		Namespace:     rc.key.Namespace,
		Allowed:       in.Permissions.Objects,
		TemplateKinds: policy.TemplateKinds(c),
		Baseline:      sync.OnceValue(func() []manifest.Object { return rc.renderBaseline(ctx, load, in.allGlobals()) }),
	}
	return rc.runHelm(ctx, operation, c, withGlobals(in.Spec, in.allGlobals()), objectPolicy)
}

// runHelm admits the manifest in Helm's post-render step. The chart is therefore rendered only once,
// and Helm applies exactly the objects that were checked.
func (rc *reconciliation) runHelm(
	ctx context.Context, operation action, c *chart.Chart, values map[string]any, objectPolicy policy.Policy,
) error {
	var (
		rendered bool
		admitErr error
	)
	postRender := func(text *bytes.Buffer) (*bytes.Buffer, error) {
		rendered = true
		admitted, err := rc.admit(ctx, text.String(), objectPolicy)
		admitErr = err
		return admitted, err
	}

	done := rc.Metrics.StartOperation(ctx, rc.object.GetKind(), string(operation))
	revision, err := rc.release.Deploy(ctx, rc.lastRevision, release.Request{
		Upgrade:    operation == actionUpgrade,
		Chart:      c,
		Values:     values,
		Lookup:     rc.lookupFunc(ctx),
		PostRender: postRender,
	})
	done(err)

	switch {
	case admitErr != nil:
		return admitErr
	case err != nil && !rendered:
		return reasons.RenderFailed.Errorf("Rendering the chart: %s", summarize(err))
	case err != nil:
		// Status projection reports the failed revision. Helm's error matters more than a failure to read it.
		rc.lastRevision, _ = rc.release.Last()
		return reasons.ReleaseFailed.Errorf("The %s failed: %s", operation, summarize(err))
	}

	rc.lastRevision = revision
	rc.status.Digest = release.Digest(revision)
	return nil
}

// renderBaseline renders the chart with the globals but without the instance's spec. It returns nil on any failure.
func (rc *reconciliation) renderBaseline(
	ctx context.Context, load chartLoader, globals map[string]any,
) []manifest.Object {
	c, err := load()
	if err != nil {
		return nil
	}
	capabilities, err := rc.Cluster.Capabilities()
	if err != nil {
		return nil
	}

	options := common.ReleaseOptions{Name: rc.release.Name, Namespace: rc.key.Namespace, Revision: 1, IsInstall: true}
	return policy.RenderBaseline(ctx, c, withGlobals(nil, globals), options, capabilities, rc.Cluster)
}
