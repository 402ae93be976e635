package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// databaseFixture is a Vault, a PostgreSQL and a namespace whose pods may get database credentials.
type databaseFixture struct {
	vault     *harness.Vault
	namespace string
	role      string
	// clientImage runs clientScript.
	clientImage string
}

// clientScript connects to the database and prints its credentials. It then waits for an exit code in /tmp/exit.
const clientScript = `/bin/psql "$URL" -qtc 'select 1' >/dev/null && echo "$URL $DBPASSWORD"; ` +
	`until [ -s /tmp/exit ]; do /busybox sleep 0.1; done; exit $(/busybox cat /tmp/exit)`

func newDatabaseFixture(t *testing.T) databaseFixture {
	d := databaseFixture{vault: cluster.StartNodeVault(t), namespace: cluster.Namespace(t)}
	d.role = d.vault.DatabaseRole(t, d.namespace, "1h", "2h")
	d.clientImage = registryHost + "/" + d.namespace + "/psql:1"
	registry.Push(t, d.clientImage, newClientImage(t, filepath.Join(d.vault.DB.Bin, "psql")))
	return d
}

// newClientImage packs the host's psql with its shared libraries.
func newClientImage(t *testing.T, psql string) v1.Image {
	files := []ociimage.File{{Name: "tmp/", Mode: 0o1777}}
	addFile := func(name, hostPath string) {
		files = append(files, ociimage.File{Name: name, Mode: 0o755, Data: testenv.Must(os.ReadFile(hostPath))(t)})
	}
	addFile("bin/psql", psql)
	addFile("busybox", testenv.Must(exec.LookPath("busybox"))(t))
	ldd := testenv.Must(exec.Command("ldd", psql).Output())(t)
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(ldd), -1) {
		if strings.Contains(library, "/ld-") {
			addFile(library[1:], library) // The dynamic loader must keep its absolute path.
		} else {
			addFile("libraries/"+filepath.Base(library), library)
		}
	}

	config := v1.Config{
		User:       "1000",
		Env:        []string{"LD_LIBRARY_PATH=/libraries"},
		Entrypoint: []string{"/busybox", "sh", "-c", clientScript},
	}
	return testenv.Must(ociimage.New(runtime.GOARCH, config, files))(t)
}

// newPod returns a pod that asks for two sets of credentials: one as $URL, and one as separate variables.
func (d databaseFixture) newPod() *corev1.Pod {
	pod := harness.NewPod(d.namespace, d.clientImage)
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	return harness.OptIn(pod,
		"role", d.role,
		"url.mode", "uri",
		"url.env-key-uri", "URL",
		"url.template", d.vault.DB.URL(""),
		"plain.mode", "classic",
	)
}

// podCredentials are the values of $URL and $DBPASSWORD that a pod's container received.
type podCredentials struct{ url, password string }

var passwordInURL = regexp.MustCompile(`:([^:@]+)@`)

// urlPassword returns the password in the URL, still percent-encoded.
func (c podCredentials) urlPassword() string { return passwordInURL.FindStringSubmatch(c.url)[1] }

// awaitCredentials waits until a pod's container has been restarted that often and has connected to the database.
func awaitCredentials(t *testing.T, pod *corev1.Pod, restarts int32) (credentials podCredentials) {
	t.Helper()
	testenv.Eventually(t, func() error {
		refresh(t, pod)
		statuses := pod.Status.ContainerStatuses
		if len(statuses) == 0 || statuses[0].RestartCount != restarts || statuses[0].State.Running == nil {
			return fmt.Errorf("want a running container after %d restarts, got %+v", restarts, statuses)
		}

		log, err := harness.Run("kubectl", "logs", "--namespace", pod.Namespace, pod.Name)
		credentials.url, credentials.password, _ = strings.Cut(strings.TrimSpace(string(log)), " ")
		if !strings.HasPrefix(credentials.url, "postgresql://") {
			return errors.Join(err, fmt.Errorf("the pod printed %q", log))
		}
		return nil
	})
	return credentials
}

// exitContainer makes clientScript exit with the code.
func exitContainer(t *testing.T, pod *corev1.Pod, code int) {
	t.Helper()
	script := fmt.Sprintf("echo %d >/tmp/exit", code)
	_, err := harness.Run("kubectl", "exec", "--namespace", pod.Namespace, pod.Name, "--", "/busybox", "sh", "-c", script)

	// If the container exits before the shell does, the shell is killed.
	const killed = 137
	var exit *exec.ExitError
	if !errors.As(err, &exit) || exit.ExitCode() != killed {
		testenv.Check(t, err)
	}
}

// inEtcd searches the sandbox's etcd for text: every current value, and the write-ahead log of all earlier ones.
func inEtcd(t *testing.T, text string) bool {
	t.Helper()
	const allKeys = `{"key":"AA==","range_end":"AA=="}`
	curl := commandOnNode("curl", "--fail", "--silent", "--data", allKeys, "http://127.0.0.1:2379/v3/kv/range")
	var current struct{ KVs []struct{ Value []byte } }
	testenv.Check(t, json.Unmarshal(testenv.Must(curl.Output())(t), &current))
	logs := testenv.Must(filepath.Glob(filepath.Join(sandboxDir(), "etcd/member/wal/*.wal")))(t)
	if len(current.KVs) == 0 || len(logs) == 0 {
		t.Fatalf("there is nothing to search: etcd has %d values, and the logs %v", len(current.KVs), logs)
	}

	for _, kv := range current.KVs {
		if bytes.Contains(kv.Value, []byte(text)) {
			return true
		}
	}
	for _, log := range logs {
		if bytes.Contains(testenv.Must(os.ReadFile(log))(t), []byte(text)) {
			return true
		}
	}
	return false
}
