package story

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestFullDemoWritesSBOMsToEveryOutput(t *testing.T) {
	s := newSandbox(t, "full")
	checkDemoOutput(t, s.start("make demo-full"))
	// The demo must also work on a cluster where it has already run.
	checkDemoOutput(t, s.run("make demo-full"))

	garage := harness.Named("garage.rajsingh.info/v1beta2", "GarageCluster", harness.ReleaseNamespace, "garage")
	s.AwaitCondition(t, garage, "Ready", "Reconciled", "")
	teamScan := harness.Named("composition.krateo.io/v1-0-0", "TeamScan", "demo", "sboms")
	s.AwaitField(t, teamScan, "status.coverage", "3/3")

	// `kubectl sbom get` reads the SBOM back from each scan's output, and verifies its checksum.
	scans := []string{"stocktake/stocktake-default", "stocktake/stored", "stocktake/vaulted", "demo/sboms"}
	for _, scan := range scans {
		packages := s.run("kubectl sbom get samples/debian:1 --output wide --scan " + scan)
		if !strings.Contains(packages, "pkg:deb/debian/libc6@") {
			t.Errorf("the SBOM from %s does not list libc6:\n%s", scan, packages)
		}
	}

	checkVaultKeyIsInNoSecret(t, s)
}

func checkDemoOutput(t *testing.T, output string) {
	t.Helper()
	for _, want := range []string{
		"Deployment/worker",
		"Deployment/checkout",
		"s3://sboms/by-digest/",
		"s3://sboms/vault/",
		"s3://demo-sboms-",
		"nats-subject",
		"secret-access-key",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("the demo does not print %s:\n%s", want, output)
		}
	}
}

func checkVaultKeyIsInNoSecret(t *testing.T, s *sandbox) {
	t.Helper()
	const keyLength = 64
	key := strings.TrimSpace(s.run("vault kv get -field=secret_key secret/sboms"))
	if len(key) != keyLength {
		t.Errorf("the S3 secret key in Vault has %d characters, want %d", len(key), keyLength)
	}

	const everyValue = "{{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}"
	secrets := s.run("kubectl get secrets -A -o 'go-template=" + everyValue + "'")
	if strings.Contains(secrets, key) {
		t.Error("a Kubernetes Secret contains the S3 secret key from Vault")
	}
}
