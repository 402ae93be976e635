package storefactory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// Credentials is a source of an output's credentials. It has a method for each kind of credentials, and New
// calls only the method that the destination's type needs.
type Credentials interface {
	// S3Value returns the value for one of output.S3Keys, or "" if there is none.
	S3Value(key string) string
	// Keyring returns the credentials for an OCI destination.
	Keyring(destination output.Destination) (keyring.Keyring, error)
}

// SecretData reads credentials from the data of a Kubernetes Secret.
type SecretData map[string][]byte

// S3Value implements Credentials.
func (s SecretData) S3Value(key string) string { return string(s[key]) }

// Keyring implements Credentials.
func (s SecretData) Keyring(output.Destination) (keyring.Keyring, error) {
	return keyring.FromSecret(s)
}

// JobEnvironment reads credentials where the dispatcher puts them in a Job's upload container:
// S3 keys in environment variables, and registry credentials in a mounted Docker config.
type JobEnvironment struct{}

// S3Value implements Credentials.
func (JobEnvironment) S3Value(key string) string { return os.Getenv(key) }

// Keyring implements Credentials.
func (JobEnvironment) Keyring(destination output.Destination) (keyring.Keyring, error) {
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), task.DockerConfigDir)
	data, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", destination.Secret, err)
	}
	entries, err := keyring.Parse(data, false)
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", destination.Secret, err)
	}
	return entries, nil
}

// VaultSecret reads credentials from a Vault secret.
type VaultSecret struct {
	// Path names the secret in error messages.
	Path string
	// Fields are the secret's data. A field that is not a string counts as empty.
	Fields map[string]json.RawMessage
}

// awsEngineFields maps the keys of an S3 Secret to the field names of Vault's AWS secrets engine.
var awsEngineFields = map[string][]string{
	"AWS_ACCESS_KEY_ID":     {"access_key"},
	"AWS_SECRET_ACCESS_KEY": {"secret_key"},
	"AWS_SESSION_TOKEN":     {"session_token", "security_token"},
}

// S3Value implements Credentials.
func (v VaultSecret) S3Value(key string) string {
	return v.firstValue(append([]string{key}, awsEngineFields[key]...)...)
}

// Keyring implements Credentials.
func (v VaultSecret) Keyring(destination output.Destination) (keyring.Keyring, error) {
	entry := keyring.Credential{
		Scope:    registries.Host(destination.Root),
		Username: v.firstValue("username"),
		Password: v.firstValue("password"),
	}
	if entry.Username == "" || entry.Password == "" {
		return nil, fmt.Errorf("output.vault.path is %s: it needs the fields username and password", v.Path)
	}
	return keyring.Keyring{entry}, nil
}

// firstValue returns the first of the fields that is not empty, without trailing newlines.
func (v VaultSecret) firstValue(fields ...string) string {
	for _, field := range fields {
		var value string
		if err := json.Unmarshal(v.Fields[field], &value); err == nil && value != "" {
			return strings.TrimRight(value, "\r\n")
		}
	}
	return ""
}
