package main

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
)

// bound returns a value of the binding to a scan: a ServiceBinding's file, or a ServiceBindingRequest's variable.
func bound(key string) string {
	if root := os.Getenv("SERVICE_BINDING_ROOT"); root != "" {
		bindings, _ := os.ReadDir(root)
		for _, binding := range bindings {
			if kind, _ := os.ReadFile(filepath.Join(root, binding.Name(), "type")); string(kind) == "stocktake" {
				value, _ := os.ReadFile(filepath.Join(root, binding.Name(), key))
				return string(value)
			}
		}
	}
	return os.Getenv("NAMESPACESCAN_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(key)))
}

// useBinding puts the store's settings where its clients look, and returns the login for NATS.
func useBinding() []nats.Option {
	for key, variable := range map[string]string{
		"access-key-id": "AWS_ACCESS_KEY_ID", "secret-access-key": "AWS_SECRET_ACCESS_KEY", "session-token": "AWS_SESSION_TOKEN",
		"region": "AWS_REGION", "endpoint": "AWS_ENDPOINT_URL", ".dockerconfigjson": "DOCKER_AUTH_CONFIG",
	} {
		if value := bound(key); value != "" {
			_ = os.Setenv(variable, value) // the names are valid
		}
	}
	if bound("nats-user") == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bound("nats-ca")))
	return []nats.Option{nats.UserInfo(bound("nats-user"), bound("nats-password")), nats.CustomInboxPrefix(bound("nats-inbox")), nats.Secure(&tls.Config{RootCAs: roots})}
}
