package jobspec

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestEachContainerGetsOnlyItsOwnToken(t *testing.T) {
	request := requestFor(t, appRef, customScanner)
	request.Task.Previous = &stocktake.SBOM{Checksum: "sha256:old"}
	request.Catalog = &Catalog{URL: "https://catalog.test", SigningKey: []byte("a key that is long enough")}
	request.Now = time.Now()
	job, secrets, err := Build(Defaults(), request)
	testenv.Check(t, err)

	secret, pod := secrets[0], job.Spec.Template.Spec
	grant := testenv.Must(catalogupload.Verify(string(secret.Data[catalogupload.TokenKey]), request.Catalog.SigningKey))(t)
	if grant.Job != job.Name || grant.Previous != "sha256:old" || grant.Check || len(secret.Data) != 3 {
		t.Errorf("the grant is %+v, in a Secret with %d keys", grant, len(secret.Data))
	}
	if !slices.Contains(SecretSuffixes, strings.TrimPrefix(secret.Name, job.Name)) {
		t.Errorf("the Secret %s would outlive its Job", secret.Name)
	}
	got := map[string][]string{}
	for _, c := range allContainers(pod) {
		for _, mount := range c.VolumeMounts {
			if source := volumeAt(pod, c, mount.MountPath).Secret; source != nil && source.SecretName == secret.Name {
				got[c.Name] = append(got[c.Name], source.Items[0].Key, source.Items[1].Key)
			}
		}
	}
	expectEqual(t, "the mounted keys", map[string][]string{
		PullContainer:   {catalogupload.CacheTokenKey, catalogupload.CertificateKey},
		UploadContainer: {catalogupload.TokenKey, catalogupload.CertificateKey},
	}, got)
}

func TestOnlyATenantsJobsHaveAPartitionOfTheCacheToThemselves(t *testing.T) {
	for grants, want := range map[*statemsg.Grants]string{nil: "", {}: "team"} {
		request := requestFor(t, appRef, customScanner)
		request.Task.Owner.Namespace, request.Grants, request.Now = "team", grants, time.Now()
		request.Catalog = &Catalog{SigningKey: []byte("a key that is long enough")}
		token := testenv.Must(catalogSecretData(request, time.Minute))(t)[catalogupload.CacheTokenKey]
		grant := testenv.Must(catalogupload.VerifyCacheToken(string(token), request.Catalog.SigningKey))(t)
		expectEqual(t, "the tenant", want, grant.Tenant)
	}
}

func TestACheckRunsNoScanner(t *testing.T) {
	request := requestFor(t, appRef, customScanner)
	request.Task.Check = true
	request.PullCredentials = keyring.Keyring{{Password: "password"}}
	template, _ := build(t, Defaults(), request)

	containers := allContainers(template.Spec)
	if len(containers) != 1 || containers[0].Name != UploadContainer || containers[0].Args[0] != "check" {
		t.Fatalf("the containers are %+v", containers)
	}
	if volumeAt(template.Spec, containers[0], "/pull-logins").Secret == nil || len(containers[0].EnvFrom) != 1 {
		t.Errorf("it lacks the pull credentials or the output's: %+v", containers[0])
	}
}
