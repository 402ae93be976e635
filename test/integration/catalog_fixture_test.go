package integration

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// sbomsByRef holds the SBOM that a Job stores for each image. The Job of any other image fails as NotFound.
type sbomsByRef map[string]string

// catalogCluster is a cluster for one test, with a running catalog and the kubectl plugin.
type catalogCluster struct {
	testCluster
	catalog *rig.Catalog
	plugin  harness.Plugin
	sboms   sbomsByRef
}

func newCatalogCluster(t *testing.T, sboms sbomsByRef, helmFlags ...string) catalogCluster {
	t.Helper()
	cluster := installedCluster(t, append(helmFlags, "--set=catalog.expose.enabled=true")...)
	catalog := cluster.StartCatalog(t, "--verify-every=3s")
	volume := pvc.Store(filepath.Join(catalog.PVCDir, "sboms"))
	cluster.Node.Script("", func(ctx context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
		sbom, exists := sboms[jobTask.Image.Refs[0]]
		if !exists {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
		}
		object := output.Object{Name: jobTask.DigestPath(standin.ManifestOf(jobTask)), Data: []byte(sbom)}
		if err := volume.Put(ctx, object); err != nil {
			t.Error(err)
		}
		return standin.Outcome{SBOM: object.Data}
	})
	return catalogCluster{
		testCluster: cluster,
		catalog:     catalog,
		plugin:      newPlugin(cluster.ControlPlane.Kubeconfig, catalog.Local),
		sboms:       sboms,
	}
}

func newPlugin(kubeconfig, catalogURL string) harness.Plugin {
	return harness.Plugin{filepath.Join(rig.Binaries, "kubectl-sbom"), "--kubeconfig", kubeconfig, "--catalog", catalogURL}
}

// cycloneDX returns an SBOM of Maven packages, each given as name@version.
func cycloneDX(packages ...string) string {
	// The package URL takes only the start of the name, so that it stays valid for any name.
	const component = `{"type":"library","name":%s,"version":%q,"purl":"pkg:maven/org.test/%.3s@%s",` +
		`"licenses":[{"expression":"MIT OR ISC"}]}`
	var components []string
	for _, nameAndVersion := range packages {
		name, version, _ := strings.Cut(nameAndVersion, "@")
		quotedName, _ := json.Marshal(name)
		components = append(components, fmt.Sprintf(component, quotedName, version, name, version))
	}
	return `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` + strings.Join(components, ",") + "]}"
}

// runWorkload creates a running pod that belongs to a StatefulSet of that name. The StatefulSet does not exist.
func (c catalogCluster) runWorkload(t *testing.T, namespace, name string, images ...string) *corev1.Pod {
	t.Helper()
	pod := harness.NewPod(namespace, images...)
	pod.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "StatefulSet", Name: name, UID: "none", Controller: new(true)},
	}
	return c.runPod(t, pod)
}

// scanImages runs the images in a new namespace, and waits until a new scan of it has completed.
func (c catalogCluster) scanImages(t *testing.T, images ...string) (string, *kusari.NamespaceScan) {
	t.Helper()
	namespace, scan := c.newScan(t)
	c.runWorkload(t, namespace, "shop", images...)
	c.Add(t, scan)
	c.Await(t, scan, harness.Completed(1, int32(len(images))))
	return namespace, scan
}

// imageID waits until an image is scanned, and returns its ID in the catalog's URLs.
func (c catalogCluster) imageID(t *testing.T, scan *kusari.NamespaceScan, ref string) string {
	t.Helper()
	return scan.Namespace + "/" + c.AwaitImageScan(t, scan, ref, stocktake.PhaseScanned).Name
}

// sbomFile returns the local path of a pvc:// location.
func (c catalogCluster) sbomFile(location string) string {
	return filepath.Join(c.catalog.PVCDir, strings.TrimPrefix(location, "pvc://"))
}

// awaitSBOM waits until `kubectl sbom get` with args prints exactly the SBOM that was stored for ref.
func (c catalogCluster) awaitSBOM(t *testing.T, args, ref string) {
	t.Helper()
	c.plugin.AwaitOutput(t, "get "+args, harness.ExitOK, func(stdout, _ string) error {
		if stdout != c.sboms[ref] {
			return errors.New("want the SBOM of " + ref)
		}
		return nil
	})
}

// fetch returns the body at a path of the catalog's local port.
func (c catalogCluster) fetch(t *testing.T, path string) string {
	t.Helper()
	_, body := httpGet(t, c.catalog.Local+path, "")
	return body
}

func httpGet(t *testing.T, url, token string) (status int, body string) {
	t.Helper()
	request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	testenv.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(testenv.Must(io.ReadAll(response.Body))(t))
}

// parseCSV returns the rows below the header, each as a map from column name to cell.
func parseCSV(text string) (rows []map[string]string, err error) {
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, errors.New("the CSV has no header")
	}
	for _, cells := range lines[1:] {
		row := map[string]string{}
		for i, column := range lines[0] {
			row[column] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// scanID is how the plugin and the events name a scan.
func scanID(scan *kusari.NamespaceScan) string { return scan.Namespace + "/" + scan.Name }

func newPodTemplate(image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "a"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func newDeployment(namespace, name, image string, replicas int32) *appsv1.Deployment {
	template := newPodTemplate(image)
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
			Template: template,
		},
	}
}
