// Package garage runs a real Garage server for a test that needs S3.
package garage

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The server's region, its only bucket, and the access key that may read and write that bucket.
const (
	Region    = "us-west-2"
	Bucket    = "sboms-prod"
	KeyID     = "GK0123456789abcdef01234567"
	KeySecret = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
)

// AdminToken is the bearer token of the admin API.
const AdminToken = "admin-secret"

const configTemplate = `
metadata_dir = "%[1]s/meta"
data_dir = "%[1]s/data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = "%[2]s"
rpc_public_addr = "%[2]s"
rpc_secret = "%[3]s"
s3_api = {s3_region = "%[4]s", api_bind_addr = "%[5]s"}
admin = {api_bind_addr = "%[6]s", admin_token = "%[7]s"}
s3_web = {bind_addr = "%[8]s", root_domain = ".web.test"}
`

// Start runs Garage on host until the test ends, and returns its S3 endpoint. The prefix is prepended to every
// garage command, for example to run it in another network namespace.
func Start(t testing.TB, host string, prefix ...string) (endpoint string) {
	t.Helper()
	return start(t, host, prefix).endpoint
}

// StartWithAdmin is like Start, and also returns the URL of the admin API, which listens on loopback.
func StartWithAdmin(t testing.TB, host string, prefix ...string) (endpoint, admin string) {
	t.Helper()
	s := start(t, host, prefix)
	return s.endpoint, s.adminURL
}

// StartWithWeb is like StartWithAdmin, and also returns the URL of the web endpoint. A request selects a bucket by
// sending its name as the host.
func StartWithWeb(t testing.TB, host string) (endpoint, admin, web string) {
	t.Helper()
	s := start(t, host, nil)
	return s.endpoint, s.adminURL, s.webURL
}

// StartWithKey is like Start, and also returns a second access key for the bucket. Its secret is random, so a
// test can search for leaks of it.
func StartWithKey(t testing.TB, host string, prefix ...string) (endpoint, id, secret string) {
	t.Helper()
	s := start(t, host, prefix)
	id = "GK" + KeySecret[:24]
	secret = fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	s.addKey(t, id, secret)
	return s.endpoint, id, secret
}

type server struct {
	endpoint string
	adminURL string
	webURL   string
	// cli is the start of a command line that runs garage with this server's configuration.
	cli []string
}

func start(t testing.TB, host string, prefix []string) *server {
	t.Helper()
	dir := t.TempDir()
	rpcAddress := testenv.Must(testenv.FreeAddress())(t)
	adminAddress := testenv.Must(testenv.FreeAddress())(t)
	webAddress := testenv.Must(testenv.FreeAddress())(t)
	s3Address := net.JoinHostPort(host, fmt.Sprint(testenv.Must(testenv.FreePort())(t)))
	configFile := filepath.Join(dir, "garage.toml")
	config := fmt.Appendf(nil, configTemplate,
		dir, rpcAddress, KeySecret, Region, s3Address, adminAddress, AdminToken, webAddress)
	testenv.Check(t, os.WriteFile(configFile, config, 0o600))

	s := &server{
		endpoint: "http://" + s3Address,
		adminURL: "http://" + adminAddress,
		webURL:   "http://" + webAddress,
		cli:      slices.Concat(prefix, []string{testenv.NeedTool(t, "garage"), "--config", configFile}),
	}
	testenv.Spawn(t, s.command("server"))

	nodeID, _, _ := strings.Cut(s.run(t, "node id --quiet"), "@")
	s.run(t, "layout assign --zone test --capacity 1G "+nodeID)
	s.run(t, "layout apply --version 1")
	s.run(t, "bucket create "+Bucket)
	s.addKey(t, KeyID, KeySecret)
	return s
}

func (s *server) addKey(t testing.TB, id, secret string) {
	t.Helper()
	s.run(t, "key import --yes "+id+" "+secret)
	s.run(t, "bucket allow --read --write --key "+id+" "+Bucket)
}

func (s *server) command(args string) *exec.Cmd {
	return exec.Command(s.cli[0], slices.Concat(s.cli[1:], strings.Fields(args))...)
}

// run retries a garage command until it succeeds, because the server may still be starting. It returns the output.
func (s *server) run(t testing.TB, args string) (output string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		out, err := s.command(args).Output()
		if err != nil {
			return fmt.Errorf("garage %s: %w", args, err)
		}
		output = string(out)
		return nil
	})
	return output
}
