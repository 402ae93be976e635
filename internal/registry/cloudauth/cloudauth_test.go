package cloudauth

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// endpoint is one API of a mock cloud.
type endpoint struct {
	// urlSuffix is matched against the request's host and path.
	urlSuffix string
	// requires must appear in the request's body, or in one of its headers written as "Name: value".
	requires string
	response string
}

// mockCloud answers the requests that match one of the endpoints, and denies all others.
func mockCloud(endpoints ...endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request strings.Builder
		_ = r.Header.Write(&request)
		_, _ = io.Copy(&request, r.Body)

		for _, e := range endpoints {
			if strings.HasSuffix(r.Host+r.URL.Path, e.urlSuffix) && strings.Contains(request.String(), e.requires) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, e.response)
				return
			}
		}
		http.Error(w, "no endpoint accepts the request for "+r.Host+r.URL.Path, http.StatusForbidden)
	})
}

// setPodEnv replaces any cloud settings in the environment with the variables that a cloud's webhook would set.
func setPodEnv(t *testing.T, variables map[string]string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "AWS" || prefix == "AZURE" || prefix == "GOOGLE" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

// writePodToken returns the path of a projected ServiceAccount token.
func writePodToken(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "token")
	testenv.Check(t, os.WriteFile(path, []byte("pod-token"), 0o600))
	return path
}

func identityIn(t *testing.T, cloud http.Handler) Identity {
	return Identity{Client: &http.Client{Transport: testenv.AnyHost(t, cloud)}}
}

func expectCredential(t *testing.T, cloud http.Handler, want keyring.Credential) {
	t.Helper()
	if got, err := identityIn(t, cloud).Credential(t.Context(), want.Scope+"/team/app"); got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

var ecrResponse = fmt.Sprintf(`{"authorizationData":[{"authorizationToken":%q}]}`,
	base64.StdEncoding.EncodeToString([]byte("AWS:ecr-password")))

func TestECRWorksInEveryPartition(t *testing.T) {
	setPodEnv(t, map[string]string{"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": "s"})
	tests := []struct {
		registry string
		api      string
	}{
		{registry: "dkr.ecr.cn-north-1.amazonaws.com.cn", api: "cn-north-1.amazonaws.com.cn/"},
		{registry: "dkr-ecr.cn-north-1.on.amazonwebservices.com.cn", api: "cn-north-1.api.amazonwebservices.com.cn/"},
		{registry: "dkr-ecr.eu-west-1.on.aws", api: "eu-west-1.api.aws/"},
		{registry: "dkr.ecr.eusc-de-east-1.amazonaws.eu", api: "eusc-de-east-1.amazonaws.eu/"},
		{registry: "dkr.ecr.us-iso-east-1.c2s.ic.gov", api: "us-iso-east-1.c2s.ic.gov/"},
		{registry: "dkr.ecr.us-isob-east-1.sc2s.sgov.gov", api: "us-isob-east-1.sc2s.sgov.gov/"},
		{registry: "dkr.ecr.eu-isoe-west-1.cloud.adc-e.uk", api: "eu-isoe-west-1.cloud.adc-e.uk/"},
		{registry: "dkr.ecr.us-isof-south-1.csp.hci.ic.gov", api: "us-isof-south-1.csp.hci.ic.gov/"},
	}
	for _, tt := range tests {
		host := "123456789012." + tt.registry
		aws := mockCloud(endpoint{urlSuffix: tt.api, requires: "Credential=KEY/", response: ecrResponse})
		expectCredential(t, aws, keyring.Credential{Scope: host, Username: "AWS", Password: "ecr-password"})

		if cloud := registries.CloudOf(host + ".example.test"); cloud != "" {
			t.Errorf("a domain that only starts with %s is taken for %s", host, cloud)
		}
	}
}

func TestECRAcceptsOnlyAValidWebIdentityToken(t *testing.T) {
	const host = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	token := writePodToken(t)
	setPodEnv(t, map[string]string{
		"AWS_ROLE_ARN":                "arn:aws:iam::123456789012:role/scan",
		"AWS_WEB_IDENTITY_TOKEN_FILE": token,
	})
	aws := mockCloud(endpoint{
		urlSuffix: "sts.eu-west-1.amazonaws.com/",
		requires:  "WebIdentityToken=pod-token",
		response: `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>ROLEKEY</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken>
			<Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
	}, endpoint{
		urlSuffix: "api.ecr.eu-west-1.amazonaws.com/",
		requires:  "Credential=ROLEKEY/",
		response:  ecrResponse,
	})
	expectCredential(t, aws, keyring.Credential{Scope: host, Username: "AWS", Password: "ecr-password"})

	testenv.Check(t, os.WriteFile(token, []byte("expired"), 0o600))
	if _, err := identityIn(t, aws).Credential(t.Context(), host); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("with an expired token: got %v, want a 403", err)
	}
}

func TestGCRUsesTheMetadataServersToken(t *testing.T) {
	metadata := httptest.NewServer(mockCloud(endpoint{
		urlSuffix: "/service-accounts/default/token",
		requires:  "Metadata-Flavor: Google",
		response:  `{"access_token":"gcr-password","expires_in":3600}`,
	}))
	defer metadata.Close()
	setPodEnv(t, map[string]string{"GCE_METADATA_HOST": metadata.Listener.Addr().String()})

	want := keyring.Credential{Scope: "eu.gcr.io", Username: "oauth2accesstoken", Password: "gcr-password"}
	expectCredential(t, mockCloud(), want)
}

func TestACRExchangesThePodsTokenThroughEntraID(t *testing.T) {
	setPodEnv(t, map[string]string{
		"AZURE_CLIENT_ID":            "client",
		"AZURE_TENANT_ID":            "tenant",
		"AZURE_FEDERATED_TOKEN_FILE": writePodToken(t),
		"AZURE_AUTHORITY_HOST":       "https://login.test/",
	})
	azure := mockCloud(endpoint{
		urlSuffix: "login.test/tenant/v2.0/.well-known/openid-configuration",
		response: `{
			"issuer": "https://login.test/tenant/v2.0",
			"authorization_endpoint": "https://login.test/tenant/authorize",
			"token_endpoint": "https://login.test/tenant/token"
		}`,
	}, endpoint{
		urlSuffix: "login.test/tenant/token",
		requires:  "client_assertion=pod-token",
		response:  `{"access_token":"entra-token","expires_in":3600}`,
	}, endpoint{
		urlSuffix: "team.azurecr.io/oauth2/exchange",
		requires:  "access_token=entra-token",
		response:  `{"refresh_token":"acr-password"}`,
	})
	expectCredential(t, azure, keyring.Credential{
		Scope:    "team.azurecr.io",
		Username: "00000000-0000-0000-0000-000000000000",
		Password: "acr-password",
	})
}
