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

// Postgres is a real PostgreSQL, which takes only passwords.
type Postgres struct {
	Address string
	// Bin holds its programs.
	Bin string
}

const postgresAdmin = "admin:admin-secret"

// StartPostgres runs one on host until the test ends, behind the words of prefix.
func StartPostgres(t testing.TB, host string, prefix ...string) *Postgres {
	t.Helper()
	dir := t.TempDir()
	port := fmt.Sprint(testenv.Must(testenv.FreePort())(t))
	p := &Postgres{Address: net.JoinHostPort(host, port), Bin: filepath.Dir(testenv.Must(filepath.EvalSymlinks(testenv.NeedTool(t, "postgres")))(t))}
	if os.Geteuid() == 0 { // it refuses to run as root
		prefix = slices.Concat(prefix, []string{"unshare", "--map-user=65534", "--map-group=65534"})
	}
	command := func(program string, args ...string) *exec.Cmd {
		words := slices.Concat(prefix, []string{filepath.Join(p.Bin, program), "-D", dir + "/data"}, args)
		return exec.Command(words[0], words[1:]...)
	}
	user, password, _ := strings.Cut(postgresAdmin, ":")
	testenv.Check(t, os.WriteFile(dir+"/password", []byte(password), 0o600))
	if said, err := command("initdb", "--no-sync", "--no-locale", "--username", user, "--pwfile", dir+"/password").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, said)
	}
	testenv.Check(t, os.WriteFile(dir+"/data/pg_hba.conf", []byte("host all all all scram-sha-256\n"), 0o600))
	testenv.Spawn(t, command("postgres", "-h", host, "-p", port, "-F", "-k", "", "-c", "dynamic_shared_memory_type=mmap"))
	testenv.Eventually(t, func() error { return p.Login(p.URL(postgresAdmin)) })
	return p
}

// URL is the database's, with a user and password as in "me:secret".
func (p *Postgres) URL(login string) string {
	return fmt.Sprintf("postgresql://%s@%s/postgres?sslmode=disable", login, p.Address)
}

// ErrRefused says that PostgreSQL answered, and refused the login.
var ErrRefused = errors.New("the login was refused")

// Login connects with a URL.
func (p *Postgres) Login(url string) error {
	said, err := exec.Command(filepath.Join(p.Bin, "psql"), "--no-psqlrc", "--no-password", "--command", "select 1", url).CombinedOutput()
	if err != nil && strings.Contains(string(said), "password authentication failed") {
		return ErrRefused
	} else if err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

// AwaitRefusal waits until a URL's login no longer works.
func (p *Postgres) AwaitRefusal(t testing.TB, url string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := p.Login(url); !errors.Is(err, ErrRefused) {
			return fmt.Errorf("logging in gave %w", err)
		}
		return nil
	})
}
