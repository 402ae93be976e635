// Package release runs Helm for one instance. Helm applies the chart's objects as the instance's identity,
// and reads and writes the release's Secrets as the composer.
package release

import (
	"bytes"
	"context"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
)

// HookTimeout is how long a hook may run. It equals Helm's default.
const HookTimeout = 5 * time.Minute

const maxHistory = 5

// Release is the Helm release of one instance.
type Release struct {
	Cluster *cluster.Cluster
	// Impersonated is a client with the permissions of the instance's identity.
	Impersonated cluster.Client
	Secrets      corev1.SecretsGetter
	Namespace    string
	Name         string
	// InstanceID is the value of v1alpha1.InstanceLabel.
	InstanceID string
	// TrustedDigest is the instance's status.digest. Only a stored revision with this digest keeps its hooks.
	TrustedDigest string
}

// LookupFunc has the signature of Helm's template function `lookup`.
type LookupFunc = func(apiVersion, kind, namespace, name string) (map[string]any, error)

// PostRenderFunc receives the rendered manifest before Helm stores or applies anything.
// It returns the manifest to apply, or an error that cancels the operation.
type PostRenderFunc func(rendered *bytes.Buffer) (*bytes.Buffer, error)

// Run implements postrenderer.PostRenderer.
func (f PostRenderFunc) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) { return f(rendered) }

// Request describes an install or an upgrade.
type Request struct {
	// Upgrade is false for an install. An install may follow failed installs.
	Upgrade bool
	Chart   *chart.Chart
	// Values must already be valid, because Deploy does not check them against the chart's schema.
	Values map[string]any
	// Lookup replaces the template function `lookup`.
	Lookup     LookupFunc
	PostRender PostRenderFunc
}

// Deploy creates the next revision. last is the result of Last, and may be nil.
func (r Release) Deploy(ctx context.Context, last *Revision, request Request) (*Revision, error) {
	config, err := r.actionConfig()
	if err != nil {
		return nil, err
	}
	config.CustomTemplateFuncs = template.FuncMap{"lookup": request.Lookup}
	if err := r.failIfInterrupted(last); err != nil {
		return nil, err
	}

	var result any
	if request.Upgrade {
		result, err = r.newUpgrade(config, request).RunWithContext(ctx, r.Name, request.Chart, request.Values)
	} else {
		// Install has no MaxHistory option, and every failed attempt adds a revision.
		config.Releases.MaxHistory = maxHistory
		result, err = r.newInstall(config, request).RunWithContext(ctx, request.Chart, request.Values)
	}
	revision, _ := result.(*Revision)
	return revision, err
}

func (r Release) newInstall(config *action.Configuration, request Request) *action.Install {
	install := action.NewInstall(config)
	install.Namespace = r.Namespace
	install.ReleaseName = r.Name
	install.Labels = map[string]string{v1alpha1.InstanceLabel: r.InstanceID}
	install.Replace = true
	install.PostRenderer = request.PostRender
	install.WaitStrategy = kube.HookOnlyStrategy
	install.Timeout = HookTimeout
	install.ForceConflicts = true

	// The definition controller installs the chart's CRDs, and the caller validates the values and the objects.
	install.SkipCRDs = true
	install.SkipSchemaValidation = true
	install.DisableOpenAPIValidation = true
	return install
}

func (r Release) newUpgrade(config *action.Configuration, request Request) *action.Upgrade {
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace = r.Namespace
	upgrade.Labels = map[string]string{v1alpha1.InstanceLabel: r.InstanceID}
	upgrade.ResetValues = true
	upgrade.MaxHistory = maxHistory
	upgrade.PostRenderer = request.PostRender
	upgrade.WaitStrategy = kube.HookOnlyStrategy
	upgrade.Timeout = HookTimeout
	upgrade.ServerSideApply = "true"
	upgrade.ForceConflicts = true

	// The caller validates the values and the objects.
	upgrade.SkipSchemaValidation = true
	upgrade.DisableOpenAPIValidation = true
	return upgrade
}

// Uninstall runs the delete hooks, and deletes the release's objects and history.
func (r Release) Uninstall() error {
	config, err := r.actionConfig()
	if err != nil {
		return err
	}

	uninstall := action.NewUninstall(config)
	uninstall.WaitStrategy = kube.HookOnlyStrategy
	uninstall.Timeout = HookTimeout
	uninstall.DeletionPropagation = "background"
	_, err = uninstall.Run(r.Name)
	return err
}

func (r Release) actionConfig() (*action.Configuration, error) {
	capabilities, err := r.Cluster.Capabilities()
	if err != nil {
		return nil, err
	}
	getter := restClientGetter{cluster: r.Cluster, config: r.Impersonated.Config}
	client := kube.New(getter)
	client.Namespace = r.Namespace

	config := action.NewConfiguration()
	config.RESTClientGetter = getter
	config.KubeClient = client
	config.Releases = r.storage()
	config.Capabilities = capabilities
	return config, nil
}
