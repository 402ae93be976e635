package inventory

import (
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestADigestNeedsNoAlgorithm(t *testing.T) {
	images := []catalogapi.Image{
		{ID: "a", Refs: []string{"reg.test/app:1"}, Digest: "sha256:0123456789abcdef"},
		{ID: "b", Refs: []string{"reg.test/deadbeef:1"}, Digest: "sha256:fedcba9876543210"},
	}
	for name, want := range map[string]string{
		"0123456789AB": "a", " 0123456 ": "a", "app:1@sha256:0123456789": "a", "deadbeef": "b", "012345": "", "123456789": "",
	} {
		got := ""
		for _, image := range LookupImages(images, name) {
			got += image.ID
		}
		if got != want {
			t.Errorf("%q names %q, want %q", name, got, want)
		}
	}
}

func TestAFileIsNamedAfterItsImage(t *testing.T) {
	const digest = "sha256:0123456789abcdef"
	for ref, want := range map[string]string{
		"reg.test:5000/team/shop:1.4": "shop_1.4_linux-arm-v7_0123456789ab.cdx.json",
		"shop@" + digest:              "shop_linux-arm-v7_0123456789ab.cdx.json",
		`../..:\ $(x)`:                "x_linux-arm-v7_0123456789ab.cdx.json",
	} {
		image := &catalogapi.Image{Refs: []string{ref}, Digest: digest, Platform: "linux/arm/v7"}
		if got := Filename(image, kusari.FormatCycloneDX); got != want {
			t.Errorf("%q gives %q, want %q", ref, got, want)
		}
	}
}
