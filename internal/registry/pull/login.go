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

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/cloudauth"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// ForTask returns the client of a Job's container.
func ForTask(t *task.Task) (Client, error) {
	client := Client{Registries: t.Registries, Clouds: t.Clouds, CloudCredential: cloudauth.Identity{}.Credential, MaxBytes: t.ScratchBytes}
	data, err := os.ReadFile(task.CredentialsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return client, nil
	} else if err != nil || json.Unmarshal(data, &client.Credentials) != nil { // a JSON error could quote a password
		return Client{}, report.Permanent(stocktake.ReasonScannerFailed, "%s could not be read", task.CredentialsFile)
	}
	return client, nil
}

// logins gives each login that applies, then the pod's cloud identity, and last none at all, since
// a stale login can be refused an image that is public.
func (c Client) logins(ctx context.Context, repository string) iter.Seq2[keyring.Credential, error] {
	return func(yield func(keyring.Credential, error) bool) {
		for _, login := range c.Credentials.For(repository) {
			if !yield(login, nil) {
				return
			}
		}
		if c.Keychain != nil {
			if login, err := fromKeychain(ctx, c.Keychain, repository); (err != nil || login != keyring.Credential{}) && !yield(login, unauthorized(err)) {
				return
			}
		}
		if slices.Contains(c.Clouds, registries.CloudOf(repository)) {
			if login, err := c.CloudCredential(ctx, repository); !yield(login, unauthorized(err)) {
				return
			}
		}
		yield(keyring.Credential{}, nil)
	}
}

func unauthorized(err error) error {
	if err == nil {
		return nil
	}
	return report.Permanent(stocktake.ReasonUnauthorized, "%v", err)
}

func fromKeychain(ctx context.Context, keychain authn.Keychain, repository string) (keyring.Credential, error) {
	target, err := name.NewRepository(repository)
	if err != nil {
		return keyring.Credential{}, err
	}
	found, err := authn.Resolve(ctx, keychain, target)
	if err != nil {
		return keyring.Credential{}, err
	}
	config, err := authn.Authorization(ctx, found)
	if err != nil {
		return keyring.Credential{}, err
	}
	return keyring.Credential{Username: config.Username, Password: config.Password, IdentityToken: config.IdentityToken, RegistryToken: config.RegistryToken}, nil
}

func authenticator(login keyring.Credential) authn.Authenticator {
	if login == (keyring.Credential{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken})
}
