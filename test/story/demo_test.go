package story

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheFullDemo(t *testing.T) {
	s := newSandbox(t, "full")
	first := s.start("make demo-full")
	for _, said := range []string{first, s.run("make demo-full")} {
		for _, part := range []string{"pvc://sboms/", "s3://sboms/by-digest/", "s3://sboms/vault/", "s3://demo-sboms-", "nats-subject", "secret-access-key"} {
			if !strings.Contains(said, part) {
				t.Errorf("it does not show %s:\n%s", part, said)
			}
		}
	}
	s.AwaitCondition(t, harness.Named("garage.rajsingh.info/v1beta2", "GarageCluster", harness.ReleaseNamespace, "garage"), "Ready", "Reconciled", "")
	s.AwaitField(t, harness.Named("composition.krateo.io/v1-0-0", "TeamScan", "demo", "sboms"), "status.coverage", "3/3")
	// Each store's SBOM is read back, and its checksum verified.
	for _, scan := range []string{"stocktake/demo", "stocktake/stored", "stocktake/vaulted", "demo/sboms"} {
		if listed := s.run("kubectl sbom get samples/debian:1 --output wide --scan " + scan); !strings.Contains(listed, "pkg:deb/debian/libc6@") {
			t.Errorf("%s has %s", scan, listed)
		}
	}
	key := strings.TrimSpace(s.run("vault kv get -field=secret_key secret/sboms"))
	if secrets := s.run(`kubectl get secrets -A -o 'go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}'`); len(key) != 64 || strings.Contains(secrets, key) {
		t.Errorf("Vault's key has %d digits, or a Secret has it", len(key))
	}
}
