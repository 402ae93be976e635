package controller

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
)

// readRootValues reads each envFrom source that could set SERVICE_BINDING_ROOT in a workload that is to be bound. It
// returns the values of those that do. An update whose source cannot be read gets its err set.
func (s *bindingScope) readRootValues(ctx context.Context, updates []workloadUpdate) map[projector.RootSource]string {
	values := map[projector.RootSource]string{}
	errs := map[projector.RootSource]error{}
	for i := range updates {
		update := &updates[i]
		if !update.binds() || update.err != nil {
			continue
		}
		for _, source := range update.projection.RootSources(update.workload) {
			if _, read := errs[source]; !read {
				errs[source] = s.readRootValue(ctx, source, values)
			}
			update.err = cmp.Or(update.err, errs[source])
		}
	}
	return values
}

// readRootValue adds the source's value to values, if it has one. Only then does the author need the permission to
// read the source, because the value appears in the workload as a mount path.
func (s *bindingScope) readRootValue(
	ctx context.Context, source projector.RootSource, values map[projector.RootSource]string,
) error {
	resource := collector.ConfigMaps
	if source.IsSecret {
		resource = collector.Secrets
	}
	object, err := s.getAndTrack(ctx, resource, source.Name)
	if err != nil {
		return client.IgnoreNotFound(err)
	}

	value, found := collector.DecodeData(object)[source.Key]
	if !found {
		return nil
	}
	if err := s.author.Authorize(ctx, resource, source.Name, "get"); err != nil {
		return err
	}
	values[source] = value
	return nil
}
