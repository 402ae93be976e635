// Package fetch gets charts from registries, repositories and archives.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"sync"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// Charts keeps the archives that were last used. Each call loads its own copy, since Helm changes a chart as it renders.
type Charts struct {
	secrets    client.Reader
	registries registries.Config
	archives   *lru.Cache
	// fetching has a lock for each digest, so that a hundred instances make one request.
	fetching sync.Map
}

// New sends no request.
func New(secrets client.Reader, config registries.Config) *Charts {
	return &Charts{secrets: secrets, registries: config, archives: lru.New(32)}
}

// Resolve fetches what a definition in a namespace asks for, and says exactly what that was.
func (c *Charts) Resolve(ctx context.Context, namespace string, source v1alpha1.Chart) (*chart.Chart, v1alpha1.ChartVersion, error) {
	source.URL, source.Repo, source.Version = strings.TrimSpace(source.URL), strings.TrimSpace(source.Repo), strings.TrimSpace(source.Version)
	version := v1alpha1.ChartVersion{Chart: source}
	archive, err := c.download(ctx, namespace, source)
	if err != nil {
		return nil, version, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, version, reasons.InvalidChart.Errorf("%s is not a chart: %v. For a chart repository, set spec.chart.repo.", source.URL, err)
	} else if newest([]string{loaded.Metadata.Version}, cmp.Or(source.Version, loaded.Metadata.Version)) == "" {
		return nil, version, reasons.InvalidSpec.Errorf("spec.chart.version is %q, and the chart there has the version %s. Correct one.", source.Version, loaded.Metadata.Version)
	}
	version.Version, version.Digest = loaded.Metadata.Version, fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
	c.archives.Add(version.Digest, archive)
	return loaded, version, nil
}

// Load returns a version that has been resolved before, if its content is still the same.
func (c *Charts) Load(ctx context.Context, namespace string, version v1alpha1.ChartVersion) (*chart.Chart, error) {
	lock, _ := c.fetching.LoadOrStore(version.Digest, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if archive, ok := c.archives.Get(version.Digest); ok {
		return loader.LoadArchive(bytes.NewReader(archive.([]byte)))
	}
	loaded, found, err := c.Resolve(ctx, namespace, version.Chart)
	if err == nil && found.Digest != version.Digest {
		return nil, reasons.InvalidChart.Errorf("Version %s at %s is not what it was when the definition offered it. Publish it as a new version.", version.Version, version.URL)
	}
	return loaded, err
}

func (c *Charts) download(ctx context.Context, namespace string, source v1alpha1.Chart) (archive []byte, err error) {
	address, err := url.Parse(source.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "oci" && address.Scheme != "https" && address.Scheme != "http":
		return nil, reasons.InvalidSpec.Errorf("spec.chart.url is %q: write a URL that starts with oci://, https:// or http://.", redact.Text(source.URL, 200))
	case address.User != nil || address.RawQuery != "": // instances show the URL
		return nil, reasons.InvalidSpec.Errorf("spec.chart.url holds a login or a query: remove that, and use spec.chart.credentials.")
	}
	from := remote{address: address, plain: c.registries.IsPlainHTTP(address.Host) || registries.IsLoopback(address.Host)}
	if login := source.Credentials; login != nil {
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: cmp.Or(login.PasswordRef.Namespace, namespace), Name: login.PasswordRef.Name}
		if err := c.secrets.Get(ctx, key, &secret); err != nil {
			return nil, reasons.ChartUnavailable.Errorf("spec.chart.credentials.passwordRef: %v.", err)
		}
		if from.user, from.password = login.Username, strings.TrimRight(string(secret.Data[login.PasswordRef.Key]), "\r\n"); from.password == "" {
			return nil, reasons.ChartUnavailable.Errorf("spec.chart.credentials.passwordRef: the Secret %s has no key %s.", key, login.PasswordRef.Key)
		}
	}
	switch {
	case address.Scheme == "oci":
		archive, err = from.pull(source.Repo, source.Version)
	case source.Repo != "" && !strings.HasSuffix(address.Path, ".tgz"):
		archive, err = from.choose(ctx, source.Repo, source.Version)
	default:
		archive, err = from.get(ctx, address)
	}
	if err != nil {
		return nil, reasons.ChartUnavailable.Errorf("Fetching %s: %s.", source.URL, redact.Text(redact.Secrets(err.Error(), from.password), 500))
	}
	return archive, nil
}
