package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// scanResourceNames are the prefixes with which KIND/NAME names a NamespaceScan, as in the output of kubectl -o name.
var scanResourceNames = []string{"nsscan", "namespacescan", "namespacescans", "namespacescan.kusari.dev"}

// scanState is a NamespaceScan with its summary, which also draws on its ImageScans and its heartbeat Lease.
type scanState struct {
	catalogapi.Scan
	object *kusari.NamespaceScan
	// images holds the images that are in scope.
	images []catalogapi.Image
}

// readScans returns the state of the scans that findScans returns for name.
func (a *app) readScans(ctx context.Context, c *cluster.Cluster, name string) ([]scanState, error) {
	scans, err := a.findScans(ctx, c, name)
	if err != nil {
		return nil, err
	}

	states := []scanState{}
	for i, staleMessage := range c.StaleMessages(ctx, scans) {
		scan := &scans[i]
		imageScans, err := c.ListImageScans(ctx, scan)
		if err != nil {
			return nil, err
		}
		images := inventory.InScope(inventory.ImagesOf(imageScans, nil))
		summary := inventory.SummarizeScan(scan, images, staleMessage)
		states = append(states, scanState{Scan: summary, object: scan, images: images})
	}
	return states, nil
}

// findScans returns the scans that match NAME, NAMESPACE/NAME or KIND/NAME. For an empty name it returns all scans in
// the namespace that -n and -A select.
func (a *app) findScans(ctx context.Context, c *cluster.Cluster, name string) ([]kusari.NamespaceScan, error) {
	namespace := a.listNamespace(c)
	if prefix, rest, ok := strings.Cut(name, "/"); ok {
		name = rest
		if !slices.Contains(scanResourceNames, prefix) {
			namespace = prefix
		}
	}
	if name != "" && namespace != "" {
		return getScan(ctx, c, client.ObjectKey{Namespace: namespace, Name: name})
	}

	var list kusari.NamespaceScanList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	if name == "" {
		return list.Items, nil
	}

	scans := slices.DeleteFunc(list.Items, func(scan kusari.NamespaceScan) bool { return scan.Name != name })
	if len(scans) == 0 {
		return nil, fmt.Errorf("no namespace has a NamespaceScan %q", name)
	}
	return scans, nil
}

// getScan returns the scan as a list of one.
func getScan(ctx context.Context, c *cluster.Cluster, key client.ObjectKey) ([]kusari.NamespaceScan, error) {
	var scan kusari.NamespaceScan
	err := c.Get(ctx, key, &scan)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the namespace %s has no NamespaceScan %q; kubectl sbom status -A lists all",
			key.Namespace, key.Name)
	}
	if err != nil {
		return nil, err
	}
	return []kusari.NamespaceScan{scan}, nil
}
