package upload

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

func (f *fixture) cacheToken(t *testing.T, tenant string) string {
	grant, key := catalogupload.CacheGrant{Tenant: tenant}, f.secret.Data[catalogupload.SigningKey]
	return testenv.Must(catalogupload.SignCacheToken(grant, key, time.Now().Add(time.Hour)))(t)
}

func (f *fixture) cacheWith(t *testing.T, token string) *catalogupload.Cache {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/"+catalogupload.CacheTokenKey, []byte(token), 0o600))
	testenv.Check(t, os.WriteFile(dir+"/"+catalogupload.CertificateKey, f.secret.Data[corev1.TLSCertKey], 0o600))
	return testenv.Must(catalogupload.OpenCache("https://"+f.address, dir))(t)
}

func (f *fixture) cache(t *testing.T, tenant string) *catalogupload.Cache {
	return f.cacheWith(t, f.cacheToken(t, tenant))
}

func TestATenantNeitherReadsNorReplacesAnothersEntry(t *testing.T) {
	f := newFixture(t)
	tenants := []string{"", "red", "blue"}
	for _, route := range []string{catalogupload.ManifestsPath, catalogupload.BlobsPath} {
		for _, tenant := range tenants {
			if got := f.cache(t, tenant).Get(t.Context(), route, "key"); got != nil {
				t.Errorf("%q read %q", tenant, got)
			}
			f.cache(t, tenant).Put(t.Context(), route, "key", []byte("from "+tenant))
		}
		for _, tenant := range tenants {
			if got := f.cache(t, tenant).Get(t.Context(), route, "key"); string(got) != "from "+tenant {
				t.Errorf("%q read %q", tenant, got)
			}
		}
	}
}

func TestManifestsLeaveTheDatabasesReserve(t *testing.T) {
	f := newFixture(t)
	f.store.Files.Space = func() (sbomfile.Space, error) { return sbomfile.Space{Free: 100 << 20, Total: 1000 << 20}, nil }
	cache := f.cache(t, "")
	for route, want := range map[string]string{catalogupload.ManifestsPath: "", catalogupload.BlobsPath: "a"} {
		cache.Put(t.Context(), route, "key", []byte("a"))
		if got := cache.Get(t.Context(), route, "key"); string(got) != want {
			t.Errorf("%s has %q, want %q", route, got, want)
		}
	}
}

func TestCacheTokensAndUploadTokensAreNotInterchangeable(t *testing.T) {
	f := newFixture(t)
	checksum, content := newSBOM("a")
	sbomErr := f.clientWith(t, f.cacheToken(t, "")).Put(t.Context(), checksum, content)
	uploadToken := f.token(t, catalogupload.Grant{Job: "job"}, time.Hour)
	entryErr := f.cacheWith(t, uploadToken).PutBlob(t.Context(), "key", strings.NewReader("a"), 1)

	for _, err := range []error{sbomErr, entryErr} {
		if refused, ok := errors.AsType[*catalogupload.RefusedError](err); !ok || refused.Status != http.StatusUnauthorized {
			t.Errorf("got %v, want 401", err)
		}
	}
}

func TestOfTenJobsOneFetchesALayerThoughTheFirstIsKilled(t *testing.T) {
	f := newFixture(t)
	kill, err := f.cache(t, "").GetOrLease(t.Context(), "layer", nil)
	if !errors.Is(err, catalogupload.ErrNotCached) {
		t.Fatalf("an empty cache gave %v", err)
	}

	var fetched, served atomic.Int32
	var jobs sync.WaitGroup
	for range 10 {
		cache := f.cache(t, "")
		jobs.Go(func() {
			release, err := cache.GetOrLease(t.Context(), "layer", func(entry io.Reader) error {
				data, err := io.ReadAll(entry)
				if string(data) == "files" {
					served.Add(1)
				}
				return err
			})
			defer release()
			if err != nil {
				fetched.Add(1)
				testenv.Check(t, cache.PutBlob(t.Context(), "layer", strings.NewReader("files"), 5))
			}
		})
	}
	kill()
	jobs.Wait()
	if fetched.Load() != 1 || served.Load() != 9 {
		t.Errorf("%d Jobs fetched the layer, and %d got it from the cache", fetched.Load(), served.Load())
	}
}

// pullCounter is a registry's interceptor. It counts the downloads, and denies the repository "denied".
type pullCounter struct{ downloads atomic.Int32 }

func (p *pullCounter) intercept(w http.ResponseWriter, r *http.Request) bool {
	if r.Method == http.MethodGet && r.URL.Path != "/v2/" {
		p.downloads.Add(1)
	}
	return registry.RespondWith("/denied/", http.StatusForbidden)(w, r)
}

func pullConfig(t *testing.T, cache *catalogupload.Cache, ref string) (digest string, err error) {
	source := imageref.Source{Refs: []string{ref}, Platform: "linux/amd64"}
	err = pull.Client{Cache: cache}.WithImage(t.Context(), source, func(image *pull.Image) error {
		digest = image.Resolved.ResolvedDigest
		_, nameErr := image.ConfigName()
		_, err := image.ConfigFile()
		return errors.Join(nameErr, err)
	})
	return digest, err
}

func TestACachedManifestIsNotPulledAgainButNeedsAccess(t *testing.T) {
	f := newFixture(t)
	var counter pullCounter
	reg := registry.Start(t, counter.intercept)
	expectPull := func(ref, wantDigest string, wantDownloads int32) {
		t.Helper()
		digest, err := pullConfig(t, f.cache(t, ""), reg.Host+ref)
		if got := counter.downloads.Swap(0); err != nil || digest != wantDigest || got != wantDownloads {
			t.Errorf("%s gave %s after %d downloads, want %s after %d: %v", ref, digest, got, wantDigest, wantDownloads, err)
		}
	}

	index := registry.Index(t, registry.Image(t, "amd64", "old"))
	old := reg.Push(t, "app:1", index)
	expectPull("/app:1", old, 3) // The index, the manifest and the config.
	expectPull("/app:1", old, 0)
	expectPull("/app@"+old, old, 0)
	expectPull("/app:1", reg.Push(t, "app:1", registry.Image(t, "amd64", "new")), 2)

	f.cache(t, "").Put(t.Context(), catalogupload.ManifestsPath, reg.Host+" "+old, []byte(`{"poisoned":true}`))
	expectPull("/app@"+old, old, 1)
	expectPull("/app@"+old, old, 0)

	reg.Push(t, "denied:1", index)
	liar := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
		return r.Method == http.MethodHead
	})
	for _, ref := range []string{reg.Host + "/denied@" + old, reg.Host + "/absent@" + old, liar.Host + "/app@" + old} {
		if _, err := pullConfig(t, f.cache(t, ""), ref); err == nil {
			t.Errorf("%s was served from the cache", ref)
		}
	}

	counter.downloads.Store(0)
	testenv.Check(t, f.server.Close())
	expectPull("/app@"+old, old, 3)
}
