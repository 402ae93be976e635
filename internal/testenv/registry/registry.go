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

// Registry is one store behind two doors: Host, where a test may put guards, and one for Push.
type Registry struct {
	Host string
	// Handler is what serves Host.
	Handler http.Handler
	back    string
}

// Interceptor sees each request to Host first, and reports whether it has answered it.
type Interceptor func(http.ResponseWriter, *http.Request) (answered bool)

// Start runs a registry until the test ends.
func Start(t testing.TB, guards ...Interceptor) *Registry {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	back := httptest.NewServer(store)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, guard := range guards {
			if guard(w, r) {
				return
			}
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(back.Close)
	t.Cleanup(front.Close)
	return &Registry{Host: front.Listener.Addr().String(), Handler: front.Config.Handler, back: back.Listener.Addr().String()}
}

// RespondWith is a guard that gives a status to every path that holds part.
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
	return Push(t, r.back+"/"+path, artifact)
}

// Push is Registry.Push for any registry.
func Push(t testing.TB, ref string, artifact Artifact, options ...remote.Option) string {
	t.Helper()
	testenv.Check(t, remote.Push(testenv.Must(name.ParseReference(ref))(t), artifact, options...))
	return testenv.Must(artifact.Digest())(t).String()
}

// Debian returns the files by which a scanner knows a Debian system with these packages, at version 1.0.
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

// Image returns an image of Debian(packages...).
func Image(t testing.TB, arch string, packages ...string) v1.Image {
	t.Helper()
	return testenv.Must(ociimage.New(arch, v1.Config{}, Debian(packages...)))(t)
}

// Index lists images under their own platforms, and an attestation as BuildKit adds one.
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

// RequireBasicAuth is a guard that asks for one user and password, on every path that holds part and on the ping.
func RequireBasicAuth(part, user, password string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool {
		gotUser, gotPassword, _ := r.BasicAuth()
		if gotUser == user && gotPassword == password || r.URL.Path != "/v2/" && !strings.Contains(r.URL.Path, part) {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		// Some servers repeat what they were sent.
		_, _ = fmt.Fprintf(w, `{"errors":[{"code":"UNAUTHORIZED","message":"wrong password %s"}]}`, gotPassword)
		return true
	}
}
