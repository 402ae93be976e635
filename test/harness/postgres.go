package harness

import (
	"errors"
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

// Postgres is a real PostgreSQL server that accepts only password authentication.
type Postgres struct {
	Address string
	// Bin is the directory of its programs, such as psql.
	Bin string
}

const (
	postgresUser     = "admin"
	postgresPassword = "admin-secret"
	postgresAdmin    = postgresUser + ":" + postgresPassword
)

// StartPostgres runs PostgreSQL on host until the test ends. The prefix is prepended to the server's commands.
func StartPostgres(t testing.TB, host string, prefix ...string) *Postgres {
	t.Helper()
	dir := t.TempDir()
	port := fmt.Sprint(testenv.Must(testenv.FreePort())(t))
	binary := testenv.Must(filepath.EvalSymlinks(testenv.NeedTool(t, "postgres")))(t)
	p := &Postgres{Address: net.JoinHostPort(host, port), Bin: filepath.Dir(binary)}

	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		prefix = slices.Concat(prefix, []string{"unshare", "--map-user=65534", "--map-group=65534"})
	}
	command := func(program string, args ...string) *exec.Cmd {
		argv := slices.Concat(prefix, []string{filepath.Join(p.Bin, program), "-D", dir + "/data"}, args)
		return exec.Command(argv[0], argv[1:]...)
	}

	testenv.Check(t, os.WriteFile(dir+"/password", []byte(postgresPassword), 0o600))
	initdb := command("initdb", "--no-sync", "--no-locale", "--username", postgresUser, "--pwfile", dir+"/password")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, output)
	}
	testenv.Check(t, os.WriteFile(dir+"/data/pg_hba.conf", []byte("host all all all scram-sha-256\n"), 0o600))

	testenv.Spawn(t, command("postgres", "-h", host, "-p", port, "-F", "-k", "", "-c", "dynamic_shared_memory_type=mmap"))
	testenv.Eventually(t, func() error { return p.Login(p.URL(postgresAdmin)) })
	return p
}

// URL returns the database's connection URL for credentials in the form "user:password".
func (p *Postgres) URL(credentials string) string {
	return fmt.Sprintf("postgresql://%s@%s/postgres?sslmode=disable", credentials, p.Address)
}

// ErrRefused means that PostgreSQL was reachable and rejected the credentials.
var ErrRefused = errors.New("PostgreSQL rejected the credentials")

// Login connects to a URL and runs a trivial query.
func (p *Postgres) Login(url string) error {
	psql := exec.Command(filepath.Join(p.Bin, "psql"), "--no-psqlrc", "--no-password", "--command", "select 1", url)
	output, err := psql.CombinedOutput()
	if err == nil {
		return nil
	}
	if strings.Contains(string(output), "password authentication failed") {
		return ErrRefused
	}
	return fmt.Errorf("%w: %s", err, output)
}

// AwaitRefusal waits until PostgreSQL rejects the credentials in a URL.
func (p *Postgres) AwaitRefusal(t testing.TB, url string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		err := p.Login(url)
		switch {
		case errors.Is(err, ErrRefused):
			return nil
		case err == nil:
			return errors.New("the credentials still work")
		default:
			return err
		}
	})
}
