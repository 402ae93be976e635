// Package pull finds in a registry the manifest that a pod runs.
package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"

	"github.com/google/go-containerregistry/pkg/authn"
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

// Image is one platform's manifest. Its layers are fetched as they are read.
type Image struct {
	v1.Image
	// Name is the image as a pod spells it, wherever it was found.
	Name     imageref.Ref
	Resolved report.Image
}

// Blob returns a layer as it is stored. Reading it to its end checks its digest.
func (i *Image) Blob(digest v1.Hash) (io.ReadCloser, error) {
	layer, err := i.LayerByDigest(digest)
	if err != nil {
		return nil, err
	}
	blob, err := layer.Compressed()
	if err != nil && classify(err) == nil { // such as a length that is not the manifest's
		err = report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return blob, err
}

// Client pulls as an installation is set up to. Its zero value pulls anonymously.
type Client struct {
	Registries  registries.Config
	Credentials keyring.Keyring
	// Keychain holds a person's logins, outside a Job.
	Keychain authn.Keychain
	// Clouds are those whose registries get a login from Identity.
	Clouds          []registries.Cloud
	CloudCredential func(ctx context.Context, repository string) (keyring.Credential, error)
	// MaxBytes, if set, bounds the sum of an image's compressed layers.
	MaxBytes int64
	// Transport replaces the default one, which reads the proxy and the roots from the environment.
	Transport http.RoundTripper
}

// verdicts are the reasons that are about the image itself, and hold under any login.
var verdicts = []stocktake.Reason{stocktake.ReasonImageTooLarge, stocktake.ReasonUnsupportedPlatform, stocktake.ReasonNotPullable}

// WithImage calls use with the image from each place that may have it, until one serves it whole. An
// error of a registry's carries a report.Failure; any other of use's is returned at once.
func (c Client) WithImage(ctx context.Context, wanted imageref.Source, use func(*Image) error) error {
	sources, err := sourcesOf(wanted, c.Registries)
	if err != nil {
		return report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}
	var refusals refusals
	// A registry that is down, or asks us to wait, is asked nothing more.
	closed := map[string]bool{}
	for _, from := range sources {
		if closed[from.Registry()] {
			continue
		}
		absent := false
		for login, err := range c.logins(ctx, from.Repository) {
			var image *Image
			if err == nil {
				image, err = c.fetch(ctx, from, login, wanted)
			}
			if err == nil {
				if err = use(image); errors.Is(err, syscall.ENOSPC) {
					return report.Permanent(stocktake.ReasonImageTooLarge, "the node's disk filled up as the image was unpacked")
				} else if err == nil || classify(err) == nil {
					return err
				}
			}
			reason := cmp.Or(classify(err), &report.Failure{}).Reason
			// Once a login has been told that there is no such manifest, the need for one is no news.
			if absent = absent || unknownManifest(err); !absent || reason != stocktake.ReasonUnauthorized || login != (keyring.Credential{}) {
				refusals.add(from, err, append(c.Credentials.Secrets(), keyring.Keyring{login}.Secrets()...))
			}
			closed[from.Registry()] = reason == stocktake.ReasonRateLimited || unreachable(err)
			// Registries answer a bad login with 400, 404 and 500 too, so little else stops the next.
			if closed[from.Registry()] || slices.Contains(verdicts, reason) {
				break
			}
		}
	}
	return fmt.Errorf("pulling %s: %w", wanted.Refs[0], explain(wanted, refusals.sum()))
}

// explain names the likelier cause when no registry has an image that may never have been in one.
func explain(wanted imageref.Source, failure *report.Failure) *report.Failure {
	switch absent := failure.Reason == stocktake.ReasonNotFound || failure.Reason == stocktake.ReasonUnauthorized; {
	case wanted.Pull.SideLoaded && (absent || failure.Reason == stocktake.ReasonRegistryUnavailable), wanted.Pull.ConfigDigest && failure.Reason == stocktake.ReasonNotFound:
		return report.Permanent(stocktake.ReasonNotPullable, "the node's copy seems to be in no registry (%s)", failure.Message)
	}
	return failure
}

func (c Client) fetch(ctx context.Context, from source, login keyring.Credential, wanted imageref.Source) (*Image, error) {
	plain := c.Registries.IsPlainHTTP(from.Registry()) || registries.IsLoopback(from.Registry())
	var options []name.Option
	if plain {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(from.String(), options...)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}
	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuth(authenticator(login)), remote.WithUserAgent("stocktake/"+buildinfo.Get()),
		remote.WithTransport(guard{inner: c.Transport, host: ref.Context().RegistryStr(), plain: plain}))
	if err != nil {
		return nil, err
	}
	image, described, err := choose(found, wanted.Platform)
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	digest, digestErr := image.Digest()
	if err = errors.Join(err, digestErr); err != nil {
		return nil, err
	}
	if from.Tag != "" && wanted.Digest != "" && !slices.Contains([]string{found.Digest.String(), digest.String(), manifest.Config.Digest.String()}, wanted.Digest) {
		return nil, report.Permanent(stocktake.ReasonNotFound, "the tag %s now names another image than the one that runs", from.Tag)
	}
	var size int64
	for _, layer := range manifest.Layers {
		size += layer.Size
	}
	if c.MaxBytes > 0 && size > c.MaxBytes {
		return nil, report.Permanent(stocktake.ReasonImageTooLarge, "its layers have %d MiB, and a Job has room for %d", size>>20, c.MaxBytes>>20)
	}
	return &Image{Image: image, Name: from.name, Resolved: report.Image{ResolvedDigest: found.Digest.String(), ManifestDigest: digest.String(), Platform: described}}, nil
}
