package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// pastImages asks the history what a workload or an image ran. Each Image of the answer has a period. As in
// resolveImages, KIND/NAME is in the context's namespace, and an image is in any unless -n is given.
func (a *app) pastImages(
	ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery,
) (*catalogapi.PastImages, error) {
	query.Namespace = a.explicitNamespace(c)
	mayBeWorkload := strings.Count(query.Target, "/") == 1 && !strings.ContainsAny(query.Target, ":@")
	if !mayBeWorkload || query.Namespace == a.listNamespace(c) {
		return queryPastImages(ctx, c, query)
	}

	inContext := query
	inContext.Namespace = c.Namespace
	local, err := queryPastImages(ctx, c, inContext)
	if err == nil && local.TargetKind != catalogapi.TargetImage {
		return local, nil
	}

	// The name may be an image, such as team/app. A workload of another namespace is not what was meant.
	anywhere, anywhereErr := queryPastImages(ctx, c, query)
	switch {
	case anywhereErr != nil:
		return nil, cmp.Or(err, anywhereErr)
	case anywhere.TargetKind == catalogapi.TargetImage:
		return anywhere, nil
	case err != nil:
		return nil, fmt.Errorf("%w; -n and -A look elsewhere", err)
	}
	return local, nil
}

func queryPastImages(
	ctx context.Context, c *cluster.Cluster, query catalogapi.FindingsQuery,
) (*catalogapi.PastImages, error) {
	past, err := cluster.QueryCatalog[catalogapi.PastImages](ctx, c, "history/images?"+query.Values().Encode())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(past.Images, func(image catalogapi.Image) bool { return !isPast(image) }) {
		return nil, errors.New("the catalog's history has an image with no period")
	}
	if isDigest := strings.Contains(query.Target, "sha256:"); past.TargetKind == catalogapi.TargetImage && !isDigest {
		keepRefsNamed(&past, query.Target)
	}
	return &past, nil
}

// keepRefsNamed drops the periods in which one of a name's digests ran under another ref. They do not say what the
// name stood for then.
func keepRefsNamed(past *catalogapi.PastImages, name string) {
	if named := inventory.LookupEveryTag(past.Images, name); len(named) < len(past.Images) {
		past.Images = named
		past.Verdict = inventory.DecidePastImages(len(inventory.Distinct(allInScope(named))), past.Gaps)
	}
}

// formerImages looks in the whole history for an image that no ImageScan knows. Its error starts with unknown.
func (a *app) formerImages(
	ctx context.Context, c *cluster.Cluster, name string, unknown error,
) (*catalogapi.PastImages, error) {
	past, err := a.pastImages(ctx, c, catalogapi.FindingsQuery{Target: name})
	switch {
	case cluster.IsNotFound(err), err == nil && len(past.Images) == 0:
		return nil, unknown
	case err != nil:
		return nil, fmt.Errorf("%w; the history could not be read: %w", unknown, err)
	case past.TargetKind == catalogapi.TargetWorkload:
		// Without a time, a workload stands for what it runs now.
		return nil, fmt.Errorf("%w; the history knows the workload, so try --at or --since", unknown)
	}
	a.notef("No ImageScan knows %s any more, so it is taken from the history.", name)
	return past, nil
}

// isPast reports whether an image comes from the history.
func isPast(image catalogapi.Image) bool {
	return len(image.Workloads) == 1 && image.Workloads[0].Period != nil
}

// periodOf returns the period of an image from the history.
func periodOf(image catalogapi.Image) catalogapi.Period { return *image.Workloads[0].Period }

// containerOf returns the container of an image from the history.
func containerOf(image catalogapi.Image) string { return optionalArg(image.Workloads[0].Containers) }

// isWorkloadOf reports whether name is the KIND/NAME or the NAMESPACE/KIND/NAME of one of the images' workloads.
func isWorkloadOf(name string, images []catalogapi.Image) bool {
	if strings.Count(name, "/") == 2 {
		_, name, _ = strings.Cut(name, "/")
	}
	isNamed := inventory.WorkloadNamed(name)
	return slices.ContainsFunc(images, func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Workloads, func(w catalogapi.Workload) bool { return isNamed(&w.Workload) })
	})
}

// allInScope returns a copy from which inventory.Distinct drops no image in favour of one that still runs.
func allInScope(images []catalogapi.Image) []catalogapi.Image {
	images = slices.Clone(images)
	for i := range images {
		images[i].InScope = true
	}
	return images
}

// spanOfImages returns the span of the periods of the images that come from the history, or nil if none does.
func spanOfImages(images []catalogapi.Image) *catalogapi.Period {
	var periods []catalogapi.Period
	for _, image := range inventory.Filter(images, isPast) {
		periods = append(periods, periodOf(image))
	}
	return spanOf(periods)
}
