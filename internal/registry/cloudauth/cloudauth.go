// Package cloudauth exchanges a pod's workload identity for credentials to the registries of AWS, Google Cloud
// or Azure. Each cloud's SDK finds the identity in its standard way. Package pull uses the credentials to pull
// images, and package storefactory uses them for an OCI output.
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

// The fixed user names that go with an access token.
const (
	googleUsername = "oauth2accesstoken"
	azureUsername  = "00000000-0000-0000-0000-000000000000"
)

// Identity is the workload identity of the current pod.
type Identity struct {
	// Client, if set, replaces the SDKs' default HTTP clients.
	Client *http.Client
}

// Credential returns a credential whose scope is the repository's registry.
func (i Identity) Credential(ctx context.Context, repository string) (keyring.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	host := registries.Host(repository)
	credential := keyring.Credential{Scope: host}
	var err error
	switch registries.CloudOf(host) {
	case registries.AWS:
		credential.Username, credential.Password, err = i.awsToken(ctx, host)
	case registries.Google:
		credential.Username = googleUsername
		credential.Password, err = i.googleToken(ctx)
	case registries.Azure:
		credential.Username = azureUsername
		credential.Password, err = i.azureToken(ctx, host)
	default:
		err = errors.New("the registry does not belong to a supported cloud")
	}
	if err != nil {
		return keyring.Credential{}, fmt.Errorf("workload identity gave no credentials: %w", err)
	}
	return credential, nil
}

func (i Identity) awsToken(ctx context.Context, host string) (user, password string, err error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(registries.RegionOf(host))}
	if strings.Contains(host, "ecr-fips.") {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if strings.Contains(host, ".dkr-ecr") { // The host is dual-stack, so the pod may have only IPv6.
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	if i.Client != nil {
		options = append(options, config.WithHTTPClient(i.Client))
	}
	awsConfig, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return "", "", err
	}

	response, err := ecr.NewFromConfig(awsConfig).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return "", "", err
	}
	if len(response.AuthorizationData) == 0 {
		return "", "", errors.New("ECR sent no token")
	}

	decoded, err := base64.StdEncoding.DecodeString(aws.ToString(response.AuthorizationData[0].AuthorizationToken))
	user, password, _ = strings.Cut(string(decoded), ":")
	return user, password, err
}

func (i Identity) googleToken(ctx context.Context) (string, error) {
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

// azureToken gets an Entra ID access token, and exchanges it for an ACR refresh token.
func (i Identity) azureToken(ctx context.Context, host string) (string, error) {
	options := azcore.ClientOptions{Transport: cmp.Or(i.Client, http.DefaultClient)}
	identity, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
		ClientOptions: options,
		// The cluster's workload identity webhook supplies the authority, so there is nothing to discover.
		DisableInstanceDiscovery: true,
	})
	if err != nil {
		return "", err
	}
	// A token with this scope is valid only for container registries.
	scopes := []string{"https://containerregistry.azure.net/.default"}
	token, err := identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: scopes})
	if err != nil {
		return "", err
	}

	registry, err := azcontainerregistry.NewAuthenticationClient("https://"+host,
		&azcontainerregistry.AuthenticationClientOptions{ClientOptions: options})
	if err != nil {
		return "", err
	}
	response, err := registry.ExchangeAADAccessTokenForACRRefreshToken(ctx,
		azcontainerregistry.PostContentSchemaGrantTypeAccessToken,
		host,
		&azcontainerregistry.AuthenticationClientExchangeAADAccessTokenForACRRefreshTokenOptions{
			AccessToken: &token.Token,
		})
	if err != nil {
		return "", err
	}
	if response.RefreshToken == nil {
		return "", errors.New("ACR sent no token")
	}
	return *response.RefreshToken, nil
}
