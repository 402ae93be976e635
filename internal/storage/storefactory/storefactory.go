// Package storefactory constructs the output.Store for a destination. Both the writer and the readers of SBOMs
// use it: cmd/transfer uploads with the credentials of a Job's pod, and package sbomreader reads with the
// credentials in a Secret. It must not import controller-runtime, because cmd/transfer links it.
//
// # Adding an output type
//
// Every output type needs these changes:
//
//  1. pkg/api/kusari/v1alpha1/output.go: add the OutputType, its value in the Enum marker and its field in
//     Output. Then run "make generate".
//  2. internal/scan/scanspec/output.go: validate that field, and turn it into an output.Destination.
//  3. internal/storage: add a package that implements output.Store, like pvc, s3 and oci.
//  4. This package: add a case to [New]. For a new kind of credentials, also add a method to [Credentials].
//  5. services/dispatcher/internal/jobspec/credentials.go: in addOutput, give the upload container its volume
//     or Secret.
//  6. services/dispatcher/internal/credential/output.go: in ForOutput, choose the Secret keys that a Job gets.
//  7. internal/scan/scangrant/output.go: in OutputAccess, name the ScanGrant that it needs, and in Confine, confine
//     it to the tenant's prefix. In services/watcher/internal/authz/output.go, check its server in requireEndpoint.
//  8. addons/binder/internal/collector/scan.go: in sensitiveValues, add its secret keys, so that a copy of the
//     uploader's credentials is never given to a consumer.
//  9. Document it in docs/guides/outputs.md and docs/reference/catalog.md, and where pkg/ lists the schemes of
//     an SBOM's location.
//
// These places treat some types specially, so check whether their default suits the new type:
//
//   - internal/storage/output/output.go: the paths and the location of an SBOM. The default is a file path.
//   - services/dispatcher/internal/jobcreator/storage.go: the checks before a Job starts. The default checks
//     that the Secret exists.
//   - internal/storage/sbomreader, the catalog and cmd/kubectl-sbom: they assume that every type except a PVC
//     can be read over the network.
//   - addons/binder/internal/collector/scan.go: the entries of a binding to a scan's output.
//   - examples/subscriber/fetch.go: it downloads only from the types that it knows.
package storefactory

import (
	"context"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/cloudauth"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/storage/s3"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Options describe the environment of the calling program.
type Options struct {
	// PVCDir is where the destination's PVC is mounted.
	PVCDir string
	// Registries says which registries are reached without TLS.
	Registries registries.Config
}

// CredentialsError means that no credentials for an OCI registry could be obtained. It carries no
// report.Failure, so the caller decides how to report it.
type CredentialsError struct{ Err error }

func (e *CredentialsError) Error() string { return e.Err.Error() }

func (e *CredentialsError) Unwrap() error { return e.Err }

// New returns the store for a destination. A PVC needs no credentials, so they may be nil for it.
// New makes network requests only for a destination that uses workload identity.
// An error is a *CredentialsError or a *report.Failure.
func New(
	ctx context.Context, destination output.Destination, credentials Credentials, options Options,
) (output.Store, error) {
	switch destination.Type {
	case kusari.OutputPVC:
		if options.PVCDir == "" {
			return nil, report.Permanent(stocktake.ReasonUploadFailed, "the PVC %s is not mounted", destination.Root)
		}
		return pvc.Store(options.PVCDir), nil

	case kusari.OutputS3:
		return s3.New(ctx, destination, credentials.S3Value)

	case kusari.OutputOCI:
		entries, err := registryCredentials(ctx, destination, credentials)
		if err != nil {
			return nil, &CredentialsError{Err: err}
		}
		return oci.New(destination, entries, options.Registries)
	}
	return nil, report.Permanent(stocktake.ReasonUploadFailed, "the output type %q is not supported", destination.Type)
}

func registryCredentials(
	ctx context.Context, destination output.Destination, credentials Credentials,
) (keyring.Keyring, error) {
	if !destination.CloudIdentity {
		return credentials.Keyring(destination)
	}
	entry, err := cloudauth.Identity{}.Credential(ctx, destination.Root)
	if err != nil {
		return nil, err
	}
	return keyring.Keyring{entry}, nil
}
