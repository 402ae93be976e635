package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// withCatalog is an installation of its own, whose stand-in Jobs store what a test has chosen.
type withCatalog struct {
	*rig.Rig
	*testing.T
	catalog *rig.Catalog
	sbom    harness.Plugin
}

func newCatalog(t *testing.T, stored map[string]string, flags ...string) *withCatalog {
	t.Parallel()
	w := &withCatalog{Rig: rig.For(t), T: t}
	testenv.Check(t, w.Install(harness.ReleaseNamespace, append(flags, "--set=catalog.expose.enabled=true")...))
	w.catalog = w.StartCatalog(t, "--verify-every=3s")
	w.sbom = harness.Plugin{filepath.Join(rig.Binaries, "kubectl-sbom"), "--kubeconfig", w.ControlPlane.Kubeconfig, "--catalog", w.catalog.Local}
	w.Node.Script("", func(ctx context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		text, known := stored[job.Image.Refs[0]]
		if !known {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
		}
		object := output.Object{Name: job.DigestPath(standin.ManifestOf(job)), Data: []byte(text)}
		if err := pvc.Store(filepath.Join(w.catalog.PVCDir, "sboms")).Put(ctx, object); err != nil {
			t.Error(err)
		}
		return standin.Outcome{SBOM: object.Data}
	})
	return w
}

// cycloneDX lists Maven packages, each as name@version.
func cycloneDX(packages ...string) string {
	var components []string
	for _, p := range packages {
		name, version, _ := strings.Cut(p, "@")
		quoted, _ := json.Marshal(name)
		components = append(components, fmt.Sprintf(`{"type":"library","name":%s,"version":%q,"purl":"pkg:maven/org.test/%.3s@%s","licenses":[{"expression":"MIT OR ISC"}]}`, quoted, version, name, version))
	}
	return `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` + strings.Join(components, ",") + "]}"
}

func (w *withCatalog) pod(namespace, name string, images ...string) *corev1.Pod {
	pod := harness.NewPod(namespace, images...)
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: name, UID: "none", Controller: new(true)}}
	w.Add(w.T, pod)
	testenv.Check(w.T, standin.Run(w.Context(), w.Rig, pod))
	return pod
}

func (w *withCatalog) get(url, token string) (status int, body string) {
	request := testenv.Must(http.NewRequestWithContext(w.Context(), http.MethodGet, url, nil))(w.T)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	testenv.Check(w.T, err)
	defer response.Body.Close()
	return response.StatusCode, string(testenv.Must(io.ReadAll(response.Body))(w.T))
}

