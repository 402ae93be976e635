// Package oci stores SBOMs as tagged artifacts, each with one layer that `oras pull` saves as a file.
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

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/memory"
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

const mediaType = "application/json"

// Store is one repository.
type Store struct {
	repository *remote.Repository
	login      keyring.Keyring
}

// New returns the destination's store, which uses the first of the logins that applies to it.
func New(destination output.Destination, logins keyring.Keyring, config registries.Config) (*Store, error) {
	repository, err := remote.NewRepository(destination.Root)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "%v", err)
	}
	s := &Store{repository: repository, login: logins.For(destination.Root)}
	client := &auth.Client{Client: retry.DefaultClient, Cache: auth.NewCache()}
	if len(s.login) > 0 {
		login := s.login[0]
		client.Credential = auth.StaticCredential(repository.Reference.Registry, auth.Credential{
			Username: login.Username, Password: login.Password, RefreshToken: login.IdentityToken, AccessToken: login.RegistryToken,
		})
	}
	repository.Client, repository.PlainHTTP = client, config.IsPlainHTTP(repository.Reference.Registry)
	return s, nil
}

// Put implements output.Store. The tag is set last, so it never leads to a missing part.
func (s *Store) Put(ctx context.Context, object output.Object) error {
	layer := content.NewDescriptorFromBytes(mediaType, object.Data)
	layer.Annotations = map[string]string{ocispec.AnnotationTitle: object.File}
	local := memory.New()
	manifest, err := oras.PackManifest(ctx, local, oras.PackManifestVersion1_1, mediaType, oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
	if err != nil {
		return err
	}
	encoded, err := content.FetchAll(ctx, local, manifest)
	if err != nil {
		return err
	}
	if err := s.pushBlob(ctx, layer, object.Data); err != nil {
		return s.classify(err)
	}
	if err := s.pushBlob(ctx, ocispec.DescriptorEmptyJSON, ocispec.DescriptorEmptyJSON.Data); err != nil {
		return s.classify(err)
	}
	// The blobs went in, so the login may write, and a refusal now may be of the tag alone.
	if err := s.repository.PushReference(ctx, manifest, bytes.NewReader(encoded), object.Name); err != nil {
		return output.WrapRefused(s.classify(err), status(err))
	}
	return nil
}

func (s *Store) pushBlob(ctx context.Context, blob ocispec.Descriptor, data []byte) error {
	// If asking fails, the push says why, and with a body that a HEAD lacks.
	if exists, _ := s.repository.Exists(ctx, blob); exists {
		return nil
	}
	return s.repository.Push(ctx, blob, bytes.NewReader(data))
}

// Open implements output.Store.
func (s *Store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	_, encoded, err := oras.FetchBytes(ctx, s.repository, name, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, output.WrapNotFound(s.classify(err), status(err))
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(encoded, &manifest) != nil || len(manifest.Layers) != 1 {
		return nil, fmt.Errorf("the tag %s is not an artifact of one SBOM: %w", name, fs.ErrNotExist)
	}
	body, err := s.repository.Fetch(ctx, manifest.Layers[0])
	if err != nil {
		return nil, output.WrapNotFound(s.classify(err), status(err))
	}
	return body, nil
}

// Version implements output.Store.
func (s *Store) Version(ctx context.Context, name string) (string, error) {
	manifest, err := s.repository.Resolve(ctx, name)
	if err != nil {
		return "", output.WrapNotFound(s.classify(err), status(err))
	}
	return manifest.Digest.String(), nil
}

func (s *Store) classify(err error) error {
	code := status(err)
	if len(s.login) == 0 && (code == http.StatusUnauthorized || code == http.StatusForbidden) {
		err = fmt.Errorf("%w; the Secret has no login for %s", err, s.repository.Reference.Registry)
	}
	return output.Classify(err, code, s.login.Secrets())
}

func status(err error) int {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return answer.StatusCode
	} else if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return http.StatusUnauthorized
	} else if errors.Is(err, errdef.ErrNotFound) {
		return http.StatusNotFound
	} else if errors.Is(err, content.ErrMismatchedDigest) {
		return http.StatusUnprocessableEntity
	}
	return 0
}
