// Package keyring reads registry logins, and matches them to repositories by kubelet's rules.
package keyring

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// Credential is one entry of a Docker config file.
type Credential struct {
	// Scope is a host, whose labels may be patterns, and perhaps a path.
	Scope         string `json:"scope,omitempty"`
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	IdentityToken string `json:"identitytoken,omitempty"`
	RegistryToken string `json:"registrytoken,omitempty"`
}

// Keyring lists logins in the order to try them.
type Keyring []Credential

// errMalformed says nothing of the content, as a JSON error would.
var errMalformed = errors.New(`it is not a Docker config: JSON with "auths", each with "auth" or "username" and "password"`)

// Parse reads a config.json, or with legacy a .dockercfg. More specific scopes come first.
func Parse(data []byte, legacy bool) (Keyring, error) {
	type entry struct {
		Credential
		Auth string `json:"auth"`
	}
	var file struct {
		Auths map[string]entry `json:"auths"`
	}
	var target any = &file
	if legacy {
		target = &file.Auths
	}
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), target) != nil {
		return nil, errMalformed
	}
	var ring Keyring
	for address, e := range file.Auths {
		if auth := strings.TrimRight(strings.TrimSpace(e.Auth), "="); auth != "" {
			pair, err := base64.RawStdEncoding.DecodeString(auth)
			var ok bool
			if e.Username, e.Password, ok = strings.Cut(string(pair), ":"); err != nil || !ok {
				return nil, errMalformed
			}
		}
		// `echo user:password | base64` leaves a newline, which no password ends in.
		e.Scope, e.Username, e.Password = scope(address), strings.TrimRight(e.Username, "\r\n"), strings.TrimRight(e.Password, "\r\n")
		if e.Credential != (Credential{Scope: e.Scope}) {
			ring = append(ring, e.Credential)
		}
	}
	slices.SortFunc(ring, func(a, b Credential) int {
		return cmp.Or(cmp.Compare(b.Scope, a.Scope), cmp.Compare(a.Username, b.Username))
	})
	return ring, nil
}

// scope drops the API version that old clients put after a host.
func scope(address string) string {
	_, rest, _ := strings.Cut(registries.Normalize(address), "/")
	if version, below, _ := strings.Cut(rest, "/"); version == "v1" || version == "v2" {
		rest = below
	}
	return path.Join(registries.Host(address), rest)
}

// FromSecret reads the data of a Secret of either type.
func FromSecret(data map[string][]byte) (Keyring, error) {
	if config, ok := data[".dockerconfigjson"]; ok {
		return Parse(config, false)
	} else if config, ok := data[".dockercfg"]; ok {
		return Parse(config, true)
	}
	return nil, errors.New("it has no key .dockerconfigjson")
}

// DockerConfig returns a config.json with the login, for any client to use at host.
func (l Credential) DockerConfig(host string) []byte {
	l.Scope = ""
	data, _ := json.Marshal(map[string]map[string]Credential{"auths": {host: l}}) // strings always encode
	return data
}

// For returns the logins that apply to any of the repositories, which include their registries.
func (k Keyring) For(repositories ...string) (matches Keyring) {
	for _, login := range k {
		applies := slices.ContainsFunc(repositories, func(repository string) bool { return covers(login.Scope, repository) })
		if applies && !slices.Contains(matches, login) {
			matches = append(matches, login)
		}
	}
	return matches
}

// covers wants the same port, as many labels with each one matching, and the scope's path as a prefix.
func covers(scope, repository string) bool {
	_, prefix, _ := strings.Cut(scope, "/")
	_, name, _ := strings.Cut(repository, "/")
	patterns, scopePort := split(registries.Host(scope))
	labels, port := split(registries.Host(repository))
	return port == scopePort && strings.HasPrefix(name, prefix) && slices.EqualFunc(patterns, labels, func(pattern, label string) bool {
		matched, _ := path.Match(pattern, label) // a malformed pattern matches nothing
		return matched
	})
}

func split(address string) (labels []string, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.Split(host, "."), port
}

// Secrets lists the texts that must not be shown.
func (k Keyring) Secrets() (secrets []string) {
	for _, login := range k {
		basic := base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
		secrets = append(secrets, basic, login.Password, login.IdentityToken, login.RegistryToken)
	}
	return secrets
}
