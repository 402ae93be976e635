// Package pull finds in a registry the manifest that a pod runs.
package pull

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registries"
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

// Client pulls as an installation is set up to.
type Client struct {
	Registries registries.Config
	Keychain   authn.Keychain
}

// Use calls use with the image from each place that may have it, until one serves it whole. An
// error of a registry's carries a report.Failure; any other of use's is returned at once.
func (c Client) Use(ctx context.Context, wanted task.Image, use func(*Image) error) error {
	var refusals refusals
	var tried []imageref.Ref
	for _, text := range wanted.Refs {
		ref, err := imageref.Parse(text)
		if err != nil {
			return report.Permanent(stocktake.ReasonNotPullable, "%v", err)
		}
		for _, repository := range c.Registries.Routes(ref.Repository) {
			source := imageref.Ref{Repository: repository, Tag: ref.Tag}
			if digest := cmp.Or(ref.Digest, wanted.Digest); digest != "" {
				source = source.At(digest)
			}
			if slices.Contains(tried, source) {
				continue
			}
			tried = append(tried, source)
			image, err := c.fetch(ctx, source, wanted.Platform)
			if err == nil {
				image.Name = ref
				if err = use(image); err == nil || classify(err) == nil {
					return err
				}
			}
			refusals.add(source.Repository, err)
		}
	}
	return fmt.Errorf("pulling %s: %w", wanted.Refs[0], refusals.sum())
}

func (c Client) fetch(ctx context.Context, source imageref.Ref, platform string) (*Image, error) {
	var options []name.Option
	if c.Registries.Plain(source.Registry()) {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(source.String(), options...)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}
	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(c.Keychain), remote.WithUserAgent("stocktake/"+version.Get()))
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
