package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// buildSubscriber builds examples/subscriber once, and returns the path of the binary.
var buildSubscriber = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testenv.Root(), ".local", "test", "subscriber")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../../examples/subscriber")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// subscriber runs the example outside the cluster, with credentials for NATS and for both output servers.
type subscriber struct {
	binary     string
	dir        string
	env        []string
	catalogURL string
}

func newSubscriber(t *testing.T, servers outputServers) subscriber {
	dir := t.TempDir()
	binary := testenv.Must(buildSubscriber())(t)
	natsPassword := cluster.Secret(t, harness.ReleaseNamespace, "stocktake-nats-subscriber")["password"]
	natsCA := cluster.Secret(t, harness.ReleaseNamespace, "stocktake-nats-ca")["ca.crt"]
	dockerConfig := harness.DockerConfig(servers.registry, registryPassword)
	testenv.Check(t, os.WriteFile(dir+"/ca.crt", []byte(natsCA), 0o600))
	testenv.Check(t, os.WriteFile(dir+"/config.json", []byte(dockerConfig), 0o600))

	env := append(os.Environ(),
		fmt.Sprintf("NATS_URL=tls://subscriber:%s@%s", natsPassword, os.Getenv("NATS_ADDRESS")),
		"NATS_CA="+dir+"/ca.crt",
		"DOCKER_CONFIG="+dir,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL="+servers.s3Endpoint,
		"AWS_REGION="+garage.Region,
		"AWS_ACCESS_KEY_ID="+garage.KeyID,
		"AWS_SECRET_ACCESS_KEY="+garage.KeySecret,
	)
	return subscriber{binary: binary, dir: dir, env: env, catalogURL: forwardToCatalog(t)}
}

// runUntil follows a scan's events with a durable consumer. It stops the subscriber once that has printed text, and
// returns its output.
func (s subscriber) runUntil(t *testing.T, scan *kusari.NamespaceScan, text string) string {
	t.Helper()
	command := exec.Command(s.binary,
		"-durable", scan.Namespace+scan.Name,
		"-scan", scan.Namespace+"/"+scan.Name,
		"-out", s.dir,
		"-catalog", s.catalogURL,
		"-volume", volumeDir(t, "sboms"),
	)
	command.Env = s.env
	process := testenv.Spawn(t, command)
	testenv.Eventually(t, func() error {
		if !strings.Contains(process.Output(), text) {
			return fmt.Errorf("the subscriber has not printed %q", text)
		}
		return nil
	})
	testenv.Check(t, process.Stop())
	return process.Output()
}

func TestTheExampleSubscriberResumesAfterDowntime(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	servers := startOutputServers(t)
	s3, oci := servers.addSecrets(t, namespace)
	example := newSubscriber(t, servers)
	refs := []string{pushImage(t, namespace, "a", "1"), pushImage(t, namespace, "b", "1")}
	runImages(t, namespace, refs...)

	for _, destination := range []kusari.Output{s3, oci, harness.PVCOutput("sboms", namespace), {}} {
		scan := harness.NewScan(namespace)
		scan.Name = string(cmp.Or(destination.Type, kusari.OutputCatalog))
		scan.Spec.Output = destination
		subject := namespace + "/" + scan.Name
		cluster.Add(t, scan)

		before := example.runUntil(t, scan, "scan.started "+subject)
		cluster.Await(t, scan, harness.Completed(1, 2))
		if strings.Contains(before, "scan.completed") {
			t.Fatal("the run ended before the subscriber was stopped")
		}
		after := example.runUntil(t, scan, "scan.completed "+subject+" run 1 Succeeded")
		if strings.Contains(after, "scan.started") {
			t.Errorf("the subscriber started over instead of resuming: %s", after)
		}
		for _, ref := range refs {
			expectSubscriberSaved(t, before+after, ref)
		}
	}
}

// expectSubscriberSaved finds an image's file in the subscriber's output, and checks its content.
func expectSubscriberSaved(t *testing.T, output, ref string) {
	t.Helper()
	match := regexp.MustCompile(`image.scanned \S+ \[` + regexp.QuoteMeta(ref) + `\] (\S+)\n`).FindStringSubmatch(output)
	if match == nil {
		t.Errorf("the SBOM of %s was not saved: %s", ref, output)
		return
	}
	expectPackage(t, testenv.Must(os.ReadFile(match[1]))(t), kusari.FormatCycloneDX, packageOf(ref))
}
