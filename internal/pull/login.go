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

	"github.com/stocktake-k8s/stocktake/internal/cloud"
	"github.com/stocktake-k8s/stocktake/internal/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registries"
	"github.com/stocktake-k8s/stocktake/internal/report"
	"github.com/stocktake-k8s/stocktake/internal/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// ForTask returns the client of a Job's container.
func ForTask(t *task.Task) (Client, error) {
	client := Client{Registries: t.Registries, Clouds: t.Clouds, Identity: cloud.Identity{}.Login, MaxBytes: t.Scratch}
	data, err := os.ReadFile(task.LoginsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return client, nil
	} else if err != nil || json.Unmarshal(data, &client.Logins) != nil { // a JSON error could quote a password
		return Client{}, report.Permanent(stocktake.ReasonScannerFailed, "%s could not be read", task.LoginsFile)
	}
	return client, nil
}

// logins gives each login that applies, then the pod's cloud identity, and last none at all, since
// a stale login can be refused an image that is public.
func (c Client) logins(ctx context.Context, repository string) iter.Seq2[keyring.Login, error] {
	return func(yield func(keyring.Login, error) bool) {
		for _, login := range c.Logins.For(repository) {
			if !yield(login, nil) {
				return
			}
		}
		if c.Keychain != nil {
			if login, err := fromKeychain(ctx, c.Keychain, repository); (err != nil || login != keyring.Login{}) && !yield(login, unauthorized(err)) {
				return
			}
		}
		if slices.Contains(c.Clouds, registries.CloudOf(repository)) {
			if login, err := c.Identity(ctx, repository); !yield(login, unauthorized(err)) {
				return
			}
		}
		yield(keyring.Login{}, nil)
	}
}

func unauthorized(err error) error {
	if err == nil {
		return nil
	}
	return report.Permanent(stocktake.ReasonUnauthorized, "%v", err)
}

func fromKeychain(ctx context.Context, keychain authn.Keychain, repository string) (keyring.Login, error) {
	target, err := name.NewRepository(repository)
	if err != nil {
		return keyring.Login{}, err
	}
	found, err := authn.Resolve(ctx, keychain, target)
	if err != nil {
		return keyring.Login{}, err
	}
	config, err := authn.Authorization(ctx, found)
	if err != nil {
		return keyring.Login{}, err
	}
	return keyring.Login{Username: config.Username, Password: config.Password, IdentityToken: config.IdentityToken, RegistryToken: config.RegistryToken}, nil
}

func authenticator(login keyring.Login) authn.Authenticator {
	if login == (keyring.Login{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken})
}
