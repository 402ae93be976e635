package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const user, password = harness.User, "a,b:c-secret"

var (
	nodeIP = os.Getenv("NODE_IP")
	onNode = harness.OnNode
)

// startRegistry runs a real registry with TLS and a login, and returns its host.
func startRegistry(t *testing.T) string {
	dir, pki := t.TempDir(), filepath.Dir(os.Getenv("REGISTRY_CA"))
	port := fmt.Sprint(testenv.Must(testenv.FreePort())(t))
	host, hash := net.JoinHostPort(nodeIP, port), testenv.Must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))(t)
	testenv.Check(t, os.WriteFile(dir+"/htpasswd", fmt.Appendf(nil, "%s:%s\n", user, hash), 0o600))
	testenv.Check(t, os.WriteFile(dir+"/config.yaml", fmt.Appendf(nil, `
version: 0.1
log: {level: error}
storage: {filesystem: {rootdirectory: %[1]s}}
auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}
http: {addr: "%[2]s", tls: {certificate: %[3]s/server.crt, key: %[3]s/server.key}}
`, dir, host, pki), 0o600))
	testenv.Spawn(t, exec.Command(onNode[0], onNode[1], "docker-registry", "serve", dir+"/config.yaml"))
	testenv.Eventually(t, func() error {
		conn, err := net.Dial("tcp", host)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return host
}

func keySecret(name, secret string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: name},
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": garage.KeyID, "AWS_SECRET_ACCESS_KEY": secret},
	}
}

// fetch reads a location with a client that shares no code with the uploader. For an artifact, file
// is the name that oras has to save it as.
func fetch(t *testing.T, endpoint, location, file string) []byte {
	t.Helper()
	switch scheme, rest, _ := strings.Cut(location, "://"); scheme {
	case "s3":
		// An older curl does not add this header itself.
		return testenv.Must(exec.Command("curl", "--fail", "--silent", "--aws-sigv4", "aws:amz:"+garage.Region+":s3", "--user", garage.KeyID+":"+garage.KeySecret,
			"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", endpoint+"/"+rest).Output())(t)
	case "oci":
		dir := t.TempDir()
		testenv.Must(harness.Run("oras", "pull", "--username", user, "--password", password, "--output", dir, rest))(t)
		return testenv.Must(os.ReadFile(filepath.Join(dir, file)))(t)
	}
	return readFile(t, location)
}
