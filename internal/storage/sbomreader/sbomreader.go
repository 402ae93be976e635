// Package sbomreader reads a stored SBOM back, with its scan's credentials, and verifies it.
package sbomreader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/registry/cloudauth"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/storage/s3"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Opener finds the store that a location is in.
type Opener struct {
	Secrets client.Reader
	// Namespace is the namespace of the Secrets that are not beside their scans.
	Namespace  string
	Registries registries.Config
	// PVCDir holds a directory for each claim that is mounted.
	PVCDir string
}

// Open returns the store of one of the scan's locations.
func (o Opener) Open(ctx context.Context, scan *kusari.NamespaceScan, location string) (output.Store, error) {
	kind, place, _ := output.SplitLocation(location)
	if kind == kusari.OutputPVC {
		dir := filepath.Join(o.PVCDir, filepath.Base(place))
		if _, err := os.Stat(dir); err != nil || o.PVCDir == "" {
			return nil, fmt.Errorf("the claim %s is not mounted in the catalog: add it to the chart's catalog.claims", place)
		}
		return pvc.Store(dir), nil
	}
	plan, problem := scanspec.Parse(&scan.Spec)
	// A grant may have moved the repository, within its registry.
	if problem == nil && kind == kusari.OutputOCI && plan.Output.Type == kind && registries.Host(plan.Output.Root) == registries.Host(place) {
		plan.Output.Root = place
	}
	switch {
	case problem != nil:
		return nil, fmt.Errorf("its scan is invalid: %s", problem.Message)
	case plan.Output.Type != kind || plan.Output.Root != place:
		return nil, errors.New("its scan now stores elsewhere, and has no credentials for it")
	// Until the watcher has passed it, a tenant's spec could pair any Secret with a server of their own.
	case scan.Namespace != o.Namespace && (inventory.Blocked(scan) || scan.Status.ObservedGeneration != scan.Generation):
		return nil, errors.New("its scan is blocked or has just been edited, so its credentials are not used")
	}
	var secret corev1.Secret
	if key := plan.ConsumerSecret(scan, o.Namespace); key.Name != "" {
		if err := o.Secrets.Get(ctx, key, &secret); err != nil {
			return nil, fmt.Errorf("reading the Secret %s: %w", key, err)
		}
		plan.Output.Vault, plan.Output.Secret = nil, key.Name // so that an error names what was read
	} else if plan.Output.Vault != nil {
		return nil, errors.New("its scan's credentials are in Vault: name a read-only Secret in the scan's output.consumerSecretName")
	}
	return o.Remote(ctx, plan.Output, &secret)
}

// Remote returns a bucket or a repository. With a Secret, it sends no request.
func (o Opener) Remote(ctx context.Context, destination output.Destination, secret *corev1.Secret) (output.Store, error) {
	if destination.Type == kusari.OutputS3 {
		return s3.New(ctx, destination, func(key string) string { return string(secret.Data[key]) })
	}
	logins, err := keyring.FromSecret(secret.Data)
	if destination.CloudIdentity {
		logins = make(keyring.Keyring, 1)
		logins[0], err = cloudauth.Identity{}.Credential(ctx, destination.Root)
	}
	if err != nil {
		return nil, fmt.Errorf("logging in to %s: %w", destination.Root, err)
	}
	return oci.New(destination, logins, o.Registries)
}
