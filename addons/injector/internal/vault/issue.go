package vault

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
)

// IssueTimeout limits the duration of Issue. A record that still has no lease well after this time will never get one.
const IssueTimeout = 30 * time.Second

// Credential is a secret that was read from Vault for a pod.
type Credential struct {
	// Secret is a JSON object.
	Secret json.RawMessage `json:"secret"`
	// LeaseID is empty for a secret that does not expire.
	LeaseID string `json:"leaseID,omitempty"`
	// Expires is when the lease ends unless it is renewed.
	Expires time.Time `json:"expires,omitzero"`
}

// Issue reads a credential with a new token that has only the role's policy. The caller must have authorized the pod.
//
// The token is recorded before it is used, and revoking a token also revokes its leases. So neither an error nor a
// crash can leave a lease that the lease controller cannot revoke.
func (c *Client) Issue(ctx context.Context, owner string, pod PodRef, source mapping.Source) (*Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, IssueTimeout)
	defer cancel()

	token, err := c.createToken(ctx, owner, pod, source.Role)
	if err != nil {
		return nil, err
	}
	record := &LeaseRecord{
		RecordKey:     RecordKey{Owner: owner, Name: rand.Text()},
		Pod:           pod,
		Path:          source.ReadPath(),
		TokenAccessor: token.Accessor,
	}

	credential, err := c.readAndRecord(ctx, record, token.ClientToken)
	if err != nil || record.Lease == nil {
		// If this fails too, either the token has no lease and expires, or the lease controller finds its record.
		_ = c.Revoke(ctx, record)
	}
	return credential, err
}

func (c *Client) createToken(ctx context.Context, owner string, pod PodRef, policy string) (*api.SecretAuth, error) {
	request := &api.TokenCreateRequest{
		Policies:        []string{policy},
		NoDefaultPolicy: true,
		Type:            "service",
		DisplayName:     pod.Namespace + "-" + owner,
		Metadata: map[string]string{
			"pod_uid":             string(pod.UID),
			"pod_namespace":       pod.Namespace,
			"pod_service_account": pod.ServiceAccount,
		},
	}

	var response *api.Secret
	err := c.do(ctx, "creating a token with the policy "+policy, func(client *api.Client) (err error) {
		if c.options.tokenRole != "" {
			response, err = client.Auth().Token().CreateWithRoleWithContext(ctx, request, c.options.tokenRole)
			return err
		}
		request.Period = c.options.tokenPeriod.String()
		response, err = client.Auth().Token().CreateOrphanWithContext(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	if response == nil || response.Auth == nil {
		return nil, errors.New("creating a token: the response has no token")
	}

	// Any other token would end before the pod does: with the injector's token, or at its TTL.
	token := response.Auth
	if !token.Orphan || !token.Renewable {
		roleErr := fmt.Errorf("the token role %s needs orphan=true and renewable=true", c.options.tokenRole)
		return nil, errors.Join(roleErr, c.revokeToken(ctx, token.Accessor))
	}
	return token, nil
}

// readAndRecord saves the record, reads the secret, and then adds the secret's lease, if it has one, to the record.
func (c *Client) readAndRecord(ctx context.Context, record *LeaseRecord, token string) (*Credential, error) {
	client, err := c.withToken(token)
	if err != nil {
		return nil, err
	}
	if err := c.SaveRecord(ctx, record); err != nil {
		return nil, err
	}

	requestedAt := time.Now()
	response, err := client.Logical().ReadWithContext(ctx, record.Path)
	if err != nil {
		return nil, newRequestError("reading "+record.Path, err)
	}
	fields := secretFields(response)
	if len(fields) == 0 {
		return nil, fmt.Errorf("there is nothing at %s in Vault; a KV version 2 path has data/ after its mount", record.Path)
	}
	secret, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	if response.LeaseID == "" {
		return &Credential{Secret: secret}, nil
	}

	record.Lease = &Lease{ID: response.LeaseID, Seconds: response.LeaseDuration, Renewable: response.Renewable}
	if err := c.SaveRecord(ctx, record); err != nil {
		return nil, err
	}
	expires := requestedAt.Add(seconds(response.LeaseDuration))
	return &Credential{Secret: secret, LeaseID: response.LeaseID, Expires: expires}, nil
}

// secretFields returns the fields of a secret. KV version 2 nests them under "data", next to "metadata".
func secretFields(response *api.Secret) map[string]any {
	if response == nil {
		return nil
	}
	_, hasMetadata := response.Data["metadata"].(map[string]any)
	if isKVv2 := hasMetadata && len(response.Data) == 2; isKVv2 {
		fields, _ := response.Data["data"].(map[string]any)
		return fields
	}
	return response.Data
}
