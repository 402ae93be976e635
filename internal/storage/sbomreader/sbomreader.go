// Package sbomreader reads back the SBOMs that Jobs have stored, and verifies their checksums.
//
// The catalog and kubectl-sbom take an SBOM's location from an ImageScan. Opener finds the scan's credentials
// and gets the output.Store from package storefactory. Read and Stream then fetch the SBOM from that store.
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
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/storefactory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Opener opens the store that holds an SBOM.
type Opener struct {
	Secrets client.Reader
	// Namespace is the release namespace. It holds an output's Secret unless the scan sets output.secretsFrom.
	Namespace  string
	Registries registries.Config
	// PVCDir has a subdirectory for each mounted PVC, named after the PVC.
	PVCDir string
}

// Open returns the store for the location of one of the scan's SBOMs.
func (o Opener) Open(ctx context.Context, scan *kusari.NamespaceScan, location string) (output.Store, error) {
	outputType, root, _ := output.SplitLocation(location)
	if outputType == kusari.OutputPVC {
		return o.openPVC(ctx, root)
	}

	spec, err := specFor(scan, outputType, root)
	if err != nil {
		return nil, err
	}
	// Until the watcher has authorized it, a tenant's spec could send any Secret to a server that the tenant runs.
	authorized := !inventory.Blocked(scan) && scan.Status.ObservedGeneration == scan.Generation
	if scan.Namespace != o.Namespace && !authorized {
		return nil, errors.New("its scan is blocked or has just been edited, so its credentials are not used")
	}

	destination := spec.Output
	key := spec.ConsumerSecret(scan, o.Namespace)
	if key.Name == "" && destination.Vault != nil {
		return nil, errors.New(
			"its scan's credentials are in Vault: name a read-only Secret in the scan's output.consumerSecretName")
	}

	var secret corev1.Secret
	if key.Name != "" {
		if err := o.Secrets.Get(ctx, key, &secret); err != nil {
			return nil, fmt.Errorf("reading the Secret %s: %w", key, err)
		}
		// Errors must name the Secret that was read, and not the Vault path that Jobs use.
		destination.Vault = nil
		destination.Secret = key.Name
	}
	return o.Remote(ctx, destination, &secret)
}

func (o Opener) openPVC(ctx context.Context, name string) (output.Store, error) {
	dir := filepath.Join(o.PVCDir, filepath.Base(name))
	if _, err := os.Stat(dir); err != nil || o.PVCDir == "" {
		return nil, fmt.Errorf("the PVC %s is not mounted in the catalog: add it to the chart's catalog.claims", name)
	}
	destination := output.Destination{Type: kusari.OutputPVC, Root: name}
	return storefactory.New(ctx, destination, nil, storefactory.Options{PVCDir: dir})
}

// specFor returns the scan's parsed spec, provided that its output is still the given bucket or repository.
func specFor(scan *kusari.NamespaceScan, outputType kusari.OutputType, root string) (*scanspec.Spec, error) {
	spec, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		return nil, fmt.Errorf("its scan is invalid: %s", problem.Message)
	}

	// A ScanGrant may have moved the output to another repository in the same registry.
	if outputType == kusari.OutputOCI && registries.Host(spec.Output.Root) == registries.Host(root) {
		spec.Output.Root = root
	}
	if spec.Output.Type != outputType || spec.Output.Root != root {
		return nil, errors.New("its scan now stores elsewhere, and has no credentials for it")
	}
	return spec, nil
}

// Remote returns the store for a bucket or a repository, with the credentials in secret. It makes network
// requests only for a destination that uses workload identity.
func (o Opener) Remote(
	ctx context.Context, destination output.Destination, secret *corev1.Secret,
) (output.Store, error) {
	options := storefactory.Options{Registries: o.Registries}
	store, err := storefactory.New(ctx, destination, storefactory.SecretData(secret.Data), options)
	if _, ok := errors.AsType[*storefactory.CredentialsError](err); ok {
		return nil, fmt.Errorf("logging in to %s: %w", destination.Root, err)
	}
	return store, err
}
