package querytest

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// ScannedAt is when every SBOM was stored.
var ScannedAt = metav1.NewTime(Now.Add(-2 * time.Hour))

// Image describes an ImageScan. By default it is in scope, is known by digest and has an indexed SBOM.
// Its name is SCAN-NAME-TAG, so reg.test/app:1 in the default scan of prod has the ID prod/scan-app-1.
type Image struct {
	Ref string
	// Content determines the digest, and defaults to Ref. It is appended to the name of the ImageScan.
	Content string
	// Platform defaults to linux/amd64.
	Platform string
	// ByTag means that no pod has reported a digest.
	ByTag bool
	// LeftScope, if set, is how long ago the image left the scan's scope.
	LeftScope time.Duration

	// Workloads defaults to Running(the scan's namespace, "shop").
	Workloads []stocktake.Workload
	// Overflow lists further workloads, which are stored in a WorkloadSlice.
	Overflow []stocktake.Workload
	// Unlisted counts further workloads, which no object names.
	Unlisted int

	Packages   []sbom.Package
	Unreadable []sbom.Unreadable
	Distro     *catalogapi.Distro

	// Findings, MatchGaps and Layers are what the matcher has reported, unless NotMatched is true. MatchedEarlier means
	// that it has done so only for an earlier database.
	Findings                   []vuln.Finding
	MatchGaps                  []catalogapi.MatchGap
	Layers                     []string
	NotMatched, MatchedEarlier bool

	// Public and PulledWith say how the Job pulled the image.
	Public     bool
	PulledWith []string

	// NoSBOM means that no scan of the image has succeeded.
	NoSBOM bool
	// Failure is the reason why the latest scan failed.
	Failure stocktake.Reason
	// NotIndexed means that the catalog has not read the SBOM.
	NotIndexed bool

	// Edit changes the ImageScan after the defaults have been applied.
	Edit func(*stocktake.ImageScan)
}

// Digest returns the digest of an Image with the given Content.
func Digest(content string) string { return output.Checksum([]byte(content)) }

// Running returns a Deployment with one running container, "main".
func Running(namespace, name string) stocktake.Workload {
	return stocktake.Workload{
		Namespace:  namespace,
		Kind:       "Deployment",
		Name:       name,
		Containers: []string{"main"},
		Running:    new(true),
	}
}

// Stopped is like Running for a Deployment that has no pod.
func Stopped(namespace, name string) stocktake.Workload {
	workload := Running(namespace, name)
	workload.Running = new(false)
	return workload
}

// Packages returns MIT-licensed npm packages, each given as name@version.
func Packages(coordinates ...string) []sbom.Package {
	var packages []sbom.Package
	for _, text := range coordinates {
		name, version, _ := strings.Cut(text, "@")
		packages = append(packages, sbom.Package{
			Name:     name,
			Version:  version,
			PURL:     "pkg:npm/" + text,
			Licenses: []string{"MIT"},
		})
	}
	return packages
}

func (i Image) document() *sbom.Document {
	return &sbom.Document{Packages: i.Packages, Unreadable: i.Unreadable, Distro: i.Distro}
}

func (i Image) key() string { return strings.ReplaceAll(path.Base(i.Ref), ":", "-") + i.Content }

func (i Image) imageScan(scan *kusari.NamespaceScan) *stocktake.ImageScan {
	key := i.key()
	digest := Digest(cmp.Or(i.Content, i.Ref))
	workloads := i.Workloads
	if workloads == nil {
		workloads = []stocktake.Workload{Running(scan.Namespace, "shop")}
	}

	imageScan := &stocktake.ImageScan{
		ObjectMeta: childMeta(scan, key),
		Spec: stocktake.ImageScanSpec{
			ScanName:      scan.Name,
			Key:           key,
			Refs:          []string{i.Ref},
			Digest:        digest,
			Platform:      cmp.Or(i.Platform, "linux/amd64"),
			Workloads:     workloads,
			WorkloadCount: int32(len(workloads) + len(i.Overflow) + i.Unlisted),
			InScopeSince:  metav1.NewTime(Now.Add(-3 * time.Hour)),
		},
		Status: stocktake.ImageScanStatus{Reason: i.Failure},
	}
	if i.ByTag {
		imageScan.Spec.Digest = ""
	}
	for _, workload := range slices.Concat(workloads, i.Overflow) {
		if !i.ByTag && ptr.Deref(workload.Running, false) {
			imageScan.Spec.PulledIn = append(imageScan.Spec.PulledIn, workload.Namespace)
		}
	}
	if i.LeftScope > 0 {
		imageScan.Spec.OutOfScopeSince = new(metav1.NewTime(Now.Add(-i.LeftScope)))
		imageScan.Spec.WorkloadCount = 0
	}
	if !i.NoSBOM {
		imageScan.Status.SBOM = &stocktake.SBOM{
			Location:       "pvc://sboms/" + imageScan.Name,
			Format:         string(kusari.FormatCycloneDX),
			Checksum:       Digest(imageScan.Namespace + "/" + imageScan.Name),
			ManifestDigest: digest,
			ResolvedDigest: digest,
			Public:         i.Public,
			PulledWith:     i.PulledWith,
			CompletedAt:    ScannedAt,
		}
	}
	if i.Edit != nil {
		i.Edit(imageScan)
	}
	return imageScan
}
