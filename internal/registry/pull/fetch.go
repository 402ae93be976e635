package pull

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// fetch gets the image's manifest from one source, and checks that it is the wanted image and is not too large.
func (c Client) fetch(
	ctx context.Context, from source, credential keyring.Credential, wanted imageref.Source,
) (*Image, error) {
	ref, options, err := c.request(ctx, from, credential)
	if err != nil {
		return nil, err
	}
	descriptor, err := remote.Get(ref, options...)
	if err != nil {
		return nil, err
	}
	image, err := selectImage(descriptor, wanted.Platform)
	if err == nil {
		image, err = c.withCachedConfig(ctx, image, from.Registry())
	}
	if err != nil {
		return nil, err
	}
	platform, err := platformOf(image, wanted.Platform)
	if err != nil {
		return nil, err
	}
	manifest, manifestErr := image.Manifest()
	digest, digestErr := image.Digest()
	if err := errors.Join(manifestErr, digestErr); err != nil {
		return nil, err
	}

	// A pod may report the digest of the index, the manifest or the config.
	digests := []string{descriptor.Digest.String(), digest.String(), manifest.Config.Digest.String()}
	tagMoved := from.Tag != "" && wanted.Digest != "" && !slices.Contains(digests, wanted.Digest)
	if tagMoved {
		return nil, report.Permanent(stocktake.ReasonNotFound,
			"the tag %s now names another image than the one that runs", from.Tag)
	}
	if err := c.checkSize(manifest); err != nil {
		return nil, err
	}

	return &Image{
		Image:    image,
		Name:     from.name,
		Registry: from.Registry(),
		Resolved: report.Image{
			ResolvedDigest: descriptor.Digest.String(),
			ManifestDigest: digest.String(),
			Platform:       platform,
			Public:         credential == noCredential || c.isPublic(ctx, from, descriptor.Digest.String()),
			PulledWith:     credential.Namespaces,
		},
	}, nil
}

// isPublic reports whether a source serves the digest without credentials. Any failure counts as a no.
func (c Client) isPublic(ctx context.Context, from source, digest string) bool {
	served, err := c.headDigest(ctx, from, noCredential)
	return err == nil && served == digest
}

// headDigest returns the digest of what one source names.
func (c Client) headDigest(ctx context.Context, from source, credential keyring.Credential) (string, error) {
	ref, options, err := c.request(ctx, from, credential)
	if err != nil {
		return "", err
	}
	head, err := remote.Head(ref, options...)
	if err == nil {
		return head.Digest.String(), nil
	}
	if !isHeadUnsupported(err) {
		return "", err
	}
	descriptor, err := remote.Get(ref, options...)
	if err != nil {
		return "", err
	}
	return descriptor.Digest.String(), nil
}

// request returns the arguments for a function of package remote.
func (c Client) request(
	ctx context.Context, from source, credential keyring.Credential,
) (name.Reference, []remote.Option, error) {
	plainHTTP := c.Registries.IsPlainHTTP(from.Registry()) || registries.IsLoopback(from.Registry())
	var options []name.Option
	if plainHTTP {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(from.String(), options...)
	if err != nil {
		return nil, nil, report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}

	host := ref.Context().RegistryStr()
	var transport http.RoundTripper = strictTransport{inner: c.Transport, host: host, plainHTTP: plainHTTP}
	if c.Cache != nil {
		transport = manifestTransport{inner: transport, cache: c.Cache}
	}
	return ref, []remote.Option{
		remote.WithContext(ctx),
		remote.WithAuth(authenticator(credential)),
		remote.WithUserAgent("stocktake/" + buildinfo.Get()),
		remote.WithTransport(transport),
	}, nil
}

func (c Client) checkSize(manifest *v1.Manifest) error {
	var size int64
	for _, layer := range manifest.Layers {
		size += layer.Size
	}
	if c.MaxBytes > 0 && size > c.MaxBytes {
		return report.Permanent(stocktake.ReasonImageTooLarge,
			"its layers have %d MiB, and a Job has room for %d", size>>20, c.MaxBytes>>20)
	}
	return nil
}
