package pull

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// privateRegistry serves team/app:1 under every host name, to the user "me" with one password.
type privateRegistry struct {
	transport http.RoundTripper

	mu sync.Mutex
	// passwords holds the distinct passwords that each host has received.
	passwords map[string][]string
}

func startPrivateRegistry(t *testing.T, password string) *privateRegistry {
	private := &privateRegistry{passwords: map[string][]string{}}
	reg := registry.Start(t, private.recordPassword, registry.RequireBasicAuth("/", "me", password))
	reg.Push(t, "team/app:1", registry.Image(t, "amd64", "a"))
	private.transport = testenv.AnyHost(t, reg.Handler)
	return private
}

func (p *privateRegistry) recordPassword(_ http.ResponseWriter, r *http.Request) (handled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, password, ok := r.BasicAuth(); ok && !slices.Contains(p.passwords[r.Host], password) {
		p.passwords[r.Host] = append(p.passwords[r.Host], password)
	}
	return false
}

func (p *privateRegistry) passwordsSentTo(host string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.passwords[host])
}

func credentialFor(scope, password string) keyring.Credential {
	return keyring.Credential{Scope: scope, Username: "me", Password: password}
}

func cloudToken(context.Context, string) (keyring.Credential, error) {
	return credentialFor("", "token"), nil
}

func TestEveryFormOfADockerConfigKeyMatchesOnlyItsHost(t *testing.T) {
	private := startPrivateRegistry(t, "a,b:c")
	const entry = `{"auth":"bWU6YSxiOmMK"}` // The encoded text ends in a newline, as it does after echo.
	otherHosts := []string{"a.eu.reg.test", "eu.reg.test:5000", "reg.test:5001", "reg.test.other.test", "docker.io.test"}
	formats := map[string]string{".dockerconfigjson": `{"auths":{%q:%s}}`, ".dockercfg": `{%q:%s}`}

	tests := []struct {
		key  string
		host string
	}{
		{key: "*.reg.test", host: "eu.reg.test"},
		{key: "docker.io", host: "docker.io"},
		{key: "https://index.docker.io/v1/", host: "docker.io"},
		{key: "https://reg.test:5000", host: "reg.test:5000"},
		{key: "Reg.test/team/", host: "reg.test"},
	}
	for _, tt := range tests {
		for file, format := range formats {
			data := map[string][]byte{file: fmt.Appendf(nil, format+"\n", tt.key, entry)}
			client := Client{Credentials: testenv.Must(keyring.FromSecret(data))(t), Transport: private.transport}

			if _, err := pullImage(t, byTag(tt.host+"/team/app:1"), client); err != nil {
				t.Errorf("%s in %s: %v", tt.key, file, err)
			}
			for _, other := range otherHosts {
				expectFailure(t, byTag(other+"/team/app:1"), client, stocktake.ReasonUnauthorized, "401")
			}
		}
	}
	for _, other := range otherHosts {
		if sent := private.passwordsSentTo(other); len(sent) > 0 {
			t.Errorf("%s was sent the passwords %q", other, sent)
		}
	}
}

func TestEveryMatchingCredentialIsTriedAndNoPasswordIsShown(t *testing.T) {
	client := Client{
		Transport:   startPrivateRegistry(t, "current").transport,
		Credentials: keyring.Keyring{credentialFor("reg.test/team", "stale-password")},
	}
	expectFailure(t, byTag("reg.test/team/app:1"), client, stocktake.ReasonUnauthorized, "wrong password [hidden]")

	client.Credentials = append(client.Credentials, credentialFor("reg.test", "current"))
	testenv.Must(pullImage(t, byTag("reg.test/team/app:1"), client))(t)
}

func TestAnUnexpectedStatusForOneCredentialDoesNotStopTheNext(t *testing.T) {
	rejectExpired := func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password == "expired" && registry.RespondWith("/", http.StatusBadRequest)(w, r)
	}
	reg := registry.Start(t, rejectExpired, registry.RequireBasicAuth("/", "me", "current"))
	reg.Push(t, "team/app:1", registry.Image(t, "amd64", "a"))

	credentials := keyring.Keyring{credentialFor(reg.Host+"/team", "expired"), credentialFor(reg.Host, "current")}
	testenv.Must(pullImage(t, byTag(reg.Host+"/team/app:1"), Client{Credentials: credentials}))(t)
}

func TestAnImageThatIsMissingFromAPrivateRegistryIsNotFound(t *testing.T) {
	client := Client{
		Transport:   startPrivateRegistry(t, "current").transport,
		Credentials: keyring.Keyring{credentialFor("reg.test", "current")},
	}
	expectFailure(t, byTag("reg.test/team/app:2"), client, stocktake.ReasonNotFound, "MANIFEST_UNKNOWN")
}

func TestACloudsTokenIsSentOnlyToItsRegistries(t *testing.T) {
	private := startPrivateRegistry(t, "token")
	hosts := map[registries.Cloud]string{
		registries.AWS:    "123456789012.dkr.ecr.eu-west-1.amazonaws.com",
		registries.Google: "europe-docker.pkg.dev",
		registries.Azure:  "team.azurecr.io",
	}
	for cloud, host := range hosts {
		client := Client{
			Transport:       private.transport,
			Credentials:     keyring.Keyring{credentialFor("reg.test", "unrelated")},
			Clouds:          []registries.Cloud{cloud},
			CloudCredential: cloudToken,
		}
		testenv.Must(pullImage(t, byTag(host+"/team/app:1"), client))(t)
		if sent := private.passwordsSentTo(host); !slices.Equal(sent, []string{"token"}) {
			t.Errorf("%s was sent %q, want only the token", host, sent)
		}

		others := []string{host + ".test", host + ":5000", "notgcr.io", "123456789012.dkr.ecr.s3.eu-west-1.amazonaws.com"}
		for _, other := range hosts {
			if other != host {
				others = append(others, other)
			}
		}
		for _, other := range others {
			expectFailure(t, byTag(other+"/team/app:1"), client, stocktake.ReasonUnauthorized, "401")
		}
	}
}

func TestAJobsClientUsesTheMirrorsAndCloudsOfItsTask(t *testing.T) {
	client := testenv.Must(ForTask(&task.Task{
		Registries: registries.Config{Mirrors: map[string][]string{"reg.test": {"team.azurecr.io"}}},
		Clouds:     []registries.Cloud{registries.Azure},
	}))(t)
	client.Transport = startPrivateRegistry(t, "token").transport
	client.CloudCredential = cloudToken
	testenv.Must(pullImage(t, byTag("reg.test/team/app:1"), client))(t)
}

func TestAPullReportsWhoseCredentialWorkedAndWhetherItWasNeeded(t *testing.T) {
	reg := registry.Start(t, registry.RequireBasicAuth("/", "me", "current"))
	open := registry.Start(t)
	for host, wantPublic := range map[*registry.Registry]bool{reg: false, open: true} {
		host.Push(t, "team/app:1", registry.Image(t, "amd64", "a"))
		wrong, right := credentialFor(reg.Host, "wrong"), credentialFor(host.Host, "current")
		wrong.Namespaces, right.Namespaces = "other", "owner"

		client := Client{Credentials: keyring.Keyring{wrong, right}}
		got := testenv.Must(pullImage(t, byTag(host.Host+"/team/app:1"), client))(t).Resolved
		if got.Public != wantPublic || got.PulledWith != "owner" {
			t.Errorf("got %+v, want it pulled with the secret of owner, and Public %t", got, wantPublic)
		}
	}
}
