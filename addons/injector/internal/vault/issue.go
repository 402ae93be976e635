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

// IssueTimeout bounds Issue. A record that is still unfinished well after it never will be.
const IssueTimeout = 30 * time.Second

// Credential is a secret as a pod gets it.
type Credential struct {
	// Secret is a JSON object.
	Secret json.RawMessage `json:"secret"`
	// LeaseID is empty for a secret that does not expire. Expires does not count renewals.
	LeaseID string    `json:"leaseID,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Issue reads a credential for a pod that has been authorized, with a token that has only the role's policy.
//
// The token is recorded before it is used, and a lease ends with its token. So there is no moment at
// which a failure, or the end of this process, could leave a lease that the keeper cannot revoke.
func (c *Client) Issue(ctx context.Context, owner string, pod Pod, source mapping.Source) (*Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, IssueTimeout)
	defer cancel()
	token, err := c.newToken(ctx, owner, pod, source.Role)
	if err != nil {
		return nil, err
	}
	record := &Record{Key: Key{Owner: owner, Name: rand.Text()}, Pod: pod, Path: source.ReadPath(), Accessor: token.Accessor}
	credential, err := c.read(ctx, record, token.ClientToken)
	if err != nil || record.Lease == nil {
		// If this fails too, the token has no lease and expires, or the keeper finds its record.
		_ = c.Revoke(ctx, record)
	}
	return credential, err
}

func (c *Client) newToken(ctx context.Context, owner string, pod Pod, role string) (*api.SecretAuth, error) {
	var answer *api.Secret
	request := &api.TokenCreateRequest{
		Policies: []string{role}, NoDefaultPolicy: true, Type: "service", DisplayName: pod.Namespace + "-" + owner,
		Metadata: map[string]string{"pod_uid": string(pod.UID), "pod_namespace": pod.Namespace, "pod_service_account": pod.ServiceAccount},
	}
	err := c.do(ctx, "creating a token with the policy "+role, func(client *api.Client) (err error) {
		if c.options.tokenRole != "" {
			answer, err = client.Auth().Token().CreateWithRoleWithContext(ctx, request, c.options.tokenRole)
		} else {
			request.Period = c.options.tokenPeriod.String()
			answer, err = client.Auth().Token().CreateOrphanWithContext(ctx, request)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case answer == nil || answer.Auth == nil:
		return nil, errors.New("creating a token: the reply has none")
	case !answer.Auth.Orphan || !answer.Auth.Renewable: // the credential would end with the injector's login
		return nil, errors.Join(fmt.Errorf("the token role %s needs orphan=true and renewable=true", c.options.tokenRole), c.revokeToken(ctx, answer.Auth.Accessor))
	}
	return answer.Auth, nil
}

func (c *Client) read(ctx context.Context, record *Record, token string) (*Credential, error) {
	client, err := c.withToken(token)
	if err == nil {
		err = c.Save(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	answer, err := client.Logical().ReadWithContext(ctx, record.Path)
	if err != nil {
		return nil, explain("reading "+record.Path, err)
	}
	fields := fieldsOf(answer)
	if len(fields) == 0 {
		return nil, fmt.Errorf("there is nothing at %s in Vault; a KV version 2 has data/ after its mount", record.Path)
	}
	credential := &Credential{LeaseID: answer.LeaseID}
	if credential.Secret, err = json.Marshal(fields); err == nil && answer.LeaseID != "" {
		credential.Expires = asked.Add(seconds(answer.LeaseDuration))
		record.Lease = &Lease{ID: answer.LeaseID, Seconds: answer.LeaseDuration, Renewable: answer.Renewable}
		err = c.Save(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	return credential, nil
}

// fieldsOf takes a KV version 2's secret from beside its metadata.
func fieldsOf(answer *api.Secret) map[string]any {
	if answer == nil {
		return nil
	} else if _, versioned := answer.Data["metadata"].(map[string]any); versioned && len(answer.Data) == 2 {
		fields, _ := answer.Data["data"].(map[string]any)
		return fields
	}
	return answer.Data
}
