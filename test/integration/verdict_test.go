package integration

import (
	"fmt"
	"html"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// everyFormatSays checks that the table, JSON, the CSV and the page give one verdict, and name the same thing.
func (w *withCatalog) everyFormatSays(name, namespace string, code int, part string) {
	w.Helper()
	verdict, query := map[int]string{0: "yes", 1: "no", 3: "not certain"}[code], "?package="+name+"&namespace="+namespace
	if namespace != "" {
		name += " -n " + namespace
	}
	w.sbom.Await(w.T, "find "+name, code, part)
	w.sbom.Await(w.T, "find -o json "+name, code, `"verdict": "`+verdict+`"`, part)
	out, _, _ := w.sbom.Run(w.T, strings.Fields("find -o csv "+name)...)
	_, file := w.get(w.catalog.Local+"/api/v1/find.csv"+query, "")
	_, page := w.get(w.catalog.Local+"/find"+query, "")
	for format, text := range map[string]string{"the CSV": out, "the API's CSV": file} {
		if !strings.Contains(text, ",verdict,"+verdict+",") || !strings.Contains(text, part) {
			w.Errorf("%s does not say %s and %q: %s", format, verdict, part, text)
		}
	}
	if summary := map[int]string{0: "Found in", 1: "Not found in", 3: "Not certain"}[code]; !strings.Contains(page, summary) || !strings.Contains(html.UnescapeString(page), part) {
		w.Errorf("the page does not say %s and %q: %s", summary, part, page)
	}
}

// scanned adds a scan of a new namespace, in which a workload runs each image.
func (w *withCatalog) scanned(images ...string) (string, *kusari.NamespaceScan) {
	scan := harness.NewScan(w.Namespace(w.T))
	w.pod(scan.Namespace, "shop", images...)
	w.Add(w.T, scan)
	w.Await(w.T, scan, harness.Completed(1, int32(len(images))))
	return scan.Namespace, scan
}

func TestNothingIsCertainWhileAServiceIsStopped(t *testing.T) {
	stored := map[string]string{"reg.test/app:1": cycloneDX("old@1")}
	stopped := []string{"watcher", "nats", "aggregator"}
	for _, name := range stopped {
		stored["reg.test/"+name+":1"] = cycloneDX("during-" + name + "@1")
	}
	w := newCatalog(t, stored, "--set=aggregator.extraArgs={--stale-after=10s}")
	namespace, scan := w.scanned("reg.test/app:1")
	for _, name := range stopped {
		w.sbom.Await(t, "status --fail-under 100 -n "+namespace, 0, "ScanCompleted")
		w.sbom.Await(t, "find during-"+name+" -n "+namespace, 1)
		restart := w.NATS.Resume
		if name == "nats" {
			w.NATS.Stop()
		} else {
			w.Services[name].Kill()
			restart = w.Services[name].Start
		}
		w.pod(namespace, name, "reg.test/"+name+":1")
		w.everyFormatSays("during-"+name, namespace, 3, "Stale")
		w.sbom.Await(t, "status --watch --fail-under 100 -n "+namespace, 1, "is Stale")
		w.sbom.Await(t, "status -n "+namespace, 3, "Stale")
		w.sbom.Await(t, "doctor", 1, "FAILED scan "+namespace+"/"+scan.Name+" Stale")
		if name != "aggregator" {
			w.Await(t, scan, harness.State{Reason: "Stale", Message: map[string]string{"watcher": "the watcher", "nats": "NATS"}[name]})
			if ready := scan.Status.Ready(); ready.Status != metav1.ConditionFalse || !scan.Status.LastReconciledAt.Before(ready.LastTransitionTime) {
				t.Errorf("without the %s: %+v, reconciled at %s", name, ready, scan.Status.LastReconciledAt)
			}
		}
		testenv.Check(t, restart())
		w.sbom.Await(t, "find during-"+name+" -n "+namespace, 0, "!Stale")
	}
	w.ExpectCreated(t, scan, 4)

	// The aggregator runs, and its writes are refused.
	kubectl(t, w.Rig, `patch clusterrole stocktake-aggregator --type=json -p=[{"op":"remove","path":"/rules/1"}]`)
	w.pod(namespace, "late", "reg.test/late:1")
	w.sbom.Await(t, "status -n "+namespace, 3, "cannot keep")
}

func TestANoNeedsEveryNamespaceAndEveryDatabase(t *testing.T) {
	unreadable := func(file string) string {
		return strings.Replace(cycloneDX("some@1"), "{", fmt.Sprintf(`{"metadata":{"properties":[{"name":"stocktake:unreadable","value":%q}]},`, file), 1)
	}
	w := newCatalog(t, map[string]string{
		"reg.test/jar:1": unreadable(`{"path":"/lib/broken-1.0.jar","reason":"not a zip file"}`), "reg.test/empty:1": cycloneDX(),
		"reg.test/db:1": unreadable(`{"path":"/var/lib/rpm/rpmdb.sqlite","reason":"malformed","database":true}`),
	})
	namespace, scan := w.scanned("reg.test/jar:1", "reg.test/empty:1")
	w.everyFormatSays("absent", namespace, 1, "/lib/broken-1.0.jar could not be read")
	w.everyFormatSays("absent", namespace, 1, "reg.test/empty:1 has no packages")
	w.everyFormatSays("broken", namespace, 3, "/lib/broken-1.0.jar could not be read")
	w.everyFormatSays("absent", "", 3, "No scan covers these namespaces: default,")
	w.sbom.Await(t, "find absent --in-scope", 1, "Not found in 2 images.", "No scan covers")

	w.Edit(t, scan, func() {
		scan.Spec.Target.ExcludeImages, scan.Spec.Target.Namespaces = []string{"busybox"}, []string{namespace, "dmeo"}
	})
	w.everyFormatSays("absent", namespace, 3, "Scans cover only some images in: "+namespace)
	w.sbom.Await(t, "find absent --in-scope -n "+namespace, 1)
	w.sbom.Await(t, "status -n "+namespace, 0, "NamespaceNotFound These target namespaces do not exist: dmeo.")
	w.sbom.Await(t, "doctor", 1, "warning scan "+namespace+"/"+scan.Name+" These target namespaces do not exist: dmeo.", "!ok scan")

	kubectl(t, w.Rig, "delete deployments,statefulsets --all -n "+harness.ReleaseNamespace) // they have no pods here, so they would be idle
	w.Edit(t, scan, func() { scan.Spec.Target = kusari.Target{AllNamespaces: true} })
	w.everyFormatSays("absent", "", 1, "Not found in 2 images.")
	invalid := harness.NewScan(namespace) // another scan covers its target
	invalid.Name, invalid.Spec.Schedule.Interval = "invalid", "often"
	w.Add(t, invalid)
	w.Await(t, invalid, harness.State{Reason: kusari.ReasonInvalidSpec})
	w.sbom.Await(t, "find absent", 1)
	w.Edit(t, invalid, func() { invalid.Spec.Schedule.Interval = "1h" })
	gone := w.pod(namespace, "gone", "reg.test/jar:1")
	w.Await(t, invalid, harness.Completed(1, 2))
	w.sbom.Await(t, "find some", 0, "StatefulSet/gone")
	w.Edit(t, invalid, func() { invalid.Spec.Schedule.Interval = "often" })
	w.Await(t, invalid, harness.State{Reason: kusari.ReasonInvalidSpec})
	w.Remove(t, gone)
	w.sbom.Await(t, "find some", 0, "!StatefulSet/gone")
	w.pod(namespace, "db", "reg.test/db:1")
	w.everyFormatSays("absent", "", 3, "the package database /var/lib/rpm/rpmdb.sqlite could not be read: malformed")
}
