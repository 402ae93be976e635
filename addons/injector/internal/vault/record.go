package vault

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/hashicorp/vault/api"
	"k8s.io/apimachinery/pkg/types"
)

// Pod is whom a credential is for. In legacy mode it has no name or UID until it has been seen.
type Pod struct {
	Namespace      string    `json:"namespace"`
	Name           string    `json:"name,omitempty"`
	UID            types.UID `json:"uid,omitempty"`
	ServiceAccount string    `json:"service_account"`
}

// Key locates a record. Its Owner is the pod's UID, or in legacy mode the admission's.
type Key struct{ Owner, Name string }

// Record is what Vault's KV holds of one credential. It gives no access to the credential or its token.
type Record struct {
	Key      `json:"-"`
	Pod      Pod    `json:"pod"`
	Path     string `json:"path"`
	Accessor string `json:"token_accessor"`
	// Lease is nil until the credential has been read, and only then is that handed out.
	Lease *Lease `json:"lease,omitempty"`
}

// Lease is a credential's, as it was issued.
type Lease struct {
	ID        string `json:"id"`
	Seconds   int    `json:"seconds"`
	Renewable bool   `json:"renewable"`
}

// folder starts with the auth path, which each cluster has its own of. Another cluster's keeper would find no pod for these.
func (c *Client) folder(rest ...string) string {
	return path.Join(c.options.authPath, c.options.recordPrefix, path.Join(rest...))
}

// Save writes a record.
func (c *Client) Save(ctx context.Context, record *Record) error {
	var data map[string]any
	if err := convert(record, &data); err != nil {
		return err
	}
	return c.do(ctx, "recording a lease in "+c.options.recordMount, func(client *api.Client) error {
		_, err := client.KVv2(c.options.recordMount).Put(ctx, c.folder(record.Owner, record.Name), data)
		return err
	})
}

// Load returns nil if there is no such record.
func (c *Client) Load(ctx context.Context, key Key) (record *Record, err error) {
	err = c.do(ctx, "reading a record in "+c.options.recordMount, func(client *api.Client) error {
		stored, err := client.KVv2(c.options.recordMount).Get(ctx, c.folder(key.Owner, key.Name))
		if errors.Is(err, api.ErrSecretNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		record = &Record{Key: key}
		return convert(stored.Data, record)
	})
	return record, err
}

// List returns the names of an owner's records, or with no owner all the owners.
func (c *Client) List(ctx context.Context, owner string) (names []string, err error) {
	err = c.do(ctx, "listing the records in "+c.options.recordMount, func(client *api.Client) error {
		answer, err := client.Logical().ListWithContext(ctx, path.Join(c.options.recordMount, "metadata", c.folder(owner)))
		if err != nil || answer == nil {
			return err
		}
		return convert(answer.Data["keys"], &names)
	})
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names, err
}

func (c *Client) forget(ctx context.Context, key Key) error {
	return c.do(ctx, "removing a record from "+c.options.recordMount, func(client *api.Client) error {
		return client.KVv2(c.options.recordMount).DeleteMetadata(ctx, c.folder(key.Owner, key.Name))
	})
}
