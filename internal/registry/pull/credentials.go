package pull

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/cloudauth"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// noCredential stands for an anonymous pull.
var noCredential keyring.Credential

// ForTask returns a client with the task's settings, and the credentials and the cache that the Job's pod was given.
func ForTask(t *task.Task) (Client, error) {
	client := Client{
		Registries:      t.Registries,
		Clouds:          t.Clouds,
		CloudCredential: cloudauth.Identity{}.Credential,
		MaxBytes:        t.ScratchBytes,
	}

	// A Job has no token if the catalog is disabled or was down.
	client.Cache, _ = catalogupload.OpenCache(t.CatalogURL, task.CacheTokenDir)

	data, err := os.ReadFile(task.CredentialsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return client, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &client.Credentials)
	}
	if err != nil {
		// The cause is left out, because a JSON error could quote a password.
		return Client{}, report.Permanent(stocktake.ReasonScannerFailed, "%s could not be read", task.CredentialsFile)
	}
	return client, nil
}

// credentialsFor yields the credentials to try, in order: the matching entries of c.Credentials, the keychain's
// entry, the pod's workload identity, and finally noCredential. The anonymous try is needed because a registry
// may reject stale credentials even for a public image.
func (c Client) credentialsFor(ctx context.Context, repository string) iter.Seq2[keyring.Credential, error] {
	return func(yield func(keyring.Credential, error) bool) {
		for _, credential := range c.Credentials.For(repository) {
			if !yield(credential, nil) {
				return
			}
		}

		credential, err := c.keychainCredential(ctx, repository)
		inKeychain := err != nil || credential != noCredential
		if inKeychain && !yield(credential, asUnauthorized(err)) {
			return
		}

		if slices.Contains(c.Clouds, registries.CloudOf(repository)) {
			credential, err := c.CloudCredential(ctx, repository)
			if !yield(credential, asUnauthorized(err)) {
				return
			}
		}

		yield(noCredential, nil)
	}
}

func asUnauthorized(err error) error {
	if err == nil {
		return nil
	}
	return report.Permanent(stocktake.ReasonUnauthorized, "%v", err)
}

// keychainCredential returns noCredential if there is no keychain, or it has no entry for the repository.
func (c Client) keychainCredential(ctx context.Context, repository string) (keyring.Credential, error) {
	if c.Keychain == nil {
		return noCredential, nil
	}
	target, err := name.NewRepository(repository)
	if err != nil {
		return noCredential, err
	}
	found, err := authn.Resolve(ctx, c.Keychain, target)
	if err != nil {
		return noCredential, err
	}
	config, err := authn.Authorization(ctx, found)
	if err != nil {
		return noCredential, err
	}
	return keyring.Credential{
		Username:      config.Username,
		Password:      config.Password,
		IdentityToken: config.IdentityToken,
		RegistryToken: config.RegistryToken,
	}, nil
}

func authenticator(credential keyring.Credential) authn.Authenticator {
	if credential == noCredential {
		return authn.Anonymous
	}
	return authn.FromConfig(authn.AuthConfig{
		Username:      credential.Username,
		Password:      credential.Password,
		IdentityToken: credential.IdentityToken,
		RegistryToken: credential.RegistryToken,
	})
}
