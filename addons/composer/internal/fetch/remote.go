package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/registry"
	"sigs.k8s.io/yaml"
)

// maxSize is for the largest public indexes. A chart has to fit in a Secret, of 1 MiB.
const maxSize = 32 << 20

var web = &http.Client{Timeout: time.Minute, Transport: limited{}}

// limited bounds each answer, Helm's registry client's included.
type limited struct{}

func (limited) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxSize)
	}
	return response, err
}

// remote is where a chart is.
type remote struct {
	address        *url.URL
	user, password string
	// plain is set for a registry without TLS.
	plain bool
}

// newest returns the version that is wanted, or the highest in that range, or nothing.
func newest(versions []string, wanted string) (best string) {
	if slices.Contains(versions, wanted) {
		return wanted
	}
	within, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	var highest *semver.Version
	for _, text := range versions {
		if version, bad := semver.NewVersion(text); err == nil && bad == nil && within.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			best, highest = text, version
		}
	}
	return best
}

func (r remote) pull(name, wanted string) ([]byte, error) {
	options := []registry.ClientOption{registry.ClientOptHTTPClient(web), registry.ClientOptBasicAuth(r.user, r.password), registry.ClientOptCredentialsFile("/nonexistent")}
	if r.plain {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	repository, tag := path.Join(r.address.Host, r.address.Path), wanted
	if name != "" && name != path.Base(repository) {
		repository += "/" + name
	}
	if _, err := semver.StrictNewVersion(wanted); err != nil {
		tags, err := client.Tags(repository)
		if err != nil {
			return nil, err
		} else if tag = newest(tags, wanted); tag == "" {
			return nil, fmt.Errorf("it has no version that matches %q", wanted)
		}
	}
	pulled, err := client.Pull(repository + ":" + tag)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}

// choose gets a chart from a repository's index.
func (r remote) choose(ctx context.Context, name, wanted string) ([]byte, error) {
	var index struct {
		Entries map[string][]struct {
			Version string   `json:"version"`
			URLs    []string `json:"urls"`
		} `json:"entries"`
	}
	at := r.address.JoinPath("index.yaml")
	if data, err := r.get(ctx, at); err != nil {
		return nil, err
	} else if yaml.Unmarshal(data, &index) != nil {
		return nil, errors.New("its index.yaml is not a chart repository's")
	}
	places := map[string]string{}
	for _, entry := range index.Entries[name] {
		if len(entry.URLs) > 0 {
			places[entry.Version] = entry.URLs[0]
		}
	}
	version := newest(slices.Collect(maps.Keys(places)), wanted)
	if version == "" {
		return nil, fmt.Errorf("its index has %d versions of the chart %s, and none that matches %q", len(places), name, wanted)
	}
	at, err := at.Parse(places[version])
	if err != nil {
		return nil, err
	}
	return r.get(ctx, at)
}

func (r remote) get(ctx context.Context, at *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return nil, err
	} else if r.password != "" && at.Scheme == r.address.Scheme && at.Host == r.address.Host { // an index can lead anywhere
		request.SetBasicAuth(r.user, r.password)
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", at, response.Status)
	}
	return io.ReadAll(response.Body)
}
