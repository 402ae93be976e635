package pull

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var anonymous Client

func get(t *testing.T, wanted imageref.Source, client Client) (found *Image, err error) {
	err = client.WithImage(t.Context(), wanted, func(image *Image) error {
		found = image
		return validate.Image(image)
	})
	return found, err
}

// expectFailure checks a pull's reason and a part of its message.
func expectFailure(t *testing.T, wanted imageref.Source, client Client, reason stocktake.Reason, part string) report.Failure {
	t.Helper()
	_, err := get(t, wanted, client)
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok || failure.Reason != reason || !strings.Contains(failure.Message, part) {
		t.Fatalf("%v: got %#v, want %s with %q", wanted.Refs, failure, reason, part)
	}
	return *failure
}

func byTag(ref string) imageref.Source {
	return imageref.Source{Refs: []string{ref}, Platform: "linux/amd64"}
}

func TestTheReportedDigestIsPulledAfterItsTagMoves(t *testing.T) {
	reg := registry.Start(t)
	running := reg.Push(t, "app:latest", registry.Image(t, "amd64", "old"))
	reg.Push(t, "app:latest", registry.Image(t, "amd64", "new"))
	image := testenv.Must(get(t, imageref.Source{Refs: []string{reg.Host + "/app"}, Digest: running, Platform: "linux/amd64"}, anonymous))(t)
	if image.Resolved.ManifestDigest != running {
		t.Errorf("pulled %s, want %s", image.Resolved.ManifestDigest, running)
	}
}

func TestThePlatformIsChosenAsOnANode(t *testing.T) {
	reg := registry.Start(t)
	amd, arm := registry.Image(t, "amd64", "a"), registry.Image(t, "arm64", "b")
	digests := map[string]string{
		"both": reg.Push(t, "both:1", registry.Index(t, registry.Image(t, "386", "c"), amd, arm)),
		"arm":  reg.Push(t, "arm:1", registry.Index(t, arm)),
	}
	manifests := map[string]string{"linux/amd64": testenv.Must(amd.Digest())(t).String(), "linux/arm64": testenv.Must(arm.Digest())(t).String()}
	for _, c := range [][3]string{{"both", "linux/amd64", "linux/amd64"}, {"both", "linux/arm64", "linux/arm64"}, {"arm", "linux/amd64", "linux/arm64"}} {
		image := testenv.Must(get(t, imageref.Source{Refs: []string{reg.Host + "/" + c[0] + ":1"}, Platform: c[1]}, anonymous))(t)
		if want := (report.Image{ResolvedDigest: digests[c[0]], ManifestDigest: manifests[c[2]], Platform: c[2]}); image.Resolved != want {
			t.Errorf("%v: got %+v, want %+v", c, image.Resolved, want)
		}
	}
}

func TestEachRefusalHasItsReason(t *testing.T) {
	reg := registry.Start(t, registry.RespondWith("/private/", http.StatusForbidden), registry.RespondWith("/broken/", http.StatusNotImplemented), registry.RespondWith("/odd/", http.StatusBadRequest))
	reg.Push(t, "elsewhere:1", registry.Index(t, registry.Image(t, "s390x"), registry.Image(t, "ppc64le")))
	for ref, want := range map[string]report.Failure{
		reg.Host + "/private:1":                           {Reason: stocktake.ReasonUnauthorized, Permanent: true},
		reg.Host + "/absent:1":                            {Reason: stocktake.ReasonNotFound, Permanent: true},
		reg.Host + "/elsewhere:1":                         {Reason: stocktake.ReasonUnsupportedPlatform, Permanent: true},
		reg.Host + "/odd:1":                               {Reason: stocktake.ReasonRegistryUnavailable, Permanent: true},
		reg.Host + "/broken:1":                            {Reason: stocktake.ReasonRegistryUnavailable},
		testenv.Must(testenv.FreeAddress())(t) + "/app:1": {Reason: stocktake.ReasonRegistryUnavailable},
		"Not An Image":                                    {Reason: stocktake.ReasonNotPullable, Permanent: true},
	} {
		_, err := get(t, imageref.Source{Refs: []string{ref}, Platform: "linux/amd64"}, anonymous)
		if got, ok := errors.AsType[*report.Failure](err); !ok || got.Reason != want.Reason || got.Permanent != want.Permanent {
			t.Errorf("%s: got %#v, want %+v", ref, err, want)
		}
	}
}

func TestAnImageThatCannotFitIsNotDownloaded(t *testing.T) {
	reg := registry.Start(t)
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	expectFailure(t, byTag(reg.Host+"/app:1"), Client{MaxBytes: 10}, stocktake.ReasonImageTooLarge, "room for")
}
