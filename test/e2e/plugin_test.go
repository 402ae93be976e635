package e2e

import (
	"bufio"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

// dpkgStatus is the file in which the scanner finds the package of an image from pushImage.
const dpkgStatus = "/var/lib/dpkg/status"

// startPlugin starts a command that runs until the test ends, and returns the lines of its standard output. Reading
// a line has no timeout other than that of `go test`.
func startPlugin(t *testing.T, args ...string) *bufio.Scanner {
	command := plugin.Command(t, args...)
	stdout := testenv.Must(command.StdoutPipe())(t)
	command.Stderr = t.Output()
	testenv.Check(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return bufio.NewScanner(stdout)
}

func TestThePluginReadsEachOutputAndFormat(t *testing.T) {
	t.Parallel()
	servers := startOutputServers(t)
	namespace := cluster.Namespace(t)
	s3, oci := servers.addSecrets(t, namespace)
	pvcEvents := startPlugin(t, "events", "pvc", "--follow", "-o", "json", "-n", namespace)

	scanAndRead(t, namespace, kusari.FormatCycloneDX, harness.PVCOutput("sboms", ""))
	s3Image := scanAndRead(t, namespace, kusari.FormatSPDX23, s3)
	ociImage := scanAndRead(t, namespace, kusari.FormatSPDX3, oci)
	expectDiffAcrossFormats(t, namespace, s3Image, ociImage)

	inNamespace := " -n " + namespace
	harness.AwaitJSON(t, plugin, "rescan pvc --wait"+inNamespace, harness.ExitOK, completedScan("pvc"))
	plugin.AwaitStatus(t, "--watch --fail-under 100"+inNamespace, harness.ExitOK, completedScan("s3"))
	plugin.AwaitDoctor(t, inNamespace, harness.ExitOK,
		has.Check(harness.DoctorOK, "NATS"),
		has.Check(harness.DoctorOK, "permissions"),
		has.Check(harness.DoctorOK, "scan "+namespace+"/oci"),
	)
	plugin.AwaitEvents(t, "s3"+inNamespace,
		has.Event(has.EventFields{Type: messages.ScanCompleted}),
		has.No(has.Event(has.EventFields{Scan: namespace + "/pvc"})),
	)
	// This is the check of the table of packages.
	plugin.Await(t, "get deploy/worker --image debian -n demo -o wide", harness.ExitOK, "pkg:deb/debian/libc6@")

	for pvcEvents.Scan() {
		var event harness.Event
		testenv.Check(t, json.Unmarshal(pvcEvents.Bytes(), &event))
		if event.Data.Run == 2 && event.Data.Result == messages.ResultSucceeded {
			return
		}
	}
	t.Fatal("events --follow ended before the rescan's event")
}

// scanAndRead scans a new image into an output, and reads the SBOM with the plugin. The image, its pod and the scan
// are all named after the output's type. It returns the image's reference.
func scanAndRead(t *testing.T, namespace string, format kusari.ScanFormat, destination kusari.Output) string {
	name := string(destination.Type)
	ref := pushImage(t, namespace, name, "1")
	pod := harness.NewPod(namespace, ref)
	pod.Name = name
	pod.Labels = map[string]string{"output": name}
	runPod(t, pod)

	scan := harness.NewScan(namespace)
	scan.Name = name
	scan.Spec.Target.LabelSelector = "output=" + name
	scan.Spec.ScanFormat = format
	scan.Spec.Output = destination
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	plugin.AwaitFind(t, packageOf(ref)+" --version >=1.0~rc1", catalogapi.Yes, has.Result(has.Row{
		Path:      dpkgStatus,
		Image:     ref,
		Namespace: namespace,
		Workload:  "Pod/" + name,
		Container: "c0",
		Running:   new(true),
	}))

	// Without the catalog, the plugin reads a bucket or a registry directly. It cannot read a PVC.
	unusedAddress := testenv.Must(testenv.FreeAddress())(t)
	withoutCatalog := append(slices.Clone(plugin), "--catalog=http://"+unusedAddress)
	for _, test := range []struct {
		plugin   harness.Plugin
		wantSBOM bool
	}{
		{plugin: plugin, wantSBOM: true},
		{plugin: withoutCatalog, wantSBOM: destination.Type != kusari.OutputPVC},
	} {
		stdout, stderr, code := test.plugin.Run(t, "get", "pod/"+name, "-n", namespace)
		checksum := cluster.ImageScans(t, scan)[0].Status.SBOM.Checksum
		gotSBOM := code == harness.ExitOK && output.Checksum([]byte(stdout)) == checksum
		if gotSBOM != test.wantSBOM {
			t.Errorf("%v, reading from %s, exited with %d: %.200s%s", test.plugin, name, code, stdout, stderr)
		}
	}
	return ref
}

// expectDiffAcrossFormats compares two images that differ only in their Debian package. Both contain busybox, which
// must not look changed merely because the SBOMs have different formats.
func expectDiffAcrossFormats(t *testing.T, namespace, s3Image, ociImage string) {
	diff := harness.AwaitJSON[catalogapi.DiffResult](t, plugin, "diff "+s3Image+" "+ociImage, harness.ExitNo)
	for _, want := range []catalogapi.Change{
		{Change: catalogapi.Added, Name: namespace + "-oci", Type: "deb"},
		{Change: catalogapi.Removed, Name: namespace + "-s3", Type: "deb"},
	} {
		isWanted := func(got catalogapi.Change) bool {
			return got.Change == want.Change && got.Name == want.Name && got.Type == want.Type
		}
		if !slices.ContainsFunc(diff.Changes, isWanted) {
			t.Errorf("want %+v among %+v", want, diff.Changes)
		}
	}
	if slices.ContainsFunc(diff.Changes, func(got catalogapi.Change) bool { return got.Name == "busybox" }) {
		t.Errorf("busybox is among the changes: %+v", diff.Changes)
	}
}

// completedScan matches a scan whose run has scanned its only image.
func completedScan(name string) harness.Matcher[[]catalogapi.Scan] {
	return has.Item("the scan "+name+" to have completed with one image", func(scan catalogapi.Scan) bool {
		return scan.Name == name &&
			scan.Reason == kusari.ReasonScanCompleted &&
			scan.Coverage == catalogapi.Coverage{Images: 1, Covered: 1} &&
			scan.Run == kusari.ImageCounts{Total: 1, Scanned: 1}
	})
}
