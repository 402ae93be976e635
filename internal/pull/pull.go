// Package pull finds in a registry the manifest that a pod runs.
package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
	"github.com/stocktake-k8s/stocktake/internal/report"
	"github.com/stocktake-k8s/stocktake/internal/task"
	"github.com/stocktake-k8s/stocktake/internal/version"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Image is one platform's manifest. Its layers are fetched as they are read.
type Image struct {
	v1.Image
	// Name is the image as a pod spells it, wherever it was found.
	Name     imageref.Ref
	Identity report.Image
}

// Get resolves an image. Its errors carry a report.Failure.
func Get(ctx context.Context, wanted task.Image, keychain authn.Keychain) (*Image, error) {
	var first error
	for _, text := range wanted.Refs {
		ref, err := imageref.Parse(text)
		if err != nil {
			return nil, report.Permanent(stocktake.ReasonNotPullable, "%v", err)
		}
		source := ref
		if digest := cmp.Or(ref.Digest, wanted.Digest); digest != "" {
			source = ref.At(digest)
		}
		image, err := fetch(ctx, source, wanted.Platform, keychain)
		if err == nil {
			image.Name = ref
			return image, nil
		}
		first = cmp.Or(first, Classify(fmt.Errorf("pulling %s: %w", source, err)))
	}
	return nil, cmp.Or(first, errors.New("no image was named"))
}

func fetch(ctx context.Context, source imageref.Ref, platform string, keychain authn.Keychain) (*Image, error) {
	ref, err := name.ParseReference(source.String())
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}
	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(keychain), remote.WithUserAgent("stocktake/"+version.Get()))
	if err != nil {
		return nil, err
	}
	image, described, err := choose(found, platform)
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	if err != nil {
		return nil, err
	}
	return &Image{Image: image, Identity: report.Image{ResolvedDigest: found.Digest.String(), ManifestDigest: digest.String(), Platform: described}}, nil
}
