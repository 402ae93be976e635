package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// runTransfer runs the upload container's program in a directory that stands in for its pod.
func runTransfer(t *testing.T, secret *corev1.Secret, job *task.Task, sbom []byte) report.Report {
	dir, command := t.TempDir(), "upload"
	grant := catalogupload.Grant{Job: filepath.Base(dir), Scan: "a/b", Format: job.Format, Check: job.Check}
	if job.Check {
		command = "check"
	}
	if job.Previous != nil {
		grant.Previous = job.Previous.Checksum
	}
	token := testenv.Must(catalogupload.Sign(grant, secret.Data[catalogupload.SigningKey], time.Now().Add(time.Hour)))(t)

	image := &report.Image{ResolvedDigest: job.Image.Digest, ManifestDigest: job.Image.Digest}
	for name, data := range map[string][]byte{
		catalogupload.TokenKey:       []byte(token),
		catalogupload.CertificateKey: secret.Data[corev1.TLSCertKey],
		"pulled":                     report.Report{Image: image}.Encode(),
		job.OutFile():                sbom,
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}

	transfer := exec.Command(filepath.Join(rig.Binaries, "transfer"), command,
		"--out-dir=.", "--catalog-dir=.", "--pulled=pulled", "--record=record", "--report=report")
	transfer.Dir, transfer.Env = dir, []string{task.EnvVar + "=" + job.Encode()}
	printed, err := transfer.CombinedOutput()
	t.Logf("transfer %s (%v): %s", command, err, printed)
	return testenv.Must(report.Decode(testenv.Must(os.ReadFile(filepath.Join(dir, "report")))(t)))(t)
}

func TestTheUploadContainerAndTheCatalogAgree(t *testing.T) {
	t.Parallel()
	cluster := installedCluster(t)
	cluster.StartCatalog(t, "--max-sbom-size=1Mi")
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-catalog-upload"}
	testenv.Eventually(t, func() error { return cluster.Get(t.Context(), key, &secret) })

	digest := "sha256:" + strings.Repeat("a", 64)
	job := &task.Task{
		Image:      imageref.Source{Refs: []string{"app:1"}, Digest: digest},
		Format:     kusari.FormatCycloneDX,
		Output:     output.Destination{Type: kusari.OutputCatalog, Root: output.CatalogRoot},
		CatalogURL: "https://" + cluster.UploadAddress,
	}
	expect := func(sbom []byte, want string) report.Report {
		t.Helper()
		result := runTransfer(t, &secret, job, sbom)
		if got := string(result.Encode()); !strings.Contains(got, want) {
			t.Fatalf("got the report %s, want one with %s", got, want)
		}
		return result
	}
	setPrevious := func(checksum, contentHash string) {
		job.Previous = &stocktake.SBOM{
			Location:       output.CatalogLocation(checksum, job.Format),
			Format:         string(job.Format),
			Checksum:       checksum,
			ContentHash:    contentHash,
			ResolvedDigest: digest,
			ManifestDigest: digest,
		}
	}

	first := expect(standin.SBOM("1"), output.Checksum(standin.SBOM("1"))).Stored
	setPrevious(first.Checksum, first.ContentHash)
	expect(append(standin.SBOM("1"), '\n'), `"kept":true`)
	expect(standin.SBOM(strings.Repeat("2", 4<<20)), `"UploadFailed","message":"storing the SBOM: the catalog refused it`)

	job.Check = true
	expect(nil, `"kept":true`)
	setPrevious(output.Checksum(nil), "")
	expect(nil, `"lost":true`)
}
