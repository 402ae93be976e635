package upload

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func setDockerConfig(t *testing.T, address, password string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Appendf(nil, `{"auths":{%q:{"username":"me","password":%q}}}`, address, password)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600))
}

func TestUploadToARegistry(t *testing.T) {
	const password = "a,b:c"
	var immutable atomic.Bool
	rejectTags := func(w http.ResponseWriter, r *http.Request) bool {
		if !immutable.Load() || r.Method != http.MethodPut {
			return false
		}
		return registry.RespondWith("/manifests/", http.StatusBadRequest)(w, r)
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
	t.Run("immutable tags keep the existing SBOM", func(t *testing.T) {
		remoteUpload{to: sboms}.expectStored(t, sampleSBOM)
		immutable.Store(true)
		defer immutable.Store(false)
		remoteUpload{to: sboms, sbom: sampleSBOM + " "}.expectStored(t, sampleSBOM)
		remoteUpload{to: repository("empty")}.expectFailure(t, "400", password)
	})
	t.Run("plain HTTP must be listed", func(t *testing.T) {
		remoteUpload{to: sboms, requireTLS: true}.expectFailure(t, "registries.plainHTTP", password)
	})
	t.Run("a read-only repository fails", func(t *testing.T) {
		remoteUpload{to: repository("readonly"), sbom: sampleSBOM + "  "}.expectFailure(t, "403", password)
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
