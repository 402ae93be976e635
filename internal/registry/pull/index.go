package pull

import (
	"bytes"
	"context"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
)

// IndexLists reports whether an image resolves to the given index, and that index lists the manifest. It downloads
// the index, but no platform's manifest.
func (c Client) IndexLists(ctx context.Context, wanted imageref.Source, index, manifest string) (bool, error) {
	var manifests []v1.Descriptor
	err := c.search(ctx, "looking up", wanted, func(from source, credential keyring.Credential) (done bool, err error) {
		manifests, err = c.manifestsOf(ctx, from, credential, index)
		return err == nil, err
	})
	return slices.ContainsFunc(manifests, func(d v1.Descriptor) bool { return d.Digest.String() == manifest }), err
}

// manifestsOf returns no manifests if the source resolves to anything but the given index.
func (c Client) manifestsOf(
	ctx context.Context, from source, credential keyring.Credential, index string,
) ([]v1.Descriptor, error) {
	ref, options, err := c.request(ctx, from, credential)
	if err != nil {
		return nil, err
	}
	// If HEAD fails, the GET says why.
	if head, _ := remote.Head(ref, options...); head != nil && !head.MediaType.IsIndex() {
		return nil, nil
	}
	descriptor, err := remote.Get(ref, options...)
	if err != nil || descriptor.Digest.String() != index {
		return nil, err
	}
	parsed, err := v1.ParseIndexManifest(bytes.NewReader(descriptor.Manifest))
	if err != nil {
		return nil, err
	}
	return parsed.Manifests, nil
}
