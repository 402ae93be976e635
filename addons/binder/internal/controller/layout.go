package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// layoutsFor returns the layout that the resource's ClusterWorkloadResourceMapping defines. Without a mapping for the
// resource's version, it returns the default layout.
func (b *Binder) layoutsFor(ctx context.Context, resource meta.Resource) ([]projector.Layout, error) {
	groupResource := apiresource.GroupResource(resource)

	var mapping v1.ClusterWorkloadResourceMapping
	if err := b.Get(ctx, client.ObjectKey{Name: groupResource.String()}, &mapping); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if problem := mapping.Spec.Problem; problem != "" {
		return nil, reasons.InvalidSpec.Errorf("The ClusterWorkloadResourceMapping %s: %s", mapping.Name, problem)
	}

	entry, found := findMappingVersion(mapping.Spec.Versions, resource.Version)
	if !found {
		return []projector.Layout{projector.DefaultLayout(groupResource)}, nil
	}
	layout, err := projector.MappedLayout(entry)
	if err != nil {
		return nil, reasons.InvalidSpec.Errorf("The ClusterWorkloadResourceMapping %s: %v.", mapping.Name, err)
	}
	return []projector.Layout{layout}, nil
}

// findMappingVersion prefers the entry for the exact version to the wildcard entry.
func findMappingVersion(entries []v1.MappingVersion, version string) (v1.MappingVersion, bool) {
	for _, candidate := range []string{version, "*"} {
		for _, entry := range entries {
			if entry.Version == candidate {
				return entry, true
			}
		}
	}
	return v1.MappingVersion{}, false
}
