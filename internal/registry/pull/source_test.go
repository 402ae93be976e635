package pull

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAConfigDigestIsPulledByTagUntilTheTagMoves(t *testing.T) {
	reg := registry.Start(t)
	running := registry.Image(t, "amd64", "old")
	reg.Push(t, "app:1", registry.Index(t, running))
	wanted := byTag(reg.Host + "/app:1")
	wanted.Digest = testenv.Must(running.ConfigName())(t).String()
	wanted.Pull.ConfigDigest = true

	got := testenv.Must(pullImage(t, wanted, anonymous))(t).Resolved.ManifestDigest
	if want := testenv.Must(running.Digest())(t).String(); got != want {
		t.Errorf("pulled %s, want %s", got, want)
	}

	reg.Push(t, "app:1", registry.Image(t, "amd64", "new"))
	expectFailure(t, wanted, anonymous, stocktake.ReasonNotPullable, "the tag 1 now names another image")
}

func TestAnAliasIsTriedLastAndNeverNamed(t *testing.T) {
	reg := registry.Start(t, registry.RequireBasicAuth("/tenant/", "me", "password"))
	content := registry.Image(t, "amd64", "a")
	manifestDigest := reg.Push(t, "app:1", content)
	// The pods report the digest of an index that only the alias has.
	wanted := byTag(reg.Host + "/app:1")
	wanted.Digest = reg.Push(t, "tenant:1", registry.Index(t, content))
	wanted.Aliases = []string{reg.Host + "/tenant"}

	client := Client{Credentials: keyring.Keyring{credentialFor(reg.Host+"/app", "password")}}
	failure := expectFailure(t, wanted, client, stocktake.ReasonUnauthorized, "another repository")
	if strings.Contains(failure.Message, "tenant") {
		t.Errorf("the message names the alias: %s", failure.Message)
	}

	client = Client{Credentials: keyring.Keyring{credentialFor(reg.Host+"/tenant", "password")}}
	image := testenv.Must(pullImage(t, wanted, client))(t)
	if image.Name.Repository != reg.Host+"/app" || image.Resolved.ManifestDigest != manifestDigest {
		t.Errorf("got %+v, want the pod's repository and the manifest %s", image, manifestDigest)
	}

	wanted.Refs = []string{reg.Host + "/app:1.2@" + manifestDigest}
	image = testenv.Must(pullImage(t, wanted, anonymous))(t)
	if image.Name.String() != wanted.Refs[0] {
		t.Errorf("got the name %s, want %s", image.Name, wanted.Refs[0])
	}
}

func TestASideLoadedImageThatNoRegistryHasIsNotPullable(t *testing.T) {
	reg := registry.Start(t, registry.RespondWith("/app/", http.StatusUnauthorized))
	wanted := byTag(reg.Host + "/app:dev")
	wanted.Digest = "sha256:" + strings.Repeat("a", 64)
	wanted.Pull.SideLoaded = true
	expectFailure(t, wanted, anonymous, stocktake.ReasonNotPullable, "401")
}

func TestMirrorsAreTriedInOrderAndTheNameIsKept(t *testing.T) {
	empty := registry.Start(t)
	private := registry.Start(t, registry.RequireBasicAuth("/", "me", "password"))
	private.Push(t, "hub/library/nginx:1.16", registry.Image(t, "amd64", "a"))

	var tried []string
	mirrors := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") {
			tried = append(tried, r.Host)
		}
		if r.Host == "second.test" {
			private.Handler.ServeHTTP(w, r)
		} else {
			empty.Handler.ServeHTTP(w, r)
		}
	})
	client := Client{
		Registries: registries.Config{
			Mirrors: map[string][]string{"https://index.docker.io/": {"https://first.test/", "second.test/hub"}},
		},
		Credentials: keyring.Keyring{credentialFor("second.test", "password")},
		Transport:   testenv.AnyHost(t, mirrors),
	}

	image := testenv.Must(pullImage(t, byTag("nginx:1.16"), client))(t)
	if want := []string{"first.test", "second.test"}; !slices.Equal(tried, want) {
		t.Errorf("tried %q, want %q", tried, want)
	}
	if want := "docker.io/library/nginx:1.16"; image.Name.String() != want {
		t.Errorf("got the name %s, want %s", image.Name, want)
	}
}

func TestTheReportedDigestWinsOverADigestThatOnlySomePodsPin(t *testing.T) {
	reg := registry.Start(t)
	running := reg.Push(t, "app:1", registry.Image(t, "amd64", "old"))
	pinned := reg.Push(t, "app:2", registry.Image(t, "amd64", "new"))
	wanted := imageref.Source{
		Refs:     []string{reg.Host + "/app:1", reg.Host + "/app@" + pinned},
		Digest:   running,
		Platform: "linux/amd64",
	}
	if got := testenv.Must(pullImage(t, wanted, anonymous))(t).Resolved.ManifestDigest; got != running {
		t.Errorf("pulled %s, want %s", got, running)
	}
}
