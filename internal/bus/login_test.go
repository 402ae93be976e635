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

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
)

func TestAnOperatorsNATSTakesACredentialsFile(t *testing.T) {
	public := func(key nkeys.KeyPair) string { return testenv.Must(key.PublicKey())(t) }
	operator, system := testenv.Must(nkeys.CreateOperator())(t), testenv.Must(nkeys.CreateAccount())(t)
	account, user := testenv.Must(nkeys.CreateAccount())(t), testenv.Must(nkeys.CreateUser())(t)
	claims := jwt.NewAccountClaims(public(account))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	dir := t.TempDir()
	config, credentials := filepath.Join(dir, "nats.conf"), filepath.Join(dir, "nats.creds")
	testenv.Check(t, os.WriteFile(config, fmt.Appendf(nil, "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}\n",
		testenv.Must(jwt.NewOperatorClaims(public(operator)).Encode(operator))(t), public(system), testenv.Must(jwt.NewAccountClaims(public(system)).Encode(operator))(t),
		public(account), testenv.Must(claims.Encode(operator))(t)), 0o600))
	signed := testenv.Must(jwt.NewUserClaims(public(user)).Encode(account))(t)
	testenv.Check(t, os.WriteFile(credentials, testenv.Must(jwt.FormatUserConfig(signed, testenv.Must(user.Seed())(t)))(t), 0o600))
	servers := testenv.Must(natsd.StartGroup(dir, config))(t)
	t.Cleanup(servers.Stop)

	if _, err := nats.Connect(servers.URL()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with no login: %v", err)
	}
	joinAs(t, servers[0], "watcher", natsauth.Credentials{CredentialsFile: credentials}).publish(t, "a")
}

func TestTheLogSaysWhyNATSCannotBeReached(t *testing.T) {
	address, lines := testenv.Must(testenv.FreeAddress())(t), make(chan string, 100)
	log := funcr.New(func(_, line string) { lines <- line }, funcr.Options{})
	b := testenv.Must(New(Options{URL: "nats://me:hunter2@" + address, Prefix: "test", Service: "watcher", Log: log}))(t)
	t.Cleanup(b.conn.Close)
	select {
	case line := <-lines:
		if !strings.Contains(line, address) || !strings.Contains(line, "connection refused") || strings.Contains(line, "hunter2") {
			t.Errorf("it logged %s", line)
		}
	case <-time.After(testenv.Timeout):
		t.Error("it logged nothing")
	}
}
