package querytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
)

// HistoryAge is how long the watcher has been running, and a scan of all namespaces with it.
const HistoryAge = 1000 * time.Hour

// Run describes a period of the history. By default it is one of the container main in prod's Deployment/shop, and the
// scan prod/scan has seen it.
type Run struct {
	// Image has a Ref, Packages, and what the matcher has reported. It may have ByTag, Public, NoSBOM and NotMatched.
	Image Image
	// From and To are hours before Now. A To of zero means that it still runs.
	From, To float64

	// Workload is NAMESPACE/KIND/NAME, and ScanIn is the namespace of the scan.
	Workload, Container, Owner, ScanIn string
	// InEarlierNamespace puts it into a namespace with the same name that has been deleted.
	InEarlierNamespace bool
	// OnlyNamed means that the pod pinned the digest, and never reported it.
	OnlyNamed bool
	// HasImageScan gives it the same SBOM as the ImageScan for its Image, in the scan that has seen it.
	HasImageScan bool
}

// HoursAgo returns a time before Now.
func HoursAgo(hours float64) time.Time { return Now.Add(-time.Duration(hours * float64(time.Hour))) }

func (r *Run) change() journal.RunChange {
	workload := strings.Split(cmp.Or(r.Workload, "prod/Deployment/shop"), "/")
	scanIn := cmp.Or(r.ScanIn, workload[0])
	change := journal.RunChange{Owner: r.Owner, Span: journal.Span{From: HoursAgo(r.From)}}
	change.Container = journal.Container{
		Scan:      journal.Scan{Namespace: scanIn, Name: "scan", UID: types.UID(scanIn + ".scan")},
		Namespace: journal.Namespace{Name: workload[0], UID: types.UID(workload[0])},
		Kind:      workload[1], Workload: workload[2], Name: cmp.Or(r.Container, "main"),
	}
	change.Image = journal.Image{Key: r.Image.Ref, Ref: r.Image.Ref, Digest: Digest(r.Image.Ref), Platform: "linux/amd64"}
	if r.Image.ByTag {
		change.Image.Digest = ""
	}
	if r.To > 0 {
		change.To = HoursAgo(r.To)
	}
	if r.InEarlierNamespace {
		change.Namespace.UID += "-earlier"
	}
	return change
}

// Checksum returns that of the run's SBOM.
func (r *Run) Checksum() string {
	scan := r.change().Scan
	if r.HasImageScan {
		return Digest(scan.Namespace + "/" + scan.Name + "-" + r.Image.key())
	}
	return Digest(string(scan.UID) + r.Image.Ref)
}

// record stands in for the watcher, the Jobs and the matcher. Each finding is a fragment, and so are an image's gaps.
func record(t testing.TB, store *sbomstore.Store, runs []Run) {
	t.Helper()
	since := journal.Span{From: Now.Add(-HistoryAge)}
	batch := &journal.Batch{Confirmation: journal.Confirmation{Session: 1, Sequence: 1, Through: Now}}
	batch.Coverage = []journal.CoverageChange{
		{Coverage: journal.Coverage{Level: journal.Watching}, Span: since},
		{Coverage: journal.Coverage{Level: journal.Full, Scan: "all"}, Span: since},
	}

	var (
		imageScans []stocktake.ImageScan
		additions  []archive.Addition
	)
	splits := &matchapi.Splits{FragmentFormat: "format", SBOMs: map[string]matchapi.Split{}}
	results := map[string]*vuln.Result{}
	for i := range runs {
		run, change := &runs[i], runs[i].change()
		batch.Runs = append(batch.Runs, change)
		if run.InEarlierNamespace {
			lifetime := journal.Coverage{Level: journal.Exists, Namespace: change.Namespace}
			batch.Coverage = append(batch.Coverage, journal.CoverageChange{Coverage: lifetime, Span: change.Span})
		}
		if run.Image.NoSBOM {
			continue
		}
		imageScans = append(imageScans, run.imageScan())
		document, packages := index.NewDocument(run.Checksum(), run.Image.document())
		repository, _, _ := strings.Cut(run.Image.Ref, ":")
		additions = append(additions, archive.Addition{Series: repository, Document: document, Packages: packages})
		if !run.Image.NotMatched {
			splits.SBOMs[run.Checksum()] = run.Image.split(results)
		}
	}

	ctx := t.Context()
	check(t, store.History.Apply(ctx, []*journal.Batch{batch}))
	_, err := store.History.Link(ctx, imageScans, store.Archive.Has, Now)
	check(t, cmp.Or(err, store.Archive.Add(ctx, additions...), store.Archive.UseMatcher(ctx, databaseID, "format")))
	check(t, store.Archive.PutSplits(ctx, splits))
	matchFragments(t, store.Archive, results)
}

func (r *Run) imageScan() stocktake.ImageScan {
	change := r.change()
	pulledIn := []string{change.Namespace.Name}
	if r.Image.ByTag || r.OnlyNamed {
		pulledIn = nil
	}
	labels := map[string]string{stocktake.ScanUIDLabel: string(change.Scan.UID)}
	return stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: change.Scan.Namespace, Labels: labels},
		Spec:       stocktake.ImageScanSpec{Key: change.Image.Key, Digest: change.Image.Digest, PulledIn: pulledIn},
		Status: stocktake.ImageScanStatus{SBOM: &stocktake.SBOM{
			Checksum: r.Checksum(), ResolvedDigest: Digest(r.Image.Ref), ManifestDigest: Digest(r.Image.Ref),
			Format: "cyclonedx-json", Scanner: "built-in", Public: r.Image.Public, CompletedAt: metav1.NewTime(change.From),
		}},
	}
}

// split adds the result of each of its fragments, under the fragment's content.
func (i Image) split(results map[string]*vuln.Result) (split matchapi.Split) {
	add := func(content string, result *vuln.Result) {
		split.Fragments, results[content] = append(split.Fragments, []byte(content)), result
	}
	add(fmt.Sprint(i.MatchGaps), &vuln.Result{Gaps: i.MatchGaps})
	for finding := range slices.Chunk(i.Findings, 1) {
		add(fmt.Sprint(finding[0].Advisory.ID, finding[0].Package.PURL, finding[0].Fix), &vuln.Result{Findings: finding})
	}
	return split
}

func matchFragments(t testing.TB, sboms *archive.Archive, byContent map[string]*vuln.Result) {
	t.Helper()
	due, err := sboms.Due(t.Context(), len(byContent))
	check(t, err)
	results := map[string]*vuln.Result{}
	for i := range due {
		results[archive.FragmentID(&due[i])] = byContent[string(due[i].Data)]
	}
	check(t, sboms.PutResults(t.Context(), databaseID, results))
}
