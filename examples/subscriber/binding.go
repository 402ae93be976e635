package main

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
)

// sdkVariables maps the keys of a binding to the environment variables that the S3 and registry clients read.
var sdkVariables = map[string]string{
	"access-key-id":     "AWS_ACCESS_KEY_ID",
	"secret-access-key": "AWS_SECRET_ACCESS_KEY",
	"session-token":     "AWS_SESSION_TOKEN",
	"region":            "AWS_REGION",
	"endpoint":          "AWS_ENDPOINT_URL",
	".dockerconfigjson": "DOCKER_AUTH_CONFIG",
}

// bindingValue returns a value of the pod's binding to a scan, or "" if there is none. A ServiceBinding provides the
// values as files, and a ServiceBindingRequest provides them as environment variables.
func bindingValue(key string) string {
	if dir := bindingDir(); dir != "" {
		value, _ := os.ReadFile(filepath.Join(dir, key))
		return string(value)
	}
	suffix := strings.NewReplacer("-", "_", ".", "_").Replace(key)
	return os.Getenv("NAMESPACESCAN_" + strings.ToUpper(suffix))
}

// bindingDir returns the directory of the first ServiceBinding of the type "stocktake", or "" if there is none.
func bindingDir() string {
	root := os.Getenv("SERVICE_BINDING_ROOT")
	if root == "" {
		return ""
	}

	bindings, _ := os.ReadDir(root)
	for _, binding := range bindings {
		dir := filepath.Join(root, binding.Name())
		if bindingType, _ := os.ReadFile(filepath.Join(dir, "type")); string(bindingType) == "stocktake" {
			return dir
		}
	}
	return ""
}

// exportOutputCredentials lets the S3 and registry clients use the binding's credentials for the scan's output.
func exportOutputCredentials() {
	for key, variable := range sdkVariables {
		if value := bindingValue(key); value != "" {
			_ = os.Setenv(variable, value) // The variable names are valid.
		}
	}
}

// bindingNATSOptions returns the binding's NATS credentials, if it has any.
func bindingNATSOptions() []nats.Option {
	user := bindingValue("nats-user")
	if user == "" {
		return nil
	}

	rootCAs := x509.NewCertPool()
	rootCAs.AppendCertsFromPEM([]byte(bindingValue("nats-ca")))
	return []nats.Option{
		nats.UserInfo(user, bindingValue("nats-password")),
		nats.CustomInboxPrefix(bindingValue("nats-inbox")),
		nats.Secure(&tls.Config{RootCAs: rootCAs}),
	}
}
