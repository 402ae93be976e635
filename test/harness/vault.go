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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Vault is a real one, with an administrator's client and the database engine at "databases".
type Vault struct {
	*api.Client
	DB *Postgres
}

// Fields are those of a request to Vault.
type Fields = map[string]any

// StartVault runs Vault at address until the test ends, behind the words of prefix, and prepares it
// with the example's script. With a directory pki, which holds server.crt and server.key, it has TLS.
func (c *Cluster) StartVault(t testing.TB, db *Postgres, address, pki string, prefix ...string) *Vault {
	t.Helper()
	dir, config := t.TempDir(), api.DefaultConfig()
	words := slices.Concat(prefix, []string{testenv.NeedTool(t, "vault"), "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root", "-log-level=warn"})
	if config.Address = "http://" + address; pki == "" {
		words = append(words, "-dev-listen-address="+address)
	} else {
		config.Address = "https://" + address
		listener := fmt.Sprintf("listener \"tcp\" {\n address = %q\n tls_cert_file = %q\n tls_key_file = %q\n}\n", address, pki+"/server.crt", pki+"/server.key")
		testenv.Check(t, os.WriteFile(dir+"/vault.hcl", []byte(listener), 0o600))
		words = append(words, "-dev-listen-address="+testenv.Must(testenv.FreeAddress())(t), "-config="+dir+"/vault.hcl")
	}
	testenv.Spawn(t, exec.Command(words[0], words[1:]...))
	config.MaxRetries = 0
	v := &Vault{Client: testenv.Must(api.NewClient(config))(t), DB: db}
	v.SetToken("root")
	testenv.Eventually(t, func() error { _, err := v.Logical().Read("secret/config"); return err })

	reviewer := c.Namespace(t)
	c.AddYAML(t, "", fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: "system:auth-delegator"}, subjects: [{kind: ServiceAccount, namespace: %[1]s, name: default}]}`, reviewer))
	v.Write(t, "sys/auth/kubernetes", Fields{"type": "kubernetes"})
	v.Write(t, "auth/kubernetes/config", Fields{
		"kubernetes_host": c.Config.Host, "kubernetes_ca_cert": string(c.Config.CAData), "disable_local_ca_jwt": true, "token_reviewer_jwt": testenv.Must(c.Token(reviewer, "default"))(t),
	})
	script := exec.Command(filepath.Join(testenv.Root(), "examples/injector/vault.sh"))
	script.Env = append(os.Environ(), "VAULT_ADDR="+config.Address, "VAULT_TOKEN=root", "STOCKTAKE_NAMESPACE="+ReleaseNamespace)
	if said, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	// Each password has characters that mean something in a URL, and to kubelet.
	v.Write(t, "sys/policies/password/awkward", Fields{"policy": `length = 24
rule "charset" { charset = "abcdefghijklmnopqrstuvwxyz" min-chars = 12 }
rule "charset" { charset = "@/#?:$" min-chars = 6 }`})
	v.Write(t, "sys/mounts/databases", Fields{"type": "database"})
	v.Write(t, "databases/config/postgres", Fields{
		"plugin_name": "postgresql-database-plugin", "allowed_roles": "*", "password_policy": "awkward", "connection_url": db.URL(postgresAdmin),
	})
	return v
}

// Write sends one request.
func (v *Vault) Write(t testing.TB, path string, fields Fields) {
	t.Helper()
	testenv.Must(v.Logical().Write(path, fields))(t)
}

// List returns the names below a path.
func (v *Vault) List(t testing.TB, path string) (names []string) {
	t.Helper()
	if answer := testenv.Must(v.Logical().List(path))(t); answer != nil {
		for _, name := range answer.Data["keys"].([]any) {
			names = append(names, name.(string))
		}
	}
	return names
}

// Allow adds a role that lets a ServiceAccount read a path.
func (v *Vault) Allow(t testing.TB, role, namespace, account, path string) {
	t.Helper()
	v.Write(t, "sys/policies/acl/"+role, Fields{"policy": fmt.Sprintf(`path %q { capabilities = ["read"] }`, path)})
	v.Write(t, "auth/kubernetes/role/"+role, Fields{"bound_service_account_names": account, "bound_service_account_namespaces": namespace, "token_policies": role})
}

// DatabaseRole adds one for a namespace's default ServiceAccount, and returns its name.
func (v *Vault) DatabaseRole(t testing.TB, namespace, ttl, maxTTL string) string {
	t.Helper()
	role := "app-" + namespace
	v.Write(t, "databases/roles/"+role, Fields{
		"db_name": "postgres", "default_ttl": ttl, "max_ttl": maxTTL,
		"creation_statements": `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}' VALID UNTIL '{{expiration}}'`, "revocation_statements": `DROP ROLE IF EXISTS "{{name}}"`,
	})
	v.Allow(t, role, namespace, "default", "databases/creds/"+role)
	return role
}

// Leases lists a database role's.
func (v *Vault) Leases(t testing.TB, role string) []string {
	t.Helper()
	return v.List(t, "sys/leases/lookup/databases/creds/"+role)
}

// AwaitLeases waits until a database role has exactly count.
func (v *Vault) AwaitLeases(t testing.TB, role string, count int) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if leases := v.Leases(t, role); len(leases) != count {
			return fmt.Errorf("%s has %d leases, want %d", role, len(leases), count)
		}
		return nil
	})
}

// OptIn gives a pod the injector's label, and annotations from pairs of a name without its prefix and a value.
func OptIn(pod *corev1.Pod, pairs ...string) *corev1.Pod {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, vaultref.Label, "true")
	for pair := range slices.Chunk(pairs, 2) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, vaultref.Prefix+pair[0], pair[1])
	}
	return pod
}
