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

// pullImage pulls an image and validates all of its layers.
func pullImage(t *testing.T, wanted imageref.Source, client Client) (pulled *Image, err error) {
	err = client.WithImage(t.Context(), wanted, func(image *Image) error {
		pulled = image
		return validate.Image(image)
	})
	return pulled, err
}

// expectFailure checks that a pull fails with the reason, and that the message contains the cause.
func expectFailure(
	t *testing.T, wanted imageref.Source, client Client, reason stocktake.Reason, cause string,
) report.Failure {
	t.Helper()
	_, err := pullImage(t, wanted, client)
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok || failure.Reason != reason || !strings.Contains(failure.Message, cause) {
		t.Fatalf("%v: got %#v, want %s with %q", wanted.Refs, failure, reason, cause)
	}
	return *failure
}

func byTag(ref string) imageref.Source {
	return imageref.Source{Refs: []string{ref}, Platform: "linux/amd64"}
}

func TestTheReportedDigestIsPulledAfterItsTagMoves(t *testing.T) {
	reg := registry.Start(t)
	wanted := byTag(reg.Host + "/app")
	wanted.Digest = reg.Push(t, "app:latest", registry.Image(t, "amd64", "old"))
	reg.Push(t, "app:latest", registry.Image(t, "amd64", "new"))

	image := testenv.Must(pullImage(t, wanted, anonymous))(t)
	if image.Resolved.ManifestDigest != wanted.Digest {
		t.Errorf("pulled %s, want %s", image.Resolved.ManifestDigest, wanted.Digest)
	}
}

func TestThePlatformIsChosenAsOnANode(t *testing.T) {
	reg := registry.Start(t)
	amd := registry.Image(t, "amd64", "a")
	arm := registry.Image(t, "arm64", "b")
	amdDigest := testenv.Must(amd.Digest())(t).String()
	armDigest := testenv.Must(arm.Digest())(t).String()
	multiIndex := reg.Push(t, "multi:1", registry.Index(t, registry.Image(t, "386", "c"), amd, arm))
	armIndex := reg.Push(t, "arm:1", registry.Index(t, arm))

	tests := []struct {
		name     string
		ref      string
		platform string
		want     report.Image
	}{{
		name:     "the exact platform is preferred to a compatible one",
		ref:      "multi:1",
		platform: "linux/amd64",
		want:     report.Image{ResolvedDigest: multiIndex, ManifestDigest: amdDigest, Platform: "linux/amd64"},
	}, {
		name:     "another platform gets another manifest",
		ref:      "multi:1",
		platform: "linux/arm64",
		want:     report.Image{ResolvedDigest: multiIndex, ManifestDigest: armDigest, Platform: "linux/arm64"},
	}, {
		name:     "the only manifest is used for any platform",
		ref:      "arm:1",
		platform: "linux/amd64",
		want:     report.Image{ResolvedDigest: armIndex, ManifestDigest: armDigest, Platform: "linux/arm64"},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			wanted := imageref.Source{Refs: []string{reg.Host + "/" + tt.ref}, Platform: tt.platform}
			tt.want.Public = true
			if got := testenv.Must(pullImage(t, wanted, anonymous))(t).Resolved; got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}

func TestEachFailedPullIsClassified(t *testing.T) {
	reg := registry.Start(t,
		registry.RespondWith("/403/", http.StatusForbidden),
		registry.RespondWith("/400/", http.StatusBadRequest),
		registry.RespondWith("/501/", http.StatusNotImplemented))
	reg.Push(t, "other-platforms:1", registry.Index(t, registry.Image(t, "s390x"), registry.Image(t, "ppc64le")))
	closedPort := testenv.Must(testenv.FreeAddress())(t)

	tests := []struct {
		ref           string
		wantReason    stocktake.Reason
		wantPermanent bool
	}{
		{ref: reg.Host + "/403:1", wantReason: stocktake.ReasonUnauthorized, wantPermanent: true},
		{ref: reg.Host + "/missing:1", wantReason: stocktake.ReasonNotFound, wantPermanent: true},
		{ref: reg.Host + "/other-platforms:1", wantReason: stocktake.ReasonUnsupportedPlatform, wantPermanent: true},
		{ref: reg.Host + "/400:1", wantReason: stocktake.ReasonRegistryUnavailable, wantPermanent: true},
		{ref: reg.Host + "/501:1", wantReason: stocktake.ReasonRegistryUnavailable},
		{ref: closedPort + "/app:1", wantReason: stocktake.ReasonRegistryUnavailable},
		{ref: "Not An Image", wantReason: stocktake.ReasonNotPullable, wantPermanent: true},
	}
	for _, tt := range tests {
		if got := expectFailure(t, byTag(tt.ref), anonymous, tt.wantReason, ""); got.Permanent != tt.wantPermanent {
			t.Errorf("%s: got permanent %t, want %t", tt.ref, got.Permanent, tt.wantPermanent)
		}
	}
}

func TestAnImageThatCannotFitIsNotDownloaded(t *testing.T) {
	reg := registry.Start(t)
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	expectFailure(t, byTag(reg.Host+"/app:1"), Client{MaxBytes: 10}, stocktake.ReasonImageTooLarge, "room for")
}
