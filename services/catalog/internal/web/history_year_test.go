package web

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/synthetic"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Each daily rollout has a new version of the workload's own package, and upgrades a few libraries. Once a month it
// also has a new base image, in which every package has changed.
const (
	day                = 24 * time.Hour
	daysInYear         = 365
	daysInMonth        = 30
	upgradesPerRollout = 3
	workloadsPerTeam   = 10

	yearDatabase = "year"
	// firstSeenSize is what the catalog stores for when an image's 210 findings were first seen.
	firstSeenSize = 210 * 12
)

var (
	yearStart = querytest.Now.Add(-daysInYear * day)
	yearScan  = journal.Scan{Namespace: querytest.ReleaseNamespace, Name: "default", UID: "default"}
)

// year fills a real store through the calls that the catalog itself makes. It stands in for the watcher, the Jobs and
// the matcher, and skips writing and parsing the SBOMs' files.
type year struct {
	b         *testing.B
	store     *sbomstore.Store
	db        storage.Database
	workloads []*yearWorkload
	sequence  int64
}

type yearWorkload struct {
	number   int
	random   *rand.Rand
	packages []sbom.Package
	types    []string
	running  journal.Run
}

func teamOf(workload int) string { return fmt.Sprint("team-", workload/workloadsPerTeam) }

func newYearWorkload(number int) *yearWorkload {
	w := &yearWorkload{number: number, random: rand.New(rand.NewPCG(uint64(number), 1))}
	own := synthetic.Package{Type: "npm", Name: fmt.Sprint("app", number), Version: "0"}
	for _, p := range append(synthetic.Packages(number), own) {
		w.types = append(w.types, p.Type)
		w.packages = append(w.packages, sbom.Package{Name: p.Name, Version: p.Version, PURL: p.PURL()})
		w.packages[len(w.packages)-1].Licenses = []string{p.License()}
	}
	return w
}

func (w *yearWorkload) setVersion(i int, version string) {
	p := &w.packages[i]
	p.Version, p.PURL = version, synthetic.Package{Type: w.types[i], Name: p.Name, Version: version}.PURL()
}

// build changes the packages for a day's rollout.
func (w *yearWorkload) build(today int) {
	month := (today + w.number) / daysInMonth
	if today == 0 || (today+w.number)%daysInMonth == 0 {
		for i := range synthetic.BasePackages {
			w.setVersion(i, fmt.Sprintf("2.%d.0-%d", month-w.number/daysInMonth, w.number%synthetic.BaseImages))
		}
	}
	for range upgradesPerRollout {
		library := synthetic.BasePackages + w.random.IntN(len(w.packages)-synthetic.BasePackages-1)
		w.setVersion(library, fmt.Sprintf("1.%d.0", 10+today/daysInMonth))
	}
	w.setVersion(len(w.packages)-1, fmt.Sprintf("0.%d.0", today))
}

// fill adds a month at a time, so that the database's pages are not in a better order than real ones.
func (y *year) fill() {
	watched := []journal.CoverageChange{
		{Coverage: journal.Coverage{Level: journal.Watching}},
		{Coverage: journal.Coverage{Level: journal.Full, Scan: "default"}},
	}
	for i := range watched {
		watched[i].From = yearStart.Add(-day)
	}
	y.apply(&journal.Batch{Coverage: watched})
	testenv.Check(y.b, y.store.Archive.UseMatcher(y.b.Context(), yearDatabase, "format"))

	for first := 0; first < daysInYear; first += daysInMonth {
		var (
			batch      journal.Batch
			imageScans []stocktake.ImageScan
		)
		for _, w := range y.workloads {
			imageScans = append(imageScans, y.rollOut(w, &batch, first, min(first+daysInMonth, daysInYear))...)
		}
		y.apply(&batch)
		testenv.Must(y.store.History.Link(y.b.Context(), imageScans, y.store.Archive.Has, querytest.Now))(y.b)
	}
}

func (y *year) apply(batch *journal.Batch) {
	y.sequence++
	batch.Confirmation = journal.Confirmation{Session: 1, Sequence: y.sequence, Through: querytest.Now}
	testenv.Check(y.b, y.store.History.Apply(y.b.Context(), []*journal.Batch{batch}))
}

func (y *year) rollOut(w *yearWorkload, batch *journal.Batch, first, end int) (imageScans []stocktake.ImageScan) {
	var (
		additions []archive.Addition
		rows      []storage.SBOM
		firstSeen storage.FindingsChange
	)
	splits := &matchapi.Splits{FragmentFormat: "format", SBOMs: map[string]matchapi.Split{}}
	for today := first; today < end; today++ {
		w.build(today)
		imageScan := w.replaceImage(batch, today)
		checksum, parsed := imageScan.Status.SBOM.Checksum, &sbom.Document{Packages: slices.Clone(w.packages)}
		document, packages := index.NewDocument(checksum, parsed)
		additions = append(additions, archive.Addition{Series: fmt.Sprint(w.number), Document: document, Packages: packages})
		splits.SBOMs[checksum], imageScans = w.split(), append(imageScans, imageScan)

		rows = append(rows, storage.SBOM{
			Checksum: checksum, Format: imageScan.Status.SBOM.Format,
			Uploads: []storage.Upload{{TokenID: checksum[:32], Scan: "stocktake/default"}},
			Images:  []storage.Image{{Digest: imageScan.Spec.Digest, Platform: "linux/amd64", Scan: "stocktake/default"}},
		})
		times := storage.FirstSeen{Checksum: checksum, Data: make([]byte, firstSeenSize)}
		firstSeen.FirstSeen = append(firstSeen.FirstSeen, times)
	}
	ctx := y.b.Context()
	testenv.Check(y.b, y.store.Archive.Add(ctx, additions...))
	testenv.Check(y.b, y.store.Archive.PutSplits(ctx, splits))
	testenv.Check(y.b, y.db.MergeSBOMs(ctx, rows...))
	testenv.Check(y.b, y.db.ChangeFindings(ctx, firstSeen))
	return imageScans
}

