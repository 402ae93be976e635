package upload

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func setDockerConfig(t *testing.T, address, password string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Appendf(nil, `{"auths":{%q:{"username":"me","password":%q}}}`, address, password)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600))
}

func TestUploadToARegistry(t *testing.T) {
	const password = "a,b:c"
	rejectTags := func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == http.MethodPut && registry.RespondWith("/rejecting/manifests/", http.StatusBadRequest)(w, r)
	}
	reg := registry.Start(t,
		registry.RequireBasicAuth("/", "me", password),
		registry.RespondWith("/readonly/blobs/uploads", http.StatusForbidden),
		rejectTags)
	repository := func(name string) output.Destination {
		return output.Destination{Type: kusari.OutputOCI, Root: reg.Host + "/" + name}
	}
	sboms := repository("sboms")
	setDockerConfig(t, "https://"+reg.Host+"/", password+"\n")

	t.Run("with credentials from Vault", func(t *testing.T) {
		t.Setenv("DOCKER_CONFIG", t.TempDir())
		t.Setenv(task.VaultEnvVar, `{"username":"me","password":"a,b:c"}`)
		remoteUpload{to: withVault(repository("vault"))}.expectStored(t, sampleSBOM)
	})
	t.Run("a Vault secret without a password fails", func(t *testing.T) {
		t.Setenv(task.VaultEnvVar, `{"username":"me","token":"hunter2"}`)
		remoteUpload{to: withVault(sboms)}.expectFailure(t, "username and password", "hunter2")
	})
	t.Run("a repository that rejects every manifest fails", func(t *testing.T) {
		remoteUpload{to: repository("rejecting")}.expectFailure(t, "400", password)
	})
	t.Run("plain HTTP must be listed", func(t *testing.T) {
		remoteUpload{to: sboms, requireTLS: true}.expectFailure(t, "registries.plainHTTP", password)
	})
	t.Run("a read-only repository fails", func(t *testing.T) {
		remoteUpload{to: repository("readonly"), sbom: scanOf("new")}.expectFailure(t, "403", password)
	})
	t.Run("a wrong password fails", func(t *testing.T) {
		setDockerConfig(t, reg.Host, "stale-password")
		remoteUpload{to: sboms}.expectFailure(t, "401", "stale-password")
	})
	t.Run("credentials for another registry fail", func(t *testing.T) {
		setDockerConfig(t, "other.test", password)
		remoteUpload{to: sboms}.expectFailure(t, "no credentials for "+reg.Host, password)
	})
}

func TestARegistryThatAnswers401UntilAPushCreatesTheRepository(t *testing.T) {
	var exists, revoked atomic.Bool
	reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			exists.Store(true)
		}
		return (!exists.Load() || revoked.Load()) && registry.RespondWith("/sboms/", http.StatusUnauthorized)(w, r)
	})
	setDockerConfig(t, reg.Host, "unused")
	p := newTestPod(t, &testOutput{destination: output.Destination{Type: kusari.OutputOCI, Root: reg.Host + "/sboms"}})
	p.expectAdded(t, scanOf("a"), atRevisionPath)
	p.expectConfirmed(t)

	revoked.Store(true)
	_, checkErr := p.tryCheck(t)
	expectFailure(t, checkErr, stocktake.ReasonUploadFailed, "401")
	_, scanErr := p.tryScan(t, scanOf("a"))
	expectFailure(t, scanErr, stocktake.ReasonUploadFailed, "401")
}

func TestAPushOnlyRegistryThatAnswers401GetsNoRevision(t *testing.T) {
	var manifests atomic.Int64
	reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
			manifests.Add(1)
		}
		isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
		return isRead && registry.RespondWith("/sboms/", http.StatusUnauthorized)(w, r)
	})
	setDockerConfig(t, reg.Host, "unused")
	p := newTestPod(t, &testOutput{destination: output.Destination{Type: kusari.OutputOCI, Root: reg.Host + "/sboms"}})
	p.scan(t, scanOf("a"))
	before := manifests.Load()

	p.expectConfirmed(t)
	if got := p.scan(t, scanOf("a")); !got.Kept || manifests.Load() != before {
		t.Errorf("got %+v and %d new manifests", got, manifests.Load()-before)
	}
}

// registryOutput starts a registry.
func registryOutput(t *testing.T) *testOutput {
	out := &testOutput{}
	var tags sync.Map
	reg := registry.Start(t, out.intercept, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/manifests/") {
			return false
		}
		_, exists := tags.LoadOrStore(r.URL.Path, true)
		return exists && out.immutable.Load() && registry.RespondWith("/", http.StatusBadRequest)(w, r)
	})
	setDockerConfig(t, reg.Host, "unused")
	out.destination = output.Destination{Type: kusari.OutputOCI, Root: reg.Host + "/sboms"}
	out.remove = func(tag string) error {
		return remote.Delete(testenv.Must(name.ParseReference(out.destination.Root + ":" + tag))(t))
	}
	return out
}

func TestRescansInARegistry(t *testing.T) {
	testRescans(t, registryOutput)
	testRemoteFaults(t, registryOutput)
}

func TestAnSBOMAlwaysGetsTheSameManifest(t *testing.T) {
	p := newTestPod(t, registryOutput(t))
	testenv.Check(t, p.store.Put(t.Context(), output.Object{Name: "a", File: "a.json", Data: []byte(sampleSBOM)}))

	ref := testenv.Must(name.ParseReference(p.destination.Root + ":a"))(t)
	manifest := testenv.Must(remote.Get(ref))(t).Manifest
	if strings.Contains(string(manifest), "created") {
		t.Errorf("the manifest depends on the time of the push: %s", manifest)
	}
}
