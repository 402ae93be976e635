package database

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// Every credential in these tests contains this.
const secret = "s3cret"

func assertNoSecret(t *testing.T, values ...any) {
	t.Helper()
	if text := fmt.Sprintf("%+v", values); strings.Contains(text, secret) {
		t.Errorf("a credential is in %s", text)
	}
}

func TestAWrongURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for address, want := range map[string]string{
		"":                                        "",
		"https://mirror.test/grype?sig=s3cret":    "",
		"oci://registry.test:5000/grype/db":       "",
		"oci://docker.io/team/db:6":               "",
		"mirror.test/grype":                       "is not valid",
		"file:///data/latest.json":                "is not valid",
		"ftp://mirror.test/?s3cret":               "is not valid",
		"oci://team/db":                           "is not valid",
		"oci://registry.test":                     "is not valid",
		"oci://registry.test/Upper":               "is not valid",
		"https://user:s3cret/slash@mirror.test/x": "is not valid",
		"https://user:s3cret@mirror.test":         "contains credentials",
	} {
		_, err := New(Options{DataDir: "data", UpdateEvery: time.Hour, URL: address}, nil)
		assertError(t, address, err, want)
		assertNoSecret(t, err)
	}
}

func TestAMirrorGetsItsCredentialsAndTheHostThatItRedirectsToDoesNot(t *testing.T) {
	t.Parallel()
	archive := archiveOf(t, monday)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("the second host got %v", r.Header)
		}
		w.Header().Set("Content-Encoding", "gzip") // The archive must arrive as it is, whatever its label.
		_, _ = w.Write(archive)
	}))
	t.Cleanup(storage.Close)
	files := &mirror{}
	files.published.Store(&publication{listingOf(monday, archive), func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL+"/signed-"+secret+"?sig="+secret, http.StatusFound)
	}})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != secret || r.URL.RawQuery != "sig="+secret {
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	options := Options{URL: server.URL + "?sig=" + secret, CredentialsDir: secretDir(t)}
	m := startMatcher(t, options, newStandInCatalog())
	m.await(t, time.Time{}, "neither the key .dockerconfigjson nor the key password")
	write := func(key, value string) {
		testenv.Check(t, os.WriteFile(filepath.Join(options.CredentialsDir, key), []byte(value), 0o600))
	}
	write(".dockerconfigjson", `{"auths": {"other.test": {"username": "me", "password": "s3cret"}}}`)
	m.await(t, time.Time{}, "the server wants credentials")
	write("username", "me")
	write("password", "old-"+secret)
	assertNoSecret(t, m.await(t, time.Time{}, "401 Unauthorized").Problem)
	write("password", secret+"\n")
	assertNoSecret(t, m.await(t, monday, "").Database)

	storage.Close()
	assertNoSecret(t, startMatcher(t, options, newStandInCatalog()).await(t, time.Time{}, "downloading the").Problem)
}

func TestADownloadNeedsATrustedCertificateAndKeepsTLS(t *testing.T) {
	t.Parallel()
	plain := startMirror(t)
	plain.publish(monday, nil)
	server := httptest.NewTLSServer(http.RedirectHandler(plain.URL+"/v6/latest.json", http.StatusFound))
	t.Cleanup(server.Close)

	untrusting := startMatcher(t, Options{URL: server.URL}, newStandInCatalog())
	untrusting.await(t, time.Time{}, "certificate")
	untrusting.stop()
	trust := func(u *Updater) { u.client.Transport = server.Client().Transport }
	startMatcher(t, Options{URL: server.URL}, newStandInCatalog(), trust).await(t, time.Time{}, "from HTTPS to plain HTTP")
}

// pushFiles makes an artifact with a layer for each file, as oras push does.
func pushFiles(t *testing.T, to *registry.Registry, path string, files ...entry) {
	image := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	for _, file := range files {
		image = testenv.Must(mutate.Append(image, mutate.Addendum{
			Layer:       static.NewLayer(file.content, types.OCIUncompressedLayer),
			Annotations: map[string]string{ocispec.AnnotationTitle: file.name},
		}))(t)
	}
	to.Push(t, path, image)
}

func TestADatabaseComesFromAPrivateRegistry(t *testing.T) {
	t.Parallel()
	private := registry.Start(t, registry.RequireBasicAuth("/grype/", "me", secret))
	pushFiles(t, private, "grype/db:6",
		entry{name: "latest.json", content: []byte("{}")}, entry{name: "db.tar.zst", content: archiveOf(t, tuesday)})
	options := Options{
		URL:            "oci://" + private.Host + "/grype/db:6",
		Registries:     registries.Config{PlainHTTP: []string{private.Host}},
		CredentialsDir: secretDir(t, "username", "me", "password", "old-"+secret),
	}
	denied := startMatcher(t, options, newStandInCatalog())
	assertNoSecret(t, denied.await(t, time.Time{}, "wrong password").Problem)
	denied.stop()

	config := fmt.Sprintf(`{"auths": {%q: {"username": "me", "password": %q}}}`, private.Host, secret)
	options.CredentialsDir = secretDir(t, ".dockerconfigjson", config)
	m := startMatcher(t, options, newStandInCatalog())
	if db := m.await(t, tuesday, "").Database; db.Source != options.URL {
		t.Errorf("the source is %q", db.Source)
	}

	pushFiles(t, private, "grype/db:6", entry{name: "a", content: []byte("a")}, entry{name: "b", content: []byte("b")})
	m.await(t, tuesday, "it has 2 layers")
	pushFiles(t, private, "grype/db:6", entry{name: "db.tar.zst", content: archiveOf(t, monday)})
	m.await(t, tuesday, "before the one in use")
	pushFiles(t, private, "grype/db:6", entry{name: "db.tar.zst", content: archiveOf(t, wednesday)})
	m.await(t, wednesday, "")
}

func TestARegistrysMirrorIsAskedFirst(t *testing.T) {
	t.Parallel()
	origin, cache := registry.Start(t), registry.Start(t)
	pushFiles(t, origin, "db:latest", entry{name: "db.tar.zst", content: archiveOf(t, monday)})
	config := registries.Config{
		PlainHTTP: []string{origin.Host},
		Mirrors:   map[string][]string{origin.Host: {"http://" + cache.Host + "/cache"}},
	}
	m := startMatcher(t, Options{URL: "oci://" + origin.Host + "/db", Registries: config}, newStandInCatalog())
	m.await(t, monday, "")
	pushFiles(t, cache, "cache/db:latest", entry{name: "db.tar.zst", content: archiveOf(t, tuesday)})
	m.await(t, tuesday, "")
}
