// Package query answers the catalog's requests. It knows neither HTTP nor the Kubernetes cache.
//
// For each request, package web calls Catalog.View, which returns what the caller may see of the cluster's State: the
// scans that it may read, and its own part of the other scans (shared.go), without the images that it only names
// (withheld.go). A View is reused until the cluster, the index or a scan's heartbeat changes (snapshot.go). View.Find
// then works in four steps:
//
//  1. It groups the ImageScans into distinct images, each with its indexed SBOMs (usedimages.go). Workloads that have
//     no pod are linked to an image through their template (idle.go).
//  2. It collects the gaps, which are all that could hide a match: images that cannot be searched (gaps.go), and
//     blocked scans and uncovered namespaces (scope.go).
//  3. It looks up the packages in the index, and finds the images that contain them (matches.go, postings.go).
//  4. It passes the number of matching images and the gaps to inventory.Decide, which returns the verdict.
//
// A question about vulnerabilities has the same first two steps. It then narrows the images to a target or an owner
// (selection.go), reads the matcher's reports on their SBOMs (reports.go) or evaluates an OSV record (record.go), and
// has package exposure apply the filters and the exceptions. Findings change often, so a View holds none.
// The web page asks the same questions, and has package summary count the answers (summary.go, licenses.go, trend.go).
// Those counts are kept until the findings change (memo.go).
//
// A question about the past takes its workloads and its gaps from package history, and its packages and findings from
// package archive. The files whose names start with "past" decide what the caller sees of them, and package past joins
// them.
//
// Otherwise workloads always come from the State and never from the index, so a workload that has switched to another
// image is not reported for the old one.
package query

import (
	"context"
	"io"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

// Catalog holds the sources that requests are answered from. It is safe for concurrent use.
type Catalog struct {
	Cluster Cluster
	// Clock is used to check whether a scan's heartbeat has expired.
	Clock    clock.PassiveClock
	Index    Index
	Ingester Ingester
	Store    Store
	Findings Findings
	History  *history.Store
	Archive  *archive.Archive
	// Namespace is the release namespace, whose exceptions cover every workload.
	Namespace string

	mu     sync.Mutex
	latest *snapshot
	levels past.Levels
}

// Cluster provides the objects that the aggregator writes. They must not be changed.
type Cluster interface {
	// Generation increases no later than the result of State changes. Leases do not affect it.
	Generation() uint64
	State(ctx context.Context) (*State, error)
	Leases(ctx context.Context) (Leases, error)
}

// Index searches the packages of all SBOMs. Package index documents the methods.
type Index interface {
	Terms(kind index.TermKind) []string
	Search(ctx context.Context, kind index.TermKind, terms []string) ([]index.Entry, error)
	ByLicense() map[string][]index.ID
	Entries(ctx context.Context, ids []index.ID) ([]index.Entry, error)
	Packages(ctx context.Context, document *index.Document) ([]sbom.Package, error)
}

// Ingester leads from an ImageScan to its SBOM. Package ingest documents the methods.
type Ingester interface {
	Generation() uint64
	Document(imageScan *stocktake.ImageScan) (document *index.Document, reason, message string)
	Download(ctx context.Context, imageScan *stocktake.ImageScan, w io.Writer) error
}

// State is what Stocktake knows of a cluster.
type State struct {
	Scans []*Scan
	// Namespaces holds every namespace if ClusterWide is true, and otherwise those that the installation watches.
	Namespaces  []*corev1.Namespace
	ClusterWide bool
	// Exceptions holds every VulnerabilityException, including those that have expired.
	Exceptions []*stocktake.VulnerabilityException
}

// Scan is a NamespaceScan with the objects that it owns.
type Scan struct {
	*kusari.NamespaceScan
	ImageScans     []*stocktake.ImageScan
	WorkloadSlices []*stocktake.WorkloadSlice
}

func (s *Scan) id() string { return s.Namespace + "/" + s.Name }

// Leases holds the heartbeat Leases.
type Leases map[types.NamespacedName]*coordinationv1.Lease
