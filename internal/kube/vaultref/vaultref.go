// Package vaultref defines the label and annotations with which a pod requests credentials from Vault. The dispatcher
// sets them on the pods of its Jobs, and the injector add-on reads them.
package vaultref

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const (
	// Label opts a pod in to injection when it is set to "true".
	Label = "vault-db-injector"
	// Prefix starts each annotation. The full key is <Prefix><credential name>.<setting>.
	Prefix = "db-creds-injector.numberly.io/"
)

// The settings of one credential, each of which is the last part of an annotation's key.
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

// The values of SettingMode, which say how a container's environment receives the credential.
const (
	// ModeClassic sets one variable for the user name and one for the password.
	ModeClassic = "classic"
	// ModeURI sets a variable to a connection URI.
	ModeURI = "uri"
	// ModeJSON sets a variable to the credential as JSON.
	ModeJSON = "json"
)

const maxPathLength = 512

// Placeholder matches the token that the injector writes into a pod's spec instead of a secret value.
var Placeholder = regexp.MustCompile(`__VDBI_PH_[0-9a-f]{64}___`)

var (
	rolePattern        = regexp.MustCompile(`^\w([\w.-]{0,126}\w)?$`)
	pathSegmentPattern = regexp.MustCompile(`^\.?[\w@+=:-][\w@+=:.-]*$`)
)

// Role trims and validates the name of a Vault role. It preserves the case, because role names are case-sensitive in
// a secrets engine, although not in the auth method.
func Role(text string) (string, error) {
	role := strings.TrimSpace(text)
	if !rolePattern.MatchString(role) {
		return "", errors.New("that cannot name a Vault role; use letters, digits, dots, dashes and underscores")
	}
	return role, nil
}

// Path trims and validates a path in Vault's API. The result contains no query and no "." or ".." segment.
func Path(text string) (string, error) {
	path := strings.Trim(strings.TrimSpace(text), "/")
	isInvalid := func(segment string) bool { return !pathSegmentPattern.MatchString(segment) }
	if len(text) > maxPathLength || slices.ContainsFunc(strings.Split(path, "/"), isInvalid) {
		return "", errors.New("that is not a path in Vault; write one such as aws/creds/sboms, with no .., query or space")
	}
	return path, nil
}
