// Package pull fetches from a registry the image that a pod runs.
//
// Its input is the imageref.Source in a Job's task. It tries each repository that may have the image, including
// mirrors, with each matching credential, and picks the manifest for the node's platform. The Image then goes to
// the built-in scanner (cmd/scanner), or into a tarball for a custom scanner (cmd/transfer).
package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Image is one platform's manifest. Its layers are fetched as they are read.
type Image struct {
	v1.Image
	// Name is the image's name in the pod spec, even if the image came from a mirror or an alias.
	Name     imageref.Ref
	Resolved report.Image
	// Registry is the host that serves the image. It may be an alias, which must not appear in a message.
	Registry string
}

// CanPull reports whether the registry would serve a layer with the credentials in use. It downloads nothing.
func (i *Image) CanPull(digest v1.Hash) bool { return hasBlob(i.Image, digest) }

// Blob returns a layer's compressed content. Reading it to the end verifies its digest.
func (i *Image) Blob(digest v1.Hash) (io.ReadCloser, error) {
	layer, err := i.LayerByDigest(digest)
	if err != nil {
		return nil, err
	}
	blob, err := layer.Compressed()
	if err != nil && classify(err) == nil {
		// The registry is still at fault, as when the blob's length differs from the length in the manifest.
		err = report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return blob, err
}

// Client pulls images. Its zero value pulls anonymously.
type Client struct {
	Registries  registries.Config
	Credentials keyring.Keyring
	// Keychain holds the user's local Docker credentials, when the scanner runs outside a Job.
	Keychain authn.Keychain
	// Clouds lists the clouds whose registries are accessed with CloudCredential.
	Clouds          []registries.Cloud
	CloudCredential func(ctx context.Context, repository string) (keyring.Credential, error)
	// MaxBytes, if set, limits the total size of an image's compressed layers.
	MaxBytes int64
	// Cache, if set, holds the manifests and configs that earlier Jobs have pulled.
	Cache *catalogupload.Cache
	// Transport replaces the default transport, which reads the proxy and the root CAs from the environment.
	Transport http.RoundTripper
}

// WithImage fetches the image and calls use with it. If use fails with a registry error, WithImage calls it again
// with the image from the next source. Any other error from use is returned at once.
// If no source serves the whole image, the error wraps a *report.Failure.
func (c Client) WithImage(ctx context.Context, wanted imageref.Source, use func(*Image) error) error {
	return c.search(ctx, "pulling", wanted, func(from source, credential keyring.Credential) (bool, error) {
		image, err := c.fetch(ctx, from, credential, wanted)
		if err != nil {
			return false, err
		}

		err = use(image)
		if errors.Is(err, syscall.ENOSPC) {
			return true, report.Permanent(stocktake.ReasonImageTooLarge, "the node's disk filled up as the image was unpacked")
		}
		registryFailed := err != nil && classify(err) != nil
		return !registryFailed, err
	})
}

// Resolve returns the ResolvedDigest that a pull would report, from the same sources with the same credentials.
// It sends HEAD requests, which Docker Hub does not count as pulls.
func (c Client) Resolve(ctx context.Context, wanted imageref.Source) (digest string, err error) {
	err = c.search(ctx, "looking up", wanted, func(from source, credential keyring.Credential) (done bool, err error) {
		digest, err = c.headDigest(ctx, from, credential)
		return err == nil, err
	})
	return digest, err
}

// tryFunc makes one try. done is false if another credential or source may succeed.
type tryFunc func(from source, credential keyring.Credential) (done bool, err error)

// search calls try with each source and credential until it is done. The verb starts the message of a failure.
func (c Client) search(ctx context.Context, verb string, wanted imageref.Source, try tryFunc) error {
	sources, err := sourcesOf(wanted, c.Registries)
	if err != nil {
		return report.Permanent(stocktake.ReasonNotPullable, "%v", err)
	}

	s := search{client: c, try: try, unavailable: map[string]bool{}}
	for _, from := range sources {
		if s.unavailable[from.Registry()] {
			continue
		}
		done, err := s.trySource(ctx, from)
		if done {
			return err
		}
	}
	return fmt.Errorf("%s %s: %w", verb, wanted.Refs[0], explainNodeLocal(wanted, s.failures.combine()))
}

// search is the state of one call to Client.search.
type search struct {
	client Client
	try    tryFunc

	failures sourceFailures
	// unavailable holds the registries that are unreachable or rate-limited. They get no further requests.
	unavailable map[string]bool
}

// imageReasons are the failures that are caused by the image itself, so other credentials cannot help.
var imageReasons = []stocktake.Reason{
	stocktake.ReasonImageTooLarge,
	stocktake.ReasonUnsupportedPlatform,
	stocktake.ReasonNotPullable,
}

// trySource tries one source with each credential. If done is true, err is the result of the whole search.
func (s *search) trySource(ctx context.Context, from source) (done bool, err error) {
	knownMissing := false
	for credential, err := range s.client.credentialsFor(ctx, from.Repository) {
		if err == nil {
			done, err = s.try(from, credential)
		}
		if done {
			return true, err
		}

		reason := reasonOf(err)
		knownMissing = knownMissing || isManifestUnknown(err)
		// Once the registry has said that the manifest does not exist, a 401 for the anonymous try would mislead.
		misleading := knownMissing && reason == stocktake.ReasonUnauthorized && credential == noCredential
		if !misleading {
			secrets := slices.Concat(s.client.Credentials, keyring.Keyring{credential}).Secrets()
			s.failures.add(from, err, secrets)
		}

		// Registries also answer bad credentials with 400, 404 and 500, so most failures go on to the next credential.
		unavailable := reason == stocktake.ReasonRateLimited || isUnreachable(err)
		s.unavailable[from.Registry()] = unavailable
		if unavailable || slices.Contains(imageReasons, reason) {
			break
		}
	}
	return false, nil
}

// explainNodeLocal replaces the failure of an image that probably exists only on its nodes.
func explainNodeLocal(wanted imageref.Source, failure *report.Failure) *report.Failure {
	var nodeLocal bool
	switch failure.Reason {
	case stocktake.ReasonNotFound:
		nodeLocal = wanted.Pull.SideLoaded || wanted.Pull.ConfigDigest
	case stocktake.ReasonUnauthorized, stocktake.ReasonRegistryUnavailable:
		nodeLocal = wanted.Pull.SideLoaded
	}
	if !nodeLocal {
		return failure
	}
	return report.Permanent(stocktake.ReasonNotPullable,
		"the node's copy seems to be in no registry (%s)", failure.Message)
}
