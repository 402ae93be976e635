package pull

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// private serves team/app:1 under every host, behind one password. seen lists the passwords that a host was sent.
func private(t *testing.T, password string) (transport http.RoundTripper, seen func(host string) string) {
	var sent sync.Map
	reg := registry.Start(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if _, password, ok := r.BasicAuth(); ok {
			sent.Store([2]string{r.Host, password}, nil)
		}
		return false
	}, registry.RequireBasicAuth("/", "me", password))
	reg.Push(t, "team/app:1", registry.Image(t, "amd64", "a"))
	return testenv.AnyHost(t, reg.Handler), func(host string) (passwords string) {
		for key := range sent.Range {
			if pair := key.([2]string); pair[0] == host {
				passwords += pair[1]
			}
		}
		return passwords
	}
}

func TestEverySpellingOfAKeyLogsInAndNoOtherHostSeesIt(t *testing.T) {
	transport, seen := private(t, "a,b:c")
	const entry = `{"auth":"bWU6YSxiOmMK"}` // with the newline of echo
	for key, host := range map[string]string{
		"*.reg.test": "eu.reg.test", "docker.io": "docker.io", "https://index.docker.io/v1/": "docker.io",
		"https://reg.test:5000": "reg.test:5000", "Reg.test/team/": "reg.test",
	} {
		for file, text := range map[string]string{".dockerconfigjson": `{"auths":{%q:%s}}`, ".dockercfg": `{%q:%s}`} {
			logins := testenv.Must(keyring.FromSecret(map[string][]byte{file: fmt.Appendf(nil, text+"\n", key, entry)}))(t)
			client := Client{Credentials: logins, Transport: transport}
			if _, err := get(t, byTag(host+"/team/app:1"), client); err != nil {
				t.Errorf("%s in %s: %v", key, file, err)
			}
			for _, other := range []string{"a.eu.reg.test", "eu.reg.test:5000", "reg.test:5001", "reg.test.other.test", "docker.io.test"} {
				if expectFailure(t, byTag(other+"/team/app:1"), client, stocktake.ReasonUnauthorized, "401"); seen(other) != "" {
					t.Errorf("%s was sent the login of %s", other, key)
				}
			}
		}
	}
}

func TestEveryMatchingLoginIsTriedAndNoneIsShown(t *testing.T) {
	transport, _ := private(t, "current")
	client := Client{Transport: transport, Credentials: keyring.Keyring{{Scope: "reg.test/team", Username: "me", Password: "stale-password"}}}
	expectFailure(t, byTag("reg.test/team/app:1"), client, stocktake.ReasonUnauthorized, "wrong password [hidden]")
	client.Credentials = append(client.Credentials, keyring.Credential{Scope: "reg.test", Username: "me", Password: "current"})
	testenv.Must(get(t, byTag("reg.test/team/app:1"), client))(t)
}

func TestAnImageThatHasLeftAPrivateRegistryIsNotFound(t *testing.T) {
	transport, _ := private(t, "current")
	client := Client{Transport: transport, Credentials: keyring.Keyring{{Scope: "reg.test", Username: "me", Password: "current"}}}
	expectFailure(t, byTag("reg.test/team/app:2"), client, stocktake.ReasonNotFound, "MANIFEST_UNKNOWN")
}

