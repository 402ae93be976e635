// Package mapping is the annotation in which the webhook tells the node plugin what a pod's placeholders stand for.
package mapping

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// The annotations that the webhook writes. RequestAnnotation is for legacy mode, in which there is no mapping.
const (
	Annotation        = vaultref.Prefix + "nri-mapping"
	RequestAnnotation = vaultref.Prefix + "uuid"
)

// PluginName is what the plugin registers as, and what a pod requires of its node.
const PluginName = "vault-db-injector"

// Schema is the only version that is written or read.
const Schema = 2

// MaxEntries bounds the work that one pod can give Vault.
const MaxEntries = 16

// The fields that a placeholder can stand for. Whole is all of a secret's, as a JSON object.
const (
	Username = "username"
	Password = "password"
	Whole    = "*"
)

// Mapping holds no credential, and proves nothing: anyone who can create a pod can write one.
type Mapping struct {
	Schema int `json:"schema"`
	Entry
	// More holds the credentials after the first.
	More           []Entry `json:"more,omitempty"`
	RequestID      string  `json:"request_id"`
	Namespace      string  `json:"pod_namespace"`
	ServiceAccount string  `json:"pod_service_account"`
}

// Entry is one credential.
type Entry struct {
	Source
	// Placeholders gives each one's field.
	Placeholders map[string]string `json:"placeholders"`
}

// Source says where a credential comes from.
type Source struct {
	Mount string `json:"db_path"`
	Role  string `json:"db_role"`
	// Path, if set, is read in place of the mount's role.
	Path string `json:"path,omitempty"`
}

// ReadPath is the path in Vault.
func (s Source) ReadPath() string {
	if s.Path != "" {
		return s.Path
	}
	return path.Join(s.Mount, "creds", s.Role)
}

// NewPlaceholder returns one that nobody can guess.
func NewPlaceholder() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	return "__VDBI_PH_" + hex.EncodeToString(random[:]) + "___"
}

// Entries lists every credential.
func (m *Mapping) Entries() []Entry { return append([]Entry{m.Entry}, m.More...) }

// Encode returns the annotation's value.
func (m *Mapping) Encode() string {
	data, _ := json.Marshal(m) // strings always encode
	return string(data)
}

// Parse reads the annotation's value. Its errors quote none of it, since schema 1 holds a token.
func Parse(text string) (*Mapping, error) {
	var (
		m       Mapping
		version struct {
			Schema int `json:"schema"`
		}
	)
	if json.Unmarshal([]byte(text), &version) != nil {
		return nil, errors.New("it is not a JSON object with a schema")
	} else if version.Schema != Schema {
		return nil, fmt.Errorf("unsupported nri-mapping schema version %d: this plugin reads only %d, so create the pod again", version.Schema, Schema)
	} else if json.Unmarshal([]byte(text), &m) != nil {
		return nil, errors.New("a field has the wrong type")
	} else if m.Namespace == "" || m.ServiceAccount == "" {
		return nil, errors.New("it lacks pod_namespace or pod_service_account")
	} else if len(m.More) >= MaxEntries {
		return nil, fmt.Errorf("it asks for more than %d credentials", MaxEntries)
	}
	for _, entry := range m.Entries() {
		if err := entry.check(); err != nil {
			return nil, err
		}
	}
	return &m, nil
}

func (e Entry) check() error {
	if role, err := vaultref.Role(e.Role); err != nil || role != e.Role {
		return errors.New("db_role cannot name a Vault role")
	}
	named := e.Mount
	if e.Path != "" {
		named = e.Path
	}
	if _, err := vaultref.Path(named); err != nil {
		return errors.New("db_path or path is not a path in Vault")
	} else if len(e.Placeholders) == 0 {
		return errors.New("it has no placeholders")
	}
	for placeholder, field := range e.Placeholders {
		if placeholder == "" || vaultref.Placeholder.FindString(placeholder) != placeholder {
			return errors.New("a placeholder is not __VDBI_PH_, 64 hex digits and ___")
		} else if field != Username && field != Password && field != Whole {
			return errors.New("a placeholder's field is not username, password or *")
		}
	}
	return nil
}
