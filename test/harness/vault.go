package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Vault is a root client of a real Vault server. The database secrets engine is mounted at "databases".
type Vault struct {
	*api.Client
	DB *Postgres
}

// Fields is the body of a request to Vault.
type Fields = map[string]any

const vaultRootToken = "root"

const vaultTLSListener = `listener "tcp" {
  address = %q
  tls_cert_file = %q
  tls_key_file = %q
}
`

// awkwardPasswordPolicy puts characters into every password that are special in a URL or to the kubelet.
const awkwardPasswordPolicy = `length = 24
rule "charset" { charset = "abcdefghijklmnopqrstuvwxyz" min-chars = 12 }
rule "charset" { charset = "@/#?:$" min-chars = 6 }`

// StartVault runs Vault at address until the test ends, and configures it with examples/injector/vault.sh.
// If pkiDir is set, Vault serves TLS with the server.crt and server.key in that directory. The prefix is
// prepended to the server's command.
func (c *Cluster) StartVault(t testing.TB, db *Postgres, address, pkiDir string, prefix ...string) *Vault {
	t.Helper()
	v := &Vault{Client: startVaultServer(t, address, pkiDir, prefix), DB: db}
	c.enableKubernetesAuth(t, v)
	testenv.Check(t, v.RunExample("vault.sh"))

	v.Write(t, "sys/policies/password/awkward", Fields{"policy": awkwardPasswordPolicy})
	v.Write(t, "sys/mounts/databases", Fields{"type": "database"})
	v.Write(t, "databases/config/postgres", Fields{
		"plugin_name":     "postgresql-database-plugin",
		"allowed_roles":   "*",
		"password_policy": "awkward",
		"connection_url":  db.URL(postgresAdmin),
	})
	return v
}

// RunExample runs a script of examples/injector as Vault's administrator, with further environment variables.
func (v *Vault) RunExample(name string, env ...string) error {
	script := exec.Command(filepath.Join(testenv.Root(), "examples/injector", name))
	script.Env = slices.Concat(os.Environ(), []string{
		"VAULT_ADDR=" + v.Address(),
		"VAULT_TOKEN=" + vaultRootToken,
		"STOCKTAKE_NAMESPACE=" + ReleaseNamespace,
	}, env)
	if output, err := script.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}

// startVaultServer runs Vault in development mode, and returns a root client once the server answers.
func startVaultServer(t testing.TB, address, pkiDir string, prefix []string) *api.Client {
	t.Helper()
	argv := slices.Concat(prefix, []string{
		testenv.NeedTool(t, "vault"), "server", "-log-level=warn",
		"-dev", "-dev-no-store-token", "-dev-root-token-id=" + vaultRootToken,
	})
	config := api.DefaultConfig()
	config.MaxRetries = 0
	if pkiDir == "" {
		config.Address = "http://" + address
		argv = append(argv, "-dev-listen-address="+address)
	} else {
		// Development mode always has a plain HTTP listener, so that one is moved to a spare port.
		config.Address = "https://" + address
		configFile := filepath.Join(t.TempDir(), "vault.hcl")
		listener := fmt.Appendf(nil, vaultTLSListener, address, pkiDir+"/server.crt", pkiDir+"/server.key")
		testenv.Check(t, os.WriteFile(configFile, listener, 0o600))
		argv = append(argv, "-dev-listen-address="+testenv.Must(testenv.FreeAddress())(t), "-config="+configFile)
	}
	testenv.Spawn(t, exec.Command(argv[0], argv[1:]...))

	root := testenv.Must(api.NewClient(config))(t)
	root.SetToken(vaultRootToken)
	testenv.Eventually(t, func() error {
		_, err := root.Logical().Read("secret/config")
		return err
	})
	return root
}

// enableKubernetesAuth lets the cluster's ServiceAccounts log in to Vault.
func (c *Cluster) enableKubernetesAuth(t testing.TB, v *Vault) {
	t.Helper()
	reviewerNamespace := c.Namespace(t)
	c.Add(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: reviewerNamespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: reviewerNamespace, Name: "default"}},
	})
	v.Write(t, "sys/auth/kubernetes", Fields{"type": "kubernetes"})
	v.Write(t, "auth/kubernetes/config", Fields{
		"kubernetes_host":      c.Config.Host,
		"kubernetes_ca_cert":   string(c.Config.CAData),
		"disable_local_ca_jwt": true,
		"token_reviewer_jwt":   testenv.Must(c.Token(reviewerNamespace, "default"))(t),
	})
}

// Write writes fields to a path, and stops the test on an error.
func (v *Vault) Write(t testing.TB, path string, fields Fields) {
	t.Helper()
	testenv.Must(v.Logical().Write(path, fields))(t)
}

// List returns the names below a path.
func (v *Vault) List(t testing.TB, path string) (names []string) {
	t.Helper()
	response := testenv.Must(v.Logical().List(path))(t)
	if response == nil {
		return nil
	}
	for _, name := range response.Data["keys"].([]any) {
		names = append(names, name.(string))
	}
	return names
}

// Allow adds a policy and a Kubernetes auth role that let a ServiceAccount read a path.
func (v *Vault) Allow(t testing.TB, role, namespace, account, path string) {
	t.Helper()
	v.Write(t, "sys/policies/acl/"+role, Fields{"policy": fmt.Sprintf(`path %q { capabilities = ["read"] }`, path)})
	v.Write(t, "auth/kubernetes/role/"+role, Fields{
		"bound_service_account_names":      account,
		"bound_service_account_namespaces": namespace,
		"token_policies":                   role,
	})
}

// DatabaseRole adds a database role that a namespace's default ServiceAccount may use, and returns its name.
func (v *Vault) DatabaseRole(t testing.TB, namespace, ttl, maxTTL string) string {
	t.Helper()
	role := "app-" + namespace
	v.Write(t, "databases/roles/"+role, Fields{
		"db_name":               "postgres",
		"default_ttl":           ttl,
		"max_ttl":               maxTTL,
		"creation_statements":   `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'`,
		"revocation_statements": `DROP ROLE IF EXISTS "{{name}}"`,
	})
	v.Allow(t, role, namespace, "default", "databases/creds/"+role)
	return role
}

// Leases returns the IDs of a database role's leases.
func (v *Vault) Leases(t testing.TB, role string) []string {
	t.Helper()
	return v.List(t, "sys/leases/lookup/databases/creds/"+role)
}

// AwaitLeases waits until a database role has exactly count leases.
func (v *Vault) AwaitLeases(t testing.TB, role string, count int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if leases := v.Leases(t, role); len(leases) != count {
			return fmt.Errorf("%s has %d leases, want %d", role, len(leases), count)
		}
		return nil
	})
}

// OptIn adds the injector's label and annotations to a pod. The arguments alternate between an annotation's name,
// without the injector's prefix, and its value.
func OptIn(pod *corev1.Pod, pairs ...string) *corev1.Pod {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, vaultref.Label, "true")
	for pair := range slices.Chunk(pairs, 2) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, vaultref.Prefix+pair[0], pair[1])
	}
	return pod
}
