package query_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// BenchmarkFind is for profiling this package at 5,000 images. test/bench measures the real catalog.
func BenchmarkFind(b *testing.B) {
	sources := newLargeStandIn()
	catalog := &query.Catalog{Cluster: sources, Clock: clock.RealClock{}, Index: sources, Ingester: sources}
	catalog.Findings = noFindings{}
	find := func(b *testing.B, request catalogapi.Query) {
		view := testenv.Must(catalog.View(b.Context(), querytest.Caller{}))(b)
		testenv.Must(view.FindJSON(b.Context(), request))(b)
	}

	for name, request := range map[string]catalogapi.Query{
		"common":      {Package: "library0"},
		"rare":        {Package: "library250"},
		"no-match":    {Package: "library0", Version: "<0.1"},
		"every-image": {Package: "base"},
	} {
		b.Run(name, func(b *testing.B) {
			find(b, request)
			for b.Loop() {
				find(b, request)
			}
		})
	}
	b.Run("after-a-change", func(b *testing.B) {
		for b.Loop() {
			sources.generation++
			find(b, catalogapi.Query{Package: "library250"})
		}
	})
}

// largeStandIn stands in for the cluster, the index and the ingester, because filling the real ones takes minutes.
type largeStandIn struct {
	query.Index // It is nil, for the methods that a search does not call.
	generation  uint64
	scans       []*query.Scan
	documents   map[*stocktake.ImageScan]*index.Document
	ids         map[string]index.ID
	entries     map[string][]index.Entry
	names       []string
}

func newLargeStandIn() *largeStandIn {
	s := &largeStandIn{
		documents: map[*stocktake.ImageScan]*index.Document{},
		ids:       map[string]index.ID{},
		entries:   map[string][]index.Entry{},
	}
	for i := range 200 {
		scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i), Name: "scan"}}
		scan.Spec.Target.Namespaces = []string{scan.Namespace}
		s.scans = append(s.scans, &query.Scan{NamespaceScan: scan})
	}

	random := rand.New(rand.NewPCG(1, 0))
	popularity := rand.NewZipf(random, 1.01, 50, 30_000)
	for i := range 5000 {
		ids := []index.ID{s.addPackage(fmt.Sprint("base@2.", i%20))}
		for range 400 {
			ids = append(ids, s.addPackage(fmt.Sprintf("library%d@1.%d.0", popularity.Uint64(), random.IntN(10))))
		}
		slices.Sort(ids)
		s.addImage(s.scans[i%len(s.scans)], fmt.Sprint("app", i), slices.Compact(ids))
	}
	return s
}

func (s *largeStandIn) addPackage(coordinates string) index.ID {
	if id, ok := s.ids[coordinates]; ok {
		return id
	}
	entry := index.Entry{ID: index.ID(len(s.ids)), Package: querytest.Packages(coordinates)[0]}
	s.ids[coordinates] = entry.ID
	if s.entries[entry.Name] == nil {
		s.names = append(s.names, strings.Clone(entry.Name))
	}
	s.entries[entry.Name] = append(s.entries[entry.Name], entry)
	return entry.ID
}

func (s *largeStandIn) addImage(scan *query.Scan, name string, packages []index.ID) {
	imageScan := &stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: scan.Namespace, Name: name},
		Spec: stocktake.ImageScanSpec{
			ScanName:      scan.Name,
			Refs:          []string{"reg.test/" + name + ":1"},
			Digest:        querytest.Digest(name),
			Workloads:     workloads{querytest.Running(scan.Namespace, name)},
			WorkloadCount: 1,
		},
	}
	scan.ImageScans = append(scan.ImageScans, imageScan)
	s.documents[imageScan] = &index.Document{Packages: packages}
}

func (s *largeStandIn) Generation() uint64 { return s.generation }

func (s *largeStandIn) State(context.Context) (*query.State, error) {
	return &query.State{Scans: s.scans, ClusterWide: true}, nil
}

func (*largeStandIn) Leases(context.Context) (query.Leases, error) { return query.Leases{}, nil }

func (s *largeStandIn) Terms(index.TermKind) []string { return s.names }

func (s *largeStandIn) Search(_ context.Context, _ index.TermKind, terms []string) ([]index.Entry, error) {
	var entries []index.Entry
	for _, term := range terms {
		entries = append(entries, s.entries[term]...)
	}
	return entries, nil
}

func (s *largeStandIn) Document(imageScan *stocktake.ImageScan) (document *index.Document, reason, message string) {
	return s.documents[imageScan], "", ""
}

func (*largeStandIn) Download(context.Context, *stocktake.ImageScan, io.Writer) error {
	return errors.ErrUnsupported
}

type noFindings struct{}

func (noFindings) Snapshot() *findings.Snapshot { return &findings.Snapshot{} }
