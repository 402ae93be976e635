// Package fetch downloads charts from OCI registries, Helm repositories and archive URLs.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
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

const cachedArchives = 32

var supportedSchemes = []string{"oci", "https", "http"}

// Charts downloads charts, and caches the most recently used archives by digest.
// Every call returns a new copy of the chart, because Helm modifies a chart when it renders it.
type Charts struct {
	secrets    client.Reader
	registries registries.Config
	archives   *lru.Cache
	// locks maps a digest to a *sync.Mutex, so that instances which need the same archive share one download.
	locks sync.Map
}

// New returns a Charts that reads passwords through secrets.
func New(secrets client.Reader, config registries.Config) *Charts {
	return &Charts{secrets: secrets, registries: config, archives: lru.New(cachedArchives)}
}

// Resolve downloads the chart that a definition refers to, and returns it with its exact version and digest.
// namespace is the namespace of the definition.
func (c *Charts) Resolve(
	ctx context.Context, namespace string, ref v1alpha1.Chart,
) (*chart.Chart, v1alpha1.ChartVersion, error) {
	ref.URL = strings.TrimSpace(ref.URL)
	ref.Repo = strings.TrimSpace(ref.Repo)
	ref.Version = strings.TrimSpace(ref.Version)

	archive, err := c.download(ctx, namespace, ref)
	if err != nil {
		return nil, v1alpha1.ChartVersion{}, err
	}
	loaded, err := loadArchive(archive, ref)
	if err != nil {
		return nil, v1alpha1.ChartVersion{}, err
	}

	resolved := v1alpha1.ChartVersion{Chart: ref, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive))}
	resolved.Version = loaded.Metadata.Version
	c.archives.Add(resolved.Digest, archive)
	return loaded, resolved, nil
}

// Load returns a chart that Resolve returned earlier. It fails if it has to download the archive again
// and the digest has changed.
func (c *Charts) Load(ctx context.Context, namespace string, version v1alpha1.ChartVersion) (*chart.Chart, error) {
	stored, _ := c.locks.LoadOrStore(version.Digest, &sync.Mutex{})
	lock := stored.(*sync.Mutex)
	lock.Lock()
	defer lock.Unlock()

	if archive, ok := c.archives.Get(version.Digest); ok {
		return loader.LoadArchive(bytes.NewReader(archive.([]byte)))
	}

	loaded, resolved, err := c.Resolve(ctx, namespace, version.Chart)
	if err != nil {
		return nil, err
	}
	if resolved.Digest != version.Digest {
		return nil, reasons.InvalidChart.Errorf(
			"Version %s at %s has changed since the definition resolved it. Publish the change as a new version.",
			version.Version, version.URL)
	}
	return loaded, nil
}

// loadArchive loads a chart and checks that it has the version that the reference asks for.
func loadArchive(archive []byte, ref v1alpha1.Chart) (*chart.Chart, error) {
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, reasons.InvalidChart.Errorf(
			"%s is not a chart: %v. For a Helm repository, set spec.chart.repo.", ref.URL, err)
	}

	version := loaded.Metadata.Version
	if ref.Version != "" && selectVersion([]string{version}, ref.Version) == "" {
		return nil, reasons.InvalidSpec.Errorf(
			"spec.chart.version is %q, but the downloaded chart has version %s. Correct the version or the URL.",
			ref.Version, version)
	}
	return loaded, nil
}

func (c *Charts) download(ctx context.Context, namespace string, ref v1alpha1.Chart) ([]byte, error) {
	address, err := parseURL(ref.URL)
	if err != nil {
		return nil, err
	}
	server := remote{
		address:   address,
		plainHTTP: c.registries.IsPlainHTTP(address.Host) || registries.IsLoopback(address.Host),
	}
	if ref.Credentials != nil {
		server.username = ref.Credentials.Username
		server.password, err = c.readPassword(ctx, namespace, ref.Credentials.PasswordRef)
		if err != nil {
			return nil, err
		}
	}

	archive, err := server.download(ctx, ref.Repo, ref.Version)
	if err != nil {
		cause := redact.Text(redact.Secrets(err.Error(), server.password), 500)
		return nil, reasons.ChartUnavailable.Errorf("Fetching %s: %s.", ref.URL, cause)
	}
	return archive, nil
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || !slices.Contains(supportedSchemes, address.Scheme) {
		return nil, reasons.InvalidSpec.Errorf(
			"spec.chart.url is %q: write a URL that starts with oci://, https:// or http://.", redact.Text(text, 200))
	}

	// The URL appears in the status of every instance, so it must not carry a secret.
	if address.User != nil || address.RawQuery != "" {
		return nil, reasons.InvalidSpec.Errorf(
			"spec.chart.url must not contain credentials or a query. Use spec.chart.credentials to authenticate.")
	}
	return address, nil
}

func (c *Charts) readPassword(ctx context.Context, defaultNamespace string, ref v1alpha1.SecretKey) (string, error) {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, defaultNamespace), Name: ref.Name}
	if err := c.secrets.Get(ctx, key, &secret); err != nil {
		return "", reasons.ChartUnavailable.Errorf("spec.chart.credentials.passwordRef: %v.", err)
	}

	password := strings.TrimRight(string(secret.Data[ref.Key]), "\r\n")
	if password == "" {
		return "", reasons.ChartUnavailable.Errorf(
			"spec.chart.credentials.passwordRef: the Secret %s has no key %s.", key, ref.Key)
	}
	return password, nil
}
