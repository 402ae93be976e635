package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestTheExampleSubscriberResumesAfterDowntime(t *testing.T) {
	t.Parallel()
	dir, namespace := t.TempDir(), cluster.Namespace(t)
	binary := testenv.Must(subscriber())(t)
	endpoint, host := garage.Start(t, nodeIP, onNode...), startRegistry(t)
	cluster.Add(t, keySecret(namespace+"-s3", garage.KeySecret), harness.NewPullSecret(harness.ReleaseNamespace, namespace+"-oci", host, password))
	testenv.Check(t, os.WriteFile(dir+"/config.json", []byte(harness.DockerConfig(host, password)), 0o600))
	url := fmt.Sprintf("tls://subscriber:%s@%s", natsSecret(t, "subscriber")["password"], os.Getenv("NATS_ADDRESS"))
	testenv.Check(t, os.WriteFile(dir+"/ca.crt", natsSecret(t, "ca")["ca.crt"], 0o600))
	refs := []string{push(t, namespace, "a", "1"), push(t, namespace, "b", "1")}
	run(t, namespace, refs...)

	for _, store := range []kusari.Output{
		{Type: kusari.OutputS3, S3: &kusari.S3Output{Bucket: garage.Bucket, Region: garage.Region, Endpoint: endpoint, CredentialsSecretName: namespace + "-s3"}},
		{Type: kusari.OutputOCI, OCI: &kusari.OCIOutput{Registry: host, Repository: "sboms", CredentialsSecretName: namespace + "-oci"}},
		harness.NewScan(namespace).Spec.Output,
	} {
		scan := harness.NewScan(namespace)
		scan.Name, scan.Spec.Output = string(store.Type), store
		subject := namespace + "/" + scan.Name
		subscribeUntil := func(line string) string {
			command := exec.Command(binary, "-durable", namespace+scan.Name, "-scan", subject, "-out", dir, "-volume", volumeOf(t, "sboms"))
			command.Env = append(os.Environ(), "NATS_URL="+url, "NATS_CA="+dir+"/ca.crt", "DOCKER_CONFIG="+dir,
				"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL="+endpoint,
				"AWS_REGION="+garage.Region, "AWS_ACCESS_KEY_ID="+garage.KeyID, "AWS_SECRET_ACCESS_KEY="+garage.KeySecret)
			subscriber := testenv.Spawn(t, command)
			testenv.Eventually(t, func() error {
				if !strings.Contains(subscriber.Output(), line) {
					return fmt.Errorf("it has not printed %q", line)
				}
				return nil
			})
			testenv.Check(t, subscriber.Stop())
			return subscriber.Output()
		}

		cluster.Add(t, scan)
		before := subscribeUntil("scan.started " + subject)
		cluster.Await(t, scan, harness.Completed(1, 2))
		if strings.Contains(before, "scan.completed") {
			t.Fatal("the run ended before the subscriber was stopped")
		}
		after := subscribeUntil("scan.completed " + subject + " run 1 Succeeded")
		if strings.Contains(after, "scan.started") {
			t.Errorf("it began again: %s", after)
		}
		for _, ref := range refs {
			saved := regexp.MustCompile(`image.scanned \S+ \[` + regexp.QuoteMeta(ref) + `\] (\S+)\n`).FindStringSubmatch(before + after)
			if saved == nil || !strings.Contains(string(testenv.Must(os.ReadFile(saved[1]))(t)), packageOf(ref)) {
				t.Errorf("the SBOM of %s was not saved: %s", ref, before+after)
			}
		}
	}
}
