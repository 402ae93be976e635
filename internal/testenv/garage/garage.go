// Package garage gives a test a real S3 store.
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

// The store's region, its one bucket, and the key that may read and write it.
const (
	Region    = "us-west-2"
	Bucket    = "sboms-prod"
	KeyID     = "GK0123456789abcdef01234567"
	KeySecret = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
)

// AdminToken opens its admin API.
const AdminToken = "admin-secret"

// Start runs Garage on host until the test ends, and returns its endpoint. Each command is run
// behind the words of prefix, which may put it in another network namespace.
func Start(t testing.TB, host string, prefix ...string) (endpoint string) {
	t.Helper()
	endpoint, _ = StartWithAdmin(t, host, prefix...)
	return endpoint
}

// StartWithAdmin also returns the URL of its admin API, which is on loopback.
func StartWithAdmin(t testing.TB, host string, prefix ...string) (endpoint, admin string) {
	t.Helper()
	endpoint, admin, _ = start(t, host, prefix)
	return endpoint, admin
}

// StartWithKey is Start, with a second key for the bucket that no other test knows.
func StartWithKey(t testing.TB, host string, prefix ...string) (endpoint, id, secret string) {
	t.Helper()
	endpoint, _, allow := start(t, host, prefix)
	id, secret = "GK"+KeySecret[:24], fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	allow(id, secret)
	return endpoint, id, secret
}

func start(t testing.TB, host string, prefix []string) (endpoint, admin string, allow func(id, secret string)) {
	t.Helper()
	dir, rpc, api := t.TempDir(), testenv.Must(testenv.FreeAddress())(t), testenv.Must(testenv.FreeAddress())(t)
	port := fmt.Sprint(testenv.Must(testenv.FreePort())(t))
	config := filepath.Join(dir, "garage.toml")
	testenv.Check(t, os.WriteFile(config, fmt.Appendf(nil, `
metadata_dir = "%[1]s/meta"
data_dir = "%[1]s/data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = "%[2]s"
rpc_public_addr = "%[2]s"
rpc_secret = "%[3]s"
s3_api = {s3_region = "%[4]s", api_bind_addr = "%[5]s"}
admin = {api_bind_addr = "%[6]s", admin_token = "%[7]s"}
`, dir, rpc, KeySecret, Region, net.JoinHostPort(host, port), api, AdminToken), 0o600))

	words := slices.Concat(prefix, []string{testenv.NeedTool(t, "garage"), "--config", config})
	command := func(args string) *exec.Cmd {
		return exec.Command(words[0], slices.Concat(words[1:], strings.Fields(args))...)
	}
	ask := func(args string) (answer string) {
		testenv.Eventually(t, func() error {
			out, err := command(args).Output()
			if answer = string(out); err != nil {
				return fmt.Errorf("garage %s: %w", args, err)
			}
			return nil
		})
		return answer
	}
	testenv.Spawn(t, command("server"))
	node, _, _ := strings.Cut(ask("node id --quiet"), "@")
	ask("layout assign --zone test --capacity 1G " + node)
	ask("layout apply --version 1")
	ask("bucket create " + Bucket)
	allow = func(id, secret string) {
		ask("key import --yes " + id + " " + secret)
		ask("bucket allow --read --write --key " + id + " " + Bucket)
	}
	allow(KeyID, KeySecret)
	return "http://" + net.JoinHostPort(host, port), "http://" + api, allow
}
