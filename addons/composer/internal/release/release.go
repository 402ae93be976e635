// Package release runs Helm for one instance. Objects are applied as the instance, and the
// release's own Secrets are kept as the composer.
package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// HookTimeout is Helm's usual one.
const HookTimeout = 5 * time.Minute

const history = 5

// Revision is one of a release's.
type Revision = releasev1.Release

// Release is an instance's.
type Release struct {
	Cluster         *cluster.Cluster
	As              cluster.Client
	Secrets         corev1.SecretsGetter
	Namespace, Name string
	// ID is the value of the instance's label, and Digest that of the only revision whose hooks may be run again.
	ID, Digest string
}

// Digest identifies what a revision applies.
func Digest(revision *Revision) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(Text(revision))))
}

// Text is a revision's manifest and hooks.
func Text(revision *Revision) string {
	text := revision.Manifest
	for _, hook := range revision.Hooks {
		text += "\n---\n" + hook.Manifest
	}
	return text
}

func (r Release) storage() *storage.Storage {
	return storage.Init(distrustful{Driver: driver.NewSecrets(r.Secrets.Secrets(r.Namespace)), digest: r.Digest})
}

// Last returns nil if there is no release, and an error if there is somebody else's.
func (r Release) Last() (*Revision, error) {
	found, err := r.storage().Last(r.Name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	last := found.(*Revision)
	if last.Labels[v1alpha1.InstanceLabel] != r.ID {
		return nil, reasons.NameTaken.Errorf("The namespace has another Helm release named %s. Give this instance another name.", r.Name)
	}
	return last, nil
}

func (r Release) configure() (*action.Configuration, error) {
	config, getter := action.NewConfiguration(), getter{r.Cluster, r.As.Config}
	client := kube.New(getter)
	client.Namespace = r.Namespace
	config.RESTClientGetter, config.KubeClient, config.Releases = getter, client, r.storage()
	var err error
	config.Capabilities, err = r.Cluster.Capabilities()
	return config, err
}

// Change is what a release is to become.
type Change struct {
	// Upgrade is false for an install, which may follow failed ones.
	Upgrade bool
	Chart   *chart.Chart
	// Values have been checked against the chart's schema.
	Values map[string]any
	// Lookup takes the place of the template function.
	Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)
	// Admit gets what has been rendered, before anything is stored or applied, and returns what to apply.
	Admit func(rendered *bytes.Buffer) (*bytes.Buffer, error)
}

// Run implements postrenderer.PostRenderer.
func (c Change) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) { return c.Admit(rendered) }

// Installed says whether a revision has ever been deployed. Until then a change has to be an
// install, since an upgrade would leave out the hooks that the first attempt did not get through.
func (r Release) Installed(last *Revision) (bool, error) {
	if last == nil || r.Digest != "" {
		return last != nil, nil
	}
	_, err := r.storage().Deployed(r.Name)
	if errors.Is(err, driver.ErrNoDeployedReleases) {
		return false, nil
	}
	return err == nil, err
}

// Apply makes the revision after last, which may be nil.
func (r Release) Apply(ctx context.Context, last *Revision, change Change) (*Revision, error) {
	config, err := r.configure()
	if err == nil && last != nil {
		err = r.unlock(last)
	}
	if err != nil {
		return nil, err
	}
	config.CustomTemplateFuncs = template.FuncMap{"lookup": change.Lookup}
	var result any
	if !change.Upgrade {
		install := action.NewInstall(config)
		install.Replace, config.Releases.MaxHistory = true, history
		install.Namespace, install.ReleaseName, install.Labels = r.Namespace, r.Name, map[string]string{v1alpha1.InstanceLabel: r.ID}
		install.PostRenderer, install.WaitStrategy, install.Timeout = change, kube.HookOnlyStrategy, HookTimeout
		install.SkipCRDs, install.SkipSchemaValidation, install.DisableOpenAPIValidation, install.ForceConflicts = true, true, true, true
		result, err = install.RunWithContext(ctx, change.Chart, change.Values)
	} else {
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.ResetValues, upgrade.MaxHistory, upgrade.ServerSideApply = r.Namespace, true, history, "true"
		upgrade.PostRenderer, upgrade.WaitStrategy, upgrade.Timeout = change, kube.HookOnlyStrategy, HookTimeout
		upgrade.SkipSchemaValidation, upgrade.DisableOpenAPIValidation, upgrade.ForceConflicts = true, true, true
		result, err = upgrade.RunWithContext(ctx, r.Name, change.Chart, change.Values)
	}
	revision, _ := result.(*Revision)
	return revision, err
}

// unlock fails a revision that was under way when its composer died. Helm would wait for it for ever.
func (r Release) unlock(last *Revision) error {
	if last.Info.Status == common.StatusDeployed || last.Info.Status == common.StatusFailed {
		return nil
	}
	last.SetStatus(common.StatusFailed, "Interrupted while "+last.Info.Status.String())
	return r.storage().Update(last)
}

// Uninstall runs the hooks for that, deletes the objects and removes the history.
func (r Release) Uninstall() error {
	config, err := r.configure()
	if err != nil {
		return err
	}
	uninstall := action.NewUninstall(config)
	uninstall.WaitStrategy, uninstall.Timeout, uninstall.DeletionPropagation = kube.HookOnlyStrategy, HookTimeout, "background"
	_, err = uninstall.Run(r.Name)
	return err
}

// Purge removes only the history.
func (r Release) Purge() error {
	revisions, err := r.storage().History(r.Name)
	for _, revision := range revisions {
		_, failed := r.storage().Delete(r.Name, revision.(*Revision).Version)
		err = errors.Join(err, failed)
	}
	return err
}
