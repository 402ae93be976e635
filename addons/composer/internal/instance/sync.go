package instance

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/crd"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

const maxRetry = 5 * time.Minute

// inputs are all that a revision is made from.
type inputs struct {
	Chart v1alpha1.ChartVersion
	// Spec is the instance's, and Globals what the composer adds.
	Spec, Globals map[string]any
	Permissions   v1alpha1.Permissions
}

// digest leaves out where the chart is, so that moving it upgrades nothing.
func (in inputs) digest() string {
	in.Chart.Chart = v1alpha1.Chart{}
	data, _ := json.Marshal(in) // it came from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// failure is a change that is not tried again until it differs, or a time has come.
type failure struct {
	inputs string
	err    error
	wait   time.Duration
	until  time.Time
}

// sync makes a revision only if the inputs have changed, or the last one is not what it deployed.
func (p *pass) sync(ctx context.Context) (err error) {
	if p.restsGracefully() {
		return nil
	} else if p.last, err = p.release.Last(); err != nil {
		return err
	}
	in, err := p.inputs(ctx)
	if err != nil {
		return err
	}
	digest := in.digest()
	if !p.deployed() || digest != p.status.InputsDigest {
		if err := p.withBackoff(digest, func() error { return p.change(ctx, in) }); err != nil {
			if p.deployed() { // the change was refused, so this is still the revision to hold the cluster to
				err = errors.Join(err, p.keep(ctx))
			}
			return err
		}
	}
	p.failures.Delete(p.key)
	p.status.HelmChartURL = in.Chart.URL
	return p.keep(ctx)
}

// deployed says whether the last revision is the one that the status vouches for.
func (p *pass) deployed() bool {
	return p.last != nil && p.last.Info.Status == common.StatusDeployed && release.Digest(p.last) == p.status.Digest
}

// withBackoff keeps the events that a failed change causes from starting it again.
func (p *pass) withBackoff(digest string, change func() error) error {
	stored, _ := p.failures.Load(p.key)
	past, _ := stored.(failure)
	if past.inputs != digest {
		past = failure{inputs: digest}
	}
	if time.Now().After(past.until) {
		if past.err = change(); past.err == nil {
			return nil
		}
		past.wait = min(max(2*past.wait, p.Retry), maxRetry)
		past.until = time.Now().Add(past.wait)
		p.failures.Store(p.key, past)
	}
	p.wake.At(past.until)
	return past.err
}

func (p *pass) inputs(ctx context.Context) (in inputs, err error) {
	if in.Chart, err = p.version(); err != nil {
		return in, err
	}
	var kind apiextensions.CustomResourceDefinition
	if err := p.client.Get(ctx, client.ObjectKey{Name: p.key.Resource + "." + v1alpha1.InstanceGroup}, &kind); err != nil {
		return in, err
	}
	if in.Spec, _, _ = unstructured.NestedMap(p.object.Object, "spec"); !crd.PruneByCRD(&kind, v1alpha1.APIVersionOf(in.Chart.Version), in.Spec) {
		return in, fmt.Errorf("the CRD does not have version %s yet", in.Chart.Version)
	}
	in.Permissions, in.Globals = p.definition.Spec.Permissions, p.context()
	in.Globals["gracefullyPaused"] = strconv.FormatBool(p.has(v1alpha1.GracefullyPausedAnnotation))
	return in, nil
}

// context is what charts and RESTActions are told of the instance.
func (p *pass) context() map[string]any {
	return map[string]any{"compositionName": p.key.Name, "compositionNamespace": p.key.Namespace, "compositionId": string(p.object.GetUID())}
}

// version is the current one, unless the definition's policy holds the instance at the one that it has.
func (p *pass) version() (v1alpha1.ChartVersion, error) {
	versions, policy := p.definition.Status.Versions, p.definition.Spec.UpgradePolicy
	current := versions[len(versions)-1]
	asks := func(object client.Object) bool {
		return v1alpha1.APIVersionOf(object.GetAnnotations()[v1alpha1.UpgradeAnnotation]) == v1alpha1.APIVersionOf(current.Version)
	}
	if p.status.HelmChartVersion == "" || policy.Automatic() || policy == v1alpha1.UpgradeManual && (asks(p.object) || asks(p.definition)) {
		return current, nil
	} else if at := slices.IndexFunc(versions, func(v v1alpha1.ChartVersion) bool { return v.Version == p.status.HelmChartVersion }); at >= 0 {
		return versions[at], nil
	}
	return current, reasons.ChartUnavailable.Errorf("Its definition no longer knows version %s. Under the policy Manual, annotate it with %s=%s.",
		p.status.HelmChartVersion, v1alpha1.UpgradeAnnotation, current.Version)
}
