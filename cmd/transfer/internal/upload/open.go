package upload

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/storefactory"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// openStore opens the task's output with the credentials that the pod was given.
func openStore(ctx context.Context, t *task.Task, paths Paths) (output.Store, error) {
	credentials, err := podCredentials(t.Output)
	if err != nil {
		return nil, err
	}

	options := storefactory.Options{PVCDir: paths.VolumeDir, Registries: t.Registries}
	store, err := storefactory.New(ctx, t.Output, credentials, options)
	if _, ok := errors.AsType[*storefactory.CredentialsError](err); ok {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "%v", err)
	}
	return store, err
}

func podCredentials(destination output.Destination) (storefactory.Credentials, error) {
	if destination.Vault == nil {
		return storefactory.JobEnvironment{}, nil
	}

	// The injector's webhook sets the variable to a placeholder, and its NRI plugin replaces that with the secret.
	injected := os.Getenv(task.VaultEnvVar)
	secret := storefactory.VaultSecret{Path: destination.Vault.Path}
	if vaultref.Placeholder.MatchString(injected) {
		return nil, report.Permanent(stocktake.ReasonUploadFailed,
			"output.vault.path is %s: the injector's plugin did not run on this node; check its DaemonSet", secret.Path)
	}
	if err := json.Unmarshal([]byte(injected), &secret.Fields); err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed,
			"output.vault.path is %s: the injector's webhook did not see this pod; check that the add-on is installed",
			secret.Path)
	}
	return secret, nil
}
