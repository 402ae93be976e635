package bus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

func publicKey(t *testing.T, key nkeys.KeyPair) string { return testenv.Must(key.PublicKey())(t) }

// operatorModeConfig returns a NATS server configuration that trusts one account, which may use JetStream.
func operatorModeConfig(t *testing.T, account nkeys.KeyPair) []byte {
	operator := testenv.Must(nkeys.CreateOperator())(t)
	system := testenv.Must(nkeys.CreateAccount())(t)
	sign := func(claims jwt.Claims) string { return testenv.Must(claims.Encode(operator))(t) }

	claims := jwt.NewAccountClaims(publicKey(t, account))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}

	const format = "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}\n"
	return fmt.Appendf(nil, format,
		sign(jwt.NewOperatorClaims(publicKey(t, operator))),
		publicKey(t, system), sign(jwt.NewAccountClaims(publicKey(t, system))),
		publicKey(t, account), sign(claims),
	)
}

func userCredentials(t *testing.T, account nkeys.KeyPair) []byte {
	user := testenv.Must(nkeys.CreateUser())(t)
	token := testenv.Must(jwt.NewUserClaims(publicKey(t, user)).Encode(account))(t)
	return testenv.Must(jwt.FormatUserConfig(token, testenv.Must(user.Seed())(t)))(t)
}

func TestACredentialsFileConnectsToNATSInOperatorMode(t *testing.T) {
	dir := t.TempDir()
	configFile := filepath.Join(dir, "nats.conf")
	credentialsFile := filepath.Join(dir, "nats.creds")
	account := testenv.Must(nkeys.CreateAccount())(t)
	testenv.Check(t, os.WriteFile(configFile, operatorModeConfig(t, account), 0o600))
	testenv.Check(t, os.WriteFile(credentialsFile, userCredentials(t, account), 0o600))
	servers := testenv.Must(natsd.StartGroup(dir, configFile))(t)
	t.Cleanup(servers.Stop)

	if _, err := nats.Connect(servers.URL()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting without credentials gave %v, want ErrAuthorization", err)
	}
	watcher := startBusWithCredentials(t, servers[0], "watcher", natsconn.Credentials{CredentialsFile: credentialsFile})
	watcher.publishImages(t, "a")
}

func TestTheLogSaysWhyNATSCannotBeReached(t *testing.T) {
	const password = "hunter2"
	address := testenv.Must(testenv.FreeAddress())(t)
	lines := make(chan string, 100)
	b := testenv.Must(New(Options{
		URL:     "nats://me:" + password + "@" + address,
		Prefix:  "test",
		Service: "watcher",
		Log:     funcr.New(func(_, line string) { lines <- line }, funcr.Options{}),
	}))(t)
	t.Cleanup(b.conn.Close)

	select {
	case line := <-lines:
		if !strings.Contains(line, address) || !strings.Contains(line, "connection refused") {
			t.Errorf("the log line lacks the address or the cause: %s", line)
		}
		if strings.Contains(line, password) {
			t.Errorf("the log line contains the password: %s", line)
		}
	case <-time.After(testenv.Timeout):
		t.Error("nothing was logged")
	}
}
