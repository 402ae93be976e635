// Package cloudauth trades the identity that a cloud gives a pod for a login to that cloud's registries.
// Each SDK finds the identity as the cloud's documentation says.
package cloudauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/containers/azcontainerregistry"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// Identity is the pod's.
type Identity struct {
	// Client replaces the SDKs' own.
	Client *http.Client
}

// Credential returns a login that applies only to the repository's registry.
func (i Identity) Credential(ctx context.Context, repository string) (login keyring.Credential, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	login.Scope = registries.Host(repository)
	switch registries.CloudOf(login.Scope) {
	case registries.AWS:
		login.Username, login.Password, err = i.aws(ctx, login.Scope)
	case registries.Google:
		login.Username = "oauth2accesstoken"
		login.Password, err = i.google(ctx)
	case registries.Azure:
		login.Username = "00000000-0000-0000-0000-000000000000"
		login.Password, err = i.azure(ctx, login.Scope)
	default:
		err = errors.New("it is not a cloud's registry")
	}
	if err != nil {
		return keyring.Credential{}, fmt.Errorf("workload identity gave no login: %w", err)
	}
	return login, nil
}

func (i Identity) aws(ctx context.Context, host string) (user, password string, err error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(registries.RegionOf(host))}
	if strings.Contains(host, "ecr-fips.") {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if strings.Contains(host, ".dkr-ecr") { // a dual-stack name, for pods that may have only IPv6
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	if i.Client != nil {
		options = append(options, config.WithHTTPClient(i.Client))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return "", "", err
	}
	answer, err := ecr.NewFromConfig(settings).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return "", "", err
	} else if len(answer.AuthorizationData) == 0 {
		return "", "", errors.New("ECR sent no token")
	}
	pair, err := base64.StdEncoding.DecodeString(aws.ToString(answer.AuthorizationData[0].AuthorizationToken))
	user, password, _ = strings.Cut(string(pair), ":")
	return user, password, err
}

func (i Identity) google(ctx context.Context) (string, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, cmp.Or(i.Client, http.DefaultClient))
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return "", err
	}
	token, err := source.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func (i Identity) azure(ctx context.Context, host string) (string, error) {
	options := azcore.ClientOptions{Transport: cmp.Or(i.Client, http.DefaultClient)}
	// The authority is the one that the cluster's webhook names, so it needs no discovery.
	credential, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	if err != nil {
		return "", err
	}
	// This audience is good for registries and nothing else.
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://containerregistry.azure.net/.default"}})
	if err != nil {
		return "", err
	}
	registry, err := azcontainerregistry.NewAuthenticationClient("https://"+host, &azcontainerregistry.AuthenticationClientOptions{ClientOptions: options})
	if err != nil {
		return "", err
	}
	answer, err := registry.ExchangeAADAccessTokenForACRRefreshToken(ctx, azcontainerregistry.PostContentSchemaGrantTypeAccessToken, host,
		&azcontainerregistry.AuthenticationClientExchangeAADAccessTokenForACRRefreshTokenOptions{AccessToken: &token.Token})
	if err != nil {
		return "", err
	} else if answer.RefreshToken == nil {
		return "", errors.New("ACR sent no token")
	}
	return *answer.RefreshToken, nil
}
