// Package querytest builds a catalog for unit tests from a short description of a cluster.
//
// The index is a real SQLite database in a temporary directory. controller-runtime's fake client stands in for
// the informer cache, and the clock is fixed at Now.
package querytest

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	"github.com/stocktake-k8s/stocktake/pkg/api"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/clusterstate"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// LeaseDuration is how long a heartbeat stays valid.
const LeaseDuration = time.Minute

// Now is the time on the catalog's clock.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// Cluster describes the objects that the catalog sees.
type Cluster struct {
	Scans []Scan
	// OtherNamespaces exist in addition to the namespaces of the scans. Every namespace has the label name=NAME.
	OtherNamespaces []string
	// WatchNamespaces makes the installation namespaced.
	WatchNamespaces []string

	History    []Run
	Matcher    Matcher
	Exceptions []*stocktake.VulnerabilityException
}

// Scan describes a NamespaceScan. By default it is valid, completed and current, and targets its own namespace.
type Scan struct {
	Namespace string
	// Name defaults to "scan".
	Name   string
	Target *kusari.Target
	Images []Image
	// Idle lists the workloads that have no pod, with the image in their template.
	Idle []stocktake.WorkloadImage

	// HeartbeatAge is the time since the scan's Lease was renewed.
	HeartbeatAge time.Duration
	// NoLease leaves the Lease out.
	NoLease bool
	// ListedAsStale makes the Lease name this scan as one that the aggregator cannot update.
	ListedAsStale bool

	// Edit changes the NamespaceScan after the defaults have been applied.
	Edit func(*kusari.NamespaceScan)
}

// Catalog returns a catalog that has indexed the cluster's SBOMs.
func (c Cluster) Catalog(t testing.TB) *query.Catalog {
	t.Helper()
	dir := t.TempDir()
	db, err := sqlite.Open(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	store, err := sbomstore.Open(t.Context(), db, dir, clocktesting.NewFakePassiveClock(Now))
	check(t, err)
	c.Matcher.report(t, store.Findings)
	if len(c.History) > 0 {
		record(t, store, c.History)
	}

	var objects []client.Object
	for _, exception := range c.Exceptions {
		objects = append(objects, exception.DeepCopy())
	}
	namespaces := sets.New(c.OtherNamespaces...)
	for shard, scan := range c.Scans {
		namespaces.Insert(scan.Namespace)
		objects = append(objects, scan.objects(t, shard, store)...)
	}
	for name := range namespaces {
		meta := metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{"name": name}}
		objects = append(objects, &corev1.Namespace{ObjectMeta: meta})
	}

	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(api.AddToScheme, corev1.AddToScheme, coordinationv1.AddToScheme)
	check(t, builder.AddToScheme(scheme))
	fakeCache := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()

	return &query.Catalog{
		Cluster:   clusterstate.New(fakeCache, c.WatchNamespaces),
		Clock:     clocktesting.NewFakePassiveClock(Now),
		Index:     store.Index,
		Namespace: ReleaseNamespace,
		Store:     store,
		Findings:  store.Findings,
		History:   store.History,
		Archive:   store.Archive,
		Ingester:  ingest.New(fakeCache, store, sbomreader.Opener{}, ingest.Settings{}),
	}
}

// View returns what the caller sees of the cluster.
func (c Cluster) View(t testing.TB, caller Caller) *query.View {
	t.Helper()
	view, err := c.Catalog(t).View(t.Context(), caller)
	check(t, err)
	return view
}

// objects returns what the aggregator would have written for the scan, and adds its SBOMs and findings to the store.
func (s Scan) objects(t testing.TB, shard int, store *sbomstore.Store) []client.Object {
	t.Helper()
	leaseKey := heartbeat.Key("stocktake", shard)
	scan := s.namespaceScan(leaseKey)
	objects := []client.Object{scan}

	slice := &stocktake.WorkloadSlice{ObjectMeta: childMeta(scan, "slice")}
	slice.Spec.Idle = s.Idle
	for _, image := range s.Images {
		imageScan := image.imageScan(scan)
		objects = append(objects, imageScan)
		if imageScan.Status.SBOM != nil && !image.NotIndexed {
			check(t, store.Index.Add(t.Context(), imageScan.Status.SBOM.Checksum, image.document()))
			image.match(t, imageScan.Status.SBOM.Checksum, store.Findings)
		}
		for _, workload := range image.Overflow {
			entry := stocktake.WorkloadImage{Workload: workload, Image: imageScan.Spec.Key}
			slice.Spec.Overflow = append(slice.Spec.Overflow, entry)
		}
	}
	if len(slice.Spec.Idle)+len(slice.Spec.Overflow) > 0 {
		scan.Status.WorkloadSlices = 1
		objects = append(objects, slice)
	}

	var staleUIDs []string
	if s.ListedAsStale {
		staleUIDs = []string{string(scan.UID)}
	}
	if !s.NoLease {
		objects = append(objects, heartbeat.New(leaseKey, Now.Add(-s.HeartbeatAge), LeaseDuration, staleUIDs))
	}

	if s.Edit != nil {
		s.Edit(scan)
	}
	return objects
}

func (s Scan) namespaceScan(leaseKey client.ObjectKey) *kusari.NamespaceScan {
	name := cmp.Or(s.Name, "scan")
	return &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         s.Namespace,
			Name:              name,
			UID:               types.UID(s.Namespace + "." + name),
			Generation:        1,
			CreationTimestamp: metav1.NewTime(Now.Add(-24 * time.Hour)),
		},
		Spec: kusari.NamespaceScanSpec{
			Target:     ptr.Deref(s.Target, kusari.Target{Namespaces: []string{s.Namespace}}),
			Schedule:   kusari.Schedule{Interval: "1h"},
			ScanFormat: kusari.FormatCycloneDX,
			Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms"}},
		},
		Status: kusari.NamespaceScanStatus{
			ObservedGeneration: 1,
			Conditions:         []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonScanCompleted}},
			HeartbeatLease:     leaseKey.String(),
			Run:                &kusari.Run{Number: 1},
		},
	}
}

func childMeta(scan *kusari.NamespaceScan, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: scan.Namespace,
		Name:      scan.Name + "-" + suffix,
		Labels:    map[string]string{stocktake.ScanUIDLabel: string(scan.UID)},
	}
}

// Caller is a query.Caller with fixed permissions. The zero value may read everything.
type Caller struct {
	// OnlyScansIn, unless it is nil, limits the caller to the scans in these namespaces.
	OnlyScansIn []string
	// PodsIn lists the namespaces in which the caller may list pods, and AllPods stands for all of them.
	PodsIn               []string
	AllPods              bool
	CannotListNamespaces bool
}

// Permissions implements query.Caller.
func (c Caller) Permissions(_ context.Context, state *query.State) (query.Permissions, error) {
	permissions := query.Permissions{
		AllScans:       c.OnlyScansIn == nil,
		Scans:          sets.New[types.UID](),
		AllPods:        c.AllPods,
		PodsIn:         sets.New(c.PodsIn...),
		ListNamespaces: !c.CannotListNamespaces,
	}
	for _, scan := range state.Scans {
		if slices.Contains(c.OnlyScansIn, scan.Namespace) {
			permissions.Scans.Insert(scan.UID)
		}
	}
	return permissions, nil
}

// check is like testenv.Check. Below services/, only _test.go files may import testenv.
func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
