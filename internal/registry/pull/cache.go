package pull

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
)

// A cached manifest, config or layer is used only if a HEAD request shows that the Job could pull it. Entries are keyed
// by registry, because whoever runs a registry could claim to have any digest.

// maxManifestSize is the largest manifest that is cached.
const maxManifestSize = 1 << 20

// digestCache holds one registry's manifests or configs by their digests.
type digestCache struct {
	*catalogupload.Cache
	route, registry string
}

// get returns nil unless the entry has its digest.
func (c digestCache) get(ctx context.Context, digest string) []byte {
	data := c.Get(ctx, c.route, c.registry+" "+digest)
	if digestOf(data) != digest {
		return nil
	}
	return data
}

func (c digestCache) put(ctx context.Context, data []byte) {
	c.Put(ctx, c.route, c.registry+" "+digestOf(data), data)
}

func digestOf(data []byte) string {
	digest, _, _ := v1.SHA256(bytes.NewReader(data)) // Reading from memory cannot fail.
	return digest.String()
}

// manifestPath captures the digest that a path names. That is empty for a tag.
var manifestPath = regexp.MustCompile(`^/v2/.+/manifests/(?:(sha256:[0-9a-f]{64})|[^/:]+)$`)

// manifestTransport replaces the GET of a cached manifest, which registries count as a pull, with a HEAD.
type manifestTransport struct {
	inner http.RoundTripper
	cache *catalogupload.Cache
}

func (m manifestTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	match := manifestPath.FindStringSubmatch(request.URL.Path)
	if request.Method != http.MethodGet || match == nil {
		return m.inner.RoundTrip(request)
	}
	cache := digestCache{Cache: m.cache, route: catalogupload.ManifestsPath, registry: request.URL.Host}
	if response, err := m.fromCache(request, cache, match[1]); response != nil || err != nil {
		return response, err
	}

	response, err := m.inner.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body := response.Body
	start, err := io.ReadAll(io.LimitReader(body, maxManifestSize))
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	if len(start) < maxManifestSize {
		cache.put(request.Context(), start)
	}
	response.Body = readCloser{Reader: io.MultiReader(bytes.NewReader(start), body), Closer: body}
	return response, nil
}

// fromCache returns no response if the manifest has to be fetched. digest is empty for a tag.
func (m manifestTransport) fromCache(get *http.Request, cache digestCache, digest string) (*http.Response, error) {
	var manifest []byte
	if digest != "" {
		if manifest = cache.get(get.Context(), digest); manifest == nil {
			return nil, nil
		}
	}

	head := get.Clone(get.Context())
	head.Method = http.MethodHead
	response, err := m.inner.RoundTrip(head)
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	// After any other status, the GET says why.
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") == "" {
		return nil, nil
	}
	if digest == "" {
		if manifest = cache.get(get.Context(), response.Header.Get("Docker-Content-Digest")); manifest == nil {
			return nil, nil
		}
	}

	response.Request = get
	response.Body = io.NopCloser(bytes.NewReader(manifest))
	response.ContentLength = int64(len(manifest))
	return response, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// imageWithConfig is an image whose config has been read.
type imageWithConfig struct {
	v1.Image
	config []byte
}

func (i imageWithConfig) RawConfigFile() ([]byte, error)      { return i.config, nil }
func (i imageWithConfig) ConfigFile() (*v1.ConfigFile, error) { return partial.ConfigFile(i) }
func (i imageWithConfig) ConfigName() (v1.Hash, error)        { return partial.ConfigName(i) }

// withCachedConfig returns an image that does not download its config, if the cache has that.
func (c Client) withCachedConfig(ctx context.Context, image v1.Image, registry string) (v1.Image, error) {
	manifest, err := image.Manifest()
	if c.Cache == nil || err != nil {
		return image, err
	}
	cache := digestCache{Cache: c.Cache, route: catalogupload.BlobsPath, registry: registry}
	digest := manifest.Config.Digest
	if config := cache.get(ctx, digest.String()); config != nil && hasBlob(image, digest) {
		return imageWithConfig{Image: image, config: config}, nil
	}

	config, err := image.RawConfigFile()
	if err == nil {
		cache.put(ctx, config)
	}
	return image, err
}

// hasBlob asks the registry, with a HEAD request, whether it would serve a blob. Any failure counts as a no.
func hasBlob(image v1.Image, digest v1.Hash) bool {
	blob, err := image.LayerByDigest(digest)
	if err != nil {
		return false
	}
	exists, _ := partial.Exists(blob)
	return exists
}