func TestFindFollowsWorkloadsAndSaysWhatItCannotSee(t *testing.T) {
	const hostile = "=c(<script>\x1b[2J\u202e"
	w := newCatalog(t, map[string]string{
		"reg.test/app:1": cycloneDX("log@2.9.1", "old@1"), "reg.test/app:2": cycloneDX("log@2.17.1", "new@1"), "reg.test/odd:1": cycloneDX("log@UNKNOWN", hostile+"@1"),
		"reg.test/foreign:1": `{"hello":"world"}`, "reg.test/large:1": cycloneDX(strings.Repeat("a", 20_000) + "@1"), "reg.test/lost:1": cycloneDX("cut@1"), "reg.test/cut:1": cycloneDX("cut@2"),
	}, "--set=catalog.maxSBOMSize=10k")
	namespace := w.Namespace(t)
	old := w.pod(namespace, "shop", "reg.test/app:1")
	w.pod(namespace, "other", "reg.test/odd:1", "reg.test/foreign:1", "reg.test/large:1", "reg.test/lost:1", "reg.test/cut:1", "reg.test/absent:1")
	scan, second := harness.NewScan(namespace), harness.NewScan(namespace)
	w.Add(t, scan)
	w.sbom.Await(t, "status -A --watch --fail-under 100", 1, "6/7 (85.7%)", "reg.test/absent:1 NotFound 404", "6 of 7 scanned, 1 failed")
	w.sbom.Await(t, "status -n "+namespace+" --fail-under 85 -o yaml", 0, "covered: 6")
	w.sbom.Await(t, "find LOG --version <2.17.1", 0, "log 2.9.1 exact reg.test/app:1 "+namespace+" StatefulSet/shop c0 yes", "UNKNOWN possible",
		"Searched 4 of 7", "absent:1: NotFound", "is not cyclonedx-json", "too large", "No scan covers these namespaces: default,")

	// The index is rebuilt from the stores, in which two SBOMs have come to harm.
	file := func(ref string) string {
		return filepath.Join(w.catalog.PVCDir, strings.TrimPrefix(w.AwaitImageScan(t, scan, ref, stocktake.PhaseScanned).Status.SBOM.Location, "pvc://"))
	}
	w.Edit(t, scan, func() { scan.Spec.Suspend = true }) // or they would be scanned again at once
	w.Await(t, scan, harness.State{Message: "Suspended"})
	w.catalog.Kill()
	testenv.Check(t, errors.Join(os.RemoveAll(w.catalog.Data), os.Remove(file("reg.test/lost:1")), os.Truncate(file("reg.test/cut:1"), 50), w.catalog.Start()))
	w.sbom.Await(t, "find cut", 3, "Searched 2 of 7", "lost:1: SBOMLost", "cut:1: SBOMLost")
	w.sbom.Await(t, "get cut:1", 2, "deleted or damaged", "!bomFormat")
	w.Edit(t, scan, func() { scan.Spec.Suspend = false })
	w.sbom.Await(t, "get sts/other -n "+namespace, 2, "names 6 images")
	w.sbom.Await(t, "get sts/other --image odd -n "+namespace, 0, "UNKNOWN")
	w.sbom.Await(t, "rescan "+scan.Name+" -A --wait", 1, "ScanFailed")
	w.sbom.Await(t, "find cut", 0, "Searched 4 of 7")

	w.pod(namespace, "shop", "reg.test/app:2")
	w.Remove(t, old)
	second.Name, second.Spec.Output.PVC.ClaimName = "second", "unmounted"
	w.Add(t, second)
	w.sbom.Await(t, "find pkg:maven/org.test/log -n "+namespace, 0, "PATH log 2.17.1 exact reg.test/app:2 "+namespace+" StatefulSet/shop c0 yes - log UNKNOWN", "!2.9.1", "in the namespace "+namespace)
	w.sbom.Await(t, "get app:2 --scan second", 2, "add it to the chart's catalog.claims")
	w.sbom.Await(t, "doctor", 1, "has no claim unmounted", "ok rights")
	w.sbom.Await(t, "diff app:1 app:2", 1, "changed log maven 2.9.1 2.17.1 added new maven - 1 removed old maven 1 -")
	w.sbom.Await(t, "find ne -n default", 3, "No scan covers these namespaces: default.")
	for args, cause := range map[string]string{"log -n dmeo": "no namespace", "CVE-2021-44228": "is an advisory", "log 2.0-2.19.0": "'>=2.0, <=2.19.0'", "log before 2.17": "give one name"} {
		w.sbom.Await(t, "find "+args, 2, cause)
	}
	for _, pasted := range []string{"pkg:maven/org.test/new@1.0?type=jar", "log@2.17.1", "org.test:log:2.17.1", "log <2.18", "absent,new"} {
		w.sbom.Await(t, "find "+pasted, 0, "app:2")
	}

	for format, want := range map[string]string{"wide": `=c(<script>\x1b[2J\u202e`, "csv": `'=c(<script>\x1b`, "json": `\u001b[2J\u202e`, "yaml": `\e[2J`} {
		w.sbom.Await(t, "find --license isc -o "+format, 0, want, "!\x1b", "!\u202e")
	}
	id := "/images/" + namespace + "/" + w.AwaitImageScan(t, scan, "reg.test/odd:1", stocktake.PhaseScanned).Name
	for _, path := range []string{"/", "/images", id, "/find?license=MIT", "/find?package=%3Cscript%3E", "/diff?from=odd&to=app:2", "/diff?from=%3Cscript%3E&to=a"} {
		if _, page := w.get(w.catalog.Local+path, ""); !strings.HasSuffix(strings.TrimSpace(page), "</html>") || strings.Contains(page, "<script") {
			t.Errorf("%s is %s", path, page)
		}
	}
}

