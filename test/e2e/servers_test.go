package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// registryPassword contains separators that a careless parser would split at.
const registryPassword = "a,b:c-secret"

var (
	nodeIP       = os.Getenv("NODE_IP")
	registryAuth = remote.WithAuth(&authn.Basic{Username: harness.User, Password: registryPassword})
)

const registryConfig = `
version: 0.1
log: {level: error}
storage: {filesystem: {rootdirectory: %[1]s}}
auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}
http: {addr: "%[2]s", tls: {certificate: %[3]s/server.crt, key: %[3]s/server.key}}
`

// commandOnNode returns a command that runs in the network of the sandbox's node.
func commandOnNode(args ...string) *exec.Cmd {
	return exec.Command(harness.OnNode[0], slices.Concat(harness.OnNode[1:], args)...)
}

// startPrivateRegistry runs a real registry that requires TLS and registryPassword, and returns its host.
func startPrivateRegistry(t *testing.T) string {
	dir := t.TempDir()
	pkiDir := filepath.Dir(os.Getenv("REGISTRY_CA"))
	host := net.JoinHostPort(nodeIP, fmt.Sprint(testenv.Must(testenv.FreePort())(t)))
	hash := testenv.Must(bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost))(t)
	testenv.Check(t, os.WriteFile(dir+"/htpasswd", fmt.Appendf(nil, "%s:%s\n", harness.User, hash), 0o600))
	testenv.Check(t, os.WriteFile(dir+"/config.yaml", fmt.Appendf(nil, registryConfig, dir, host, pkiDir), 0o600))

	testenv.Spawn(t, commandOnNode("docker-registry", "serve", dir+"/config.yaml"))
	awaitListening(t, host)
	return host
}

func awaitListening(t *testing.T, host string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		conn, err := net.Dial("tcp", host)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// newS3Secret returns a Secret in the release namespace with the test Garage's key ID and the given secret key.
func newS3Secret(name, secretKey string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: objectMeta(harness.ReleaseNamespace, name),
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": garage.KeyID, "AWS_SECRET_ACCESS_KEY": secretKey},
	}
}

// outputServers are an S3 server and a private registry that one test stores SBOMs in.
type outputServers struct {
	s3Endpoint string
	registry   string
}

func startOutputServers(t *testing.T) outputServers {
	return outputServers{
		s3Endpoint: garage.Start(t, nodeIP, harness.OnNode...),
		registry:   startPrivateRegistry(t),
	}
}

// addSecrets creates valid credentials for both servers, and returns outputs that use them.
func (s outputServers) addSecrets(t *testing.T, namePrefix string) (s3, oci kusari.Output) {
	cluster.Add(t,
		newS3Secret(namePrefix+"-s3", garage.KeySecret),
		harness.NewPullSecret(harness.ReleaseNamespace, namePrefix+"-oci", s.registry, registryPassword),
	)
	return s.s3Output(garage.Bucket, namePrefix+"-s3"), s.ociOutput(namePrefix + "-oci")
}

func (s outputServers) s3Output(bucket, secret string) kusari.Output {
	return kusari.Output{
		Type: kusari.OutputS3,
		S3:   &kusari.S3Output{Bucket: bucket, Region: garage.Region, Endpoint: s.s3Endpoint, CredentialsSecretName: secret},
	}
}

func (s outputServers) ociOutput(secret string) kusari.Output {
	return kusari.Output{
		Type: kusari.OutputOCI,
		OCI:  &kusari.OCIOutput{Registry: s.registry, Repository: "sboms", CredentialsSecretName: secret},
	}
}

// download reads a location with a client that shares no code with the uploader. For an OCI artifact, fileName is
// the name under which oras must save it.
func (s outputServers) download(t *testing.T, location, fileName string) []byte {
	t.Helper()
	scheme, rest, _ := strings.Cut(location, "://")
	switch scheme {
	case "s3":
		curl := exec.Command("curl", "--fail", "--silent",
			"--aws-sigv4", "aws:amz:"+garage.Region+":s3",
			"--user", garage.KeyID+":"+garage.KeySecret,
			"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", // An older curl does not add this header itself.
			s.s3Endpoint+"/"+rest)
		return testenv.Must(curl.Output())(t)
	case "oci":
		dir := t.TempDir()
		args := []string{"pull", "--username", harness.User, "--password", registryPassword, "--output", dir, rest}
		testenv.Must(harness.Run("oras", args...))(t)
		return testenv.Must(os.ReadFile(filepath.Join(dir, fileName)))(t)
	default:
		return readFromPVC(t, location)
	}
}
