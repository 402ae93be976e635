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

// exchange is one step of a stand-in for a cloud: a request to place that holds proof gets the answer.
type exchange struct{ place, proof, answer string }

func standIn(exchanges ...exchange) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, e := range exchanges {
			if strings.HasSuffix(r.Host+r.URL.Path, e.place) && strings.Contains(fmt.Sprint(r.Header, string(body)), e.proof) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, e.answer)
				return
			}
		}
		http.Error(w, "no proof for "+r.Host+r.URL.Path, http.StatusForbidden)
	})
}

// inPod sets the variables that a cloud's webhook would. It returns the path of the pod's token.
func inPod(t *testing.T, variables ...string) string {
	token := filepath.Join(t.TempDir(), "token")
	testenv.Check(t, os.WriteFile(token, []byte("pod-token"), 0o600))
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "GOOGLE_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range append(variables, "HOME="+t.TempDir(), "AWS_EC2_METADATA_DISABLED=true") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, strings.Replace(value, "TOKEN", token, 1))
	}
	return token
}

func expectLogin(t *testing.T, clouds http.Handler, want keyring.Credential) {
	t.Helper()
	identity := Identity{Client: &http.Client{Transport: testenv.AnyHost(t, clouds)}}
	if got, err := identity.Credential(t.Context(), want.Scope+"/team/app"); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestECRInEveryPartition(t *testing.T) {
	inPod(t, "AWS_ACCESS_KEY_ID=KEY", "AWS_SECRET_ACCESS_KEY=s")
	answer := `{"authorizationData":[{"authorizationToken":"` + base64.StdEncoding.EncodeToString([]byte("AWS:ecr-password")) + `"}]}`
	for registry, api := range map[string]string{
		"dkr.ecr.cn-north-1.amazonaws.com.cn":            "cn-north-1.amazonaws.com.cn/",
		"dkr-ecr.cn-north-1.on.amazonwebservices.com.cn": "cn-north-1.api.amazonwebservices.com.cn/",
		"dkr-ecr.eu-west-1.on.aws":                       "eu-west-1.api.aws/",
		"dkr.ecr.eusc-de-east-1.amazonaws.eu":            "eusc-de-east-1.amazonaws.eu/",
		"dkr.ecr.us-iso-east-1.c2s.ic.gov":               "us-iso-east-1.c2s.ic.gov/",
		"dkr.ecr.us-isob-east-1.sc2s.sgov.gov":           "us-isob-east-1.sc2s.sgov.gov/",
		"dkr.ecr.eu-isoe-west-1.cloud.adc-e.uk":          "eu-isoe-west-1.cloud.adc-e.uk/",
		"dkr.ecr.us-isof-south-1.csp.hci.ic.gov":         "us-isof-south-1.csp.hci.ic.gov/",
	} {
		host := "123456789012." + registry
		expectLogin(t, standIn(exchange{api, "Credential=KEY/", answer}), keyring.Credential{Scope: host, Username: "AWS", Password: "ecr-password"})
		if cloud := registries.CloudOf(host + ".example.test"); cloud != "" {
			t.Errorf("a domain that starts like %s is %s", host, cloud)
		}
	}
}

func TestECR(t *testing.T) {
	token := inPod(t, "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/scan", "AWS_WEB_IDENTITY_TOKEN_FILE=TOKEN")
	aws := standIn(
		exchange{"sts.eu-west-1.amazonaws.com/", "WebIdentityToken=pod-token", `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`},
		exchange{"api.ecr.eu-west-1.amazonaws.com/", "Credential=ROLEKEY/", `{"authorizationData":[{"authorizationToken":"` + base64.StdEncoding.EncodeToString([]byte("AWS:ecr-password")) + `"}]}`})
	const host = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	expectLogin(t, aws, keyring.Credential{Scope: host, Username: "AWS", Password: "ecr-password"})

	testenv.Check(t, os.WriteFile(token, []byte("expired"), 0o600))
	if _, err := (Identity{Client: &http.Client{Transport: testenv.AnyHost(t, aws)}}).Credential(t.Context(), host); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("got %v, want the refusal", err)
	}
}

func TestGCR(t *testing.T) {
	metadata := httptest.NewServer(standIn(exchange{"/service-accounts/default/token", "Metadata-Flavor:[Google]", `{"access_token":"gcr-password","expires_in":3600}`}))
	defer metadata.Close()
	inPod(t, "GCE_METADATA_HOST="+metadata.Listener.Addr().String())
	expectLogin(t, standIn(), keyring.Credential{Scope: "eu.gcr.io", Username: "oauth2accesstoken", Password: "gcr-password"})
}

func TestACR(t *testing.T) {
	inPod(t, "AZURE_CLIENT_ID=client", "AZURE_TENANT_ID=tenant", "AZURE_FEDERATED_TOKEN_FILE=TOKEN", "AZURE_AUTHORITY_HOST=https://login.test/")
	expectLogin(t, standIn(
		exchange{"login.test/tenant/v2.0/.well-known/openid-configuration", "", `{"issuer":"https://login.test/tenant/v2.0",
			"authorization_endpoint":"https://login.test/tenant/authorize","token_endpoint":"https://login.test/tenant/token"}`},
		exchange{"login.test/tenant/token", "client_assertion=pod-token", `{"access_token":"entra-token","expires_in":3600}`},
		exchange{"team.azurecr.io/oauth2/exchange", "access_token=entra-token", `{"refresh_token":"acr-password"}`},
	), keyring.Credential{Scope: "team.azurecr.io", Username: "00000000-0000-0000-0000-000000000000", Password: "acr-password"})
}
