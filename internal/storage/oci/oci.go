// Package oci implements output.Store with an OCI registry. Each SBOM is a tagged artifact with one layer,
// which `oras pull` saves as a file. Package storefactory constructs the store.
package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	mediaType = "application/json"
	// refAnnotation is the manifest's annotation that holds Object.Ref.
	refAnnotation = "dev.stocktake.ref"
)

// Store is one repository.
type Store struct {
	repository *remote.Repository
	// credentials are the entries that match the repository.
	credentials keyring.Keyring
}

// New returns the store for a destination. It uses the first of the credentials that matches the repository.
func New(destination output.Destination, credentials keyring.Keyring, config registries.Config) (*Store, error) {
	repository, err := Repository(destination.Root, credentials, config, retry.DefaultClient)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "%v", err)
	}
	return &Store{repository: repository, credentials: credentials.For(destination.Root)}, nil
}

// Repository returns a client for a repository. It uses the first of the credentials that matches the name.
func Repository(
	name string, credentials keyring.Keyring, config registries.Config, httpClient *http.Client,
) (*remote.Repository, error) {
	repository, err := remote.NewRepository(name)
	if err != nil {
		return nil, err
	}
	host := repository.Reference.Registry

	client := &auth.Client{Client: httpClient, Cache: auth.NewCache()}
	if matching := credentials.For(name); len(matching) > 0 {
		client.Credential = auth.StaticCredential(host, auth.Credential{
			Username:     matching[0].Username,
			Password:     matching[0].Password,
			RefreshToken: matching[0].IdentityToken,
			AccessToken:  matching[0].RegistryToken,
		})
	}

	repository.Client = client
	repository.PlainHTTP = config.IsPlainHTTP(host)
	return repository, nil
}

// Put implements output.Store. It sets the tag last, so the tag never points to a missing blob.
func (s *Store) Put(ctx context.Context, object output.Object) error {
	layer := content.NewDescriptorFromBytes(mediaType, object.Data)
	layer.Annotations = map[string]string{ocispec.AnnotationTitle: object.File}
	encoded := encodeManifest(layer, object.Ref)
	manifest := content.NewDescriptorFromBytes(ocispec.MediaTypeImageManifest, encoded)

	if err := s.pushBlob(ctx, layer, object.Data); err != nil {
		return s.classify(err)
	}
	if err := s.pushBlob(ctx, ocispec.DescriptorEmptyJSON, ocispec.DescriptorEmptyJSON.Data); err != nil {
		return s.classify(err)
	}

	// The blobs were accepted, so the credentials allow writes. A rejection now may mean that the tag is immutable.
	if err := s.repository.PushReference(ctx, manifest, bytes.NewReader(encoded), object.Name); err != nil {
		return output.WrapRefused(s.classify(err), statusCode(err))
	}
	return nil
}

// ProbeWrite implements output.WriteProber. It pushes the empty config, which every SBOM's manifest already uses.
func (s *Store) ProbeWrite(ctx context.Context) error {
	if err := s.pushBlob(ctx, ocispec.DescriptorEmptyJSON, ocispec.DescriptorEmptyJSON.Data); err != nil {
		return s.classify(err)
	}
	return nil
}

// encodeManifest leaves out the time of creation, so that pushing an SBOM again adds no manifest to the repository.
func encodeManifest(layer ocispec.Descriptor, ref string) []byte {
	manifest := ocispec.Manifest{
		Versioned:    specs.Versioned{SchemaVersion: 2},
		MediaType:    ocispec.MediaTypeImageManifest,
		ArtifactType: mediaType,
		Config:       ocispec.DescriptorEmptyJSON,
		Layers:       []ocispec.Descriptor{layer},
	}
	if ref != "" {
		manifest.Annotations = map[string]string{refAnnotation: ref}
	}
	encoded, _ := json.Marshal(manifest) // Encoding strings and numbers cannot fail.
	return encoded
}

func (s *Store) pushBlob(ctx context.Context, blob ocispec.Descriptor, data []byte) error {
	// An error of this HEAD request is ignored. The push then fails too, with a response body that says why.
	if exists, _ := s.repository.Exists(ctx, blob); exists {
		return nil
	}
	return s.repository.Push(ctx, blob, bytes.NewReader(data))
}

// Open implements output.Store.
func (s *Store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	manifest, err := s.manifest(ctx, name)
	if err != nil {
		return nil, err
	}
	body, err := s.repository.Fetch(ctx, manifest.Layers[0])
	if err != nil {
		return nil, s.classifyRead(err)
	}
	return body, nil
}

// Ref implements output.Store.
func (s *Store) Ref(ctx context.Context, name string) (string, error) {
	manifest, err := s.manifest(ctx, name)
	if err != nil {
		return "", err
	}
	return manifest.Annotations[refAnnotation], nil
}

// manifest returns a tag's manifest, which has exactly one layer.
func (s *Store) manifest(ctx context.Context, name string) (*ocispec.Manifest, error) {
	_, encoded, err := oras.FetchBytes(ctx, s.repository, name, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, s.classifyRead(err)
	}

	var manifest ocispec.Manifest
	if err := json.Unmarshal(encoded, &manifest); err != nil || len(manifest.Layers) != 1 {
		return nil, fmt.Errorf("the tag %s is not an artifact with one SBOM: %w", name, fs.ErrNotExist)
	}
	return &manifest, nil
}

// Version implements output.Store.
func (s *Store) Version(ctx context.Context, name string) (string, error) {
	manifest, err := s.repository.Resolve(ctx, name)
	if err != nil {
		return "", s.classifyRead(err)
	}
	return manifest.Digest.String(), nil
}

func (s *Store) classifyRead(err error) error {
	code := statusCode(err)
	if code == http.StatusUnauthorized {
		return fmt.Errorf("%w: %w", output.ErrUnauthorized, s.classify(err))
	}
	return output.WrapRead(s.classify(err), code)
}

func (s *Store) classify(err error) error {
	code := statusCode(err)
	if len(s.credentials) == 0 && (code == http.StatusUnauthorized || code == http.StatusForbidden) {
		err = fmt.Errorf("%w; the Secret has no credentials for %s", err, s.repository.Reference.Registry)
	}
	return output.Classify(err, code, s.credentials.Secrets())
}

// statusCode returns the HTTP status code that corresponds to an ORAS error, or zero if there is none.
func statusCode(err error) int {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return response.StatusCode
	}
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return http.StatusUnauthorized
	case errors.Is(err, errdef.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, content.ErrMismatchedDigest):
		return http.StatusUnprocessableEntity
	}
	return 0
}
