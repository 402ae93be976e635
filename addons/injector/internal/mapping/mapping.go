// Package mapping defines the nri-mapping annotation. The webhook writes it to tell the node plugin which Vault
// secret and field each of a pod's placeholders stands for.
package mapping

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

const (
	// Annotation holds the encoded Mapping.
	Annotation = vaultref.Prefix + "nri-mapping"
	// RequestIDAnnotation replaces Annotation in legacy mode. It links a pod to the leases issued at its admission.
	RequestIDAnnotation = vaultref.Prefix + "uuid"
)

// PluginName is the name under which the node plugin registers with NRI, and by which a pod requires the plugin.
const PluginName = "vault-db-injector"

// Schema is the only version of the annotation that is written or read.
const Schema = 2

// MaxEntries limits the credentials of one pod, and so the load that one pod can put on Vault.
const MaxEntries = 16

// A placeholder stands for one of these fields of a secret.
const (
	FieldUsername = "username"
	FieldPassword = "password"
	// FieldAll stands for the entire secret, as a JSON object.
	FieldAll = "*"
)

// Mapping is the value of the annotation. It contains no credentials. It must not be trusted, because anyone who can
// create a pod can write it.
type Mapping struct {
	Schema int `json:"schema"`
	// Entry is the first credential, and More holds the others.
	Entry
	More           []Entry `json:"more,omitempty"`
	RequestID      string  `json:"request_id"`
	Namespace      string  `json:"pod_namespace"`
	ServiceAccount string  `json:"pod_service_account"`
}

// Entry describes one credential.
type Entry struct {
	Source
	// Placeholders maps each placeholder to the field of the secret that replaces it.
	Placeholders map[string]string `json:"placeholders"`
}

// Source locates a credential in Vault.
type Source struct {
	// Mount is the mount path of the secrets engine.
	Mount string `json:"db_path"`
	Role  string `json:"db_role"`
	// Path, if set, is read instead of <Mount>/creds/<Role>.
	Path string `json:"path,omitempty"`
}

// ReadPath returns the Vault path from which the credential is read.
func (s Source) ReadPath() string {
	if s.Path != "" {
		return s.Path
	}
	return path.Join(s.Mount, "creds", s.Role)
}

// AddPlaceholder adds a new placeholder for a field to e.Placeholders, which must not be nil, and returns it.
func (e Entry) AddPlaceholder(field string) string {
	placeholder := newPlaceholder()
	e.Placeholders[placeholder] = field
	return placeholder
}

// newPlaceholder returns a placeholder that cannot be guessed.
func newPlaceholder() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // rand.Read never returns an error.
	return "__VDBI_PH_" + hex.EncodeToString(random[:]) + "___"
}

// Entries returns all of the mapping's credentials.
func (m *Mapping) Entries() []Entry { return append([]Entry{m.Entry}, m.More...) }

// Encode returns the value of the annotation.
func (m *Mapping) Encode() string {
	data, _ := json.Marshal(m) // Strings and integers always encode.
	return string(data)
}

// Parse decodes and validates the value of the annotation. Its errors never quote that value, because schema 1
// contains a Vault token.
func Parse(text string) (*Mapping, error) {
	var header struct {
		Schema int `json:"schema"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return nil, errors.New("it is not a JSON object with a schema")
	}
	if header.Schema != Schema {
		return nil, fmt.Errorf(
			"unsupported nri-mapping schema version %d: this plugin reads only %d, so create the pod again",
			header.Schema, Schema)
	}

	var m Mapping
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return nil, errors.New("a field has the wrong type")
	}
	if err := m.validate(); err != nil {
		return nil, err
	}
	return &m, nil
}

func (m *Mapping) validate() error {
	if m.Namespace == "" || m.ServiceAccount == "" {
		return errors.New("it lacks pod_namespace or pod_service_account")
	}

	entries := m.Entries()
	if len(entries) > MaxEntries {
		return fmt.Errorf("it asks for more than %d credentials", MaxEntries)
	}
	for _, entry := range entries {
		if err := validateEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

func validateEntry(e Entry) error {
	if role, err := vaultref.Role(e.Role); err != nil || role != e.Role {
		return errors.New("db_role is not a valid name for a Vault role")
	}
	if _, err := vaultref.Path(cmp.Or(e.Path, e.Mount)); err != nil {
		return errors.New("db_path or path is not a path in Vault")
	}

	if len(e.Placeholders) == 0 {
		return errors.New("it has no placeholders")
	}
	for placeholder, field := range e.Placeholders {
		if placeholder == "" || vaultref.Placeholder.FindString(placeholder) != placeholder {
			return errors.New("a placeholder does not have the form __VDBI_PH_<64 hex digits>___")
		}
		if field != FieldUsername && field != FieldPassword && field != FieldAll {
			return errors.New("a placeholder's field is not username, password or *")
		}
	}
	return nil
}