func TestFindNamesWhatAnAdvisoryMayMean(t *testing.T) {
	w := newCatalog(t, map[string]string{"reg.test/ssh:1": `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[
		{"type":"library","name":"openssh-server","version":"1:9.2p1-2","purl":"pkg:deb/debian/openssh-server@1%3A9.2p1-2?upstream=openssh"}]}`})
	namespace, empty := w.Namespace(t), harness.NewScan(w.Namespace(t))
	w.pod(namespace, "gate", "reg.test/ssh:1")
	w.pod(namespace, "door", "reg.test/ssh:1-other")
	w.Add(t, empty)
	w.Add(t, harness.NewScan(namespace))
	w.sbom.Await(t, "find openssh-server --version <1:9.8", 0, "exact reg.test/ssh:1 or reg.test/ssh:1-other "+namespace+" StatefulSet/door")
	w.sbom.Await(t, "find openssh-server --version <9.8", 0, "openssh-server 1:9.2p1-2 upstream")
	w.sbom.Await(t, "find openssh --version <9.8", 0, "openssh-server 1:9.2p1-2 source")
	w.sbom.Await(t, "find openssh --version <9 --in-scope", 1, "Not found in 1 image.")
	w.sbom.Await(t, "find server --in-scope", 3, "Similar names: openssh-server.")
	w.sbom.Await(t, "find --license GPL --license AGPL --in-scope", 3, "The licence of 1 package is unknown.")
	w.sbom.Await(t, "status --watch --fail-under 100 -n "+empty.Namespace, 1, "is NoImagesInScope")
	if metrics := testenv.Must(w.catalog.Metrics())(t); strings.Contains(metrics, "stocktake_bus_live") {
		t.Error("the catalog, which is not on the bus, would set off its alert")
	}
}

func TestAnExposedCatalogShowsOnlyWhatATokenMayRead(t *testing.T) {
	w := newCatalog(t, map[string]string{"reg.test/mine:1": cycloneDX("log@1"), "reg.test/theirs:1": cycloneDX("log@2", "logistics@1")})
	scans := map[string]*kusari.NamespaceScan{}
	for _, name := range []string{"mine", "theirs"} {
		scans[name] = harness.NewScan(w.Namespace(t))
		w.pod(scans[name].Namespace, name, "reg.test/"+name+":1")
		w.Add(t, scans[name])
	}
	w.sbom.Await(t, "find log", 0, "Searched 2 of 2")
	kubectl := func(args string) string {
		return strings.TrimSpace(string(testenv.Must(w.ControlPlane.Run("kubectl", strings.Fields(args+" -n "+scans["mine"].Namespace)...))(t)))
	}
	kubectl("create role reader --verb=get --resource=namespacescans")
	kubectl("create rolebinding reader --role=reader --serviceaccount=" + scans["mine"].Namespace + ":default")
	token, theirs := kubectl("create token default"), scans["theirs"].Namespace

	tenant := harness.Plugin{w.sbom[0], "--kubeconfig", testenv.Must(w.KubeconfigOf(scans["mine"].Namespace, "default"))(t), "--catalog", w.catalog.Exposed}
	tenant.Await(t, "find log", 0, "reg.test/mine:1", "!theirs", "!kube-system", "Searched 1 of 1", "not all of them may be listed")
	tenant.Await(t, "find logistics", 3, "!logistics", "--in-scope")
	tenant.Await(t, "find logistics --in-scope", 1, "!logistics")
	tenant.Await(t, "find logistics -n "+scans["mine"].Namespace, 1, "Not found in 1 image")
	kubectl("create role lister --verb=list --resource=namespacescans,imagescans")
	kubectl("create rolebinding lister --role=lister --serviceaccount=" + scans["mine"].Namespace + ":default")
	tenant.Await(t, "status --fail-under 100 -n "+scans["mine"].Namespace, 0, "ScanCompleted") // anyone may read the heartbeat
	kubectl("delete rolebinding lister")
	tenant.Await(t, "get mine:1", 0, cycloneDX("log@1")[:40])
	id := theirs + "/" + w.ImageScans(t, scans["theirs"])[0].Name
	for path, want := range map[string]int{
		"/api/v1/overview": 200, "/api/v1/images": 200, "/": 200, "/diff": 200, "/api/v1/images/" + id: 404, "/api/v1/images/" + id + "/sbom": 404, "/api/v1/diff?from=mine&to=" + id: 404,
	} {
		if status, body := w.get(w.catalog.Exposed+path, token); status != want || strings.Contains(body, "reg.test/theirs") || want == 200 && strings.Contains(body, theirs) {
			t.Errorf("%s: %d, %s", path, status, body)
		}
		for _, bad := range []string{"", "wrong"} {
			if status, body := w.get(w.catalog.Exposed+path, bad); status != http.StatusUnauthorized || strings.Contains(body, "reg.test") {
				t.Errorf("%s with the token %q: %d, %s", path, bad, status, body)
			}
		}
	}
	kubectl("delete rolebinding reader")
	tenant.Await(t, "find log", 3, "Searched 0 of 0")
}
