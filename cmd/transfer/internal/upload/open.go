package upload

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/cloudauth"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/storage/s3"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// open finds the store's credentials where the Job's spec puts them.
func open(ctx context.Context, t *task.Task, paths Paths) (output.Store, error) {
	if t.Output.Vault != nil {
		return openWithVault(ctx, t, os.Getenv(task.VaultEnvVar))
	}
	switch t.Output.Type {
	case kusari.OutputS3:
		return s3.New(ctx, t.Output, os.Getenv)
	case kusari.OutputOCI:
		logins, err := registryLogins(ctx, t.Output)
		if err != nil {
			return nil, err
		}
		return oci.New(t.Output, logins, t.Registries)
	default:
		return pvc.Store(paths.VolumeDir), nil
	}
}

func registryLogins(ctx context.Context, destination output.Destination) (logins keyring.Keyring, err error) {
	if destination.CloudIdentity {
		login, err := cloudauth.Identity{}.Credential(ctx, destination.Root)
		if err != nil {
			return nil, report.Permanent(stocktake.ReasonUploadFailed, "%v", err)
		}
		return keyring.Keyring{login}, nil
	}
	data, err := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), task.DockerConfigDir), "config.json"))
	if err == nil {
		logins, err = keyring.Parse(data, false)
	}
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "reading the Secret %s: %v", destination.Secret, err)
	}
	return logins, nil
}
