package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
	"sigs.k8s.io/yaml"
)

// maxResponseSize allows for the largest public repository indexes.
// Charts are much smaller, because Helm stores a chart in a Secret of at most 1 MiB.
const maxResponseSize = 32 << 20

var httpClient = &http.Client{Timeout: time.Minute, Transport: sizeLimitTransport{}}

// sizeLimitTransport limits every response body, including the ones that Helm's registry client reads.
type sizeLimitTransport struct{}

func (sizeLimitTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponseSize)
	return response, nil
}

// remote is an OCI registry, a Helm repository or the URL of an archive.
type remote struct {
	address  *url.URL
	username string
	password string
	// plainHTTP is true for an OCI registry that does not use TLS.
	plainHTTP bool
}

// download returns the archive of the named chart. wanted is a version, a semver range or empty.
func (r remote) download(ctx context.Context, name, wanted string) ([]byte, error) {
	switch {
	case r.address.Scheme == "oci":
		return r.pullFromRegistry(name, wanted)
	case name != "" && !strings.HasSuffix(r.address.Path, ".tgz"):
		return r.getFromRepository(ctx, name, wanted)
	default:
		return r.get(ctx, r.address)
	}
}

func (r remote) pullFromRegistry(name, wanted string) ([]byte, error) {
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(httpClient),
		registry.ClientOptBasicAuth(r.username, r.password),
		registry.ClientOptCredentialsFile("/nonexistent"),
	}
	if r.plainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}

	repository := ociRepository(r.address, name)
	tag, err := resolveTag(client, repository, wanted)
	if err != nil {
		return nil, err
	}
	pulled, err := client.Pull(repository + ":" + tag)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}

// ociRepository appends the chart's name to the address, unless the address already ends with it.
func ociRepository(address *url.URL, name string) string {
	repository := path.Join(address.Host, address.Path)
	if name == "" || name == path.Base(repository) {
		return repository
	}
	return repository + "/" + name
}

// resolveTag lists the repository's tags only if wanted is not an exact version.
func resolveTag(client *registry.Client, repository, wanted string) (string, error) {
	if _, err := semver.StrictNewVersion(wanted); err == nil {
		return wanted, nil
	}

	tags, err := client.Tags(repository)
	if err != nil {
		return "", err
	}
	tag := selectVersion(tags, wanted)
	if tag == "" {
		return "", fmt.Errorf("the repository has no version that matches %q", wanted)
	}
	return tag, nil
}

// getFromRepository looks the chart up in the index of a Helm repository, and downloads it.
func (r remote) getFromRepository(ctx context.Context, name, wanted string) ([]byte, error) {
	indexURL := r.address.JoinPath("index.yaml")
	index, err := r.get(ctx, indexURL)
	if err != nil {
		return nil, err
	}
	urls, err := archiveURLs(index, name)
	if err != nil {
		return nil, err
	}

	version := selectVersion(slices.Collect(maps.Keys(urls)), wanted)
	if version == "" {
		return nil, fmt.Errorf("the index has %d versions of the chart %s, and none matches %q", len(urls), name, wanted)
	}
	archiveURL, err := indexURL.Parse(urls[version])
	if err != nil {
		return nil, err
	}
	return r.get(ctx, archiveURL)
}

// archiveURLs parses an index.yaml, and maps each version of the named chart to a URL, which may be relative.
func archiveURLs(data []byte, name string) (map[string]string, error) {
	var index struct {
		Entries map[string][]struct {
			Version string   `json:"version"`
			URLs    []string `json:"urls"`
		} `json:"entries"`
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return nil, errors.New("index.yaml is not the index of a Helm repository")
	}

	urls := map[string]string{}
	for _, entry := range index.Entries[name] {
		if len(entry.URLs) > 0 {
			urls[entry.Version] = entry.URLs[0]
		}
	}
	return urls, nil
}

func (r remote) get(ctx context.Context, target *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	// An index can point to any host, and other hosts must not receive the credentials.
	sameOrigin := target.Scheme == r.address.Scheme && target.Host == r.address.Host
	if r.password != "" && sameOrigin {
		request.SetBasicAuth(r.username, r.password)
	}

	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s returned %s", target, response.Status)
	}
	return io.ReadAll(response.Body)
}
