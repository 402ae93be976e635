// Package keyring parses registry credentials, and matches them to repositories by kubelet's rules.
// The dispatcher reads them from pull secrets and passes the matching ones to a Job, where package pull tries them.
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
	// Scope is a host with an optional path prefix. Each DNS label of the host may be a glob.
	Scope         string `json:"scope,omitempty"`
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	IdentityToken string `json:"identitytoken,omitempty"`
	RegistryToken string `json:"registrytoken,omitempty"`
	// Namespaces lists the namespaces whose pull secrets hold the entry, separated by spaces. The dispatcher sets it.
	Namespaces string `json:"namespaces,omitempty"`
}

// Keyring lists credentials in the order in which to try them.
type Keyring []Credential

// errMalformed replaces the JSON parser's error, which could quote a password.
var errMalformed = errors.New(
	`it is not a Docker config: JSON with "auths", each with "auth" or "username" and "password"`)

// configEntry is one value under "auths" in a Docker config file.
type configEntry struct {
	Credential
	// Auth is username:password in base64. It takes precedence over the separate fields.
	Auth string `json:"auth"`
}

// Parse reads a config.json or, if legacy is true, a .dockercfg. More specific scopes come first in the result.
func Parse(data []byte, legacy bool) (Keyring, error) {
	var file struct {
		Auths map[string]configEntry `json:"auths"`
	}
	var target any = &file
	if legacy {
		target = &file.Auths
	}
	const byteOrderMark = "\ufeff"
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), target); err != nil {
		return nil, errMalformed
	}

	var ring Keyring
	for address, entry := range file.Auths {
		credential, err := entry.decode()
		if err != nil {
			return nil, err
		}
		if credential != (Credential{}) {
			credential.Scope = scopeOf(address)
			ring = append(ring, credential)
		}
	}

	slices.SortFunc(ring, func(a, b Credential) int {
		return cmp.Or(cmp.Compare(b.Scope, a.Scope), cmp.Compare(a.Username, b.Username))
	})
	return ring, nil
}

// decode returns the entry's credential without a scope, and without any namespaces that the file claims.
func (e configEntry) decode() (Credential, error) {
	credential := e.Credential
	credential.Scope, credential.Namespaces = "", ""

	if auth := strings.TrimRight(strings.TrimSpace(e.Auth), "="); auth != "" {
		decoded, err := base64.RawStdEncoding.DecodeString(auth)
		username, password, ok := strings.Cut(string(decoded), ":")
		if err != nil || !ok {
			return Credential{}, errMalformed
		}
		credential.Username = username
		credential.Password = password
	}

	// `echo user:password | base64` encodes a trailing newline, which is never part of a password.
	credential.Username = strings.TrimRight(credential.Username, "\r\n")
	credential.Password = strings.TrimRight(credential.Password, "\r\n")
	return credential, nil
}

// scopeOf normalises an address, and drops the API version that old clients put after the host.
func scopeOf(address string) string {
	_, prefix, _ := strings.Cut(registries.Normalize(address), "/")
	if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
		prefix = rest
	}
	return path.Join(registries.Host(address), prefix)
}

// FromSecret reads the data of a kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg Secret.
func FromSecret(data map[string][]byte) (Keyring, error) {
	if config, ok := data[".dockerconfigjson"]; ok {
		return Parse(config, false)
	}
	if config, ok := data[".dockercfg"]; ok {
		return Parse(config, true)
	}
	return nil, errors.New("it has no key .dockerconfigjson")
}

// DockerConfig returns a config.json that has the credential as its only entry, under host.
func (c Credential) DockerConfig(host string) []byte {
	c.Scope, c.Namespaces = "", ""
	data, _ := json.Marshal(map[string]map[string]Credential{"auths": {host: c}}) // Encoding strings cannot fail.
	return data
}

// For returns the credentials that match any of the repositories. Each repository includes its registry.
func (k Keyring) For(repositories ...string) (matches Keyring) {
	for _, credential := range k {
		if slices.ContainsFunc(repositories, credential.matches) && !slices.Contains(matches, credential) {
			matches = append(matches, credential)
		}
	}
	return matches
}

// matches applies kubelet's rules: the ports are equal, the hosts match label by label, and the scope's path
// is a prefix of the repository's path.
func (c Credential) matches(repository string) bool {
	_, scopePath, _ := strings.Cut(c.Scope, "/")
	_, repositoryPath, _ := strings.Cut(repository, "/")
	globs, scopePort := splitHost(registries.Host(c.Scope))
	labels, port := splitHost(registries.Host(repository))

	return port == scopePort &&
		strings.HasPrefix(repositoryPath, scopePath) &&
		slices.EqualFunc(globs, labels, matchLabel)
}

func matchLabel(glob, label string) bool {
	matched, _ := path.Match(glob, label) // A malformed glob matches nothing.
	return matched
}

func splitHost(address string) (labels []string, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.Split(host, "."), port
}

// Secrets lists the strings to redact from messages, including each credential's HTTP basic auth encoding.
func (k Keyring) Secrets() (secrets []string) {
	for _, credential := range k {
		basic := base64.StdEncoding.EncodeToString([]byte(credential.Username + ":" + credential.Password))
		secrets = append(secrets, basic, credential.Password, credential.IdentityToken, credential.RegistryToken)
	}
	return secrets
}
