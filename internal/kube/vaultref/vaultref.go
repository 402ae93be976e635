// Package vaultref is how a pod asks the injector add-on for something in Vault.
package vaultref

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A pod opts in with Label set to "true". Its annotations are <Prefix><name>.<setting>.
const (
	Label  = "vault-db-injector"
	Prefix = "db-creds-injector.numberly.io/"
)

// The settings of one credential.
const (
	SettingRole        = "role"
	SettingMode        = "mode"
	SettingUserKey     = "env-key-dbuser"
	SettingPasswordKey = "env-key-dbpassword"
	SettingURIKey      = "env-key-uri"
	SettingTemplate    = "template"
	SettingJSONKey     = "env-key-json"
	SettingPath        = "path"
	SettingContainers  = "containers"
)

// The forms in which a container gets it.
const (
	ModeClassic = "classic"
	ModeURI     = "uri"
	ModeJSON    = "json"
)

// Placeholder matches what stands in a pod's spec for a value.
var Placeholder = regexp.MustCompile(`__VDBI_PH_[0-9a-f]{64}___`)

var (
	role    = regexp.MustCompile(`^\w([\w.-]{0,126}\w)?$`)
	segment = regexp.MustCompile(`^\.?[\w@+=:-][\w@+=:.-]*$`)
)

// Role cleans a role's name. It keeps the case, which a secrets engine heeds and the auth method does not.
func Role(text string) (string, error) {
	if text = strings.TrimSpace(text); !role.MatchString(text) {
		return "", errors.New("that cannot name a Vault role; use letters, digits, dots, dashes and underscores")
	}
	return text, nil
}

// Path cleans a path of Vault's API. The result holds no query, and cannot lead elsewhere.
func Path(text string) (string, error) {
	segments := strings.Split(strings.Trim(strings.TrimSpace(text), "/"), "/")
	if len(text) > 512 || slices.ContainsFunc(segments, func(s string) bool { return !segment.MatchString(s) }) {
		return "", errors.New("that is not a path in Vault; write one such as aws/creds/sboms, with no .., query or space")
	}
	return strings.Join(segments, "/"), nil
}
