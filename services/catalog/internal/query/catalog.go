// Package query answers the catalog's requests.
//
// For each request, package web calls Catalog.View, which takes a snapshot of the NamespaceScans, ImageScans and
// WorkloadSlices that the caller may read. View.Find then works in four steps:
//
//  1. It groups the ImageScans into distinct images, and asks package ingest for their indexed SBOMs (usedimages.go).
//     Workloads that have no pod are linked to an image through their template (idle.go).
//  2. It collects the gaps, which are all that could hide a match: images that cannot be searched (gaps.go), and
//     blocked scans and uncovered namespaces (scope.go).
//  3. It looks up the packages in package index, and finds the images that contain them (matches.go).
//  4. It passes the number of matching images and the gaps to inventory.Decide, which returns the verdict.
//
// Workloads always come from the snapshot and never from the index, so a workload that has switched to another image
// is not reported for the old one.
package query

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
)

// Catalog holds the sources that requests are answered from.
type Catalog struct {
	// Cache is the manager's informer cache.
	Cache client.Reader
	// Clock is used to check whether a scan's heartbeat has expired.
	Clock    clock.PassiveClock
	Index    *index.Index
	Ingester *ingest.Ingester
	// Namespaces lists the namespaces that a namespaced installation watches. It is empty for a cluster-wide one.
	Namespaces []string
}

// CacheOptions limits the cached Leases to the aggregator's heartbeats.
func CacheOptions(config app.Config) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		&coordinationv1.Lease{}: {
			Namespaces: map[string]cache.Config{config.Namespace: {}},
			Label:      labels.Set{heartbeat.Label: "true"}.AsSelector(),
		},
	}
}

// StartInformers registers informers for the kinds that View reads and that no controller watches.
func (c *Catalog) StartInformers(ctx context.Context, informers cache.Informers) error {
	kinds := []client.Object{&coordinationv1.Lease{}, &stocktake.WorkloadSlice{}}
	if c.isClusterWide() {
		kinds = append(kinds, &corev1.Namespace{})
	}

	for _, kind := range kinds {
		if _, err := informers.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) isClusterWide() bool { return len(c.Namespaces) == 0 }

// Caller represents the permissions of the user who sent a request.
type Caller interface {
	// ReadableScans returns the scans that the caller may read.
	ReadableScans(ctx context.Context, scans []*kusari.NamespaceScan) ([]*kusari.NamespaceScan, error)
	MayListNamespaces(ctx context.Context) (bool, error)
}
