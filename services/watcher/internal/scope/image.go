package scope

import (
	"cmp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// importedPrefix starts the repository name that containerd invents for an image that it loads from an archive.
// Nothing is ever pulled from that repository, because anyone could register it on Docker Hub.
const importedPrefix = "docker.io/library/import-"

// newImage returns the image of one variant. Its key is a hash of the platform and the first of these that is
// known: the digest that the pod reports, the digest that the ref pins, and the normalised ref.
func newImage(v variant) *statemsg.Image {
	ref, err := imageref.Parse(v.ref)
	if err != nil || len(v.ref) > maxRefLength {
		return &statemsg.Image{
			Key:     names.Hash(v.ref, v.platform),
			Source:  imageref.Source{Refs: []string{redact.Text(v.ref, maxRefLength)}, Platform: v.platform},
			Problem: notPullable("that is not an image reference; correct the pod spec"),
		}
	}

	reported := imageref.ParseImageID(v.imageID)
	digest := cmp.Or(reported.Digest, ref.Digest)
	imported := strings.HasPrefix(reported.Repository, importedPrefix)
	image := &statemsg.Image{
		Key: names.Hash(cmp.Or(digest, ref.String()), v.platform),
		Source: imageref.Source{
			Refs:     []string{v.ref},
			Digest:   digest,
			Platform: v.platform,
			Pull: stocktake.Pull{
				// An imageID without a repository is the digest of the image's config.
				ConfigDigest: reported.Digest != "" && reported.Repository == "",
				SideLoaded:   imported || v.neverPull,
			},
		},
	}

	if imported && v.neverPull && ref.Digest == "" {
		image.Problem = notPullable("it was loaded onto the node from an archive, and its pod never pulls; " +
			"push it to a registry, or list it in excludeImages")
	}
	if !imported && reported.Repository != "" && reported.Repository != ref.Repository {
		image.Aliases = []string{reported.Repository}
	}
	return image
}

// mergeImage adds another variant of the same image. One way to pull the image is enough, so an obstacle
// remains only if both variants have it.
func mergeImage(image, other *statemsg.Image) {
	image.Refs = append(image.Refs, other.Refs...)
	image.Aliases = append(image.Aliases, other.Aliases...)
	image.Pull.SideLoaded = image.Pull.SideLoaded && other.Pull.SideLoaded
	image.Pull.ConfigDigest = image.Pull.ConfigDigest && other.Pull.ConfigDigest
	if other.Problem == nil {
		image.Problem = nil
	}
}

func notPullable(message string) *condition.Problem {
	return &condition.Problem{Reason: string(stocktake.ReasonNotPullable), Message: message}
}
