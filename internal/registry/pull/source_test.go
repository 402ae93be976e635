package pull

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAConfigDigestLeadsToItsManifestWhileTheTagStays(t *testing.T) {
	reg, running := registry.Start(t), registry.Image(t, "amd64", "old")
	reg.Push(t, "app:1", registry.Index(t, running))
	wanted := byTag(reg.Host + "/app:1")
	wanted.Digest, wanted.Pull.ConfigDigest = testenv.Must(running.ConfigName())(t).String(), true
	if got := testenv.Must(get(t, wanted, anonymous))(t).Resolved; got.ManifestDigest != testenv.Must(running.Digest())(t).String() {
		t.Errorf("got %+v", got)
	}
	reg.Push(t, "app:1", registry.Image(t, "amd64", "new"))
	expectFailure(t, wanted, anonymous, stocktake.ReasonNotPullable, "the tag 1 now names another image")
}

func TestTheNodesOtherRepositoryIsAskedLastAndNeverNamed(t *testing.T) {
	reg, content := registry.Start(t, registry.RequireBasicAuth("/theirs/", "they", "their-password")), registry.Image(t, "amd64", "a")
	pinned, reported := reg.Push(t, "mine:1", content), reg.Push(t, "theirs:1", registry.Index(t, content))
	wanted := imageref.Source{Refs: []string{reg.Host + "/mine:1"}, Digest: reported, Aliases: []string{reg.Host + "/theirs"}, Platform: "linux/amd64"}

	mine := Client{Credentials: keyring.Keyring{{Scope: reg.Host + "/mine", Username: "they", Password: "their-password"}}}
	if failure := expectFailure(t, wanted, mine, stocktake.ReasonUnauthorized, "another repository"); strings.Contains(failure.Message, "theirs") {
		t.Errorf("it names the repository: %s", failure.Message)
	}
	theirs := Client{Credentials: keyring.Keyring{{Scope: reg.Host + "/theirs", Username: "they", Password: "their-password"}}}
	if image := testenv.Must(get(t, wanted, theirs))(t); image.Name.Repository != reg.Host+"/mine" || image.Resolved.ManifestDigest != pinned {
		t.Errorf("got %+v", image)
	}
	wanted.Refs = []string{reg.Host + "/mine:1.2@" + pinned}
	if image := testenv.Must(get(t, wanted, anonymous))(t); image.Name.String() != wanted.Refs[0] {
		t.Errorf("the port or the tag is lost from %s", image.Name)
	}
}

func TestASideLoadedImageThatNoRegistryHasIsNotPullable(t *testing.T) {
	reg := registry.Start(t, registry.RespondWith("/app/", http.StatusUnauthorized))
	wanted := byTag(reg.Host + "/app:dev")
	wanted.Digest, wanted.Pull.SideLoaded = "sha256:"+strings.Repeat("a", 64), true
	expectFailure(t, wanted, anonymous, stocktake.ReasonNotPullable, "401")
}

func TestMirrorsAreTriedInOrderAndTheNameIsKept(t *testing.T) {
	empty, private := registry.Start(t), registry.Start(t, registry.RequireBasicAuth("/", "me", "password"))
	private.Push(t, "hub/library/nginx:1.16", registry.Image(t, "amd64", "a"))
	var asked []string
	client := Client{
		Registries:  registries.Config{Mirrors: map[string][]string{"https://index.docker.io/": {"https://first.test/", "second.test/hub"}}},
		Credentials: keyring.Keyring{{Scope: "second.test", Username: "me", Password: "password"}},
		Transport: testenv.AnyHost(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/manifests/") {
				asked = append(asked, r.Host)
			}
			map[bool]*registry.Registry{false: empty, true: private}[r.Host == "second.test"].Handler.ServeHTTP(w, r)
		})),
	}
	image := testenv.Must(get(t, byTag("nginx:1.16"), client))(t)
	if got := strings.Join(asked, " "); got != "first.test second.test" || image.Name.String() != "docker.io/library/nginx:1.16" {
		t.Errorf("asked %s, and named it %s", got, image.Name)
	}
}

func TestOnePodsPinDoesNotStandForTheOthers(t *testing.T) {
	reg := registry.Start(t)
	running, pinned := reg.Push(t, "app:1", registry.Image(t, "amd64", "old")), reg.Push(t, "app:2", registry.Image(t, "amd64", "new"))
	wanted := imageref.Source{Refs: []string{reg.Host + "/app:1", reg.Host + "/app@" + pinned}, Digest: running, Platform: "linux/amd64"}
	if got := testenv.Must(get(t, wanted, anonymous))(t).Resolved; got.ManifestDigest != running {
		t.Errorf("pulled %+v, want %s", got, running)
	}
}
