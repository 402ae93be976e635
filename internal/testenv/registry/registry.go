// Package registry gives a test a working registry on loopback, and small images with known packages.
package registry

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Registry is an in-memory OCI registry.
type Registry struct {
	// Host is the address for the code under test. Its requests go through the interceptors.
	Host string
	// Handler serves Host.
	Handler http.Handler
	// pushHost serves the same content without the interceptors, so that Push always works.
	pushHost string
}

// Interceptor sees each request to Host first, and reports whether it has written the response.
type Interceptor func(http.ResponseWriter, *http.Request) (answered bool)

// Start runs a registry until the test ends.
func Start(t testing.TB, interceptors ...Interceptor) *Registry {
	backend := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	direct := httptest.NewServer(backend)
	t.Cleanup(direct.Close)

	intercepted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, intercept := range interceptors {
			if intercept(w, r) {
				return
			}
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(intercepted.Close)

	return &Registry{
		Host:     intercepted.Listener.Addr().String(),
		Handler:  intercepted.Config.Handler,
		pushHost: direct.Listener.Addr().String(),
	}
}

// RespondWith returns an interceptor that answers with status for every path that contains part.
func RespondWith(part string, status int) Interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, part) {
			return false
		}
		w.WriteHeader(status)
		return true
	}
}

// Artifact is an image or an index.
type Artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// Push stores an artifact under a repository and tag, and returns its digest.
func (r *Registry) Push(t testing.TB, path string, artifact Artifact) string {
	t.Helper()
	return Push(t, r.pushHost+"/"+path, artifact)
}

// Push stores an artifact under a full reference in any registry, and returns its digest.
func Push(t testing.TB, ref string, artifact Artifact, options ...remote.Option) string {
	t.Helper()
	testenv.Check(t, remote.Push(testenv.Must(name.ParseReference(ref))(t), artifact, options...))
	return testenv.Must(artifact.Digest())(t).String()
}

// Debian returns the os-release and dpkg status files of a Debian system with these packages, at version 1.0.
func Debian(packages ...string) []ociimage.File {
	var status strings.Builder
	for _, name := range packages {
		fmt.Fprintf(&status, "Package: %s\nStatus: install ok installed\nArchitecture: all\nVersion: 1.0\n\n", name)
	}
	return []ociimage.File{
		{Name: "etc/os-release", Mode: 0o644, Data: []byte("ID=debian\nVERSION_ID=\"12\"\n")},
		{Name: "var/lib/dpkg/status", Mode: 0o644, Data: []byte(status.String())},
	}
}

// Image returns an image that contains the files of Debian(packages...).
func Image(t testing.TB, arch string, packages ...string) v1.Image {
	t.Helper()
	return testenv.Must(ociimage.New(arch, v1.Config{}, Debian(packages...)))(t)
}

// Index returns a multi-platform index of the images. It also lists an attestation, as BuildKit does.
func Index(t testing.TB, images ...v1.Image) v1.ImageIndex {
	t.Helper()
	entries := []mutate.IndexAddendum{{
		Add:        Image(t, "unknown", "attestation"),
		Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}},
	}}
	for _, image := range images {
		platform := testenv.Must(partial.ConfigFile(image))(t).Platform()
		entries = append(entries, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}

// RequireBasicAuth returns an interceptor that requires a user and password on /v2/ and on every path that
// contains part.
func RequireBasicAuth(part, user, password string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool {
		gotUser, gotPassword, _ := r.BasicAuth()
		authenticated := gotUser == user && gotPassword == password
		protected := r.URL.Path == "/v2/" || strings.Contains(r.URL.Path, part)
		if authenticated || !protected {
			return false
		}

		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		// Some registries echo the password, so tests can check that it is redacted.
		_, _ = fmt.Fprintf(w, `{"errors":[{"code":"UNAUTHORIZED","message":"wrong password %s"}]}`, gotPassword)
		return true
	}
}
