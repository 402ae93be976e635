package vault

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/hashicorp/vault/api"
	"k8s.io/apimachinery/pkg/types"
)

// PodRef identifies the pod that a credential is for. In legacy mode, Name and UID are empty until the lease
// controller has found the pod.
type PodRef struct {
	Namespace      string    `json:"namespace"`
	Name           string    `json:"name,omitempty"`
	UID            types.UID `json:"uid,omitempty"`
	ServiceAccount string    `json:"service_account"`
}

// RecordKey locates a lease record in the KV engine.
type RecordKey struct {
	// Owner is the UID of the pod or, in legacy mode, the ID of the admission request.
	Owner string
	Name  string
}

// LeaseRecord is stored in Vault's KV engine for each issued credential, so that the credential can be renewed and
// revoked. It gives no access to the credential or its token. Its accessor and lease ID are enough to revoke them, so
// the node plugin may write records but not list or read them.
type LeaseRecord struct {
	RecordKey `json:"-"`
	Pod       PodRef `json:"pod"`
	// Path is the Vault path from which the credential was read.
	Path          string `json:"path"`
	TokenAccessor string `json:"token_accessor"`
	// Lease is nil until the credential has been read. No pod receives a leased credential before Lease is stored.
	Lease *Lease `json:"lease,omitempty"`
}

// Lease is the lease of a credential, as Vault first issued it.
type Lease struct {
	ID        string `json:"id"`
	Seconds   int    `json:"seconds"`
	Renewable bool   `json:"renewable"`
}

// recordPath returns a path in the KV engine. It starts with the auth path, which is unique to each cluster.
// Otherwise, the lease controller of another cluster would find no pods for these records, and revoke them.
func (c *Client) recordPath(segments ...string) string {
	return path.Join(c.options.authPath, c.options.recordPrefix, path.Join(segments...))
}

// SaveRecord creates or replaces a record.
func (c *Client) SaveRecord(ctx context.Context, record *LeaseRecord) error {
	var data map[string]any
	if err := convertJSON(record, &data); err != nil {
		return err
	}
	return c.do(ctx, "recording a lease in "+c.options.recordMount, func(client *api.Client) error {
		_, err := client.KVv2(c.options.recordMount).Put(ctx, c.recordPath(record.Owner, record.Name), data)
		return err
	})
}

// LoadRecord returns a nil record if it does not exist or cannot be read.
func (c *Client) LoadRecord(ctx context.Context, key RecordKey) (*LeaseRecord, error) {
	var record *LeaseRecord
	err := c.do(ctx, "reading a lease record in "+c.options.recordMount, func(client *api.Client) error {
		stored, err := client.KVv2(c.options.recordMount).Get(ctx, c.recordPath(key.Owner, key.Name))
		if errors.Is(err, api.ErrSecretNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		record = &LeaseRecord{RecordKey: key}
		return convertJSON(stored.Data, record)
	})
	if err != nil {
		return nil, err
	}
	return record, nil
}

// ListOwners returns every owner that has a record.
func (c *Client) ListOwners(ctx context.Context) ([]string, error) {
	return c.listKeys(ctx, c.recordPath())
}

// ListRecords returns the names of an owner's records.
func (c *Client) ListRecords(ctx context.Context, owner string) ([]string, error) {
	return c.listKeys(ctx, c.recordPath(owner))
}

func (c *Client) listKeys(ctx context.Context, folder string) ([]string, error) {
	var keys []string
	err := c.do(ctx, "listing the lease records in "+c.options.recordMount, func(client *api.Client) error {
		response, err := client.Logical().ListWithContext(ctx, path.Join(c.options.recordMount, "metadata", folder))
		if err != nil || response == nil {
			return err
		}
		return convertJSON(response.Data["keys"], &keys)
	})

	for i, key := range keys {
		keys[i] = strings.TrimSuffix(key, "/")
	}
	return keys, err
}

func (c *Client) deleteRecord(ctx context.Context, key RecordKey) error {
	return c.do(ctx, "deleting a lease record from "+c.options.recordMount, func(client *api.Client) error {
		return client.KVv2(c.options.recordMount).DeleteMetadata(ctx, c.recordPath(key.Owner, key.Name))
	})
}
