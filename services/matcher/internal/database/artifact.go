package database

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

// artifact is an OCI artifact whose layer is the archive, as `oras push REF FILE` makes it.
type artifact struct {
	ref        imageref.Ref
	registries registries.Config
}

func (a artifact) String() string { return "oci://" + a.ref.String() }

func (a artifact) host() string { return a.ref.Registry() }

// latest asks the registry's mirrors first, as a pull of an image does.
func (a artifact) latest(ctx context.Context, client *http.Client, credentials keyring.Keyring) (offer, error) {
	var failures []string
	for _, name := range a.registries.PullRepositories(a.ref.Repository) {
		found, err := a.latestIn(ctx, name, client, credentials)
		if err == nil {
			return found, nil
		}
		failures = append(failures, err.Error())
	}
	return offer{}, errors.New(strings.Join(failures, "; "))
}

func (a artifact) latestIn(
	ctx context.Context, name string, client *http.Client, credentials keyring.Keyring,
) (offer, error) {
	repository, err := oci.Repository(name, credentials, a.registries, client)
	if err != nil {
		return offer{}, err
	}
	_, manifest, err := oras.FetchBytes(ctx, repository, cmp.Or(a.ref.Digest, a.ref.Tag), oras.DefaultFetchBytesOptions)
	if err != nil {
		return offer{}, err
	}
	layer, err := archiveLayer(manifest)
	if err != nil {
		return offer{}, err
	}

	return offer{
		Archive: dbarchive.Archive{Checksum: layer.Digest.String(), Source: a.String()},
		read: func(ctx context.Context, consume func(io.Reader) error) error {
			body, err := repository.Fetch(ctx, layer)
			if err != nil {
				return err
			}
			defer body.Close()
			return consume(body)
		},
	}, nil
}

// archiveLayer allows a latest.json to have been pushed with the archive.
func archiveLayer(encoded []byte) (ocispec.Descriptor, error) {
	var manifest ocispec.Manifest
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return ocispec.Descriptor{}, fmt.Errorf("its manifest is not valid: %w", err)
	}
	layers := slices.DeleteFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
		return strings.HasSuffix(layer.Annotations[ocispec.AnnotationTitle], ".json")
	})
	switch {
	case len(layers) != 1:
		return ocispec.Descriptor{}, fmt.Errorf("it has %d layers that could be the archive: push one file", len(layers))
	case !dbarchive.IsChecksum(layers[0].Digest.String()):
		return ocispec.Descriptor{}, errors.New("its layer has no SHA-256 digest")
	case layers[0].Size > dbarchive.MaxSize:
		return ocispec.Descriptor{}, dbarchive.ErrTooLarge
	}
	return layers[0], nil
}