// replaceImage adds a rolling update to the batch, and returns the new image's ImageScan.
func (w *yearWorkload) replaceImage(batch *journal.Batch, today int) stocktake.ImageScan {
	at := yearStart.Add(time.Duration(today)*day + time.Duration(w.number)*time.Minute)
	if today > 0 {
		batch.Runs = append(batch.Runs, journal.RunChange{Run: w.running, Span: journal.Span{To: at.Add(time.Minute)}})
	}
	team, name := teamOf(w.number), fmt.Sprint("app", w.number)
	ref := fmt.Sprintf("registry.example/%s/%s:1.%d.0", team, name, today)
	digest := output.Checksum([]byte(ref))
	w.running = journal.Run{
		Container: journal.Container{
			Scan: yearScan, Namespace: journal.Namespace{Name: team, UID: types.UID(team)},
			Kind: "Deployment", Workload: name, Name: "main",
		},
		Image: journal.Image{Key: names.Hash(digest), Ref: ref, Digest: digest, Platform: "linux/amd64"},
	}
	batch.Runs = append(batch.Runs, journal.RunChange{Run: w.running, Owner: team, Span: journal.Span{From: at}})

	labels := map[string]string{stocktake.ScanUIDLabel: string(yearScan.UID)}
	return stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: yearScan.Namespace, Labels: labels},
		Spec:       stocktake.ImageScanSpec{Key: w.running.Image.Key, Digest: digest},
		Status: stocktake.ImageScanStatus{SBOM: &stocktake.SBOM{
			Checksum: output.Checksum([]byte(digest)), Format: "cyclonedx-json", Scanner: "built-in",
			ResolvedDigest: digest, ManifestDigest: digest, CompletedAt: metav1.NewTime(at),
		}},
	}
}

// fragmentPadding brings a fragment to the size of the matcher's.
var fragmentPadding = strings.Repeat(" ", 200)

func (w *yearWorkload) split() (split matchapi.Split) {
	for _, p := range w.packages {
		fragment := `{"name":"` + p.Name + `","version":"` + p.Version + `","purl":"` + p.PURL + `"}` + fragmentPadding
		split.Fragments = append(split.Fragments, []byte(fragment))
	}
	return split
}

// advisoryOf names the advisory about base7 or library7. That about a library was fixed before the year began. That
// about a base package has no fix if its number is even, and otherwise came with the base of the year's last month.
func advisoryOf(name string) (id string, fixedIn int) {
	if number, isBase := strings.CutPrefix(name, "base"); isBase {
		return "CVE-2000-1000" + number, map[bool]int{true: 99, false: 11}[number[len(number)-1]%2 == 0]
	}
	return "CVE-2001-1000" + strings.TrimPrefix(name, "library"), 10
}

// match gives the catalog a result for every fragment.
func (y *year) match() (fragments int) {
	ctx, advisories := y.b.Context(), map[string]*catalogapi.Advisory{}
	for {
		due := testenv.Must(y.store.Archive.Due(ctx, 2000))(y.b)
		if len(due) == 0 {
			break
		}
		results := map[string]*vuln.Result{}
		for i := range due {
			var p catalogapi.Package
			testenv.Check(y.b, json.Unmarshal(due[i].Data, &p))
			result := &vuln.Result{}
			results[archive.FragmentID(&due[i])] = result
			id, fixedIn := advisoryOf(p.Name)
			minor, _ := strconv.Atoi(strings.Split(p.Version, ".")[1])
			if strings.HasPrefix(p.Name, "app") || minor >= fixedIn {
				continue
			}
			if advisories[id] == nil {
				advisories[id] = &catalogapi.Advisory{ID: id, Severity: catalogapi.SeverityHigh}
			}
			result.Findings = []vuln.Finding{{Advisory: advisories[id], Package: p}}
		}
		testenv.Check(y.b, y.store.Archive.PutResults(ctx, yearDatabase, results))
		fragments += len(due)
	}

	known := make([]string, 0, len(advisories))
	for id := range advisories {
		known = append(known, id)
	}
	database := &catalogapi.VulnerabilityDatabase{ID: yearDatabase, Built: metav1.NewTime(querytest.Now)}
	testenv.Check(y.b, y.store.Findings.SetAdvisoryNames(ctx, yearDatabase, known))
	testenv.Check(y.b, y.store.Findings.SetStatus(ctx, vuln.Status{Database: database}))
	return fragments
}
