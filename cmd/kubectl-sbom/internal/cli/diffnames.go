package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// pairOfNames pairs one name as it was at --since with another as it was at --until. Each defaults to the present.
func (d *differ) pairOfNames(ctx context.Context, fromName, toName string) ([]diffPair, error) {
	from, err := d.sideOfName(ctx, fromName, d.when.Since)
	if err != nil {
		return nil, err
	}
	to, err := d.sideOfName(ctx, toName, d.when.Until)
	return []diffPair{{from: from, to: to}}, err
}

// sideOfName returns the image that a name stood for at one end of the time, or stands for now if that end is "".
func (d *differ) sideOfName(ctx context.Context, name, end string) (diffSide, error) {
	if end == "" {
		side, err := d.currentSide(ctx, name)
		if err == nil && !d.when.IsZero() {
			err = d.checkPresentSeen(ctx, name)
		}
		return side, err
	}
	gaps, err := d.readTime(ctx, name)
	if err != nil {
		return nil, err
	}
	if end == d.when.Since {
		return d.sideAt(ctx, name, gaps.Time.From, gaps)
	}
	return d.sideAt(ctx, name, gaps.Time.To, gaps)
}

// currentSide resolves a name from the ImageScans. It needs the catalog only if they do not settle it.
func (d *differ) currentSide(ctx context.Context, name string) (_ diffSide, err error) {
	if d.scanned == nil {
		if d.scanned, err = listImages(ctx, d.cluster); err != nil {
			return nil, err
		}
	}
	candidates, err := d.resolveImages(ctx, d.cluster, d.scanned, name, d.filter)
	if errors.Is(err, errNoScanKnows) {
		return d.formerSide(ctx, name, err)
	}
	if err != nil {
		return nil, err
	}
	if d.container != "" && isWorkloadOf(name, candidates) {
		if candidates = d.ofContainer(name, candidates); len(candidates) == 0 {
			return nil, fmt.Errorf("no scan knows a container %q in %s", d.container, name)
		}
	}

	ambiguous := requireOneImage(name, candidates, "Name one by its digest, or with --platform or -c.")
	if ambiguous != nil && len(inventory.InScope(candidates)) == 0 && isMovedTag(name, candidates) {
		if t, err := d.readTimeline(ctx, name); err == nil {
			return d.lastSide(t), nil
		}
	}
	return withSameContent(candidates, inventory.Distinct(candidates)[0]), ambiguous
}

// formerSide resolves a name that no ImageScan knows from the history.
func (d *differ) formerSide(ctx context.Context, name string, unknown error) (diffSide, error) {
	past, err := d.formerImages(ctx, d.cluster, name, unknown)
	if err != nil {
		return nil, err
	}
	t, err := d.timelineOf(name, past)
	if err != nil {
		return nil, err
	}
	if isMovedTag(name, t.images) {
		return d.lastSide(t), nil
	}
	return t.images, requireOneImage(name, allInScope(t.images), "Name one by its digest, or with --platform.")
}

func (d *differ) lastSide(t *timeline) diffSide {
	last := slices.MaxFunc(t.images, compareLastRuns)
	d.notef("%s has had several digests. Using the one that ran last, %s.", t.name, periodText(periodOf(last)))
	d.checkSeenAt(t.name, t.gaps.Time.To, t.gaps)
	return t.sideOf(last)
}

// isMovedTag reports whether the images are several digests of one tag, and not the several tags of a repository.
func isMovedTag(name string, images []catalogapi.Image) bool {
	hasTag := strings.Contains(path.Base(name), ":")
	otherDigest := func(image catalogapi.Image) bool { return !sameDigestOrName(image, images[0]) }
	otherRef := func(image catalogapi.Image) bool { return image.Name() != images[0].Name() }
	return slices.ContainsFunc(images, otherDigest) && (hasTag || !slices.ContainsFunc(images, otherRef))
}

// ofContainer keeps the images that a workload runs in the container of -c.
func (d *differ) ofContainer(workload string, images []catalogapi.Image) []catalogapi.Image {
	isWanted := d.workloadNamed(d.cluster, workload)
	return inventory.Filter(images, func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Workloads, func(w catalogapi.Workload) bool {
			return isWanted(w) && slices.Contains(w.Containers, d.container)
		})
	})
}