func TestAnIdentityIsShownOnlyToItsCloud(t *testing.T) {
	transport, seen := private(t, "token")
	hosts := map[registries.Cloud]string{registries.AWS: "123456789012.dkr.ecr.eu-west-1.amazonaws.com", registries.Google: "europe-docker.pkg.dev", registries.Azure: "team.azurecr.io"}
	for cloud, host := range hosts {
		client := Client{
			Transport: transport, Clouds: []registries.Cloud{cloud}, Credentials: keyring.Keyring{{Scope: "reg.test", Username: "me", Password: "unrelated"}},
			CloudCredential: func(context.Context, string) (keyring.Credential, error) {
				return keyring.Credential{Username: "me", Password: "token"}, nil
			},
		}
		if testenv.Must(get(t, byTag(host+"/team/app:1"), client))(t); seen(host) != "token" {
			t.Errorf("%s was sent %s", host, seen(host))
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

func TestAJobsClientHasItsTasksMirrorsAndClouds(t *testing.T) {
	const host = "team.azurecr.io"
	client := testenv.Must(ForTask(&task.Task{
		Registries: registries.Config{Mirrors: map[string][]string{"reg.test": {host}}}, Clouds: []registries.Cloud{registries.Azure},
	}))(t)
	client.Transport, _ = private(t, "token")
	client.CloudCredential = func(context.Context, string) (keyring.Credential, error) {
		return keyring.Credential{Username: "me", Password: "token"}, nil
	}
	testenv.Must(get(t, byTag("reg.test/team/app:1"), client))(t)
}

func TestPlainHTTPHasToBeListed(t *testing.T) {
	var requests atomic.Int32
	reg := registry.Start(t, func(http.ResponseWriter, *http.Request) bool { return requests.Add(1) < 0 })
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))
	client := Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", reg.Host) }}}
	// The library would fall back to plain HTTP for the first.
	for _, host := range []string{"10.1.2.3:5000", "reg.test"} {
		requests.Store(0)
		if expectFailure(t, byTag(host+"/app:1"), client, stocktake.ReasonRegistryUnavailable, "registries.plainHTTP"); requests.Load() > 0 {
			t.Errorf("%s was asked without TLS", host)
		}
		listed := client
		listed.Registries.PlainHTTP = []string{"http://" + host + "/"}
		testenv.Must(get(t, byTag(host+"/app:1"), listed))(t)
	}
}

func TestARefusedConnectionNamesNoSchemeThatWasNotUsed(t *testing.T) {
	closed := testenv.Must(testenv.FreeAddress())(t)
	client := Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", closed) }}}
	failure := expectFailure(t, byTag("10.1.2.3:5000/app:1"), client, stocktake.ReasonRegistryUnavailable, "cannot reach 10.1.2.3:5000 (dial tcp")
	if strings.Contains(failure.Message, "http:") || !strings.Contains(failure.Message, "connection refused") {
		t.Errorf("got %q", failure.Message)
	}
}

func TestARateLimitIsReportedAndNotAskedAgain(t *testing.T) {
	for header, want := range map[string]int64{"120": 120, "Fri, 02 Jan 2026 12:05:00 GMT": 300, "soon": 0} {
		var asked atomic.Int32
		reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("Date", "Fri, 02 Jan 2026 12:00:00 GMT")
			w.Header().Set("Retry-After", header)
			return strings.Contains(r.URL.Path, "/manifests/") && asked.Add(1) > 0 && registry.RespondWith("/", http.StatusTooManyRequests)(w, r)
		})
		wanted := byTag(reg.Host + "/app:1")
		wanted.Refs = append(wanted.Refs, reg.Host+"/other:1")
		failure := expectFailure(t, wanted, Client{Credentials: keyring.Keyring{{Scope: reg.Host, Username: "me"}}}, stocktake.ReasonRateLimited, "429")
		if failure.RetryAfter != want || failure.Registry != reg.Host || !failure.Permanent || asked.Load() != 1 {
			t.Errorf("%s: got %+v after %d requests", header, failure, asked.Load())
		}
	}
}

func TestAnOddAnswerToOneLoginDoesNotStopTheNext(t *testing.T) {
	reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password == "expired" && registry.RespondWith("/", http.StatusBadRequest)(w, r)
	}, registry.RequireBasicAuth("/", "me", "current"))
	reg.Push(t, "team/app:1", registry.Image(t, "amd64", "a"))
	logins := keyring.Keyring{{Scope: reg.Host + "/team", Username: "me", Password: "expired"}, {Scope: reg.Host, Username: "me", Password: "current"}}
	testenv.Must(get(t, byTag(reg.Host+"/team/app:1"), Client{Credentials: logins}))(t)
}
